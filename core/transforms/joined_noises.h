// Fills a clip's length with several noises, one after another.
#pragma once

#include "core/ops/samples.h"

#include <functional>
#include <memory>

namespace sonoloom {

// `first` and then sounds from `next`, each brought to the RMS level of `first`, until they have `frames`. `next` is
// given how many came before and how many frames are missing, and gives at most those, or null. Very short sounds may
// leave the result shorter, since only so many are joined. All have one row.
std::shared_ptr<SampleSource> joinedNoises(std::shared_ptr<SampleSource> first, Frames frames,
                                           const std::function<std::shared_ptr<SampleSource>(int, Frames)>& next);

} // namespace sonoloom
