// The clips with their lengths and rates, in a table that stays readable in a narrow panel.
#pragma once

#include "ui/model/clip_list.h"

class QTableView;

namespace sonoloom::ui {

// It has the headers read of the rows in sight. A click on a column's title sorts up, then down, then not at all.
QTableView* makeClipTable(ClipList& clips);

} // namespace sonoloom::ui
