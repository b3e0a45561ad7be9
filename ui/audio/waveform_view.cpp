#include "ui/audio/waveform_view.h"

#include "ui/audio/signal_chooser.h"
#include "ui/look/controls.h"
#include "ui/look/theme.h"

#include <QColor>
#include <QComboBox>
#include <QHelpEvent>
#include <QKeyEvent>
#include <QMouseEvent>
#include <QSizePolicy>
#include <QString>
#include <QToolTip>
#include <QWheelEvent>

#include <cmath>

namespace sonoloom::ui {
namespace {

constexpr double closestSeconds = 0.005;

} // namespace

WaveformView::WaveformView(OpenClip& clip, Preview& preview, Player& player, ClipLabels& labels, LaneMeasures& measures)
    : m_clip(clip), m_preview(preview), m_player(player), m_labels(labels), m_measures(measures) {
    setAccessibleName(tr("Waveforms and spectrograms"));
    setAccessibleDescription(
        tr("Left and Right move the playhead, with Shift they select, and Escape clears the selection."));
    setFocusPolicy(Qt::StrongFocus);
    setMinimumSize(320, 240);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    setCursor(Qt::IBeamCursor);
    setMouseTracking(true);
    for (const Side side : bothSides) {
        m_choosers[side] = makeSignalChooser(preview, side);
        m_choosers[side]->setParent(this);
        m_lanes[side].setParent(this);
        connect(&m_lanes[side], &Lane::drawn, this, qOverload<>(&QWidget::update));
    }
    connect(&clip, &OpenClip::opening, this, [this] {
        m_fitted = true;
        for (Lane& lane : m_lanes.values)
            lane.clear();
    });
    for (const auto signal :
         {&OpenClip::opened, &OpenClip::excerptChanged, &OpenClip::scanned, &OpenClip::selectionChanged})
        connect(&clip, signal, this, &WaveformView::refresh);
    connect(&preview, &Preview::rendered, this, &WaveformView::refresh);
    connect(&labels, &ClipLabels::changed, this, &WaveformView::refresh);
    connect(&measures, &LaneMeasures::changed, this, &WaveformView::updateTitles);
    for (const auto signal : {&Player::changed, &Player::selectionChanged})
        connect(&player, signal, this, qOverload<>(&QWidget::update));
    connect(&player, &Player::moved, this, &WaveformView::followPlayhead);
    new RefreshThrottle(this, 0, [this] { refresh(); });
}

void WaveformView::setLayers(Layers layers) {
    m_layers = layers;
    refresh();
}

void WaveformView::setScale(FrequencyAxis::Scale scale) {
    m_scale = scale;
    refresh();
}

void WaveformView::setFftSize(int size) {
    m_fftSize = size;
    refresh();
}

void WaveformView::setRangeDb(int rangeDb) {
    m_floorDb = -rangeDb;
    refresh();
}

void WaveformView::setChannelsApart(bool apart) {
    m_channelsApart = apart;
    refresh();
}

bool WaveformView::showsOriginal(Side side) const {
    return m_preview.result().lanes.shown[side].choice.kind == SignalChoice::Kind::Original;
}

int WaveformView::bandsOf(Side side) const {
    const SharedAudio& audio = m_preview.result().lanes.shown[side].audio;
    const int channels = (audio && !showsOriginal(side) ? audio->shape() : m_clip.shape()).rows;
    return m_channelsApart && channels <= mostChannelsApart ? std::max(channels, 1) : 1;
}

double WaveformView::totalSeconds() const {
    const PreviewResult& result = m_preview.result();
    double total = m_clip.isLong() || !result.output.audio ? m_clip.shape().seconds() : 0;
    for (const LaneSignal& lane : result.lanes.shown.values)
        if (lane.audio)
            total = std::max(total, result.input.offsetSeconds + lane.audio->shape().seconds());
    return std::max(total, closestSeconds);
}

void WaveformView::fit() {
    Interval part = m_player.selectionOn(m_player.side());
    if (part.high <= part.low)
        part = m_clip.isLong() && m_clip.excerpt().audio ? m_clip.excerpt().span() : m_clip.selection();
    setView(m_fitted && part.high > part.low ? part : Interval{0, totalSeconds()});
}

void WaveformView::zoom(double factor) {
    const double playhead = m_player.position(m_player.side());
    zoomAround(playhead >= m_view.low && playhead <= m_view.high ? playhead : (m_view.low + m_view.high) / 2, factor);
}

void WaveformView::zoomAround(double seconds, double factor) {
    factor = std::min(factor, (m_view.high - m_view.low) / closestSeconds);
    setView({seconds - (seconds - m_view.low) / factor, seconds + (m_view.high - seconds) / factor});
}

void WaveformView::setView(Interval seconds) {
    m_view = seconds;
    m_fitted = seconds.high - seconds.low >= totalSeconds();
    refresh();
}

FrequencyAxis WaveformView::axis() const {
    int rate = 200;
    for (const Side side : bothSides) {
        const SharedAudio& audio = m_preview.result().lanes.shown[side].audio;
        rate = std::max(rate, (audio ? audio->shape() : m_clip.shape()).rate);
    }
    return {m_scale, rate / 2.0};
}

float WaveformView::fullScale() const {
    double peakDb = silenceDb;
    for (const Side side : bothSides)
        peakDb = std::max(
            peakDb,
            (showsOriginal(side) ? m_clip.excerpt().levels : m_preview.result().lanes.shown[side].levels).peakDb);
    return m_clip.isLong() ? 1 : float(std::exp2(std::clamp(std::ceil(peakDb / 3.0103), -16.0, 0.0) / 2));
}

void WaveformView::refresh() {
    const double total = totalSeconds();
    const double length = m_fitted ? total : std::clamp(m_view.high - m_view.low, closestSeconds, total);
    m_view.low = std::clamp(m_view.low, 0.0, total - length);
    m_view.high = m_view.low + length;

    const PreviewResult& result = m_preview.result();
    showLabels();
    for (const Side side : bothSides) {
        Lane::Content content{result.lanes.shown[side].audio, result.input.offsetSeconds};
        if (showsOriginal(side))
            content = m_clip.isLong() ? Lane::Content{{}, 0, m_clip.ref(), m_clip.peaks(), m_clip.scannedShare()}
                                      : Lane::Content{m_clip.excerpt().audio};
        const Boxes boxes = boxesOf(side);
        m_choosers[side]->setGeometry(boxes.title.left() - 6, boxes.title.top() + 1, m_choosers[side]->width(),
                                      boxes.title.height() - 1);
        const int bands = bandsOf(side);
        const auto pixels = [this](int size) { return int(std::lround(std::max(size, 0) * devicePixelRatioF())); };
        if (content.audio || content.peaks)
            m_lanes[side].show(content, {.beginSeconds = m_view.low,
                                         .endSeconds = m_view.high,
                                         .columns = pixels(boxes.title.width()),
                                         .waveformRows = pixels(bandOf(boxes.waveform, 0, bands).height()),
                                         .spectrogramRows = pixels(bandOf(boxes.spectrogram, 0, bands).height()),
                                         .scale = m_scale,
                                         .topHz = axis().topHz,
                                         .fullScale = fullScale(),
                                         .fftSize = m_fftSize,
                                         .floorDb = m_floorDb,
                                         .bands = bands,
                                         .colour = side == Side::Upper ? theme().muted : theme().accent,
                                         .clipColour = theme().danger});
        else
            m_lanes[side].clear();
    }
    update();
    emit viewChanged();
}

void WaveformView::showLabels() {
    const PreviewResult& result = m_preview.result();
    const std::shared_ptr<const PreviewLabels>& labels = m_labels.result();
    for (const Side side : bothSides) {
        const LaneSignal& lane = result.lanes.shown[side];
        const auto rowsAt = [&](const auto& all, const auto& key) {
            const auto found = all.find(key);
            return found == all.end() || !lane.audio ? nullptr : LabelStrip::Rows(labels, &found->second);
        };
        const bool isSpeakerTrack = lane.source < 0 && !lane.speaker.empty();
        m_strips[side].setRows(
            isSpeakerTrack ? rowsAt(labels->rowsOfSpeakers, lane.speaker) : rowsAt(labels->rows, lane.source),
            lane.source == 0 ? 0 : result.input.offsetSeconds - lane.startSeconds, std::clamp(height() / 90, 2, 6));
    }
    for (const Side side : bothSides) {
        m_strips[side].layOut(boxesOf(side).labels, m_view);
        // Only the clip's own labels lie at the same times in every draw.
        if (!m_labels.upToDate() && result.lanes.shown[side].source != 0)
            m_strips[side].hideBoxes();
    }
}

WaveformView::Boxes WaveformView::boxesOf(Side side) const {
    const int line = fontMetrics().height();
    const int upperLabels = m_strips[Side::Upper].height();
    const int laneHeight = (height() - line - 3 - upperLabels - m_strips[Side::Lower].height()) / 2;
    const QRect title(leftMargin, int(side) * (laneHeight + upperLabels), width() - leftMargin - rightMargin, line + 7);
    const int body = std::max(laneHeight - title.height(), 0);
    // In a low lane the spectrogram needs the room more.
    const int waveform = m_layers == Layers::Both       ? std::max(body / 5, (body - 60) * 3 / 10)
                         : m_layers == Layers::Waveform ? body
                                                        : 0;
    const auto under = [&](int offset, int size) {
        return QRect(title.left(), title.bottom() + 1 + offset, title.width(), size);
    };
    return {title, under(0, waveform), under(waveform, body - waveform), under(body, m_strips[side].height())};
}

QRect WaveformView::spectrogramOf(Side side, int channel) const {
    return bandOf(boxesOf(side).spectrogram, channel, bandsOf(side));
}

Side WaveformView::sideAt(QPoint point) const {
    return point.y() < boxesOf(Side::Lower).title.top() ? Side::Upper : Side::Lower;
}

std::optional<LabelStrip::Box> WaveformView::labelAt(QPoint point) const {
    return m_strips[sideAt(point)].boxAt(point);
}

double WaveformView::secondsAt(double x) const {
    return std::lerp(m_view.low, m_view.high,
                     std::clamp((x - leftMargin) / (width() - leftMargin - rightMargin), 0.0, 1.0));
}

int WaveformView::xOf(double seconds) const {
    const double share = std::clamp((seconds - m_view.low) / (m_view.high - m_view.low), -1.0, 2.0);
    return leftMargin + int(std::lround(share * (width() - leftMargin - rightMargin)));
}

QPoint WaveformView::placeOf(Side side, double seconds) const {
    return {xOf(seconds), boxesOf(side).body().center().y()};
}

Interval WaveformView::selectionOn(Side side) const {
    if (m_dragged)
        return side == m_pressedSide ? *m_dragged : Interval();
    return m_player.selectionOn(side);
}

void WaveformView::followPlayhead() {
    const double seconds = m_player.position(m_player.side());
    const int edge = width() - rightMargin;
    // The view scrolls only when the playhead has just left it, so that the user may look elsewhere during playback.
    if (m_player.playing() && !m_fitted && m_playheadX[m_player.side()] <= edge && xOf(seconds) > edge)
        setView({seconds, seconds + m_view.high - m_view.low});
    for (const Side side : bothSides) {
        const int now = xOf(m_player.position(side));
        const QRect body = boxesOf(side).body();
        for (const int x : {std::exchange(m_playheadX[side], now), now})
            update(x - 5, body.top(), 11, body.height());
    }
}

void WaveformView::resizeEvent(QResizeEvent* /*event*/) {
    refresh();
}

void WaveformView::mousePressEvent(QMouseEvent* event) {
    m_pressedSide = sideAt(event->position().toPoint());
    m_pressedX = event->position().toPoint().x();
}

bool WaveformView::event(QEvent* event) {
    if (event->type() != QEvent::ToolTip)
        return QWidget::event(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    const Side side = sideAt(help->pos());
    if (const std::optional<LabelStrip::Box> box = labelAt(help->pos())) {
        QToolTip::showText(help->globalPos(), plainTip(LabelStrip::describe(*box)), this, box->place);
    } else if (const QRect title = boxesOf(side).title; title.contains(help->pos())) {
        QString words = titleText(side);
        if (side == Side::Lower && m_measures.result().comparison.snrDb)
            words += '\n' +
                     tr("This SNR counts all that differs from the clean signal as noise, also reverb and filtering.");
        QToolTip::showText(help->globalPos(), plainTip(words), this, title);
    }
    return true;
}

void WaveformView::leaveEvent(QEvent* /*event*/) {
    m_pointer.reset();
    updateTitles();
}

void WaveformView::mouseMoveEvent(QMouseEvent* event) {
    m_pointer = event->position().toPoint();
    setCursor(labelAt(*m_pointer) ? Qt::PointingHandCursor : Qt::IBeamCursor);
    updateTitles();
    if (event->buttons() != Qt::LeftButton || (!m_dragged && std::abs(event->position().x() - m_pressedX) < 4))
        return;
    const auto [low, high] = std::minmax({secondsAt(m_pressedX), secondsAt(event->position().x())});
    m_dragged = Interval{low, high};
    update();
}

void WaveformView::mouseReleaseEvent(QMouseEvent* event) {
    if (event->button() != Qt::LeftButton || !m_clip.ready())
        return;
    const std::optional<Interval> dragged = std::exchange(m_dragged, {});
    if (dragged) {
        m_player.select(m_pressedSide, *dragged);
    } else if (const std::optional<LabelStrip::Box> box = labelAt(event->position().toPoint())) {
        m_player.playLabel(m_pressedSide, box->seconds);
    } else {
        const double seconds = secondsAt(m_pressedX);
        m_clip.setSelection({});
        m_player.seek(m_pressedSide, seconds);
    }
    update();
}

void WaveformView::wheelEvent(QWheelEvent* event) {
    const QPoint turn = event->angleDelta();
    if (std::abs(turn.x()) > std::abs(turn.y()) || event->modifiers().testFlag(Qt::ShiftModifier)) {
        const double shift = -(turn.x() + turn.y()) / 1200.0 * (m_view.high - m_view.low);
        setView({m_view.low + shift, m_view.high + shift});
    } else {
        zoomAround(secondsAt(event->position().x()), std::pow(1.3, turn.y() / 120.0));
    }
}

void WaveformView::keyPressEvent(QKeyEvent* event) {
    const double step = (m_view.high - m_view.low) / (event->key() == Qt::Key_Left ? -20 : 20);
    if (event->key() == Qt::Key_Escape) {
        m_clip.setSelection({});
    } else if (event->key() != Qt::Key_Left && event->key() != Qt::Key_Right) {
        QWidget::keyPressEvent(event);
    } else if (event->modifiers().testFlag(Qt::ShiftModifier)) {
        const double playhead = m_player.position(Side::Upper);
        Interval part = m_clip.isLong() ? m_clip.selection() : m_player.selectionOn(Side::Upper);
        part = part.high > 0 ? part : Interval{playhead, playhead};
        m_player.select(Side::Upper, {part.low, part.high + step});
    } else {
        m_player.seek(m_player.side(), std::max(0.0, m_player.position(m_player.side()) + step));
    }
}

} // namespace sonoloom::ui
