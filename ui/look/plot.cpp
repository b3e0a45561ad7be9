#include "ui/look/plot.h"

#include "ui/look/theme.h"
#include "ui/model/wording.h"

#include <QFontMetrics>
#include <QMouseEvent>
#include <QPainter>
#include <QRect>
#include <QSharedPointer>
#include <QSizePolicy>
#include <QToolTip>

namespace sonoloom::ui {

class Plot::Heading final : public QCPLayerable {
public:
    explicit Heading(QCustomPlot* plot) : QCPLayerable(plot, "legend") {}

    QString title;
    QList<Key> keys;

protected:
    void applyDefaultAntialiasingHint(QCPPainter* painter) const override { painter->setAntialiasing(false); }

    void draw(QCPPainter* painter) override {
        const QFontMetrics strong(strongFont());
        const QFontMetrics small(smallFont());
        const QCPAxisRect& rect = *parentPlot()->axisRect();
        const QRect outer = rect.outerRect();
        const bool hasRows = parentPlot()->yAxis->rangeReversed();
        const int left = hasRows ? rect.left() : outer.left() + 4;
        QPoint at(left, outer.top() + strong.ascent() + 1);
        painter->setFont(strongFont());
        painter->setPen(theme().text);
        painter->drawText(at, strong.elidedText(title, Qt::ElideRight, outer.right() - left));
        painter->setFont(smallFont());
        at.ry() += small.height() + 1;
        for (const Key& key : keys) {
            if (key.colour.isValid() && at.x() + 30 < outer.right()) {
                painter->setPen(QPen(key.colour, 1, Qt::DashLine));
                if (key.mark == Key::Mark::Dashes)
                    painter->QPainter::drawLine(QLineF(at.x(), at.y() - 4, at.x() + 9, at.y() - 4));
                else
                    painter->fillRect(QRectF(at.x(), at.y() - 7, 9, 6), key.colour);
                at.rx() += 13;
            }
            painter->setPen(theme().muted);
            painter->drawText(at, small.elidedText(key.words, Qt::ElideRight, outer.right() - at.x()));
            at.rx() += small.horizontalAdvance(key.words) + 8;
        }
    }
};

Plot::Plot(const QString& name) : m_heading(new Heading(this)) {
    setAccessibleName(name);
    setFocusPolicy(Qt::NoFocus);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    setPlottingHint(QCP::phCacheLabels, false);
}

void Plot::restart() {
    clearPlottables();
    clearItems();
    setHeading({}, {});
    setBackground(theme().panel);
    axisRect()->setMinimumMargins({4, 2 * fontMetrics().height() + 7, 8, 2});
    for (QCPAxis* axis : axisRect()->axes()) {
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

void Plot::setHeading(const QString& title, const QList<Key>& keys) {
    m_heading->title = title;
    m_heading->keys = keys;
}

QCPBars* Plot::addBar(double row, double length, const QColor& colour, const QString& words) {
    auto* bar = new QCPBars(yAxis, xAxis);
    bar->setData({row}, {length});
    bar->setWidth(0.7);
    bar->setBrush(colour);
    bar->setPen(Qt::NoPen);
    bar->setAntialiased(false);
    bar->setAntialiasedFill(false);

    auto* item = new QCPItemText(this);
    item->setClipToAxisRect(false);
    item->position->setCoords(length, row);
    item->setPositionAlignment(Qt::AlignLeft | Qt::AlignVCenter);
    item->setPadding({4, 0, 0, 0});
    item->setFont(smallFont());
    item->setColor(theme().text);
    item->setText(words);
    return bar;
}

void Plot::setRows(const QStringList& names) {
    auto ticker = QSharedPointer<QCPAxisTickerText>::create();
    for (int index = 0; const QString& name : names)
        ticker->addTick(index++, QFontMetrics(smallFont()).elidedText(name, Qt::ElideRight, 130));
    yAxis->setTicker(ticker);
    yAxis->setTickLabelColor(theme().text);
    yAxis->setTickLabelPadding(6);
    yAxis->grid()->setVisible(false);
    yAxis->setRangeReversed(true);
    yAxis->setRange(-0.5, std::max(double(names.size()), 5.0) - 0.5);
    xAxis->setVisible(false);
}

bool Plot::event(QEvent* event) {
    if (event->type() == QEvent::MouseMove && toolTipAt) {
        const auto* mouse = static_cast<QMouseEvent*>(event);
        QToolTip::showText(mouse->globalPosition().toPoint(), plainTip(toolTipAt(mouse->position().toPoint())), this);
    } else if (event->type() == QEvent::MouseButtonPress && clickedAt) {
        // A copy, since a click may draw the plot anew, which replaces the function.
        const std::function<void(QPoint)> clicked = clickedAt;
        clicked(static_cast<QMouseEvent*>(event)->position().toPoint());
        return true;
    }
    return QCustomPlot::event(event);
}

} // namespace sonoloom::ui
