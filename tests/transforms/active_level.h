// The active part of a sound, found sample by sample in double, to check the engine's sums against.
#pragma once

#include "core/ops/samples.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace sonoloom::test {

// The samples of all rows that the URGENT challenge counts towards an SNR.
inline std::vector<double> activeSamples(const Audio& audio) {
    constexpr Frames block = 1024;
    constexpr Frames hop = 512;
    const Frames frames = audio.shape().frames;
    std::vector<double> kept;
    for (int row = 0; row < audio.shape().rows; ++row) {
        const auto samples = audio.row(row);
        std::vector<double> powers;
        for (Frames begin = 0; frames >= block && begin + block - hop < frames; begin += hop) {
            double& power = powers.emplace_back();
            for (Frames frame = begin; frame < std::min(frames, begin + block); ++frame)
                power += double(samples[frame]) * samples[frame] / block;
        }
        const double sum = std::accumulate(powers.begin(), powers.end(), 0.0);
        for (Frames frame = 0; frame < frames; ++frame)
            if (powers.empty() ||
                powers[std::min(std::size_t(frame / hop), powers.size() - 1)] > 0.01 * sum / double(powers.size()))
                kept.push_back(samples[frame]);
    }
    return kept;
}

inline double activeLevelDb(const Audio& audio) {
    const std::vector<double> kept = activeSamples(audio);
    return 10 * std::log10(std::inner_product(kept.begin(), kept.end(), kept.begin(), 0.0) / double(kept.size()));
}

} // namespace sonoloom::test
