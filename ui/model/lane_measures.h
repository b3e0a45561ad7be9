// Measures the two lanes in the background: their SNR and lag, and the mean spectra of the selection.
#pragma once

#include "core/preview/lane_comparison.h"
#include "ui/model/player.h"

#include <QObject>

#include <vector>

namespace sonoloom::ui {

class LaneMeasures : public QObject {
    Q_OBJECT
public:
    struct Spectrum {
        std::vector<float> levelsDb; // From 0 Hz to half the rate. Empty if the lane has none of the selection.
        int rate = 0;
        double seconds = 0;
    };
    struct Result {
        LaneComparison comparison; // Of the selection, if there is one.
        bool hasSelection = false; // A label that was clicked is not one.
        BothSides<Spectrum> spectra;
    };

    LaneMeasures(OpenClip& clip, Preview& preview, Player& player, QObject* parent = nullptr);

    // 0 suits the rate.
    void setFftSize(int size);

    const Result& result() const { return m_result; }

signals:
    void changed();

private:
    void measure();

    OpenClip& m_clip;
    Preview& m_preview;
    Player& m_player;
    int m_fftSize = 0;
    Result m_result;
    Worker m_worker{this};
};

} // namespace sonoloom::ui
