// Tells speech from music, animals and noise, since a measure of intelligibility means nothing for those.
#pragma once

#include "core/ops/samples.h"

namespace sonoloom {

// Speech has harmonics whose pitch keeps gliding, most of its power under 1 kHz, and a level that rises and falls with
// each syllable. Singing may pass for speech. Whispers, and speech at under about 5 dB SNR, do not.
bool holdsSpeech(const Audio& audio);

} // namespace sonoloom
