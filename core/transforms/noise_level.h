// What the steps that add noise at a signal-to-noise ratio share.
#pragma once

#include "core/engine/lower/level_checks.h"
#include "core/engine/lower/transform.h"

namespace sonoloom {

constexpr Parameter signalToNoise(Interval initial) {
    return {.name = "snr_db",
            .label = "Signal to noise",
            .help = "How much louder the clip is than the noise.",
            .unit = Unit::Decibel,
            .limits = {-60, 120},
            .usual = {-20, 60},
            .initial = initial};
}

// The level that an SNR counts from.
inline Scalar signalLevel(Builder& build, const Signal& input) {
    Scalar level = build.rms(input);
    build.warnIfZero(level, "the clip is silent, so it has no SNR and got no noise");
    if (clipMayHaveOffset(build))
        warnIfOffset(build, input, level,
                     "the clip has a DC offset, which counts as signal, so the noise is louder than was asked for");
    return level;
}

// The gain that brings a recorded noise, whose heard part has the RMS `level`, to `wanted`. Dither is never amplified,
// nor is a part that is far under `wholeLevel`, the RMS of the sound that it was cut from, if that is known.
inline Scalar noiseGain(Builder& build, const Scalar& wanted, const Scalar& level, const Scalar& wholeLevel = 0) {
    return gainUnlessFaint(build, wanted, level, atLeast(wholeLevel * residueShare, ditherRms),
                           "the part of a noise that is heard is silent or only dither, so it was not amplified");
}

} // namespace sonoloom
