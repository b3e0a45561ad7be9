// Tells whether a file's channels cancel when they are averaged.
#pragma once

#include "core/audio/audio_file.h"

namespace sonoloom {

// The RMS level of the channels' mean, over the mean of their levels, in the first sound of the file. 1 if its first
// seconds are silent or cannot be read.
double monoShareOf(AudioFile& file);

} // namespace sonoloom
