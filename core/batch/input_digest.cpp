#include "core/batch/input_digest.h"

#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/base/stored_file.h"

#define XXH_INLINE_ALL
// GCC cannot obey the header's demands for inlining at -Og.
#ifndef NDEBUG
#define XXH_NO_INLINE_HINTS 1
#endif
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <sys/stat.h>
#include <unistd.h>

namespace sonoloom {
namespace {

std::optional<std::uint64_t> hashWholeFile(const std::string& file, FileStamp stamp, const std::stop_token& stop) {
    StoredFile opened;
    try {
        opened = StoredFile::open(file);
    } catch (const FileError&) {
        return std::nullopt;
    }
    // A pipe or a folder among the noises is passed over, whatever it holds.
    if (!S_ISREG(opened.status.st_mode))
        return 0;
    XXH3_state_t state{};
    XXH3_64bits_reset(&state);
    std::array<char, 65536> piece;
    for (off_t done = 0; done < opened.size;) {
        if (stop.stop_requested())
            throw Cancelled();
        const ssize_t bytes = pread(opened.descriptor.get(), piece.data(),
                                    std::min(piece.size(), std::size_t(opened.size - done)), opened.offset + done);
        if (bytes < 0 && errno == EINTR)
            continue;
        if (bytes <= 0)
            return std::nullopt;
        XXH3_64bits_update(&state, piece.data(), std::size_t(bytes));
        done += bytes;
    }
    if (opened.stamp != stamp || !opened.isUnchanged())
        return std::nullopt;
    return XXH3_64bits_digest(&state);
}

} // namespace

std::optional<std::uint64_t> ContentHashes::of(const std::string& file, FileStamp stamp, const std::stop_token& stop) {
    if (stamp == FileStamp::Unknown || stampOf(file) != stamp)
        return std::nullopt;
    // A listed noise that is not there is passed over, and will be for as long as it is missing.
    if (stamp == FileStamp::Missing)
        return 0;
    const std::uint64_t key = stableHash(file, std::uint64_t(stamp));
    std::unique_lock lock(m_mutex);
    if (const auto known = m_known.find(key); known != m_known.end())
        return known->second;
    lock.unlock();
    const std::optional<std::uint64_t> hash = hashWholeFile(file, stamp, stop);
    lock.lock();
    if (hash)
        m_known.emplace(key, *hash);
    return hash;
}

void InputDigest::addSetting(std::uint64_t hash) {
    m_settings = hashOfValues({hash}, m_settings);
}

void InputDigest::addDetail(std::uint64_t hash) {
    m_details = hashOfValues({hash}, m_details);
}

std::uint64_t InputDigest::stamp() const {
    std::uint64_t hash = hashOfValues({m_settings, m_details});
    for (const auto& [file, stamp] : m_files)
        hash = hashOfValues({stamp}, stableHash(file, hash));
    return hash;
}

std::optional<std::uint64_t> InputDigest::contentHash(ContentHashes& hashes, const std::stop_token& stop) const {
    std::uint64_t hash = m_settings;
    // A step that draws distinct sounds passes over a link to a file that it has used, but not over a copy.
    std::unordered_map<FileStamp, std::uint64_t> numbers;
    for (const auto& [file, stamp] : m_files) {
        const std::optional<std::uint64_t> content = hashes.of(file, stamp, stop);
        if (!content)
            return std::nullopt;
        hash = hashOfValues({*content, numbers.try_emplace(stamp, numbers.size()).first->second}, hash);
    }
    return hash;
}

} // namespace sonoloom
