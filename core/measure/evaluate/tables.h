// An evaluation's summary as tables. Programs rely on the names of the columns.
#pragma once

#include "core/measure/evaluate/summary.h"

namespace sonoloom {

// Lists of objects that all have the same keys, with null where a row has no value. Rates are fractions.
Json summaryTable(const Evaluation& evaluation, const Summary& summary);
Json comparisonTable(const Evaluation& evaluation, const Summary& summary);

// Of such a list.
std::string tableAsCsv(const Json& table);

// For a terminal: each scorer's main metric with its interval and a bar, and then the comparisons.
std::string summaryAsText(const Evaluation& evaluation, const Summary& summary);

// "12.5% (9.1 to 15.9)".
std::string formatEstimate(const Metric& metric, const Estimate& estimate, bool isChange = false);

} // namespace sonoloom
