// How a job cuts long inputs into clips.
#pragma once

#include "core/ops/signal.h"

#include <cstdint>

namespace sonoloom {

struct Segmenting {
    double seconds = 0;      // 0 leaves all inputs whole.
    double hopSeconds = 0;   // From one segment's start to the next; 0 for `seconds`.
    double leastSeconds = 0; // A last segment that is shorter is dropped.

    // Throws UsageError.
    void check() const;

    // 0 for an input that is not cut, since it is no longer than one segment. The last one is the first to reach the
    // end.
    std::int64_t countIn(FrameRange frames, int rate) const;

    // Of segment `index`; all of them for -1.
    FrameRange framesOf(FrameRange frames, int rate, std::int64_t index) const;

    bool operator==(const Segmenting&) const = default;
};

} // namespace sonoloom
