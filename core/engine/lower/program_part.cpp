// Copies what a few of a program's nodes depend on into a small program of its own.
#include "core/engine/lower/program.h"

#include <algorithm>
#include <set>

namespace sonoloom {

// The time is that of the part, however large the whole is.
ProgramPart Program::part(std::span<const int> wanted, std::span<const int> measurements) const {
    std::set<int> needed(wanted.begin(), wanted.end());
    needed.insert(measurements.begin(), measurements.end());
    needed.insert(finiteChecks.begin(), finiteChecks.end());
    needed.insert(clipNode());
    // A node depends only on earlier ones, so one walk from the back finds them all.
    for (auto index = needed.end(); index != needed.begin();) {
        const Node& node = nodes[*--index];
        needed.insert(node.inputs.begin(), node.inputs.end());
        for (const Scalar& scalar : node.scalars)
            scalar.forEachMeasurement([&](int measurement) { needed.insert(measurement); });
    }

    ProgramPart part{.origins = {needed.begin(), needed.end()}};
    Program& program = part.program;
    const auto renumber = [&](int node) {
        return int(std::ranges::lower_bound(part.origins, node) - part.origins.begin());
    };
    program.nodes.reserve(needed.size());
    for (const int origin : part.origins) {
        Node& node = program.nodes.emplace_back(nodes[origin]);
        std::ranges::transform(node.inputs, node.inputs.begin(), renumber);
        for (Scalar& scalar : node.scalars)
            scalar = withTerms(scalar, [&](Term& term) { term.measurement = renumber(term.measurement); });
    }
    program.sources = {renumber(clipNode())};
    for (const int signal : wanted)
        program.outputs.push_back({"", renumber(signal)});
    std::ranges::transform(finiteChecks, std::back_inserter(program.finiteChecks), renumber);
    std::ranges::transform(measurements, std::back_inserter(program.questions.emplace_back().measurements), renumber);
    program.prune();
    return part;
}

} // namespace sonoloom
