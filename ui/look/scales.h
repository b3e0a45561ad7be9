// The rulers around the waveforms and spectrograms.
#pragma once

#include "core/chain/schema.h"
#include "core/preview/picture.h"

#include <QRect>
#include <QString>

class QPainter;

namespace sonoloom::ui {

void paintTimeRuler(QPainter& painter, const QRect& box, Interval seconds);

// The labels go to the left of `spectrogram`.
void paintFrequencyScale(QPainter& painter, const QRect& spectrogram, const FrequencyAxis& axis);

// "500" or "2k".
QString frequencyText(double frequencyHz);

} // namespace sonoloom::ui
