// Decides whether a memory ceiling is too low for a chain, and what to offer instead.
#pragma once

#include "core/engine/forecast/forecast.h"

namespace sonoloom {

enum class Fit { Fits, TooLarge };

// Whether one of a few real draws has that fit. It is quicker than a forecast, which opens every noise and response.
// With no `input`, the clip is taken to be a second of 16 kHz mono.
bool findTrialDraw(Fit wanted, const Chain& chain, const std::optional<Shape>& input, const Budget& budget,
                   SoundLibrary& sounds, const std::stop_token& stop);

// A forecast for each shape. A bound is above what draws really need, so the BudgetError comes only if some draw is
// known not to fit, as it is if one `hasFailed`. The ceiling that the error offers does for every draw of all the
// clips.
std::vector<Forecast> forecastOrRefuse(const Chain& chain, const LongestClips& clips, const Budget& budget,
                                       SoundLibrary& sounds, const std::stop_token& stop, bool hasFailed = false);

} // namespace sonoloom
