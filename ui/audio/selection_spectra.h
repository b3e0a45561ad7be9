// The mean spectrum of the selection in each lane. It shows only while there is a selection.
#pragma once

#include "ui/look/plot.h"
#include "ui/model/lane_measures.h"

namespace sonoloom::ui {

class SelectionSpectra : public Plot {
public:
    SelectionSpectra(Preview& preview, LaneMeasures& measures);

private:
    void refresh();

    Preview& m_preview;
    LaneMeasures& m_measures;
};

} // namespace sonoloom::ui
