// Finds the labels and transcripts that belong to a clip, and moves them with its audio.
#pragma once

#include "core/batch/input_digest.h"
#include "core/batch/label_cache.h"
#include "core/batch/sidecar_index.h"
#include "core/batch/work_item.h"

namespace sonoloom {

// One of a clip's files of labels in the output's time, or a transcript that is true of the output.
struct MovedLabels {
    std::string suffix; // Follows the output's name, in place of its extension.
    std::optional<LabelFile> labels;
    std::filesystem::path transcript;
};

// A file of labels, or a transcript, that belongs to one input.
struct LabelSource {
    std::string suffix; // What follows the audio's name. Empty for a file that the list's entry names.
    std::filesystem::path file;
    FileStamp stamp = FileStamp::Unknown;
};

// What is needed of a finished run to move its labels.
struct LabelledClip {
    const WorkItem& item;
    std::span<const LabelSource> sources;
    int fileRate;    // Of the item's file, for labels that count samples.
    Span span;       // In the item's file.
    bool wholeFile;  // Only then does a transcript beside the file describe the clip.
    bool keepsWords; // Only then does the clip's transcript describe the output.
    const TimeMap& map;
    Shape output;
    Frames fileFrames = 0; // Of the item's whole file, to prove the unit of labels' times. 0 if it is not known.
};

// The tracks of a label file that belong to one input.
struct TrackChoice {
    std::size_t first = 0;
    std::size_t count = 0;
    double startSeconds = 0;    // Where their times start in the item's file.
    bool isNamedByList = false; // They have a name that only the list gives, so they describe what the list reads.
};

// Any thread may use it.
class LabelFinder {
public:
    // `path` is BatchJob::labelPath. Throws UsageError.
    LabelFinder(const std::filesystem::path& path, bool singleInput, int workers);

    // The item's own files: those that its entry names, and then those that are named after it. The file that the whole
    // job shares is not among them.
    std::vector<LabelSource> sourcesOf(const WorkItem& item) const;

    // Throws Error for labels that cannot be read.
    std::vector<MovedLabels> labelsOf(const LabelledClip& clip, LabelCounts& counts,
                                      std::vector<std::string>& warnings) const;

    // Whether the label file that the whole job shares has the item.
    bool sharesLabelsWith(const WorkItem& item) const { return sharedTracksOf(item).has_value(); }

    // As ManifestRow::labelsHash.
    std::uint64_t hashOf(const WorkItem& item, std::span<const LabelSource> sources) const;

    void addTo(InputDigest& digest, const WorkItem& item, std::span<const LabelSource> sources) const;

private:
    // The item's part of the label file that the whole job shares.
    std::optional<TrackChoice> sharedTracksOf(const WorkItem& item) const;

    std::filesystem::path m_path;
    std::filesystem::path m_folder;
    std::optional<IndexedLabels> m_shared;     // One file for the whole job.
    std::vector<std::uint64_t> m_sharedHashes; // Of each track, or of all as one if they are not recordings.
    bool m_singleInput;
    mutable LabelCache m_cache;
    mutable SidecarIndex m_index;
};

} // namespace sonoloom
