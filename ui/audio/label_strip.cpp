#include "ui/audio/label_strip.h"

#include "core/base/characters.h"
#include "ui/look/theme.h"
#include "ui/model/wording.h"

#include <QColor>
#include <QFont>
#include <QFontMetrics>
#include <QObject>
#include <QPainter>
#include <QStringList>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

namespace sonoloom::ui {
namespace {

constexpr int narrowestBox = 3;

int labelLineHeight() {
    return QFontMetrics(smallFont()).height() + 1;
}

// Of labels that share their pixels, the one that fared worst shows.
int harmOf(const ShownLabel& label) {
    return label.dropped ? 2 : label.cut || label.split ? 1 : 0;
}

QColor colourOfLabel(const ShownLabel& label) {
    // The ambers and the red come last, since they also mark harm.
    constexpr std::array order{0, 2, 3, 4, 6, 8, 9, 1, 5, 7};
    if (label.colour >= 0)
        return theme().step(order[std::size_t(label.colour) % order.size()]);
    return label.dropped ? theme().danger : label.cut || label.split ? theme().warning : theme().muted;
}

QString fateOf(const ShownLabel& label) {
    if (label.dropped)
        return QObject::tr("dropped");
    return label.cut && label.split ? QObject::tr("cut and split")
           : label.cut              ? QObject::tr("cut")
           : label.split            ? QObject::tr("split")
                                    : QString();
}

QString wordsOn(const ShownLabel& label) {
    constexpr std::size_t longestBytes = 400;
    return text(truncatedToBytes(label.text, longestBytes)).simplified();
}

} // namespace

void LabelStrip::setRows(Rows rows, double offsetSeconds, int mostLines) {
    m_boxes.clear();
    m_rows = std::move(rows);
    m_offsetSeconds = offsetSeconds;
    m_rowLines.clear();
    if (m_rows)
        for (const LabelRow& row : *m_rows)
            m_rowLines.push_back(row.labels.empty() ? 0 : row.lines);
    // The last rows give up their lines first. If that is not enough, they share the last line.
    int lines = std::reduce(m_rowLines.begin(), m_rowLines.end());
    for (auto own = m_rowLines.rbegin(); own != m_rowLines.rend(); ++own)
        for (; lines > mostLines && *own > 1; --*own)
            --lines;
    m_lines = std::min(lines, mostLines);
}

int LabelStrip::height() const {
    return m_lines == 0 ? 0 : m_lines * labelLineHeight() + 2;
}

void LabelStrip::layOut(const QRect& strip, Interval seconds) {
    m_strip = strip;
    m_boxes.clear();
    if (m_lines == 0 || strip.width() <= 0)
        return;
    const int lineHeight = labelLineHeight();
    const double perSecond = strip.width() / (seconds.high - seconds.low);
    const auto xOf = [&](double time) {
        return strip.left() +
               int(std::clamp((time + m_offsetSeconds - seconds.low) * perSecond, -2.0, strip.width() + 2.0));
    };
    int firstLine = 0;
    for (std::size_t index = 0; index < m_rowLines.size(); ++index) {
        const LabelRow& row = (*m_rows)[index];
        std::vector<std::optional<std::size_t>> lastBoxes(std::size_t(m_lines), std::nullopt);
        const auto first = std::ranges::partition_point(
            row.labels, [&](const ShownLabel& label) { return label.latestEnd + m_offsetSeconds < seconds.low; });
        for (const ShownLabel& label : std::span(first, row.labels.end())) {
            if (label.span.begin + m_offsetSeconds > seconds.high)
                break;
            if (label.span.end + m_offsetSeconds < seconds.low)
                continue;
            const int line = std::min(firstLine + label.line % m_rowLines[index], m_lines - 1);
            const int left = xOf(label.span.begin);
            Box box{{left, strip.top() + 2 + line * lineHeight, std::max(xOf(label.span.end) - left, narrowestBox),
                     lineHeight - 1},
                    &label,
                    &row,
                    {label.span.begin + m_offsetSeconds, label.span.end + m_offsetSeconds}};
            std::optional<std::size_t>& last = lastBoxes[std::size_t(line)];
            if (!last || left >= m_boxes[*last].place.left() + narrowestBox) {
                last = m_boxes.size();
                m_boxes.push_back(box);
                continue;
            }
            Box& shared = m_boxes[*last];
            box.place.setLeft(shared.place.left());
            if (box.place.width() > shared.place.width() + narrowestBox) {
                shared = box;
            } else if (harmOf(label) > harmOf(*shared.label) &&
                       shared.place.width() < box.place.width() + narrowestBox) {
                box.place = shared.place;
                shared = box;
            }
        }
        firstLine += m_rowLines[index];
    }
}

std::optional<LabelStrip::Box> LabelStrip::boxAt(QPoint point) const {
    for (const int reach : {0, 3})
        for (std::size_t index = m_boxes.size(); index-- > 0;)
            if (m_strip.contains(point) && m_boxes[index].place.adjusted(-reach, 0, reach, 1).contains(point))
                return m_boxes[index];
    return std::nullopt;
}

void LabelStrip::paint(QPainter& painter) const {
    painter.save();
    painter.setClipRect(m_strip, Qt::IntersectClip);
    for (const Box& box : m_boxes) {
        const ShownLabel& label = *box.label;
        const QColor colour = colourOfLabel(label);
        if (box.place.width() <= 2 * narrowestBox) {
            painter.fillRect(box.place.adjusted(0, 0, -1, 0), colour);
            continue;
        }
        const QRect inside = box.place.adjusted(0, 0, -1, 0);
        painter.fillRect(inside, theme().panel);
        painter.fillRect(inside, faded(colour, 0.25));
        painter.fillRect(inside.left(), inside.top(), 2, inside.height(), colour);
        const QRect room = inside.intersected(m_strip).adjusted(4, 0, -1, 0);
        if (room.width() < 12)
            continue;
        QFont font = smallFont();
        font.setStrikeOut(label.dropped);
        font.setItalic(label.cut || label.split);
        painter.setFont(font);
        painter.setPen(theme().text);
        QString words = wordsOn(label);
        if (const QString whole = words + " · " + fateOf(label);
            harmOf(label) > 0 && painter.fontMetrics().horizontalAdvance(whole) <= room.width())
            words = whole;
        // In a narrow box, dots would take the room of the first letters.
        if (room.width() > 60)
            words = painter.fontMetrics().elidedText(words, Qt::ElideRight, room.width());
        painter.drawText(room, Qt::AlignVCenter | Qt::TextSingleLine, words.left(room.width() / 2));
    }
    painter.restore();
}

void LabelStrip::paintBounds(QPainter& painter, const QRect& spectrogram, const FrequencyAxis& axis,
                             int channel) const {
    const auto yOf = [&](double frequencyHz) {
        return spectrogram.bottom() -
               int(std::clamp(axis.shareOf(std::max(frequencyHz, 1.0)), 0.0, 1.0) * (spectrogram.height() - 1));
    };
    for (const Box& box : m_boxes) {
        const FrequencyBounds& bounds = box.label->bounds;
        if (bounds.highHz <= 0 || box.place.width() <= 2 * narrowestBox || spectrogram.isEmpty() ||
            (channel >= 0 && box.label->channel >= 0 && box.label->channel != channel))
            continue;
        painter.setPen(harmOf(*box.label) > 0 ? colourOfLabel(*box.label) : faded(Qt::white, 0.7));
        painter.drawRect(
            QRect(QPoint(box.place.left(), yOf(bounds.highHz)), QPoint(box.place.right() - 1, yOf(bounds.lowHz) - 1)));
    }
}

QString LabelStrip::describe(const Box& box) {
    const ShownLabel& label = *box.label;
    QStringList facts{text(box.row->name),
                      box.seconds.high > box.seconds.low
                          ? QObject::tr("%1 to %2").arg(clockText(box.seconds.low, 3), clockText(box.seconds.high, 3))
                          : clockText(box.seconds.low, 3)};
    if (label.bounds.highHz > 0)
        facts << QObject::tr("%1 to %2 Hz")
                     .arg(numberText(std::max(label.bounds.lowHz, 0.0)), numberText(label.bounds.highHz));
    QStringList lines{wordsOn(label), facts.join(" · ")};
    if (label.dropped)
        lines << QObject::tr("Dropped: the output has no such label.");
    if (label.cut)
        lines << QObject::tr("Cut: part of its audio is gone.");
    if (label.split)
        lines << QObject::tr("Split: it is heard in several places.");
    return lines.join('\n').trimmed();
}

} // namespace sonoloom::ui
