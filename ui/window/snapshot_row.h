// Names the chain on show, with a list of the other snapshots. The row shows only while there are two or more.
#pragma once

class QWidget;

namespace sonoloom::ui {

class Commands;
class Workbench;

QWidget* makeSnapshotRow(Workbench& bench, Commands& commands);

} // namespace sonoloom::ui
