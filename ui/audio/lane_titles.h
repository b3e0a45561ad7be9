// The words in a lane's title row.
#pragma once

#include "core/preview/preview_labels.h"
#include "ui/model/lane_measures.h"

#include <QString>

namespace sonoloom::ui {

// The length, format and level of the lane's signal; empty if it has none.
QString laneFactsText(const OpenClip& clip, const PreviewResult& result, Side side);

// Says that the draw lacks the signal that was chosen; else empty.
QString missingSignalText(const PreviewResult& result, Side side);

// Names the taps and partners of this draw, until a lane shows one.
QString moreSignalsText(const PreviewResult& result);

// "SNR 10.0 dB · aligned"; empty if neither was measured.
QString comparisonText(const LaneMeasures::Result& measures, int rate);

// "Labels: 2 cut, 1 dropped"; empty if all are whole.
QString labelLossesText(const LabelCounts& counts);

} // namespace sonoloom::ui
