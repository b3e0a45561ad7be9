#include "ui/judge/judge_page.h"

#include "core/measure/findings.h"
#include "ui/look/icons.h"
#include "ui/model/chain_document.h"

#include <QStyledItemDelegate>

namespace sonoloom::ui {

namespace {

// Qt's own measures the text without the icon and the style's padding, and then cuts off its last line.
class WrappingDelegate final : public QStyledItemDelegate {
public:
    explicit WrappingDelegate(QListWidget* list) : QStyledItemDelegate(list), m_list(*list) {}

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        const int margin = index.data(Qt::DecorationRole).isValid() ? 52 : 30;
        const QRect room(0, 0, std::max(m_list.width() - margin, 40), 0);
        return {1, option.fontMetrics.boundingRect(room, Qt::TextWordWrap, index.data().toString()).height() + 2};
    }

private:
    const QListWidget& m_list;
};

} // namespace

MessageList::MessageList(const QString& name) {
    setItemDelegate(new WrappingDelegate(this));
    setAccessibleName(name);
    setWordWrap(true);
    setSpacing(2);
    setIconSize({16, 16});
    setResizeMode(QListView::Adjust);
    setTextElideMode(Qt::ElideNone);
    setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    const auto choose = [this](const QListWidgetItem* item) {
        // A copy, since the action may fill the list anew.
        if (const std::function<void()> action = m_actions.at(std::size_t(row(item))))
            action();
    };
    connect(this, &QListWidget::itemClicked, this, choose);
    connect(this, &QListWidget::itemActivated, this, choose);
}

void MessageList::restart() {
    clear();
    m_actions.clear();
}

void MessageList::add(Mark mark, const QString& words, std::function<void()> chosen) {
    auto* item = new QListWidgetItem(words, this);
    if (mark != Mark::None)
        item->setIcon(icon(mark == Mark::Good ? Glyph::Check : Glyph::Warning));
    item->setToolTip(plainTip(words));
    m_actions.push_back(std::move(chosen));
}

QString findingText(const SurveyFinding& finding, const Survey& survey, const ChainDocument& document) {
    return text(
        describeFinding(finding, survey, [&](const std::string& id) { return exactBytes(document.title(id)); }));
}

QString nameOf(const SurveyDraw& draw) {
    return JudgePage::tr("%1, copy %2").arg(text(draw.clip.key), QString::number(draw.record.identity.copy));
}

} // namespace sonoloom::ui
