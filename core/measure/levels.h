// How loud a clip is.
#pragma once

#include "core/ops/samples.h"

namespace sonoloom {

// The level that is reported for silence, so that levels stay finite.
inline constexpr double silenceDb = -120;

struct Levels {
    // ITU-R BS.1770 with both gates. A clip that the gates would drop entirely is measured without them.
    // Surround weights apply only to audio that has a channel mask.
    double loudnessLufs = silenceDb;
    double peakDb = silenceDb;
    std::int64_t clippedSamples = 0; // Beyond full scale.
};

Levels measureLevels(const Audio& audio);

} // namespace sonoloom
