#include "core/engine/lower/program.h"

#include "core/base/error.h"

namespace sonoloom {

void Program::prune() {
    for (Node& node : nodes)
        node.live = false;
    const auto keep = [&](int index) { nodes[index].live = true; };
    for (const Output& output : outputs)
        keep(output.node);
    forEachMeasurementForHost(keep);
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
        if (!node->live)
            continue;
        std::ranges::for_each(node->inputs, keep);
        for (const Scalar& scalar : node->scalars)
            scalar.forEachMeasurement(keep);
    }
}

void Program::requireFinite(const Measurements& measured) const {
    for (const int node : finiteChecks)
        for (std::size_t row = 0; row < measured[node].size(); ++row)
            if (measured[node][row] > 0)
                refuseNonFinite(int(row), Frames(measured[node][row]) - 1);
}

void Program::enforceChecks(const Measurements& measured) const {
    requireFinite(measured);
    for (const Check& check : checks)
        check.enforce(measured);
}

void Program::Check::enforce(const Measurements& measured) const {
    if (std::optional<Diagnostic> reason = rejection)
        if (reason->message = messageFor(measure.value(measured)); !reason->message.empty())
            throw Rejected(std::move(*reason));
}

bool Program::foldWindows(int measurement, const Measurements& measured) {
    const auto fold = [&](Scalar& scalar) {
        scalar = withTerms(scalar, [&](Term& term) {
            if (term.measurement == measurement)
                term = {.value = Scalar(std::vector{term}).value(measured)};
        });
    };
    for (Node& node : nodes)
        std::ranges::for_each(node.scalars, fold);
    for (Check& check : checks)
        fold(check.measure);
    bool isNeeded = false;
    forEachMeasurementForHost([&](int node) { isNeeded = isNeeded || node == measurement; });
    return !isNeeded;
}

void refuseNonFinite(int row, Frames frame) {
    throw UsageError("Sample " + std::to_string(frame) + " of channel " + std::to_string(row) + " is NaN or infinite.");
}

} // namespace sonoloom
