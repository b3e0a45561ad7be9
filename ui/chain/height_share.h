// Moves the boundary between the chain's dock and the form's, so that neither scrolls while the other has room.
#pragma once

#include "ui/chain/chain_tree.h"
#include "ui/chain/step_form.h"

class QDockWidget;
class QMainWindow;

namespace sonoloom::ui {

// It acts only while one dock stands above the other. The window owns what this sets up.
void shareHeight(QMainWindow& window, QDockWidget& treeDock, ChainTree& tree, QDockWidget& formDock, StepForm& form);

} // namespace sonoloom::ui
