// The part of a signal that is not a pause, by the rule of the URGENT challenge and ESPnet's detect_non_silence().
#pragma once

#include "core/ops/signal.h"

namespace sonoloom::activity {

// A block is two hops long, and one begins at each hop but the last. It is active if its power is over this share of
// the mean of its row's blocks. It decides for its first hop, and the last block for both.
inline constexpr int hopFrames = 512;
inline constexpr double leastPowerShare = 0.01;

struct Totals {
    double energy = 0;          // Of the active samples of all rows.
    double samples = 0;         // Their number.
    double soundingSamples = 0; // The number of samples in rows that are not silent.

    SONOLOOM_SHARED double power() const { return samples > 0 ? energy / samples : 0; }
    SONOLOOM_SHARED double share() const { return soundingSamples > 0 ? samples / soundingSamples : 0; }
};

// From each row's energy in each hop, row after row. A signal that is shorter than a block is active throughout.
SONOLOOM_SHARED inline Totals totalsOf(const double* energies, int rows, Frames frames) {
    const Frames hops = ceilDivide(frames, hopFrames);
    const bool isShort = frames < Frames{2} * hopFrames;
    Totals totals;
    for (int row = 0; row < rows; ++row, energies += hops) {
        double sum = 0;
        for (Frames hop = 0; hop < hops; ++hop)
            sum += energies[hop];
        totals.soundingSamples += sum > 0 || isShort ? double(frames) : 0;
        if (isShort) {
            totals.energy += sum;
            totals.samples += double(frames);
            continue;
        }
        // Each hop but the two at the ends lies in two blocks.
        const double gate = leastPowerShare * (2 * sum - energies[0] - energies[hops - 1]) / double(hops - 1);
        for (Frames hop = 0; hop < hops; ++hop) {
            const bool isLast = hop == hops - 1;
            if (energies[hop] + energies[isLast ? hop - 1 : hop + 1] > gate) {
                totals.energy += energies[hop];
                totals.samples += double(isLast ? frames - hop * hopFrames : hopFrames);
            }
        }
    }
    return totals.energy > 0 ? totals : Totals{};
}

} // namespace sonoloom::activity
