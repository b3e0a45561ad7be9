// What a run has changed of the things that a list or a transcript may say about its clip.
#pragma once

#include "core/ops/samples.h"
#include "core/time/time_map.h"

#include <stop_token>

namespace sonoloom {

struct AudioChanges {
    bool timing = false; // The output is not the whole file, with each moment in its place.
    bool pitch = false;
    bool words = false;    // Some of the clip's speech is gone, repeated, reversed or out of order.
    bool channels = false; // Some channel is heard in another.
};

// Whether all of `span` is heard once, forwards and in order, but for less than a word's time.
bool isHeardInOrder(const TimeMap& map, Span span);

// The same for all of the clip but its quiet ends. It reads the clip only if the map does not keep all of it. Throws
// Error and Cancelled.
bool keepsWords(const TimeMap& map, SampleSource& clip, const std::stop_token& stop);

bool keepsTiming(const TimeMap& map, const Shape& input, const Shape& output);
bool keepsPitch(const TimeMap& map);

} // namespace sonoloom
