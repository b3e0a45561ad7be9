// Finds the draws of a survey that lose the speech, and the steps that are to blame.
#pragma once

#include "core/measure/survey.h"

namespace sonoloom {

// With wav2vec2-base-960h, ESTOI 0.50 went with 18% word errors, 0.36 with 64% and 0.20 with 90%.
inline constexpr double lostEstoi = 0.35;

// ESTOI takes each band at any level, so it does not see a filter that leaves only a rumble.
bool isFilteredAway(const ClipMeasures& before, const ClipMeasures& after);

// For each draw its ESTOI, or 0 if it is muted, cut or filtered away; nothing if it is not to be judged as speech. A
// few clips that pass for speech among many that do not are taken for errors of holdsSpeech().
std::vector<std::optional<double>> estoiOfSpeech(std::span<const SurveyDraw> draws);

// Runs some of the lost draws again, each time without one more step, until their speech is back. Throws Cancelled.
std::vector<SpeechLossCause> findCausesOfSpeechLoss(Engine& engine, const Survey& survey, const std::stop_token& stop);

} // namespace sonoloom
