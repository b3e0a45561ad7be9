// Where each moment of a run's sources is heard in its output. Batches, the window and Python all use this one map.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace sonoloom {

// In seconds.
struct Span {
    double begin = 0;
    double end = 0;

    double seconds() const { return end - begin; }
};

// All times are in seconds. Input that is cut has no segment, and input that is repeated has several.
struct TimeMap {
    // Linear between its ends. inputEnd is under inputBegin where the audio runs backwards.
    struct Segment {
        double inputBegin = 0;
        double inputEnd = 0;
        double outputBegin = 0;
        double outputEnd = 0;
        int source = 0;         // Whose input this is, as an index into the run's sources. 0 is the clip.
        double pitchFactor = 1; // By how much every frequency of the input is multiplied.

        bool isReversed() const { return inputEnd < inputBegin; }

        // From the earlier end to the later one.
        Span input() const;

        // A time outside the segment gives its nearer end.
        double outputAt(double inputSeconds) const;
        double inputAt(double outputSeconds) const;

        // The part whose input lies in `span`. It has no length if the two only touch.
        std::optional<Segment> within(Span span) const;
    };

    // Repeats of repeats multiply the segments, so compose() stops at this many to bound its time and memory.
    static constexpr std::size_t mostSegments = 100000;

    std::vector<Segment> segments; // In the order of outputBegin. They overlap in a crossfade.
    bool truncated = false;        // Segments past mostSegments are missing, so their audio looks as if it was cut.

    // For each channel of the input, the output's channel in which it is heard, or -1 if that changes with time. Empty
    // if every channel stays where it was.
    std::vector<int> channels;

    // The first match, or nothing for a moment that was cut or is not from that source. Such a moment gives the match
    // of the nearest one that has a match, if that is within `reachSeconds`. These allocate nothing.
    std::optional<double> toOutput(double inputSeconds, int source = 0, double reachSeconds = 0) const;
    std::optional<double> toInput(double outputSeconds, int source = 0, double reachSeconds = 0) const;

    // From the first moment of the output that has a segment to the last. It has no length if there is none.
    Span heard() const;

    // A map for each of `count` sources, in which that one is source 0.
    std::vector<TimeMap> bySource(std::size_t count) const;

    // What `channels` becomes if the output's channels then move as `later` says.
    std::vector<int> channelsAfter(const std::vector<int>& later) const;

    // Adds the segments of `earlier` followed by `later`, whose input is the output of `earlier`. Neither may be this.
    void compose(const TimeMap& earlier, const TimeMap& later);
};

} // namespace sonoloom
