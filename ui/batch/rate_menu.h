// The menu of the outputs' sample rate. It shows and edits the chain's last Resample step, so the preview, an export
// and the saved chain all have that rate too.
#pragma once

#include "ui/model/chain_document.h"

class QComboBox;

namespace sonoloom::ui {

QComboBox* makeRateMenu(ChainDocument& document);

} // namespace sonoloom::ui
