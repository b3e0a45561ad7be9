// The libraries that a chain's steps load at run time.
#pragma once

#include "core/chain/step_walk.h"

namespace sonoloom {

// Loads all that any draw may need. Throws UsageError, which names the step and the missing package.
inline void requireLibraries(const Chain& chain) {
    forEachEnabledStep(chain.root, [](const Step& step) {
        if (step.schema->requireLibraries != nullptr)
            step.schema->requireLibraries(step);
    });
}

} // namespace sonoloom
