// An IIR filter as a cascade of second-order sections.
//
// Each output depends on the one before, which would leave a row to one lane of one core. But a filter is linear, so
// the state after a run of frames is what its samples leave from rest, plus a fixed matrix times the state before it.
// The kernels find the first part for many runs at once, chain the states, and then filter all the runs side by side.
// That is a linear recurrence solved as a scan (G. Blelloch, "Prefix Sums and Their Applications"). Both devices
// use float where the poles allow (see state_space.h), and tests hold them to 105 dB against long double.
//
// Where it fails:
// - The poles must lie inside the unit circle. One on it at 0 Hz has no steady state to start from.
// - A row starts as if its first sample had always been there. That spares an offset its click, but the start then
//   differs from that of a filter at rest.
// - Tiles must run in order, since each needs the state that the one before left.
// - Chaining drops what has decayed below rounding, so the bits are not those of a plain loop, and a NaN may fade out
//   where a plain loop would keep it for ever.
#pragma once

#include "core/ops/signal.h"

namespace sonoloom {

// (b0 + b1 / z + b2 / z^2) / (1 + a1 / z + a2 / z^2)
struct Biquad {
    double b0 = 1, b1 = 0, b2 = 0, a1 = 0, a2 = 0;

    // One sample, in transposed direct form II, with two values of state.
    double advance(double* state, double sample) const {
        const double filtered = b0 * sample + state[0];
        state[0] = b1 * sample - a1 * filtered + state[1];
        state[1] = b2 * sample - a2 * filtered;
        return filtered;
    }
};

// Each row starts in the steady state for its first sample. The carry is `maxStates` doubles a row.
struct Biquads {
    static constexpr int maxSections = 4;
    static constexpr int maxStates = 2 * maxSections;
    static constexpr Frames grain = 4096;

    Biquad sections[maxSections];
    int count = 0;

    double advance(double* state, double sample) const {
        for (int index = 0; index < count; ++index, state += 2)
            sample = sections[index].advance(state, sample);
        return sample;
    }
};

} // namespace sonoloom
