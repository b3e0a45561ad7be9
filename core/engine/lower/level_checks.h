// Measured conditions under which a step would spoil a clip unnoticed. Each is a warning, so nothing waits for it.
#pragma once

#include "core/engine/lower/builder.h"
#include "core/engine/lower/scalar.h"
#include "core/ops/samples.h"

#include <string_view>

namespace sonoloom {

// An RMS level of -86 dB, and a peak of -81 dB. The dither of 16-bit audio is at -96 dB.
inline constexpr double ditherRms = 5e-5;
inline constexpr double ditherPeak = 9e-5;

// -120 dB. What rounding in float leaves of a sound at full scale is under this.
inline constexpr double roundingLevel = 1e-6;

// A part that is 50 dB under the whole sound holds only what is left when the sound is over.
inline constexpr double residueShare = 0.00316;

// Channels whose mix is 20 dB under them have cancelled.
inline constexpr double cancelledShare = 0.1;

void warnIfBelow(Builder& build, const Scalar& level, const Scalar& least, std::string_view text);

// gainTo(), but at most 1 if `measured` is under `least`. That is reported with `warning`, unless it is empty.
Scalar gainUnlessFaint(Builder& build, const Scalar& wanted, const Scalar& measured, const Scalar& least,
                       std::string_view warning);

// The mean of the channels, with a warning if they cancel.
Signal mixToMono(Builder& build, const Signal& input);

// Warns if the signal's DC offset, times `gain`, would add over 0.5 dB to its RMS `level`. In less than a second a slow
// wave looks like an offset, so there it takes more.
void warnIfOffset(Builder& build, const Signal& signal, const Scalar& level, std::string_view text, double gain = 1);

// A warning costs a GPU a launch, and an offset costs a pass. A look at a few samples on the host mostly rules them
// out.

// The test of warnIfOffset(). It reads only the start of a sound that is plainly free of an offset.
bool hasOffset(SampleSource& sound);

// False if the sound's start alone has more energy than dither has in `frames`.
bool mayBeDither(SampleSource& sound, Frames frames);

// These two are false for a clip that lies on a GPU.
bool clipMayHaveOffset(const Builder& build);
bool clipMayBeDither(const Builder& build);

} // namespace sonoloom
