// Draws an evaluation's summary as an SVG picture.
#pragma once

#include "core/measure/evaluate/summary.h"

namespace sonoloom {

// The conditions of one sweep, after the clean one.
struct SweepSeries {
    std::string title;
    std::vector<std::size_t> conditions;
};
std::vector<SweepSeries> seriesOf(std::span<const Condition> conditions);

// A graph for each sweep and main metric, with a line for each scorer and a bar for each interval.
std::string chartAsSvg(const Evaluation& evaluation, const Summary& summary);

} // namespace sonoloom
