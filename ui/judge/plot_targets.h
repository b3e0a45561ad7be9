// Gives the dots and bars of a plot their tooltips and clicks.
#pragma once

#include "ui/look/plot.h"

#include <span>

namespace sonoloom::ui {

struct PlotTarget {
    QPointF place;    // In the plot's coordinates.
    double width = 0; // Above 0 it is a bar, which is hit at any height.
    QString tip;
    std::function<void()> clicked;
};

void setTargets(Plot& plot, std::vector<PlotTarget> targets);

// Clears the plot, its targets and its ticks.
void restartWithNumbers(Plot& plot);

// All the values, with a margin.
QCPRange paddedRange(std::span<const double> values);

} // namespace sonoloom::ui
