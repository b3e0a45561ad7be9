#include "ui/clips/clip_table.h"

#include "ui/look/controls.h"
#include "ui/look/theme.h"

#include <QFontMetrics>
#include <QHeaderView>
#include <QPainter>
#include <QScrollBar>
#include <QStyledItemDelegate>
#include <QTableView>

#include <algorithm>
#include <utility>

namespace sonoloom::ui {
namespace {

constexpr int cellMargin = 3;

// The extension is left out first, then the folders, and only then the middle of the name.
QString fittedName(const QString& key, const QFontMetrics& metrics, int width) {
    if (metrics.horizontalAdvance(key) <= width)
        return key;
    constexpr int longestExtension = 4;
    const qsizetype start = key.lastIndexOf('/') + 1;
    const qsizetype dot = key.lastIndexOf('.');
    const bool hasExtension =
        dot > start && dot + 1 < key.size() && key.size() - dot <= longestExtension + 1 && key[dot + 1].isLetter();
    const QString path = hasExtension ? key.left(dot) : key;
    const QString name = path.mid(start);
    return start > 0 && metrics.horizontalAdvance("…/" + name) <= width
               ? metrics.elidedText(path, Qt::ElideLeft, width)
               : metrics.elidedText(name, Qt::ElideMiddle, width);
}

// The style's own margins would take a fifth of a narrow table, so the text is drawn here.
void drawCell(QPainter& painter, const QRect& cell, int column, const QString& words, const QColor& colour) {
    painter.setPen(colour);
    painter.drawText(cell.adjusted(column == ClipList::Name ? cellMargin : 0, 0, -cellMargin, 0),
                     int(Qt::AlignVCenter | (column == ClipList::Name ? Qt::AlignLeft : Qt::AlignRight)) |
                         Qt::TextSingleLine,
                     words);
}

class ClipDelegate final : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        QStyledItemDelegate::paint(painter, option, index);
        const bool isName = index.column() == ClipList::Name;
        const QString words = index.data().toString();
        painter->save();
        painter->setFont(isName ? option.font : smallFont());
        drawCell(*painter, option.rect, index.column(),
                 isName ? fittedName(words, painter->fontMetrics(), option.rect.width() - 2 * cellMargin) : words,
                 isName ? theme().text : theme().muted);
        painter->restore();
    }

protected:
    void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override {
        QStyledItemDelegate::initStyleOption(option, index);
        option->text.clear();
    }
};

// The style's arrow would cover a short title. Here the sorted column is coloured, and has a small one.
class ClipHeader final : public QHeaderView {
public:
    ClipHeader() : QHeaderView(Qt::Horizontal) {}

protected:
    void paintSection(QPainter* painter, const QRect& cell, int column) const override {
        const bool sorts = sortIndicatorSection() == column;
        const QString title = model()->headerData(column, Qt::Horizontal).toString();
        const QString arrow = !sorts ? "" : sortIndicatorOrder() == Qt::AscendingOrder ? "↑" : "↓";
        painter->fillRect(cell, theme().panel);
        painter->fillRect(cell.left(), cell.bottom(), cell.width(), 1, theme().line);
        painter->setFont(smallFont());
        drawCell(*painter, cell, column, column == ClipList::Name ? title + arrow : arrow + title,
                 sorts ? theme().accent : theme().muted);
    }
};

} // namespace

QTableView* makeClipTable(ClipList& clips) {
    auto* table = new QTableView;
    auto* header = new ClipHeader;
    table->setHorizontalHeader(header);
    setUpTable(table, QObject::tr("Clips"));
    table->setModel(&clips);
    table->setItemDelegate(new ClipDelegate(table));
    table->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    const QFontMetrics metrics(smallFont());
    header->setFixedHeight(metrics.height() + 4);
    header->setMinimumSectionSize(0);
    header->setStretchLastSection(false);
    header->setSectionResizeMode(QHeaderView::Fixed);
    header->setSectionResizeMode(ClipList::Name, QHeaderView::Stretch);
    header->setSectionsClickable(true);
    header->setSortIndicatorClearable(true);
    header->setSortIndicator(-1, Qt::AscendingOrder);
    QObject::connect(header, &QHeaderView::sortIndicatorChanged, &clips, &ClipList::sort);
    // The names get all the room that they can, so a title has room for its arrow only while it shows one.
    const auto fitColumns = [header, metrics, &clips] {
        for (const auto& [column, widest] : {std::pair{ClipList::Length, "0:00:00"}, {ClipList::Rate, "22.05"}}) {
            const QString title = clips.headerData(column, Qt::Horizontal, Qt::DisplayRole).toString() +
                                  (header->sortIndicatorSection() == column ? "↓" : "");
            header->resizeSection(
                column, std::max(metrics.horizontalAdvance(title), metrics.horizontalAdvance(widest)) + cellMargin + 1);
        }
        header->viewport()->update();
    };
    fitColumns();
    QObject::connect(header, &QHeaderView::sortIndicatorChanged, header, fitColumns);

    auto* throttle = new RefreshThrottle(table, 20, [table, &clips] {
        const int first = table->rowAt(0);
        clips.readHeaders(first, first + 1 + table->height() / table->verticalHeader()->defaultSectionSize());
    });
    QObject::connect(&clips, &ClipList::modelReset, throttle, &RefreshThrottle::request);
    QObject::connect(table->verticalScrollBar(), &QScrollBar::valueChanged, throttle, &RefreshThrottle::request);
    QObject::connect(table->verticalScrollBar(), &QScrollBar::rangeChanged, throttle, &RefreshThrottle::request);
    return table;
}

} // namespace sonoloom::ui
