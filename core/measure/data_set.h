// The clips of a file, a folder or a list, with what is known of their words and classes.
#pragma once

#include "core/measure/rendered_clip.h"

namespace sonoloom {

struct DataSetClip {
    ClipRef ref;
    std::shared_ptr<const Diagnostic> failure; // Why the list's entry cannot be used; else null.
    std::string transcript;                    // These two are empty if there is none.
    std::string className;
};

struct DataSet {
    std::vector<DataSetClip> clips; // With the keys that a batch gives them.
    std::string reading;            // ListReading::description(), if it is a list.
    std::vector<Diagnostic> notes;  // They name the entries that cannot be used too.
    std::vector<std::filesystem::path> listFiles;

    // Up to `most` of those that can be used, spread evenly.
    std::vector<ClipRef> sample(std::size_t most) const;
};

// Throws as listWork() does, and FileError if no entry can be used.
DataSet listDataSet(const std::filesystem::path& input, const ListOptions& options, const std::stop_token& stop = {});

// The same for several, one after the other.
DataSet listDataSets(std::span<const std::filesystem::path> inputs, const ListOptions& options,
                     const std::stop_token& stop = {});

// Gives a whole file that has no transcript the one beside it: in NAME.txt or its like, or in LibriSpeech's
// SPEAKER-CHAPTER.trans.txt. One that cannot be read fails its clip. Throws Cancelled.
void addTranscriptsBesideFiles(std::span<DataSetClip> clips, const std::stop_token& stop = {});

// `wanted` indices spread evenly over `total`, or all of them.
std::vector<std::size_t> spreadSample(std::size_t total, std::size_t wanted);

// The same, a little less evenly, so that a larger sample holds each smaller one.
std::vector<std::size_t> nestedSample(std::size_t total, std::size_t wanted);

} // namespace sonoloom
