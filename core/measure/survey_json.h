// Surveys and fits as JSON, for the command line and Python. Programs rely on these keys.
#pragma once

#include "core/base/json_text.h"
#include "core/measure/fit/fit.h"

namespace sonoloom {

Json surveyToJson(const Survey& survey);

// With "changes", and the "distance" and "findings" of its survey.
Json fitToJson(const Fit& fit);

// The values that a draw has under "measures", by their keys. Those that are undefined have none.
std::vector<std::pair<std::string_view, std::optional<double>>> measuresOf(const SurveyDraw& draw);

} // namespace sonoloom
