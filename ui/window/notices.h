// The strip above the waveforms, which says what went wrong or needs knowing, for as long as that holds.
#pragma once

class QWidget;

namespace sonoloom::ui {

class Workbench;

QWidget* makeNotice(Workbench& bench);

} // namespace sonoloom::ui
