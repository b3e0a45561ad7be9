// What the Biquads kernel needs to know of a filter to cut a row into runs of frames and filter them side by side.
#pragma once

#include "core/cpu/scratch.h"
#include "core/ops/state_space.h"

namespace sonoloom::cpu {

// The length of a run, which one lane of a vector filters.
inline constexpr int laneFrames = Biquads::grain / widestVector;

bool runsFitFloat(const Biquads& cascade);

// How the state after a run follows from its samples and from the state before it. Real is float or double.
template <class Real>
struct RunWeights {
    // `room` holds laneFrames values for each of the cascade's states, and becomes `shares`.
    RunWeights(const Biquads& cascade, Real* room);

    // Sets the state that an input held at `level` for ever leaves.
    void settle(double* state, double level) const;

    StateSpace<Real> sections[Biquads::maxSections];
    int states;
    int firstFrame = 0; // Earlier frames of a run no longer show in its last state. A multiple of widestVector.
    const Real* shares; // For each state, the share of each frame from there on.

    // What a run of silence does: new[i] is the sum of acrossRun[i][j] * old[j]. Only set if firstFrame is 0.
    double acrossRun[Biquads::maxStates][Biquads::maxStates] = {};
    double settled[Biquads::maxStates] = {};
};

} // namespace sonoloom::cpu
