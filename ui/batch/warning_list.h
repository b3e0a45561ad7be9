// Each kind of warning that a batch's outputs have, once, with its count and an example.
#pragma once

#include "ui/model/batch_controller.h"

#include <QWidget>

namespace sonoloom::ui {

// It is hidden while there are none, and scrolls when there are more than a few.
QWidget* makeWarningList(BatchController& batch);

} // namespace sonoloom::ui
