// Finds the same place in the signals of the two lanes.
#pragma once

#include "core/chain/schema.h"
#include "core/time/time_map.h"

#include <array>
#include <cstddef>

namespace sonoloom {

enum class Side { Upper, Lower };

template <class Value>
struct BothSides {
    std::array<Value, 2> values{};

    Value& operator[](Side side) { return values[std::size_t(side)]; }
    const Value& operator[](Side side) const { return values[std::size_t(side)]; }
};

inline constexpr std::array bothSides{Side::Upper, Side::Lower};

// Seconds on one side as seconds on the other, by a map from the upper to the lower. A moment that the other side lacks
// gives the nearest one that it has. Allocates nothing, so the audio callback may call it.
double sameMoment(const TimeMap& map, double seconds, Side from, Side to);

// The stretch of the map's output in which `input` is heard; empty if it was all cut.
Interval sameSpan(const TimeMap& map, Interval input);

// Leaves so many seconds where they are.
TimeMap identityMap(double seconds);

// From the output's time back to that of source 0.
TimeMap inverseOf(const TimeMap& map);

} // namespace sonoloom
