// Shows the manual's pages, which are installed with the program, in a window of their own.
#pragma once

class QWidget;

namespace sonoloom::ui {

// Brings the window forward if it is open already.
void showManual(QWidget& parent);

} // namespace sonoloom::ui
