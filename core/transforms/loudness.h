// Integrated loudness, as ITU-R BS.1770 defines it: weight the signal, sum its squares in windows, then gate.
#pragma once

#include "core/ops/biquads.h"
#include "core/ops/loudness.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace sonoloom::loudness {

inline Frames windowFrames(int rate) {
    return std::max(1, (rate + 5) / 10);
}

std::vector<Biquad> kWeighting(int rate);

// With the windows that the rate calls for.
double gatedLevel(std::span<const double> energies, const Shape& shape, std::uint32_t channelMask = 0);

} // namespace sonoloom::loudness
