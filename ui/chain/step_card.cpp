#include "ui/chain/step_card.h"

#include "ui/look/controls.h"
#include "ui/look/theme.h"

#include <QColor>
#include <QFont>
#include <QFontMetrics>
#include <QObject>
#include <QPainter>
#include <QPainterPath>
#include <QPen>
#include <QString>
#include <QStyle>
#include <QStyleOptionViewItem>

namespace sonoloom::ui {
namespace {

QRect cardIn(const QRect& item) {
    return item.adjusted(0, 2, -2, -2);
}

constexpr int textLeft = 31;
constexpr int textRight = 8;
constexpr int badgePadding = 6;

// The most of the words that fit: up to a comma if the rest then fits in `nextWidth`, and never a number without its
// unit.
qsizetype firstLineLength(const QString& words, const QFontMetrics& metrics, int width, int nextWidth) {
    if (metrics.horizontalAdvance(words) <= width)
        return words.size();
    qsizetype anywhere = 0;
    qsizetype atPause = 0;
    for (qsizetype space = 0; (space = words.indexOf(' ', space + 1)) > 0;) {
        if (metrics.horizontalAdvance(words.left(space)) > width)
            break;
        if (!words[space - 1].isDigit())
            anywhere = space;
        if (QString(",·").contains(words[space - 1]) && metrics.horizontalAdvance(words.mid(space + 1)) <= nextWidth)
            atPause = space;
    }
    return atPause > 0 ? atPause : anywhere > 0 ? anywhere : words.size();
}

} // namespace

bool StepCard::fitsOneLine(const QModelIndex& index, int width) {
    const QFontMetrics metrics(smallFont());
    const QString device = index.data(Device).toString();
    const int beside = index.data(NeedsSounds).toBool() ? chooserBox({}).width() + badgePadding
                       : device.isEmpty()               ? 0
                                                        : metrics.horizontalAdvance(device) + 2 * badgePadding + 1;
    return metrics.horizontalAdvance(index.data(Detail).toString()) <
           cardIn({0, 0, width, 0}).width() - textLeft - textRight - beside;
}

QRect StepCard::switchBox(const QRect& item) {
    const QRect card = cardIn(item);
    return {card.left() + 4, card.top(), 26, card.height()};
}

QRect StepCard::chooserBox(const QRect& item) {
    const QRect card = cardIn(item);
    const int width = QFontMetrics(smallFont()).horizontalAdvance(QObject::tr("Choose…")) + 16;
    return {card.right() - width - 6, card.center().y() - 10, width, 22};
}

QSize StepCard::sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const {
    const int secondLine = index.data(Wraps).toBool() ? QFontMetrics(smallFont()).height() : 0;
    return {120, 2 * option.fontMetrics.height() + 13 + secondLine};
}

void StepCard::paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const {
    const auto status = Status(index.data(State).toInt());
    const bool dimmed = status == Status::Skipped || status == Status::Bypassed;
    const bool selected = option.state.testFlag(QStyle::State_Selected);
    const QColor colour = theme().step(index.data(ColourIndex).toInt());
    const QRect card = cardIn(option.rect);
    painter->save();
    painter->setRenderHint(QPainter::Antialiasing);
    QPainterPath outline;
    outline.addRoundedRect(QRectF(card).adjusted(0.5, 0.5, -0.5, -0.5), 5, 5);
    painter->fillPath(outline, dimmed ? theme().panel : theme().raised);
    if (selected)
        painter->fillPath(outline, faded(colour, 0.14));
    painter->strokePath(outline,
                        QPen(selected ? colour : theme().line, 1, dimmed && !selected ? Qt::DashLine : Qt::SolidLine));
    QPainterPath stripe;
    stripe.addRect(card.left(), card.top(), 4, card.height());
    painter->fillPath(outline & stripe, faded(colour, dimmed ? 0.45 : 1));
    paintGlyph(*painter, Glyph::Power, switchBox(option.rect).adjusted(5, 0, -5, 0),
               status == Status::Bypassed ? faded(theme().muted, 0.6) : colour);

    const int secondLine = index.data(Wraps).toBool() ? QFontMetrics(smallFont()).height() : 0;
    const int half = (card.height() - secondLine) / 2;
    QRect upper = card.adjusted(textLeft, 3, -textRight, -half - secondLine);
    QRect middle = card.adjusted(textLeft, half, -textRight, -3 - secondLine);
    QRect lower = middle.translated(0, secondLine);
    painter->setFont(smallFont());
    if (index.data(NeedsSounds).toBool()) {
        const QRect box = chooserBox(option.rect);
        painter->setPen(Qt::NoPen);
        painter->setBrush(theme().accent);
        painter->drawRoundedRect(box, 4, 4);
        painter->setPen(theme().onAccent);
        painter->drawText(box, Qt::AlignCenter, QObject::tr("Choose…"));
        for (QRect* line : {&upper, &middle, &lower})
            line->setRight(box.left() - badgePadding);
    }
    if (const QString device = index.data(Device).toString(); !device.isEmpty()) {
        QRect badge = lower.adjusted(0, 1, 0, -1);
        badge.setLeft(badge.right() - painter->fontMetrics().horizontalAdvance(device) - badgePadding);
        painter->setPen(Qt::NoPen);
        painter->setBrush(faded(theme().muted, 0.18));
        painter->drawRoundedRect(badge, 3, 3);
        painter->setPen(theme().muted);
        painter->drawText(badge, Qt::AlignCenter, device);
        lower.setRight(badge.left() - badgePadding);
    }
    const QColor ink = status == Status::Faulty ? theme().danger : dimmed ? theme().muted : faded(theme().text, 0.85);
    QString detail = index.data(Detail).toString();
    if (secondLine > 0) {
        const qsizetype length = firstLineLength(detail, painter->fontMetrics(), middle.width() - 1, lower.width() - 1);
        drawAtEdge(*painter, middle, detail.left(length), ink, Qt::AlignLeft, 8);
        detail = detail.mid(length + 1);
    }
    drawAtEdge(*painter, lower, detail, ink, Qt::AlignLeft, 8);
    drawAtEdge(*painter, upper, index.data(Cost).toString(), theme().muted, Qt::AlignRight, 8);
    QFont title = strongFont();
    title.setStrikeOut(status == Status::Bypassed);
    painter->setFont(title);
    drawAtEdge(*painter, upper, index.data().toString(), dimmed ? theme().muted : theme().text, Qt::AlignLeft, 8);
    painter->restore();
}

} // namespace sonoloom::ui
