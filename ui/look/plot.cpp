#include "ui/look/plot.h"

#include "ui/look/theme.h"
#include "ui/model/wording.h"

#include <QEvent>
#include <QFontMetrics>
#include <QMouseEvent>
#include <QPainter>
#include <QRect>
#include <QSharedPointer>
#include <QSizePolicy>
#include <QToolTip>

namespace sonoloom::ui {
namespace {

using Mark = Plot::Key::Mark;

void paintMark(QPainter& painter, const Plot::Key& key, const QRectF& box) {
    if (key.mark == Mark::Block) {
        painter.fillRect(box, key.colour);
    } else {
        painter.setPen(QPen(key.colour, 1, Qt::DashLine));
        painter.drawLine(QLineF(box.left(), box.center().y(), box.right(), box.center().y()));
    }
}

} // namespace

class Plot::Headings final : public QCPLayerable {
public:
    struct Heading {
        QCPAxisRect* rect;
        QString title;
        QList<Key> keys;
    };

    explicit Headings(QCustomPlot* plot) : QCPLayerable(plot, "legend") {}

    QList<Heading> all;

protected:
    void applyDefaultAntialiasingHint(QCPPainter* painter) const override { painter->setAntialiasing(false); }

    void draw(QCPPainter* painter) override {
        const QFontMetrics strong(strongFont());
        const QFontMetrics small(smallFont());
        for (const Heading& heading : all) {
            const QRect outer = heading.rect->outerRect();
            const bool hasRows = heading.rect->axis(QCPAxis::atLeft)->rangeReversed();
            const int left = hasRows ? heading.rect->left() : outer.left() + 4;
            QPoint at(left, outer.top() + strong.ascent() + 1);
            painter->setFont(strongFont());
            painter->setPen(theme().text);
            painter->drawText(at, strong.elidedText(heading.title, Qt::ElideRight, outer.right() - left));
            painter->setFont(smallFont());
            at.ry() += small.height() + 1;
            for (const Key& key : heading.keys) {
                if (key.colour.isValid() && at.x() + 30 < outer.right()) {
                    paintMark(*painter, key, QRectF(at.x(), at.y() - 7, 9, 6));
                    at.rx() += 13;
                }
                painter->setPen(theme().muted);
                painter->drawText(at, small.elidedText(key.words, Qt::ElideRight, outer.right() - at.x()));
                at.rx() += small.horizontalAdvance(key.words) + 8;
            }
        }
    }
};

Plot::Plot(const QString& name) : m_headings(new Headings(this)) {
    setAccessibleName(name);
    setFocusPolicy(Qt::NoFocus);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    setPlottingHint(QCP::phCacheLabels, false);
}

void Plot::restart() {
    clearPlottables();
    clearItems();
    m_headings->all.clear();
    setBackground(theme().panel);
    for (QCPAxisRect* rect : axisRects()) {
        rect->setMinimumMargins({4, 2 * fontMetrics().height() + 7, 8, 2});
        for (QCPAxis* axis : rect->axes()) {
            axis->setBasePen(theme().line);
            axis->setTickPen(Qt::NoPen);
            axis->setSubTicks(false);
            axis->setNumberFormat("g"); // By default a label such as "mic2e5" is set as a power of ten.
            axis->setTickLabelFont(smallFont());
            axis->setTickLabelColor(theme().muted);
            axis->setTickLabelPadding(3);
            axis->setPadding(2);
            axis->ticker()->setTickCount(3);
            axis->grid()->setPen(faded(theme().line, 0.5));
            axis->grid()->setZeroLinePen(Qt::NoPen);
        }
    }
}

void Plot::setHeading(QCPAxisRect* rect, const QString& title, const QList<Key>& keys) {
    m_headings->all.append({rect, title, keys});
}

QCPBars* Plot::addBar(QCPAxisRect* rect, double row, double length, double thickness, const QBrush& brush,
                      const QPen& pen) {
    auto* bar = new QCPBars(rect->axis(QCPAxis::atLeft), rect->axis(QCPAxis::atBottom));
    bar->setData({row}, {length});
    bar->setWidth(thickness);
    bar->setBrush(brush);
    bar->setPen(pen);
    bar->setAntialiased(false);
    bar->setAntialiasedFill(false);
    return bar;
}

QCPItemText* Plot::addText(QCPAxisRect* rect, QPointF place, const QString& words, const QColor& colour) {
    auto* item = new QCPItemText(this);
    item->setClipToAxisRect(false);
    item->position->setAxes(rect->axis(QCPAxis::atBottom), rect->axis(QCPAxis::atLeft));
    item->position->setCoords(place);
    item->setPositionAlignment(Qt::AlignLeft | Qt::AlignVCenter);
    item->setPadding({4, 0, 0, 0});
    item->setFont(smallFont());
    item->setColor(colour);
    item->setText(words);
    return item;
}

int Plot::setRows(QCPAxisRect* rect, int count, const QStringList& names) {
    auto ticker = QSharedPointer<QCPAxisTickerText>::create();
    const QFontMetrics metrics(smallFont());
    int width = 0;
    for (int index = 0; index < names.size(); ++index) {
        const QString name = metrics.elidedText(names[index], Qt::ElideRight, 130);
        ticker->addTick(index, name);
        width = std::max(width, metrics.horizontalAdvance(name));
    }
    QCPAxis* rows = rect->axis(QCPAxis::atLeft);
    rows->setTicker(ticker);
    rows->setTickLabelColor(theme().text);
    rows->setTickLabelPadding(6);
    rows->grid()->setVisible(false);
    rows->setRangeReversed(true);
    rows->setRange(-0.5, std::max(count, 5) - 0.5);
    rect->axis(QCPAxis::atBottom)->setVisible(false);
    return width + 8;
}

bool Plot::event(QEvent* event) {
    if (event->type() == QEvent::MouseMove && figuresAt) {
        const auto* mouse = static_cast<QMouseEvent*>(event);
        QToolTip::showText(mouse->globalPosition().toPoint(), plainTip(figuresAt(mouse->position().toPoint())), this);
    } else if (event->type() == QEvent::MouseButtonPress && clickedAt) {
        clickedAt(static_cast<QMouseEvent*>(event)->position().toPoint());
        return true;
    }
    return QCustomPlot::event(event);
}

} // namespace sonoloom::ui
