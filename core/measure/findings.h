// What is wrong in a survey, and the words for it.
#pragma once

#include "core/measure/survey.h"

namespace sonoloom {

// From the draws and the comparison alone, so a loss of speech has no causes yet.
std::vector<SurveyFinding> findProblems(const Survey& survey);

// "unintelligible". Programs may rely on these names.
std::string_view codeOf(SurveyFinding::Kind kind);

// Whether it is about the reference set.
bool isAboutReference(SurveyFinding::Kind kind);

// A window calls steps and parameters by their labels. Without `titleOf`, they go by their names in the chain file.
std::string describeFinding(const SurveyFinding& finding, const Survey& survey,
                            const std::function<std::string(const std::string& stepId)>& titleOf = {});

// "-3.5 dB", in the unit of the chain file, or with `asShown` in that of a form.
std::string formatValue(const Parameter& parameter, double value, bool asShown);

} // namespace sonoloom
