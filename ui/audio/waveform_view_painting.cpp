// Paints the lanes, with their scales and the words in their title rows.
#include "ui/audio/lane_titles.h"
#include "ui/audio/waveform_view.h"
#include "ui/look/controls.h"
#include "ui/look/scales.h"
#include "ui/look/theme.h"

#include <QColor>
#include <QComboBox>
#include <QPaintEvent>
#include <QPainter>
#include <QString>
#include <QStringList>

#include <algorithm>
#include <cmath>

namespace sonoloom::ui {
namespace {

// A bar of the colour map at the left of `box`, with decibels beside it.
void paintColourBar(QPainter& painter, const QRect& box, double floorDb) {
    if (box.isEmpty())
        return;
    for (int y = 0; y < box.height(); ++y)
        painter.fillRect(box.left(), box.top() + y, 6, 1, QColor(levelColours()[255 - y * 256 / box.height()]));
    painter.setFont(smallFont());
    painter.setPen(theme().muted);
    const QRect words = box.adjusted(10, -2, 0, 2);
    painter.drawText(words, Qt::AlignTop, QObject::tr("0 dB"));
    if (box.height() > 4 * painter.fontMetrics().height())
        painter.drawText(words, Qt::AlignVCenter, numberText(floorDb / 2));
    if (box.height() > 2 * painter.fontMetrics().height())
        painter.drawText(words, Qt::AlignBottom, numberText(floorDb));
}

} // namespace

QString WaveformView::readoutOf(Side side) const {
    const Boxes boxes = boxesOf(side);
    if (!m_pointer || !boxes.body().contains(*m_pointer) || !m_clip.ready())
        return {};
    const double seconds = secondsAt(m_pointer->x() + 0.5);
    QStringList facts{clockText(seconds, m_view.high - m_view.low > 100 ? 1 : 3)};
    const int bands = bandsOf(side);
    for (int band = 0; band < bands; ++band) {
        if (const QRect box = bandOf(boxes.spectrogram, band, bands); box.contains(*m_pointer)) {
            const double share = (box.bottom() - m_pointer->y() + 0.5) / box.height();
            facts << tr("%1 Hz").arg(std::lround(axis().frequencyAt(share)));
            if (const std::optional<double> levelDb = m_lanes[side].levelDbAt(seconds, band, share))
                facts << (*levelDb <= m_floorDb ? tr("under %1 dB") : tr("%1 dB")).arg(std::lround(*levelDb));
        } else if (bandOf(boxes.waveform, band, bands).contains(*m_pointer)) {
            if (const std::optional<double> peakDb = m_lanes[side].peakDbAt(seconds, band))
                facts << (*peakDb <= silenceDb ? tr("silent") : tr("peak %1 dB").arg(*peakDb, 0, 'f', 1));
        }
    }
    return facts.join(" · ");
}

std::vector<WaveformView::TitlePart> WaveformView::titleOf(Side side) const {
    const PreviewResult& result = m_preview.result();
    const LaneSignal& lane = result.lanes.shown[side];
    std::vector<TitlePart> parts{{missingSignalText(result, side), theme().warning, Qt::AlignLeft},
                                 {readoutOf(side), theme().text, Qt::AlignRight}};
    if (side == Side::Upper)
        parts.push_back({moreSignalsText(result), theme().accent, Qt::AlignLeft});
    Interval part = selectionOn(side);
    if (part.high <= part.low && m_clip.isLong() && showsOriginal(side))
        part = m_clip.selection();
    if (part.high > part.low)
        parts.push_back({tr("%1 s selected").arg(part.high - part.low, 0, 'f', 3), theme().accent, Qt::AlignRight});
    if (side == Side::Lower && lane.audio)
        parts.push_back({comparisonText(m_measures.result(), lane.audio->shape().rate), theme().text, Qt::AlignLeft});
    if (lane.levels.clippedSamples > 0)
        parts.push_back({countText(lane.levels.clippedSamples, tr("%1 sample clips"), tr("%1 samples clip")),
                         theme().danger, Qt::AlignRight});
    if (const double gainDb = m_player.gainDb(side); lane.audio && std::abs(gainDb) >= 0.05)
        parts.push_back(
            {tr("Heard at %1 dB").arg(QString::asprintf("%+.1f", gainDb)), theme().warning, Qt::AlignRight});
    if (side == Side::Lower && m_labels.upToDate())
        parts.push_back({labelLossesText(m_labels.result()->counts), theme().warning, Qt::AlignRight});
    parts.push_back({laneFactsText(m_clip, result, side), theme().muted, Qt::AlignLeft});
    std::erase_if(parts, [](const TitlePart& one) { return one.words.isEmpty(); });
    return parts;
}

QString WaveformView::titleText(Side side) const {
    QStringList lines;
    for (const TitlePart& part : titleOf(side))
        lines << part.words;
    return lines.join('\n');
}

void WaveformView::updateTitles() {
    for (const Side side : bothSides)
        update(boxesOf(side).title);
}

void WaveformView::paintTitle(QPainter& painter, Side side, const QRect& box) const {
    if (m_player.side() == side)
        paintGlyph(painter, Glyph::Play, QRectF(box.left() - 19, box.center().y() - 5, 13, 13), theme().accent);
    QRect free = box.adjusted(m_choosers[side]->width(), 2, 0, 0);
    painter.setFont(smallFont());
    for (const TitlePart& part : titleOf(side))
        if (free.width() > 50)
            drawAtEdge(painter, free, part.words, part.colour, part.edge, 12);
}

void WaveformView::paintLane(QPainter& painter, Side side) const {
    const Boxes boxes = boxesOf(side);
    const QRect body = boxes.body();
    const int bands = bandsOf(side);
    for (int band = 0; band < bands; ++band)
        if (const QRect box = bandOf(boxes.spectrogram, band, bands); box.height() > fontMetrics().height())
            paintFrequencyScale(painter, box, axis());
    paintColourBar(painter,
                   QRect(body.right() + 7, boxes.spectrogram.top(), rightMargin - 6, boxes.spectrogram.height()),
                   m_floorDb);
    painter.setFont(smallFont());
    painter.setPen(theme().muted);
    if (boxes.waveform.height() >= painter.fontMetrics().ascent())
        painter.drawText(QRect(0, body.top(), leftMargin - 6, body.height()), Qt::AlignRight,
                         QChar(0xb1) + QString::number(fullScale(), 'g', fullScale() < 0.1 ? 1 : 2));

    painter.save();
    painter.setClipRect(body);
    painter.fillRect(body, theme().well);
    m_lanes[side].paint(painter, boxes.waveform, boxes.spectrogram);
    for (int band = 0; band < bands; ++band)
        m_strips[side].paintBounds(painter, bandOf(boxes.spectrogram, band, bands), axis(), bands > 1 ? band : -1);

    const Interval previewed = m_clip.isLong() && m_clip.excerpt().audio ? m_clip.excerpt().span() : Interval();
    const bool tooNarrow =
        m_clip.isLong() && std::min(xOf(previewed.high), body.right()) - std::max(xOf(previewed.low), body.left()) < 40;
    const bool explains =
        side == Side::Lower ? !showsOriginal(side) : showsOriginal(Side::Lower) && !showsOriginal(side);
    painter.setFont(font());
    if (explains && !m_preview.problem().isEmpty()) {
        painter.setPen(theme().danger);
        painter.drawText(body.adjusted(24, 0, -24, 0), Qt::AlignCenter | Qt::TextWordWrap, m_preview.problem());
    } else if (explains && tooNarrow && !m_dragged) {
        QRect beside = body;
        if (const int x = xOf(previewed.low); x >= body.left() - 40 && x < body.center().x())
            beside.setLeft(x + 40);
        else if (x >= body.center().x() && x <= body.right())
            beside.setRight(x);
        painter.setPen(theme().muted);
        painter.drawText(
            beside.adjusted(24, 0, -24, 0), Qt::AlignCenter | Qt::TextWordWrap,
            tr("Click or select in a lane to preview that part, and zoom to it with the button above, or F. "
               "Export renders the whole file."));
    }
    const auto mark = [&](Interval part, double opacity) {
        if (part.high <= part.low)
            return;
        const QRect box(xOf(part.low), body.top(), std::max(xOf(part.high) - xOf(part.low), 2), body.height());
        painter.fillRect(box, faded(theme().accent, opacity));
        painter.setPen(theme().accent);
        painter.drawRect(box.adjusted(0, 0, -1, -1));
    };
    if (showsOriginal(side) && !m_dragged)
        mark(previewed, 0.08);
    mark(selectionOn(side), 0.2);
    if (const int x = xOf(m_player.position(side)); m_lanes[side].hasPicture()) {
        const double opacity = m_player.side() == side ? 1 : 0.45;
        painter.fillRect(x, boxes.waveform.top(), 1, boxes.waveform.height(), faded(theme().text, opacity));
        painter.fillRect(x, boxes.spectrogram.top(), 1, boxes.spectrogram.height(), faded(Qt::white, opacity));
    }
    painter.restore();
}

void WaveformView::paintEvent(QPaintEvent* event) {
    QPainter painter(this);
    for (const Side side : bothSides) {
        const Boxes boxes = boxesOf(side);
        paintTitle(painter, side, boxes.title);
        paintLane(painter, side);
        if (event->region().intersects(boxes.labels))
            m_strips[side].paint(painter);
    }
    const QRect last = boxesOf(Side::Lower).labels;
    if (m_clip.ready())
        paintTimeRuler(painter, QRect(last.left(), last.bottom() + 1, last.width(), fontMetrics().height() + 2),
                       m_view);
}

} // namespace sonoloom::ui
