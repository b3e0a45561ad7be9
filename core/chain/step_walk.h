// Visits the steps of a chain in document order.
#pragma once

#include "core/chain/chain.h"

namespace sonoloom {

// Calls `visit(step, depth)` for each step under `parent`, in the order of Record::steps.
template <class StepType, class Visit>
void forEachStep(StepType& parent, const Visit& visit, int depth = 0) {
    for (StepType& child : parent.children) {
        visit(child, depth);
        forEachStep(child, visit, depth + 1);
    }
}

// The same for all of a chain's steps, including its features block.
template <class ChainType, class Visit>
void forEachStepInChain(ChainType& chain, const Visit& visit) {
    forEachStep(chain.root, visit);
    if (chain.features) {
        visit(*chain.features, 0);
        forEachStep(*chain.features, visit, 1);
    }
}

// Calls `visit(step)` for `step` and those below it, unless they or a step that holds them are bypassed.
template <class Visit>
void forEachEnabledStep(const Step& step, const Visit& visit) {
    if (!step.enabled)
        return;
    visit(step);
    for (const Step& child : step.children)
        forEachEnabledStep(child, visit);
}

// Calls `visit(step, parameter)` for each of those steps' parameters that names sounds.
template <class Visit>
void forEachSoundParameter(const Step& root, const Visit& visit) {
    forEachEnabledStep(root, [&](const Step& step) {
        for (const Parameter* parameter : step.schema->parameters)
            if (parameter->kind == Parameter::Kind::Paths)
                visit(step, *parameter);
    });
}

} // namespace sonoloom
