#include "core/engine/lower/level_checks.h"

#include <limits>

namespace sonoloom {

// In these formulas the operand that may be deepest comes first, which keeps the stack shallow.

void warnIfBelow(Builder& build, const Scalar& level, const Scalar& least, std::string_view text) {
    build.warnIfZero(ifPositive(-1, least + level * -1) + 1, text);
}

Scalar gainUnlessFaint(Builder& build, const Scalar& wanted, const Scalar& measured, const Scalar& least,
                       std::string_view warning) {
    warnIfBelow(build, measured, least, warning);
    const Scalar mostGain = atLeast(ifPositive(std::numeric_limits<double>::max(), least * -1 + measured), 1);
    return atMost(mostGain, gainTo(wanted, measured, 1));
}

} // namespace sonoloom
