#include "core/cpu/run_weights.h"

#include <cmath>
#include <cstring>
#include <span>
#include <type_traits>

namespace sonoloom::cpu {
namespace {

using Cascade = std::span<const StateSpace<double>>;
using Transition = double[Biquads::maxStates][Biquads::maxStates];

void advance(Cascade cascade, double* state, double sample) {
    for (const StateSpace<double>& section : cascade) {
        const SectionState<double> before{state[0], state[1]};
        const SectionState<double> after = section.next(before, sample);
        sample = section.output(before, sample);
        *state++ = after.first;
        *state++ = after.second;
    }
}

// Makes it span twice as many frames.
void square(Transition& transition, int states) {
    Transition half;
    std::memcpy(half, transition, sizeof half);
    for (int row = 0; row < states; ++row) {
        for (int column = 0; column < states; ++column) {
            double sum = 0;
            for (int via = 0; via < states; ++via)
                sum += half[row][via] * half[via][column];
            // Weights this small add nothing, and their products would be slow denormals.
            transition[row][column] = std::abs(sum) < 1e-100 ? 0 : sum;
        }
    }
}

void findTransition(Cascade cascade, Transition& acrossRun) {
    const int states = 2 * int(cascade.size());
    for (int column = 0; column < states; ++column) {
        double state[Biquads::maxStates] = {};
        state[column] = 1;
        advance(cascade, state, 0);
        for (int row = 0; row < states; ++row)
            acrossRun[row][column] = state[row];
    }
    for (int frames = 1; frames < laneFrames; frames *= 2)
        square(acrossRun, states);
}

// Follows an impulse at a run's last frame back through the run. Returns the first frame whose share matters.
template <class Real>
int findShares(Cascade cascade, Real* shares) {
    constexpr double negligible = std::is_same_v<Real, float> ? 1e-8 : 1e-11;
    const int states = 2 * int(cascade.size());
    double state[Biquads::maxStates] = {};
    double greatest[Biquads::maxStates] = {};
    for (int end = laneFrames; end > 0; end -= widestVector) {
        double recent[Biquads::maxStates] = {};
        for (int frame = end - 1; frame >= end - widestVector; --frame) {
            advance(cascade, state, frame == laneFrames - 1 ? 1 : 0);
            for (int index = 0; index < states; ++index) {
                shares[index * laneFrames + frame] = Real(state[index]);
                recent[index] = std::max(recent[index], std::abs(state[index]));
            }
        }
        // A state that stays negligible for a whole vector of frames has decayed, and is not just crossing zero.
        bool quiet = end < laneFrames;
        for (int index = 0; index < states; ++index) {
            quiet = quiet && recent[index] <= negligible * greatest[index];
            greatest[index] = std::max(greatest[index], recent[index]);
        }
        if (quiet)
            return end;
    }
    return 0;
}

} // namespace

// A pole that is rounded to float adds the same error at every frame, until it decays or the next run starts afresh.
bool runsFitFloat(const Biquads& cascade) {
    constexpr double mostErrorGrowth = 200;
    const FilterTraits traits = traitsOf(cascade);
    return traits.fitsFloat &&
           traits.peakGain * std::min<double>(traits.timeConstant, laneFrames / 2.0) <= mostErrorGrowth;
}

template <class Real>
RunWeights<Real>::RunWeights(const Biquads& cascade, Real* room) : states(2 * cascade.count), shares(room) {
    StateSpace<double> exactSections[Biquads::maxSections];
    const Cascade exact(exactSections, std::size_t(cascade.count));
    toStateSpace(cascade, exactSections);
    toStateSpace(cascade, sections);
    for (std::size_t index = 0; index < exact.size(); ++index) {
        settled[2 * index] = exact[index].settled.first;
        settled[2 * index + 1] = exact[index].settled.second;
    }
    firstFrame = findShares(exact, room);
    if (firstFrame == 0)
        findTransition(exact, acrossRun);
}

template <class Real>
void RunWeights<Real>::settle(double* state, double level) const {
    for (int index = 0; index < states; ++index)
        state[index] = level * settled[index];
}

template struct RunWeights<float>;
template struct RunWeights<double>;

} // namespace sonoloom::cpu
