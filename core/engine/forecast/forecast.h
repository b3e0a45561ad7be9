// Bounds a chain's memory over all its draws, without running it.
#pragma once

#include "core/engine/engine.h"
#include "core/engine/lower/shape_only.h"
#include "core/engine/schedule/schedule.h"

namespace sonoloom {

class SoundLibrary;

struct MemoryBound {
    Forecast forecast; // Its `cacheBytes` is what the sounds could take in a cache of any size.

    // These are worked out only for a clip that may not fit whole.
    std::size_t enoughBytes = 0;  // Every draw fits in this, whole or in the smallest tiles.
    std::size_t certainBytes = 0; // One step alone needs this at an extreme of its ranges.
    int largestStep = -1;         // That step, as an index into the forecast's steps.
};

// `taps` signals of the input's shape, such as a pair, go with it. Throws UsageError for a missing folder of sounds.
MemoryBound boundMemory(const Chain& chain, const Shape& input, std::size_t taps, const Budget& budget,
                        SoundLibrary& sounds, const std::stop_token& stop);

} // namespace sonoloom
