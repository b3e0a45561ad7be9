// Measures the signals of the two lanes against each other.
#pragma once

#include "core/preview/lane_signals.h"

#include <optional>

namespace sonoloom {

struct LaneComparison {
    // Of a tap against the rest of the output, or of the output's rest against what was added. Nothing for any other
    // two signals, whose difference need not be noise, or if either part is silent.
    std::optional<double> snrDb;

    // By how much the output follows a tap, from the peak of their correlation within 50 ms. Nothing if they are too
    // unlike to tell.
    std::optional<Frames> lagFrames;
};

// Over those seconds of the output, or all of it if they are empty.
LaneComparison compareLanes(const BothSides<LaneSignal>& lanes, Interval seconds = {});

} // namespace sonoloom
