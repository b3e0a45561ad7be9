// Reads a file of labels once for all the clips that are cut from its recording.
#pragma once

#include "core/base/file_stamp.h"
#include "core/datasets/label_file.h"
#include "core/time/span_index.h"

#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

namespace sonoloom {

class IndexedLabels {
public:
    explicit IndexedLabels(LabelFile labels);

    const LabelFile& file() const { return m_labels; }

    // The track with only the labels that touch `span`, and those that have no times.
    LabelTrack trackAround(std::size_t track, Span span) const;

    // Only in a file whose tracks are recordings.
    std::optional<std::size_t> trackCalled(const std::string& name) const;

    bool namesSeveralChannels(std::size_t track) const { return m_namesSeveralChannels[track]; }

    // NIST and Raven count channels from 1. Some tools count from 0, which shows only if a label has that number.
    int firstChannelNumber() const { return m_firstChannelNumber; }

private:
    LabelFile m_labels;
    std::vector<SpanIndex> m_indexes; // One for each track.
    std::vector<bool> m_namesSeveralChannels;
    std::unordered_map<std::string, std::size_t> m_recordings;
    int m_firstChannelNumber = 1;
};

// Any thread may use it.
class LabelCache {
public:
    // It keeps a file for each worker, and others up to a few MiB.
    explicit LabelCache(int workers) : m_workers(std::size_t(workers)) {}

    // As readLabels(), with null for a transcript.
    std::shared_ptr<const IndexedLabels> labelsOf(const std::filesystem::path& file, FileStamp stamp);

    // stableHash() of the file's bytes, in pieces of 4 KiB.
    std::uint64_t hashOf(const std::filesystem::path& file, FileStamp stamp, std::uint64_t seed);

private:
    struct Entry {
        std::uint64_t key = 0;
        std::uintmax_t bytes = 0;
        std::shared_ptr<const IndexedLabels> labels;
        std::exception_ptr failure;
    };

    Entry entryFor(const std::filesystem::path& file, FileStamp stamp);

    std::size_t m_workers;
    std::mutex m_mutex;
    std::list<Entry> m_entries; // The most recently used first.
    std::uintmax_t m_bytes = 0;
    std::unordered_map<std::uint64_t, std::uint64_t> m_hashes;
};

} // namespace sonoloom
