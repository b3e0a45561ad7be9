// Arithmetic on measurements, such as the gain that reaches an SNR. It is data rather than code, so that a GPU can work
// it out where the measurements lie, and the host need not wait for them.
#pragma once

#include "core/ops/activity.h"
#include "core/ops/loudness.h"
#include "core/ops/reduce.h"

#include <cmath>

namespace sonoloom {

// A formula is a list of terms in postfix order. Below, b is the top of the stack and a lies under it.
struct Term {
    enum class Kind {
        // These push a value. All but the first sum up the results of the Reduce called `measurement`.
        Constant,
        Total,    // Of `rows` results.
        Largest,  // Of `rows` results.
        MeanRms,  // The mean of the rows' RMS values, from their energies over `value` frames.
        Loudness, // loudness::gatedLevel(), from energies in windows of `size` frames, of `value` frames in all.
        GatedRms, // Over those of the first `value` windows of `size` frames that are within 25 times the loudest's
                  // RMS.

        // These two push what activity::totalsOf() finds in `rows` rows of `value` frames.
        ActiveRms,
        ActiveShare,

        // These replace a and b with one value.
        Add,
        Multiply,
        Divide,
        Min,
        Max,
        GainTo,     // a / b, or `value` where b is silence.
        Between,    // From the sample whose key is a to the one whose key is b, `value` of the way.
        First,      // a.
        IfPositive, // a where b is above 0, else 0.

        // a is a key's leading digits, and b a rank among the keys that have them. Histogram number `rows` of the
        // measurement adds a digit of `size` bits to a, and b becomes the rank among those keys.
        NextDigit,
    };

    Kind kind = Kind::Constant;
    int measurement = -1;
    int rows = 0;
    int size = 0;
    double value = 0;
};

namespace formula {

inline constexpr int deepestStack = 6;

constexpr int stackGrowth(Term::Kind kind) {
    return kind < Term::Kind::Add ? 1 : kind == Term::Kind::NextDigit ? 0 : -1;
}

// The stack is named fields and not an array, because an array with a moving index would leave a GPU's registers.
struct Stack {
    double b = 0, a = 0, third = 0, fourth = 0, fifth = 0, sixth = 0;

    SONOLOOM_SHARED void push(double value) { *this = {value, b, a, third, fourth, fifth}; }
    SONOLOOM_SHARED void replaceTwo(double value) { *this = {value, third, fourth, fifth, sixth, 0}; }
};

SONOLOOM_SHARED inline double gatedRms(const double* energies, Frames windows, int windowFrames) {
    double loudest = 0;
    for (Frames window = 0; window < windows; ++window)
        loudest = fmax(loudest, energies[window]);
    const double gate = loudest / (25 * 25);
    double sum = 0;
    double frames = 0;
    for (Frames window = 0; window < windows; ++window) {
        sum += energies[window] > gate ? energies[window] : 0;
        frames += energies[window] > gate ? windowFrames : 0;
    }
    return frames > 0 ? sqrt(sum / frames) : 0;
}

SONOLOOM_SHARED inline double overRows(const Term& term, const double* results) {
    double value = 0;
    for (int row = 0; row < term.rows; ++row) {
        if (term.kind == Term::Kind::Largest)
            value = fmax(value, results[row]);
        else
            value += term.kind == Term::Kind::Total ? results[row] : sqrt(results[row] / term.value);
    }
    return term.kind == Term::Kind::MeanRms ? value / term.rows : value;
}

SONOLOOM_SHARED inline void nextDigit(const Term& term, const double* results, Stack& stack) {
    const double* counts = results + term.rows * Reduce::digitValues;
    int digit = 0;
    for (; digit + 1 < 1 << term.size && stack.b >= counts[digit]; ++digit)
        stack.b -= counts[digit];
    stack.a = stack.a * (1 << term.size) + digit;
}

SONOLOOM_SHARED inline double between(double lowKey, double highKey, double share) {
    const double low = Reduce::sampleOf(std::uint32_t(lowKey));
    return low + share * (Reduce::sampleOf(std::uint32_t(highKey)) - low);
}

// `results` are those of the term's measurement, if it has one.
SONOLOOM_SHARED inline void apply(const Term& term, const double* results, Stack& stack) {
    using Kind = Term::Kind;
    constexpr double silence = 1e-20;
    switch (term.kind) {
    case Kind::Constant:
        return stack.push(term.value);
    case Kind::Total:
    case Kind::Largest:
    case Kind::MeanRms:
        return stack.push(overRows(term, results));
    case Kind::Loudness:
        return stack.push(loudness::gatedLevel(results, term.rows, Frames(term.value), term.size));
    case Kind::GatedRms:
        return stack.push(gatedRms(results, Frames(term.value), term.size));
    case Kind::ActiveRms:
    case Kind::ActiveShare: {
        const activity::Totals active = activity::totalsOf(results, term.rows, Frames(term.value));
        return stack.push(term.kind == Kind::ActiveRms ? sqrt(active.power()) : active.share());
    }
    case Kind::Add:
        return stack.replaceTwo(stack.a + stack.b);
    case Kind::Multiply:
        return stack.replaceTwo(stack.a * stack.b);
    case Kind::Divide:
        return stack.replaceTwo(stack.a / stack.b);
    case Kind::Min:
        return stack.replaceTwo(fmin(stack.a, stack.b));
    case Kind::Max:
        return stack.replaceTwo(fmax(stack.a, stack.b));
    case Kind::GainTo:
        return stack.replaceTwo(stack.b > silence ? stack.a / stack.b : term.value);
    case Kind::Between:
        return stack.replaceTwo(between(stack.a, stack.b, term.value));
    case Kind::First:
        return stack.replaceTwo(stack.a);
    case Kind::IfPositive:
        return stack.replaceTwo(stack.b > 0 ? stack.a : 0);
    case Kind::NextDigit:
        return nextDigit(term, results, stack);
    }
}

} // namespace formula
} // namespace sonoloom
