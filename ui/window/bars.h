// The toolbar, the status bar and the notice of a low ceiling.
#pragma once

#include "ui/commands/commands.h"
#include "ui/model/workbench.h"

class QStatusBar;
class QToolBar;

namespace sonoloom::ui {

// A check box that follows a checkable action.
QWidget* makeSwitch(QAction* action);

QToolBar* makeToolBar(Workbench& bench, Commands& commands);
QStatusBar* makeStatusBar(Workbench& bench);

// It shows while a ceiling is too low, with the button that raises it.
QWidget* makeCeilingNotice(CeilingAlert& alert);

} // namespace sonoloom::ui
