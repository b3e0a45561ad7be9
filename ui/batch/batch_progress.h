// A batch's progress, with Pause and Cancel. It stands beside the tabs, so it stays in view with the graphs.
#pragma once

#include "ui/model/batch_run.h"

#include <QWidget>

namespace sonoloom::ui {

// One line, in every phase but Idle.
QString statusOf(const BatchRun& run);

// Its owner decides when it shows.
QWidget* makeBatchProgress(BatchRun& run);

} // namespace sonoloom::ui
