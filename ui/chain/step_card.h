// Draws a step as a card: its colour, what it drew, what it cost and where it ran.
#pragma once

#include <QModelIndex>
#include <QRect>
#include <QSize>
#include <QStyledItemDelegate>

namespace sonoloom::ui {

class StepCard : public QStyledItemDelegate {
public:
    // What an item holds, beside its title.
    enum Role { Id = Qt::UserRole, ColourIndex, State, Detail, Cost, Device, NeedsSounds, Wraps };
    enum class Status { Applied, Skipped, Bypassed, Faulty };

    using QStyledItemDelegate::QStyledItemDelegate;

    // Within an item's rectangle.
    static QRect switchBox(const QRect& item);
    static QRect chooserBox(const QRect& item);

    // Whether the detail fits on one line of a card that wide. If it does not, set Wraps to give it two.
    static bool fitsOneLine(const QModelIndex& index, int width);

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override;
    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override;
};

} // namespace sonoloom::ui
