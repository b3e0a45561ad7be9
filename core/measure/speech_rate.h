// Brings audio to the one rate at which STOI and the search for speech work.
#pragma once

#include "core/ops/samples.h"

#include <vector>

namespace sonoloom {

inline constexpr int speechAnalysisRate = 10000;

// The mean of the channels, through the filter of Octave's resample(), as pystoi takes it. STOI depends on that
// filter: with the engine's, whose edge lies lower, it differs by 0.002 at 16 kHz and by 0.02 at 8 kHz.
std::vector<float> forSpeechAnalysis(const Audio& audio);

} // namespace sonoloom
