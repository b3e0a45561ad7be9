// The graphs of a survey's draws. Each dot and bar plays one.
#pragma once

#include "core/measure/survey.h"
#include "ui/look/plot.h"

namespace sonoloom::ui {

// A value that a step drew.
struct DrawnPlace {
    std::size_t step = 0; // In Record::steps.
    std::string name;
    QString title; // "Background noise: signal to noise".
    QString label; // The same without the step.
    QColor colour;
};

struct SurveyPlot {
    enum class Measure { Loudness, Peak, Duration };

    Plot& plot;
    std::span<const SurveyDraw> draws;
    std::function<void(const SurveyDraw&)> play;

    // ESTOI against that value, or with none against SI-SDR.
    void drawSpeech(const DrawnPlace* value) const;
    void drawBeforeAndAfter(Measure measure) const;
    void drawHistogram(const DrawnPlace& value) const;
};

} // namespace sonoloom::ui
