// Measured conditions under which a step would spoil a clip unnoticed. Each is a warning, so nothing waits for it.
#pragma once

#include "core/engine/lower/builder.h"
#include "core/engine/lower/scalar.h"

#include <string_view>

namespace sonoloom {

// An RMS level of -86 dB. The dither of 16-bit audio is at -96 dB, and rounding in float far lower.
inline constexpr double ditherRms = 5e-5;

// A part that is 50 dB under the whole sound holds only what is left when the sound is over.
inline constexpr double residueShare = 0.00316;

void warnIfBelow(Builder& build, const Scalar& level, const Scalar& least, std::string_view text);

// gainTo(), but at most 1 if `measured` is under `least`, which is reported with `warning`.
Scalar gainUnlessFaint(Builder& build, const Scalar& wanted, const Scalar& measured, const Scalar& least,
                       std::string_view warning);

} // namespace sonoloom
