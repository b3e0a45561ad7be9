// Writes the members of a tar archive, in the POSIX format. Their bytes depend on their names and contents alone.
#pragma once

#include <cstdint>
#include <filesystem>
#include <stop_token>
#include <string>
#include <string_view>

namespace sonoloom {

// Some of an open file.
struct FileRange {
    int descriptor = -1;
    std::int64_t offset = 0;
    std::int64_t size = 0;
};

// Call flush() or finish() last. Failures are StorageError and Cancelled.
class TarWriter {
public:
    // It writes to the open file from `offset` on. Errors name `file`.
    TarWriter(int descriptor, std::int64_t offset, std::filesystem::path file, std::stop_token stop = {});

    // What a member takes, with its header.
    static std::int64_t storedBytes(std::string_view name, std::int64_t size);

    void add(std::string_view name, std::string_view content);
    void add(std::string_view name, FileRange content);

    // Bytes as they are, such as members that have their headers already.
    void append(std::string_view bytes);
    void append(FileRange bytes);

    void flush();

    // Ends the archive.
    void finish();

private:
    int m_descriptor;
    std::int64_t m_offset;
    std::filesystem::path m_file;
    std::stop_token m_stop;
    std::string m_buffer;
};

} // namespace sonoloom
