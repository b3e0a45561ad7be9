// What the steps that convolve with a room's response share: keeping the clip's level.
#pragma once

#include "core/engine/lower/builder.h"
#include "core/engine/lower/scalar.h"

namespace sonoloom {

// `delay` is the frame of the output at which the clip's direct sound begins.
void warnIfTooLate(Builder& build, Frames delay, Frames clipFrames, Frames outputFrames);

// What goes into a convolution. Measure the clip before it, so that the clip is not kept for longer.
struct ResponseLevel {
    Frames clipFrames = 0;
    Scalar clipRms;
    double responseGain = 1; // For white noise.

    // The gain that gives the output the clip's RMS level, over the frames that hold the direct sound. A tail after
    // them does not count. What is left of a sound that was cut off, or filtered out, is not amplified.
    Scalar gainFor(Builder& build, const Signal& output, Frames delay) const;
};

} // namespace sonoloom
