// Time labels, and how they move with their audio.
#pragma once

#include "core/time/time_map.h"

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace sonoloom {

// What became of time labels. One that is both cut and split counts as each.
struct LabelCounts {
    std::int64_t moved = 0; // All that were written.
    std::int64_t cut = 0;   // Part of their audio is gone.
    std::int64_t split = 0; // They are heard in several places.
    std::int64_t dropped = 0;

    LabelCounts& operator+=(const LabelCounts& other);
};

// Where `span` of that source is heard: nowhere, once or several times, in order. Parts that a cut has brought
// together become one span, and repeats stay apart. A span with no length is a point. Adds to `counts`.
std::vector<Span> moveSpan(const TimeMap& map, Span span, LabelCounts& counts, int source = 0);

// The frequencies that a label covers. A negative bound is no bound.
struct FrequencyBounds {
    double lowHz = -1;
    double highHz = -1;

    bool operator==(const FrequencyBounds&) const = default;
};

struct Label {
    Span span;
    std::string text;    // All that follows the times, as it was written.
    std::string channel; // In CTM, RTTM and Raven's tables.
    std::string type;    // What else its layout needs to write it, such as RTTM's SPEAKER or a caption's id.
    bool timed = true;   // False where a CTM or RTTM line has "*" or "<NA>" for its times.
    FrequencyBounds bounds;

    // Its text is the words that are spoken, as a caption's is. Unlike "dog", that is not true of a part.
    bool isTranscript = false;

    // Labels within its span that stay with it, such as the lines of a CTM alternation. Those without times keep their
    // places among the others. In a transcript they are points, of which none is ever lost.
    std::vector<Label> members;
};

// A tier of a TextGrid, a recording of a CTM or RTTM file, or all of an Audacity file.
struct LabelTrack {
    std::string name;
    bool points = false; // Its labels are moments, not intervals.
    std::vector<Label> labels;
};

// Labels that were left out in a place where some of their time is heard.
struct LabelLosses {
    std::int64_t aboveNyquist = 0;
    std::int64_t brokenTranscripts = 0; // Cut, torn apart or reversed.
};

// Moves a recording's labels by the map of a clip, which is the span `clip` of that recording. Labels outside the clip
// are left out and not counted. Frequency bounds follow the pitch, up to the output's `nyquistHz`.
LabelTrack moveTrack(const LabelTrack& track, Span clip, const TimeMap& map, LabelCounts& counts,
                     double nyquistHz = std::numeric_limits<double>::infinity(), LabelLosses* losses = nullptr);

} // namespace sonoloom
