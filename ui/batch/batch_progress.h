// A batch's progress, with Pause and Cancel. It stands beside the tabs, so it stays in view with the graphs.
#pragma once

#include "ui/model/batch_controller.h"

#include <QWidget>

#include <functional>

namespace sonoloom::ui {

// The batch's state in one line; empty while it is idle.
QString statusOf(const BatchController& batch);

// The caller shows and hides the widget. Once the batch has ended, a button calls `showRows`.
QWidget* makeBatchProgressStrip(BatchController& batch, const std::function<void()>& showRows);

} // namespace sonoloom::ui
