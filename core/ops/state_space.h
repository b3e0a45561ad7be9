// Second-order sections in a form that rounds well in float, and the rule for when float is enough.
#pragma once

#include "core/ops/biquads.h"

namespace sonoloom {

template <class Real>
struct alignas(2 * sizeof(Real)) SectionState {
    Real first = 0, second = 0;
};

// The state advances by the matrix [a u; 1 d], and the input joins its first value. With complex poles, a and d are
// their real part and u is minus the square of their imaginary part: the coupled form, but for a scale. With real ones,
// u is 0 and a and d are the poles, the slower last: two one-pole filters in series. So the coefficients are the poles
// themselves. A direct form would hold them as a small difference between numbers near 2 and 1, which float loses.
template <class Real>
struct alignas(16) StateSpace {
    static constexpr int runFrames = 16;
    static constexpr int doublings = 6;

    // A power of the matrix, which is [first, u * across; across, second].
    struct Power {
        Real first, second, across;
    };

    Real a, d, u;
    Real direct, fromFirst, fromSecond; // The output's weights.
    SectionState<Real> settled;         // What an input to the whole cascade of 1 for ever leaves here.
    Power silence[doublings];           // Over 1 run, 2 runs, 4 runs and so on. Each is rounded once, from double.

    SONOLOOM_SHARED SectionState<Real> next(SectionState<Real> state, Real sample) const {
        return {a * state.first + (u * state.second + sample), d * state.second + state.first};
    }

    SONOLOOM_SHARED Real output(SectionState<Real> state, Real sample) const {
        return fromFirst * state.first + (fromSecond * state.second + direct * sample);
    }

    // What 2^doubling runs of silence make of `state`, plus `added`.
    SONOLOOM_SHARED SectionState<Real> afterSilence(int doubling, SectionState<Real> state,
                                                    SectionState<Real> added = {}) const {
        const Power& power = silence[doubling];
        return {power.first * state.first + (power.across * (u * state.second) + added.first),
                power.second * state.second + (power.across * state.first + added.second)};
    }
};

// Writes one for each of the cascade's sections. Real is float or double.
template <class Real>
void toStateSpace(const Biquads& cascade, StateSpace<Real>* sections);

struct FilterTraits {
    static constexpr int longestMemoryFrames = 512;

    bool fitsFloat = false;
    // Whole runs after which what is left of a state is under float's rounding. 0 if that would be over
    // longestMemoryFrames, or if the filter needs double.
    int memoryFrames = 0;
    double peakGain = 1;     // The product of the sections' own, each taken as 1 or more.
    double timeConstant = 1; // Of the slowest pole, in frames.
};

FilterTraits traitsOf(const Biquads& cascade);

} // namespace sonoloom
