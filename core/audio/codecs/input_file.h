// A regular file, a member of a tar archive or a file's bytes, open for reading. It keeps its first bytes in memory.
#pragma once

#include "core/base/descriptor.h"
#include "core/base/file_stamp.h"

#include <array>
#include <cstdint>
#include <filesystem>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

namespace sonoloom {

// One thread uses it at a time. Failures are FileError.
class InputFile {
public:
    // Once `stop` is requested every read fails, which ends any work on the file, also within a library.
    explicit InputFile(std::filesystem::path path, std::stop_token stop = {});

    // `contents` must outlive this. Messages call it `name`.
    InputFile(std::filesystem::path name, std::string_view contents, std::stop_token stop);

    InputFile(const InputFile&) = delete;
    InputFile& operator=(const InputFile&) = delete;

    void setStop(std::stop_token stop) { m_stop = std::move(stop); }

    std::int64_t size() const { return m_size; }
    FileStamp stamp() const { return m_stamp; }

    // Whether it was last changed long enough before it was opened that any later write gives it another stamp.
    bool isSettled() const { return m_settled; }

    std::string_view head() const { return m_contents.substr(0, m_head.size()); }

    // Fewer bytes than asked only at the end of the file.
    std::size_t readAt(std::int64_t offset, void* target, std::size_t bytes) const;
    std::string bytesAt(std::int64_t offset, std::size_t bytes) const;

    // The same for callbacks of C libraries: -1, with errno, where readAt() throws.
    std::int64_t tryReadAt(std::int64_t offset, void* target, std::size_t bytes) const noexcept;

    // Throws if any read has failed. Libraries take such a failure for damage, or for the end of the file.
    // Throws Cancelled after a stop.
    void requireNoFailedRead() const;

    std::uint64_t fingerprint() const;

    // Throws FileError. If a read has failed, that is reported in place of `cause`.
    [[noreturn]] void fail(std::string_view cause) const;

private:
    std::filesystem::path m_path;
    Descriptor m_descriptor;
    std::string_view m_contents; // All of it if there is no descriptor, else what is in m_head.
    std::int64_t m_start = 0;    // In the descriptor's file.
    std::int64_t m_size = 0;
    FileStamp m_stamp = FileStamp::Unknown;
    bool m_settled = false;
    std::stop_token m_stop;
    std::array<char, 2048> m_head;
    mutable int m_readError = 0;
};

// A position in a file, for libraries that read through callbacks. Both calls give -1 on failure.
struct FileCursor {
    const InputFile* file = nullptr;
    std::int64_t position = 0;

    std::int64_t read(void* target, std::size_t bytes) noexcept;
    std::int64_t seek(std::int64_t offset, int whence) noexcept;

    static FileCursor& of(void* handle) { return *static_cast<FileCursor*>(handle); }
};

} // namespace sonoloom
