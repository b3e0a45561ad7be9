// Measures the input. The carry is resultCount() doubles, and holds the results after the last tile.
#pragma once

#include "core/ops/signal.h"

#include <cstring>

namespace sonoloom {

struct Reduce {
    static constexpr Frames grain = 4096;

    enum class Measure {
        Energy,    // Each row's sum of squares.
        Peak,      // Each row's largest magnitude.
        Sum,       // Each row's sum.
        Windows,   // Each row's energy in each window, row after row. The last window may be short.
        Digits,    // Two histograms over all rows, which find an exact rank in three passes. See below.
        NonFinite, // For each row, one more than the first frame that is NaN or infinite; 0 if none is.
    };
    Measure measure = Measure::Energy;

    Frames window = 1;
    Frames windows = 0;

    // A sample's key sorts as the sample does. Pass p counts the keys' digit p, from the top, among the keys whose
    // earlier digits equal a prefix: the task's first scalar for the first histogram and its second for the second.
    // Pass 0 has no earlier digits, and leaves the second histogram empty.
    static constexpr int digitPasses = 3;
    static constexpr int digitValues = 2048;
    int pass = 0;
    bool ofMagnitude = false;

    SONOLOOM_SHARED int digitShift() const { return pass == 0 ? 21 : pass == 1 ? 10 : 0; }
    SONOLOOM_SHARED int digitBits() const { return pass == 2 ? 10 : 11; }
    SONOLOOM_SHARED std::uint32_t digitOf(std::uint32_t key) const {
        return key >> digitShift() & ((1U << digitBits()) - 1);
    }
    SONOLOOM_SHARED std::uint32_t prefixOf(std::uint32_t key) const { return key >> digitShift() >> digitBits(); }

    static constexpr std::uint32_t signBit = 0x80000000;
    SONOLOOM_SHARED std::uint32_t keyOf(float sample) const {
        std::uint32_t bits = 0;
        memcpy(&bits, &sample, sizeof bits);
        return bits < signBit || ofMagnitude ? bits | signBit : ~bits;
    }

    SONOLOOM_SHARED static float sampleOf(std::uint32_t key) {
        const std::uint32_t bits = key >= signBit ? key - signBit : ~key;
        float sample = 0;
        memcpy(&sample, &bits, sizeof sample);
        return sample;
    }

    Frames resultCount(int rows) const {
        return measure == Measure::Digits ? 2 * digitValues : measure == Measure::Windows ? rows * windows : rows;
    }
};

} // namespace sonoloom
