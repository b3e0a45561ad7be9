// The gating of ITU-R BS.1770, which turns weighted energies into an integrated loudness.
#pragma once

#include "core/ops/signal.h"

#include <cmath>

namespace sonoloom::loudness {

// Blocks of 400 ms, every 100 ms.
inline constexpr int windowsPerBlock = 4;

// Five and six channels are taken to be surround, in WAV's order.
SONOLOOM_SHARED inline double weightOf(int row, int rows) {
    if (rows == 6 && row == 3)
        return 0;
    return (rows == 5 || rows == 6) && row >= rows - 2 ? 1.41 : 1;
}

// From each row's weighted energy in each window, row after row. As an amplitude, whose decibels are LUFS; 0 where
// nothing passes the gate. A clip shorter than a block is one block.
SONOLOOM_SHARED inline double gatedLevel(const double* energies, int rows, Frames frames, Frames windowFrames) {
    constexpr double offset = 0.9235278572249818;          // -0.691 dB, as an amplitude.
    constexpr double absoluteGate = 1.1724653045822981e-7; // -70 LUFS, as a power before the offset.
    constexpr double relativeGate = 0.1;
    const Frames windows = ceilDivide(frames, windowFrames);
    const bool isShort = frames / windowFrames < windowsPerBlock;
    const Frames blocks = isShort ? 1 : frames / windowFrames - windowsPerBlock + 1;
    const Frames span = isShort ? windows : windowsPerBlock;
    const double perFrame = 1 / fmax(1.0, double(isShort ? frames : windowFrames * windowsPerBlock));
    const auto meanAbove = [=](double gate) {
        double sum = 0;
        double count = 0;
        for (Frames block = 0; block < blocks; ++block) {
            double power = 0;
            for (int row = 0; row < rows; ++row)
                for (Frames window = block; window < block + span; ++window)
                    power += weightOf(row, rows) * energies[row * windows + window] * perFrame;
            sum += power > gate ? power : 0;
            count += power > gate ? 1 : 0;
        }
        return count > 0 ? sum / count : 0;
    };
    return sqrt(meanAbove(fmax(absoluteGate, relativeGate * meanAbove(absoluteGate)))) * offset;
}

} // namespace sonoloom::loudness
