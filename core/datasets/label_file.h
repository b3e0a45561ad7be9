// Files of time labels, such as Audacity's or a TextGrid: how each layout is recognised, read and written.
//
// To add a layout, define a LabelLayout in a file NAME_labels.cpp, declare it here, and name it in labelLayouts.
#pragma once

#include "core/datasets/label_lines.h"
#include "core/time/labels.h"

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sonoloom {

struct LabelLayout;

struct LabelFile {
    const LabelLayout* layout = nullptr;
    std::vector<LabelTrack> tracks;
    bool shortForm = false;            // A TextGrid in Praat's short text form, or captions whose times have no hours.
    bool namesFiles = false;           // Each track is named after the stem of an audio file.
    double latestEnd = 0;              // Of all its labels.
    std::string header;                // What the layout keeps from before the labels.
    std::string footer;                // And from after them.
    std::vector<std::string> warnings; // What was odd or is left out, each without the file's name or a full stop.

    // Whether each track is a recording, so that one file can label a whole data set.
    bool isByRecording() const;
};

// The audio file that labels were made for.
struct LabelledAudio {
    int rate = 0;
    double seconds = 0;
    bool mayBeLonger = false;
};

// The audio that labels are written for.
struct LabelTarget {
    double seconds = 0;
    int rate = 0;
    std::string recording; // What a CTM or RTTM file calls it.
    std::string fileName;
};

struct LabelLayout {
    // Throws UnclearLabels for a file that may be in this layout or in another.
    bool (*recognise)(LabelProbe& probe);

    // From the first line that is neither blank nor a comment. Leaves `layout` and `latestEnd` to the caller.
    LabelFile (*read)(LabelLines& lines);

    // The labels' times are in seconds. Fields that depend on the audio get the target's values, and all else is
    // written as it was read.
    std::string (*write)(const LabelFile& labels, const LabelTarget& target);

    // Where only the audio's length can prove the unit of the times: why it does not. Empty if it does.
    std::string (*doubtAboutUnit)(const LabelFile& labels, const LabelledAudio& audio) = nullptr;

    // For a file that is written. If it is empty, the file that was read gives its own.
    std::string_view extension;

    // Between spaces: what follows the audio's name in a file that lies beside it, in any case. "#" is any number.
    std::string_view suffixes;

    bool namesRecordings = false; // Each track is a recording or an utterance, and its channel may be a mere filler.
    bool countsSamples = false;   // read() gives times in samples.

    // For uniting the labels of several clips: what can be done with those that overlap.
    enum class Overlaps { Allowed, NeedOwnTrack, Impossible };
    Overlaps overlaps = Overlaps::Allowed;
    bool isTable = false; // Its header names its columns, and a label's type is its number.
};

extern const LabelLayout textGridLayout, ctmLayout, rttmLayout, mlfLayout, webVttLayout, srtLayout, captionLayout,
    ravenLayout, timitLayout, htkLayout, xlabelLayout, onsetLayout, audacityLayout;

// The first layout that recognises a file gets it. Those that a name or a header proves come first.
inline constexpr const LabelLayout* labelLayouts[] = {
    &textGridLayout, &ctmLayout,   &rttmLayout, &mlfLayout,    &webVttLayout, &srtLayout,     &captionLayout,
    &ravenLayout,    &timitLayout, &htkLayout,  &xlabelLayout, &onsetLayout,  &audacityLayout};

// Nothing for text that holds no times, such as a transcript. Throws UnclearLabels for times that no layout is sure of,
// and FileError for a line that does not fit its file's layout.
std::optional<LabelFile> readLabels(const std::filesystem::path& file);

inline std::string writeLabels(const LabelFile& labels, const LabelTarget& target) {
    return labels.layout->write(labels, target);
}

} // namespace sonoloom
