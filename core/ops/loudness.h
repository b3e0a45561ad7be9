// The gating of ITU-R BS.1770, which turns weighted energies into an integrated loudness.
#pragma once

#include "core/ops/signal.h"

#include <bit>
#include <cmath>
#include <cstdint>

namespace sonoloom::loudness {

// Blocks of 400 ms, every 100 ms.
inline constexpr int windowsPerBlock = 4;

// A signal's channels in one number, which is all that a formula has room for: how many there are, or minus their
// channel mask if they have one.
constexpr int layoutOf(int rows, std::uint32_t channelMask) {
    return std::popcount(channelMask) == rows && channelMask <= INT32_MAX ? -int(channelMask) : rows;
}

// `speaker` is one bit of `channelMask`. The subwoofer does not count, and loudspeakers from 60 to 120 degrees off the
// front count 1.5 dB more: the side pair, or the back pair if there is no side pair.
SONOLOOM_SHARED inline double weightOf(int speaker, int channelMask) {
    constexpr int subwoofer = 0x8;
    constexpr int backPair = 0x30;
    constexpr int sidePair = 0x600;
    const int surrounds = (channelMask & sidePair) != 0 ? sidePair : backPair;
    return speaker == subwoofer ? 0 : (speaker & surrounds) != 0 ? 1.41 : 1;
}

// From each row's weighted energy in each window, row after row. As an amplitude, whose decibels are LUFS; 0 where
// nothing passes the gate. A clip shorter than a block is one block. `layout` is from layoutOf().
SONOLOOM_SHARED inline double gatedLevel(const double* energies, int layout, Frames frames, Frames windowFrames) {
    constexpr double offset = 0.9235278572249818;          // -0.691 dB, as an amplitude.
    constexpr double absoluteGate = 1.1724653045822981e-7; // -70 LUFS, as a power before the offset.
    constexpr double relativeGate = 0.1;
    const Frames windows = ceilDivide(frames, windowFrames);
    const bool isShort = frames / windowFrames < windowsPerBlock;
    const Frames blocks = isShort ? 1 : frames / windowFrames - windowsPerBlock + 1;
    const Frames span = isShort ? windows : windowsPerBlock;
    const double perFrame = 1 / fmax(1.0, double(isShort ? frames : windowFrames * windowsPerBlock));
    const int channelMask = layout < 0 ? -layout : 0;
    const auto meanAbove = [=](double gate) {
        double sum = 0;
        double count = 0;
        for (Frames block = 0; block < blocks; ++block) {
            double power = 0;
            for (int row = 0, speakers = channelMask; row < layout || speakers != 0; ++row, speakers &= speakers - 1) {
                const double weight = weightOf(speakers & -speakers, channelMask);
                for (Frames window = block; window < block + span; ++window)
                    power += weight * energies[row * windows + window] * perFrame;
            }
            sum += power > gate ? power : 0;
            count += power > gate ? 1 : 0;
        }
        return count > 0 ? sum / count : 0;
    };
    return sqrt(meanAbove(fmax(absoluteGate, relativeGate * meanAbove(absoluteGate)))) * offset;
}

} // namespace sonoloom::loudness
