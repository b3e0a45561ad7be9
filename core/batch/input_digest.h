// Sums up all that went into one output, besides the chain, the seed and the options, which its folder vouches for.
#pragma once

#include "core/base/file_stamp.h"

#include <mutex>
#include <optional>
#include <stop_token>
#include <unordered_map>
#include <vector>

namespace sonoloom {

// Hashes whole files, each once. Any thread may use it.
class ContentHashes {
public:
    // Nothing if the file cannot be read, or no longer has that stamp. Throws Cancelled.
    std::optional<std::uint64_t> of(const std::string& file, FileStamp stamp, const std::stop_token& stop);

private:
    std::mutex m_mutex;
    std::unordered_map<std::uint64_t, std::uint64_t> m_known; // By a hash of the path and the stamp.
};

// Equal stamps show at once that nothing changed. Where they differ, as after a move, the contents decide.
class InputDigest {
public:
    // A file whose bytes matter, with the stamp that it had before it was read.
    void addFile(const std::string& file, FileStamp stamp) { m_files.emplace_back(file, stamp); }

    // The hash of something else that decides the output, such as the part of the file that is read.
    void addSetting(std::uint64_t hash);

    // The hash of something that the output's row states, but the output does not depend on.
    void addDetail(std::uint64_t hash);

    // Of the settings, the details, and the files' paths and stamps. It reads no file.
    std::uint64_t stamp() const;

    // Of the settings and the files' bytes. Nothing if a file has changed since it got its stamp. Throws Cancelled.
    std::optional<std::uint64_t> contentHash(ContentHashes& hashes, const std::stop_token& stop) const;

private:
    std::vector<std::pair<std::string, FileStamp>> m_files;
    std::uint64_t m_settings = 0;
    std::uint64_t m_details = 0;
};

} // namespace sonoloom
