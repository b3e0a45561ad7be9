// How much of a clean signal is left in a degraded one that is aligned with it.
#pragma once

#include "core/ops/samples.h"

#include <optional>

namespace sonoloom {

struct Intelligibility {
    // Near 1 for intact speech and near 0 for none. They are undefined if under 0.4 s of the clean signal lies within
    // 40 dB of its loudest moment.
    std::optional<double> stoi;  // Taal et al., 2011.
    std::optional<double> estoi; // Jensen and Taal, 2016.

    // Le Roux et al., 2019, over all channels, and kept within 120 dB of 0. Undefined if either signal is silent.
    std::optional<double> siSdrDb;
};

// Throws UsageError unless the two have one shape.
Intelligibility measureIntelligibility(const Audio& clean, const Audio& degraded);

} // namespace sonoloom
