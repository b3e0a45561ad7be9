// Searches for the chain whose outputs lie nearest to the reference.
//
// Each try costs a run of all trials, so the search uses the whole list of differences and not only their sum: it is
// Gauss-Newton within a trust region, with reweighting for the absolute values. A coarse scan of each step's main range
// comes first, since far from the answer a range may have no effect at all.
#pragma once

#include "core/measure/fit/trials.h"

namespace sonoloom {

struct SearchResult {
    SearchSpace::Point point;
    std::vector<double> reach; // For each of setMeasures(): the most that one tunable was seen to move it.
};

// `progress` gets a share from 0 to 1, and the distance so far. Throws Error if no chain gives outputs, and Cancelled.
SearchResult searchNearest(const SearchSpace& space, const Trials& trials, const ReferenceSet& reference,
                           const std::function<void(double share, double distance)>& progress);

} // namespace sonoloom
