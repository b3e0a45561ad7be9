// What is recorded of a short noise that is labelled: its class, and where it is heard.
#pragma once

#include "core/engine/record.h"
#include "core/ops/samples.h"

namespace sonoloom {

// For a sound that drawSound() gave.
SourceRecord eventOf(const SampleSource& sound);

// Adds to `events` where `sound` is heard, without its silent ends. `ownMap` leads from it to a signal of `ownRate`,
// which is played at the sound's rate from the clip's frame `start`, and of which the clip has `heard`.
void noteEvent(const TimeMap& ownMap, SampleSource& sound, int ownRate, Frames start, FrameRange heard,
               TimeMap& events);

} // namespace sonoloom
