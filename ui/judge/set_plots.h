// Draws the source, the augmented and the reference clips side by side.
#pragma once

#include "core/measure/distance.h"
#include "ui/look/plot.h"

namespace sonoloom::ui {

struct PlottedSet {
    struct Clip {
        const ClipMeasures* measures = nullptr; // With spectral ones.
        QString name;
        std::function<void()> play;
    };

    QString name;
    QColor colour;
    std::vector<Clip> clips;
};

// Each set's mean, within a band that holds the middle 80% of its clips. A click plays the clip that passes nearest.
void drawSpectra(Plot& plot, std::span<const PlottedSet> sets);

// The share of each set's clips in each bin. A bar plays one of its clips.
void drawHistograms(Plot& plot, std::span<const PlottedSet> sets, const SetMeasure& measure);

// "Estimated SNR".
QString titleOf(const SetMeasure& measure);

} // namespace sonoloom::ui
