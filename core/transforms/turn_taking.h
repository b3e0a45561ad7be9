// Finds when each turn of a conversation starts, so that two voices are heard for a set share of the speech time.
#pragma once

#include "core/ops/signal.h"

#include <cstddef>
#include <span>
#include <vector>

namespace sonoloom {

struct Turn {
    std::size_t speaker = 0;
    Frames frames = 0;
    Frames pause = 0;        // Before it, if it does not overlap.
    bool interrupts = false; // Others do too if these alone cannot give the share.
    double earliness = 1;    // How early it comes in, relative to the other turns that do.
};

struct TurnTimes {
    std::vector<Frames> starts; // The first is 0, and none is before the one before it.
    Frames end = 0;
    Frames overlapped = 0; // With two voices. There are never three, and nobody overlaps themselves.
    Frames spoken = 0;     // With any voice.
};

// The share is met to a few frames, unless the turns cannot overlap as much.
TurnTimes timeTurns(std::span<const Turn> turns, double overlapShare);

} // namespace sonoloom
