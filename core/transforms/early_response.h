// The direct sound and the early reflections of a response, for the taps that ask for them.
#pragma once

#include "core/engine/lower/builder.h"

#include <span>
#include <vector>

namespace sonoloom {

// For each row, the first frame that is over a tenth of that row's peak, as the URGENT challenge finds the direct
// sound. A reflection may be larger than it.
std::vector<Frames> onsetsOf(SampleSource& response);

// Those that need the most memory, for a forecast.
std::vector<Frames> latestOnsets(const Shape& response);

// Each row of the response, up to `milliseconds` after its onset.
Signal earlyPartOf(Builder& build, const Signal& response, std::span<const Frames> onsets, double milliseconds);

} // namespace sonoloom
