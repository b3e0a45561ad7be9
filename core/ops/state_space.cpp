#include "core/ops/state_space.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace sonoloom {
namespace {

// An error made in one section grows by the gain of the later ones, and is as large as the earlier ones made the
// signal. The product of the sections' peak gains bounds both.
constexpr double mostGainInFloat = 16;

// A state must at least halve over a grain, or the roundings of many grains would add up.
constexpr double leastDecayInFloat = 0.7 / Biquads::grain;

struct Matrix {
    double a, d, u;
};

Matrix matrixOf(const Biquad& section) {
    const double middle = -section.a1 / 2;
    const double spread = std::fma(middle, middle, -section.a2);
    if (spread <= 0)
        return {middle, middle, spread};
    const double slower = middle + std::copysign(std::sqrt(spread), middle);
    return {section.a2 / slower, slower, 0};
}

// b0 z^2 + b1 z + b2, expanded about 1 or -1, since a slow pole lies close to zeros there.
double numeratorAt(const Biquad& section, double z) {
    const double end = std::copysign(1.0, z);
    const double atEnd = section.b0 + end * section.b1 + section.b2;
    return atEnd + (z - end) * (2 * end * section.b0 + section.b1 + (z - end) * section.b0);
}

// A section peaks at either end, or near its natural frequency.
double squaredPeakGain(const Biquad& section) {
    const auto [b0, b1, b2, a1, a2] = section;
    const double atEnds = std::max(std::abs(b0 + b2 + b1) / (1 + a2 + a1), std::abs(b0 + b2 - b1) / (1 + a2 - a1));
    const double cosine = -a1 / (1 + a2);
    const double real = b1 + (b0 + b2) * cosine;
    const double atNatural = (real * real / (1 - cosine * cosine) + (b0 - b2) * (b0 - b2)) / ((1 - a2) * (1 - a2));
    return std::max(atEnds * atEnds, atNatural);
}

} // namespace

template <class Real>
void toStateSpace(const Biquads& cascade, StateSpace<Real>* sections) {
    double level = 1;
    for (const Biquad& section : std::span(cascade.sections, std::size_t(cascade.count))) {
        const auto [a, d, u] = matrixOf(section);
        const double settled = level / (1 + section.a1 + section.a2);
        level = settled * (section.b0 + section.b1 + section.b2);

        StateSpace<Real>& form = *sections++;
        form = {.a = Real(a),
                .d = Real(d),
                .u = Real(u),
                .direct = Real(section.b0),
                .fromFirst = Real(section.b1 - section.b0 * section.a1),
                .fromSecond = Real(numeratorAt(section, d) + section.b0 * u),
                .settled = {Real((1 - d) * settled), Real(settled)},
                .silence = {}};

        StateSpace<double>::Power power{a, d, 1};
        const auto square = [&power, u = u] {
            const double both = u * power.across * power.across;
            power = {power.first * power.first + both, power.second * power.second + both,
                     power.across * (power.first + power.second)};
        };
        for (int frames = 2; frames < form.runFrames; frames *= 2)
            square();
        for (auto& silence : form.silence) {
            square();
            // Weights this small add nothing, and their products would be slow denormals on a host.
            if (std::abs(power.across) + std::abs(power.second) < 1e-20)
                break;
            silence = {Real(power.first), Real(power.second), Real(power.across)};
        }
    }
}

template void toStateSpace(const Biquads&, StateSpace<float>*);
template void toStateSpace(const Biquads&, StateSpace<double>*);

FilterTraits traitsOf(const Biquads& cascade) {
    double squaredGain = 1;
    double leastDecay = 1; // For each frame.
    double timeConstants = 0;
    for (const Biquad& section : std::span(cascade.sections, std::size_t(cascade.count))) {
        const auto [a, d, u] = matrixOf(section);
        const double slower = 1 - (u < 0 ? std::sqrt(section.a2) : std::abs(d));
        leastDecay = std::min(leastDecay, slower);
        timeConstants += 1 / slower + 1 / (u < 0 ? slower : 1 - std::abs(a));
        squaredGain *= std::max(1.0, squaredPeakGain(section));
    }
    const bool fitsFloat = leastDecay >= leastDecayInFloat && squaredGain <= mostGainInFloat * mostGainInFloat;
    // One pole falls by 140 dB in 16 time constants. Each further pole delays the fall by up to two of its own.
    const double frames = 14 / leastDecay + 2 * timeConstants;
    constexpr int run = StateSpace<float>::runFrames;
    return {.fitsFloat = fitsFloat,
            .memoryFrames = fitsFloat && frames < FilterTraits::longestMemoryFrames ? (int(frames) / run + 1) * run : 0,
            .peakGain = std::sqrt(squaredGain),
            .timeConstant = 1 / leastDecay};
}

} // namespace sonoloom
