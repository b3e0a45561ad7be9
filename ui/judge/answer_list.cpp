#include "ui/judge/answer_list.h"

#include "ui/look/theme.h"
#include "ui/model/wording.h"

#include <QAbstractTextDocumentLayout>
#include <QPainter>
#include <QScrollBar>
#include <QStyledItemDelegate>
#include <QTextDocument>

namespace sonoloom::ui {
namespace {

constexpr int clipRole = Qt::UserRole;
constexpr int markupRole = Qt::UserRole + 1;
constexpr std::size_t mostShownAnswers = 40;
constexpr std::size_t mostShownWords = 80;

class MarkupDelegate final : public QStyledItemDelegate {
public:
    explicit MarkupDelegate(QListWidget* list) : QStyledItemDelegate(list), m_list(*list) {}

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        if ((option.state & (QStyle::State_Selected | QStyle::State_MouseOver)) != 0)
            painter->fillRect(option.rect,
                              faded(theme().accent, (option.state & QStyle::State_Selected) != 0 ? 0.2 : 0.08));
        QAbstractTextDocumentLayout::PaintContext context;
        context.palette.setColor(QPalette::Text, theme().text);
        painter->save();
        painter->translate(option.rect.topLeft());
        documentOf(index)->documentLayout()->draw(painter, context);
        painter->restore();
    }

    QSize sizeHint(const QStyleOptionViewItem& /*option*/, const QModelIndex& index) const override {
        return {1, int(documentOf(index)->size().height())};
    }

private:
    std::unique_ptr<QTextDocument> documentOf(const QModelIndex& index) const {
        auto document = std::make_unique<QTextDocument>();
        document->setDefaultFont(m_list.font());
        document->setDocumentMargin(3);
        document->setHtml(index.data(markupRole).toString());
        document->setTextWidth(m_list.viewport()->width());
        return document;
    }

    const QListWidget& m_list;
};

QString coloured(const QString& plain, const QColor& colour, const char* style = "") {
    return QString("<span style='color:%1;%2'>%3</span>").arg(colour.name(), style, plain.toHtmlEscaped());
}

// What was missed is struck out, and what was heard in its place follows in red.
QString markedWords(const std::string& expected, const std::string& heard) {
    constexpr std::size_t mostAlignedBytes = 4000;
    if (std::max(expected.size(), heard.size()) > mostAlignedBytes)
        return coloured(QObject::tr("The text is too long to show; the exported results have it."), theme().muted);
    QStringList parts;
    const std::vector<AlignedWord> words = alignWords(expected, heard);
    for (const AlignedWord& word : std::span(words).first(std::min(words.size(), mostShownWords))) {
        if (word.expected == word.heard) {
            parts << text(word.heard).toHtmlEscaped();
            continue;
        }
        if (!word.expected.empty())
            parts << coloured(text(word.expected), theme().muted, "text-decoration:line-through");
        if (!word.heard.empty())
            parts << coloured(text(word.heard), theme().danger);
    }
    return parts.join(' ') + (words.size() > mostShownWords ? " …" : "");
}

QString markupOf(const Evaluation& evaluation, RowPlace place) {
    const ResultRow& row = *evaluation.rowAt(place);
    const DataSetClip& clip = evaluation.clips[place.clip];
    const ResultRow* clean = evaluation.rowAt({place.clip, 0, place.scorer});
    const Answer& cleanAnswer = clean != nullptr ? clean->answer : row.answer;
    if (row.hasFailed())
        return coloured(text(printable(row.answer.error)), theme().danger) +
               (row.lastOutput.empty()
                    ? ""
                    : "<br>" + coloured(text(row.lastOutput).right(600), theme().muted, "white-space:pre-wrap"));
    if (const std::optional<std::string>& heard = row.answer.text)
        return markedWords(row.errors ? clip.transcript : cleanAnswer.text.value_or(*heard), *heard);
    const std::string answered = row.answer.label.value_or("");
    if (row.isCorrect.value_or(row.agreesWithClean.value_or(true)))
        return text(answered).left(200).toHtmlEscaped();
    const std::string expected = !row.isCorrect           ? cleanAnswer.label.value_or("")
                                 : clip.className.empty() ? clip.transcript
                                                          : clip.className;
    return coloured(text(expected).left(200), theme().muted, "text-decoration:line-through") + ' ' +
           coloured(text(answered).left(200), theme().danger);
}

} // namespace

AnswerList::AnswerList(const std::function<void(std::size_t)>& chosen) {
    setAccessibleName(QObject::tr("Answers"));
    setItemDelegate(new MarkupDelegate(this));
    setResizeMode(QListView::Adjust);
    setWordWrap(true);
    setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    for (const auto signal : {&QListWidget::itemClicked, &QListWidget::itemActivated})
        connect(this, signal, this,
                [chosen](const QListWidgetItem* item) { chosen(item->data(clipRole).toULongLong()); });
}

void AnswerList::showAnswers(const Evaluation& evaluation, RowPlace place, const Metric* metric) {
    const bool isHigherWorse = metric != nullptr && metric->countsErrors();
    std::multimap<double, std::pair<std::size_t, QString>> worstFirst;
    for (place.clip = 0; place.clip < evaluation.clips.size(); ++place.clip) {
        const ResultRow* row = evaluation.rowAt(place);
        auto parts = metric != nullptr ? partsOf(*metric, row) : std::nullopt;
        if (parts && parts->first == 0 && parts->second == 0)
            parts.reset(); // No errors in no words is not a perfect score.
        const double value = parts ? parts->first / std::max(parts->second, 1.0) : 0;
        if (row != nullptr)
            worstFirst.insert(
                {row->hasFailed() ? -HUGE_VAL
                 : !parts         ? HUGE_VAL
                 : isHigherWorse  ? -value
                                  : value,
                 {place.clip, parts && (isHigherWorse || !metric->isShare) ? text(metric->format(value)) : ""}});
    }
    const int scrolled = verticalScrollBar()->value();
    const QVariant selected = currentItem() != nullptr ? currentItem()->data(clipRole) : QVariant();
    clear();
    for (const auto& [order, entry] : worstFirst) {
        if (std::size_t(count()) == mostShownAnswers)
            break;
        place.clip = entry.first;
        const QString title = text(printable(evaluation.clips[place.clip].ref.key)) +
                              (entry.second.isEmpty() ? "" : " · " + entry.second);
        const QString markup = markupOf(evaluation, place);
        auto* item = new QListWidgetItem(title, this);
        item->setData(clipRole, qulonglong(place.clip));
        item->setData(markupRole,
                      coloured(title, theme().muted, "font-size:small") + (markup.isEmpty() ? "" : "<br>" + markup));
        if (item->data(clipRole) == selected)
            setCurrentItem(item);
    }
    doItemsLayout();
    verticalScrollBar()->setValue(scrolled);
}

std::optional<std::size_t> AnswerList::worstClip() const {
    return count() > 0 ? std::optional(std::size_t(item(0)->data(clipRole).toULongLong())) : std::nullopt;
}

} // namespace sonoloom::ui
