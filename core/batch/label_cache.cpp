#include "core/batch/label_cache.h"

#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/base/text.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <functional>
#include <limits>

namespace sonoloom {
namespace {

// Shorter files are as quick to read again, and a corpus may have millions.
constexpr std::size_t shortestCachedBytes = 4 * kibibyte;

std::uint64_t versionKey(const std::filesystem::path& file, FileStamp stamp) {
    return stableHash(file.native(), std::uint64_t(stamp));
}

} // namespace

IndexedLabels::IndexedLabels(LabelFile labels) : m_labels(std::move(labels)) {
    constexpr double never = std::numeric_limits<double>::infinity();
    for (const LabelTrack& track : m_labels.tracks) {
        std::vector<Span> spans;
        spans.reserve(track.labels.size());
        for (const Label& label : track.labels)
            spans.push_back(label.timed ? label.span : Span{-never, never});
        if (m_labels.isByRecording())
            m_recordings.emplace(track.name, m_indexes.size());
        m_indexes.emplace_back(spans);
        m_namesSeveralChannels.push_back(
            std::ranges::adjacent_find(track.labels, std::not_equal_to(), &Label::channel) != track.labels.end());
        if (std::ranges::any_of(track.labels, [](const Label& label) { return label.channel == "0"; }))
            m_firstChannelNumber = 0;
    }
}

std::optional<std::size_t> IndexedLabels::trackCalled(const std::string& name) const {
    const auto found = m_recordings.find(name);
    return found == m_recordings.end() ? std::nullopt : std::optional(found->second);
}

LabelTrack IndexedLabels::trackAround(std::size_t track, Span span) const {
    // A point just before the span may be rounded onto its start.
    constexpr double marginSeconds = 1e-6;
    const LabelTrack& whole = m_labels.tracks[track];
    LabelTrack part{.name = whole.name, .points = whole.points};
    const std::vector<std::size_t> indices = m_indexes[track].touching({span.begin - marginSeconds, span.end});
    part.labels.reserve(indices.size());
    for (const std::size_t index : indices)
        part.labels.push_back(whole.labels[index]);
    return part;
}

LabelCache::Entry LabelCache::entryFor(const std::filesystem::path& file, FileStamp stamp) {
    constexpr std::size_t mostBytes = 2 * mebibyte;
    Entry entry{.key = versionKey(file, stamp)};
    std::unique_lock lock(m_mutex);
    if (const auto known = std::ranges::find(m_entries, entry.key, &Entry::key); known != m_entries.end()) {
        m_entries.splice(m_entries.begin(), m_entries, known);
        return *known;
    }
    lock.unlock();
    try {
        if (std::optional<LabelFile> labels = readLabels(file))
            entry.labels = std::make_shared<const IndexedLabels>(std::move(*labels));
    } catch (const Error&) {
        entry.failure = std::current_exception();
    }
    std::error_code problem;
    entry.bytes = std::filesystem::file_size(file, problem);
    if (problem || entry.bytes < shortestCachedBytes || stampOf(file) != stamp)
        return entry;
    lock.lock();
    m_entries.push_front(entry);
    for (m_bytes += entry.bytes; m_bytes > mostBytes && m_entries.size() > m_workers; m_entries.pop_back())
        m_bytes -= m_entries.back().bytes;
    return entry;
}

std::shared_ptr<const IndexedLabels> LabelCache::labelsOf(const std::filesystem::path& file, FileStamp stamp) {
    const Entry entry = entryFor(file, stamp);
    if (entry.failure)
        std::rethrow_exception(entry.failure);
    return entry.labels;
}

std::uint64_t LabelCache::hashOf(const std::filesystem::path& file, FileStamp stamp, std::uint64_t seed) {
    const std::uint64_t key = hashOfValues({seed}, versionKey(file, stamp));
    std::unique_lock lock(m_mutex);
    if (const auto known = m_hashes.find(key); known != m_hashes.end())
        return known->second;
    lock.unlock();
    std::uint64_t hash = seed;
    std::size_t bytes = 0;
    std::ifstream stream(file, std::ios::binary);
    for (std::array<char, 4096> piece; stream.read(piece.data(), piece.size()).gcount() > 0;) {
        hash = stableHash({piece.data(), std::size_t(stream.gcount())}, hash);
        bytes += std::size_t(stream.gcount());
    }
    if (bytes >= shortestCachedBytes && stampOf(file) == stamp) {
        lock.lock();
        m_hashes.emplace(key, hash);
    }
    return hash;
}

} // namespace sonoloom
