// A tab for each snapshot of the chain. The row shows only while there are two or more.
#pragma once

class QWidget;

namespace sonoloom::ui {

class ChainDocument;
class Commands;

QWidget* makeSnapshotRow(ChainDocument& document, Commands& commands);

} // namespace sonoloom::ui
