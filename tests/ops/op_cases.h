// Inputs for every op, each with the answer that it should give.
#pragma once

#include "core/ops/op.h"
#include "core/ops/samples.h"

#include <string>

namespace sonoloom::test {

struct OpCase {
    std::string name;
    Op op;
    std::vector<Audio> inputs;
    Shape shape;
    std::array<double, 2> scalars{};
    Frames firstFrame = 0; // Where the inputs and the output lie on the timeline. Only ops with no carry may move.
    double leastDb = 120;
    Audio expected; // For a Reduce, one row of its results.

    // As in Task, for a device that can. `expected` takes no account of these.
    std::array<std::vector<Term>, 3> formulas;
    std::vector<std::vector<double>> measurements;
    double gain = 1;
    bool wantsEnergies = false;
    bool wantsNonFinite = false;
};

const std::vector<OpCase>& opCases();

} // namespace sonoloom::test
