// A run's figures as the rows of a table, beside those of a pinned run.
#pragma once

#include "ui/model/profiled_run.h"

#include <QByteArray>

namespace sonoloom::ui {

struct CostRow {
    Activity activity = -1; // In the run on show; -1 for a step that only the pinned run has.
    TracedStep step;        // With no id for a stage.
    ProfiledRun::Label label;
    int depth = 0;
    bool hasRun = false;
    ActivityTotals costs;
    std::optional<double> share;              // Of all work.
    std::optional<std::size_t> forecastBytes; // These two are for one clip.
    std::optional<std::size_t> gpuForecastBytes;
    std::optional<ActivityTotals> pinned;
    std::optional<double> pinnedMs; // What the pinned run would take for as much audio as this row has had.
    std::optional<double> speedUp;

    bool isStage() const { return activity >= 0 && activity < stageCount; }
};

// The steps in the chain's order, then the stages that took any time. `pinned` may be null.
std::vector<CostRow> costRows(const ProfiledRun& run, const ProfiledRun* pinned);

// How many times as much audio `run` has had as `pinned`, with an estimate for unfinished clips. Nothing if either has
// finished no clip.
std::optional<double> sizeRatioOf(const ProfiledRun& run, const ProfiledRun& pinned);

QByteArray costsAsCsv(const ProfiledRun& run, const ProfiledRun* pinned);

} // namespace sonoloom::ui
