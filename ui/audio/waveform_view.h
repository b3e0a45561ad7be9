// Two lanes with their labels, on one time axis that zooms, scrolls, selects and seeks.
#pragma once

#include "ui/audio/label_strip.h"
#include "ui/audio/lane.h"
#include "ui/model/clip_labels.h"
#include "ui/model/lane_measures.h"

#include <QPoint>
#include <QRect>
#include <QString>
#include <QWidget>

class QComboBox;

namespace sonoloom::ui {

class WaveformView : public QWidget {
    Q_OBJECT
public:
    enum class Layers { Both, Waveform, Spectrogram };

    WaveformView(OpenClip& clip, Preview& preview, Player& player, ClipLabels& labels, LaneMeasures& measures);

    void setLayers(Layers layers);
    void setScale(FrequencyAxis::Scale scale);
    void setFftSize(int size); // 0 suits the rate.
    void setRangeDb(int rangeDb);
    void setChannelsApart(bool apart);

    // Shows the whole clip; if it already does, the selection or a long file's preview.
    void fit();
    void zoom(double factor);
    void setView(Interval seconds);

    Interval view() const { return m_view; }
    double totalSeconds() const;
    const Lane& lane(Side side) const { return m_lanes[side]; }
    const LabelStrip& labels(Side side) const { return m_strips[side]; }
    QPoint placeOf(Side side, double seconds) const;
    QRect spectrogramOf(Side side, int channel = 0) const;

    // All that stands in the title row, after the signal's name.
    QString titleText(Side side) const;

signals:
    void viewChanged();

protected:
    bool event(QEvent* event) override;
    void leaveEvent(QEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    struct Boxes {
        QRect title;
        QRect waveform;
        QRect spectrogram;
        QRect labels;

        QRect body() const { return waveform | spectrogram; }
    };

    // Some words in a title row. Where there is no room for all, the first ones get it.
    struct TitlePart {
        QString words;
        QColor colour;
        Qt::Alignment edge;
    };

    static constexpr int leftMargin = 44;
    static constexpr int rightMargin = 50;

    Boxes boxesOf(Side side) const;
    Side sideAt(QPoint point) const;
    bool showsOriginal(Side side) const;
    int bandsOf(Side side) const;
    std::optional<LabelStrip::Box> labelAt(QPoint point) const;
    QString readoutOf(Side side) const;
    std::vector<TitlePart> titleOf(Side side) const;
    void updateTitles();
    void showLabels();
    double secondsAt(double x) const;
    int xOf(double seconds) const;
    FrequencyAxis axis() const;
    float fullScale() const;
    Interval selectionOn(Side side) const;
    void zoomAround(double seconds, double factor);
    void refresh();
    void followPlayhead();
    void paintTitle(QPainter& painter, Side side, const QRect& box) const;
    void paintLane(QPainter& painter, Side side) const;

    OpenClip& m_clip;
    Preview& m_preview;
    Player& m_player;
    ClipLabels& m_labels;
    LaneMeasures& m_measures;
    int m_fftSize = 0;
    double m_floorDb = spectrogramFloorDb;
    bool m_channelsApart = false;
    Layers m_layers = Layers::Both;
    FrequencyAxis::Scale m_scale = FrequencyAxis::Scale::Mel;
    Interval m_view{0, 1};
    bool m_fitted = true;
    BothSides<int> m_playheadX;
    Side m_pressedSide = Side::Upper;
    int m_pressedX = 0;
    std::optional<Interval> m_dragged; // On the pressed side.
    std::optional<QPoint> m_pointer;
    BothSides<QComboBox*> m_choosers;
    BothSides<LabelStrip> m_strips;
    BothSides<Lane> m_lanes;
};

} // namespace sonoloom::ui
