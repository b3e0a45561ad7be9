// A lane's title, which is the menu of the signals that it can show.
#pragma once

#include "ui/model/preview.h"

class QComboBox;

namespace sonoloom::ui {

// It is as wide as the name of the signal on show.
QComboBox* makeSignalChooser(Preview& preview, Side side);

} // namespace sonoloom::ui
