#include "ui/chain/catalogue_panel.h"

#include "core/transforms/catalogue.h"
#include "ui/chain/chain_tree.h"
#include "ui/look/controls.h"
#include "ui/look/theme.h"

#include <QCoreApplication>
#include <QKeyEvent>
#include <QLineEdit>
#include <QListWidget>
#include <QMimeData>
#include <QString>
#include <QStringList>

namespace sonoloom::ui {
namespace {

class DraggableList final : public QListWidget {
protected:
    QStringList mimeTypes() const override { return {newStepMime}; }

    QMimeData* mimeData(const QList<QListWidgetItem*>& items) const override {
        auto* content = new QMimeData;
        content->setData(newStepMime, items.first()->data(Qt::UserRole).toByteArray());
        return content;
    }
};

// How well a type of step matches the search, lowest first: a name that starts with it as a whole word, one that starts
// with it, any other name, and last a match in the summary, category or codecs. Nothing if a word is found nowhere.
std::optional<int> rankOf(const Schema& schema, const QString& search) {
    const QString name = text(schema.label) + ' ' + text(schema.type);
    QString all = name + ' ' + text(schema.summary) + ' ' + text(nameOf(schema.category));
    if (const Parameter* codecs = schema.find("codec"))
        for (const std::string_view codec : codecs->options)
            all += ' ' + text(codec);
    int rank = name.startsWith(search + ' ', Qt::CaseInsensitive) ? 0
               : name.startsWith(search, Qt::CaseInsensitive)     ? 1
                                                                  : 2;
    for (const QString& word : search.split(' ', Qt::SkipEmptyParts)) {
        if (!all.contains(word, Qt::CaseInsensitive))
            return std::nullopt;
        rank += name.contains(word, Qt::CaseInsensitive) ? 0 : 3;
    }
    return rank;
}

} // namespace

CataloguePanel::CataloguePanel(ChainDocument& document)
    : m_document(document), m_search(searchField(tr("Find a step"))), m_list(new DraggableList) {
    m_search->setPlaceholderText(tr("Find and add (Ctrl+K)"));
    m_search->installEventFilter(this);
    m_list->setAccessibleName(tr("Types of step"));
    m_list->setDragDropMode(QAbstractItemView::DragOnly);
    m_list->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setLayout(column({m_search, m_list}, 4, {8, 0, 8, 4}));
    connect(m_search, &QLineEdit::textChanged, this, &CataloguePanel::fill);
    connect(m_search, &QLineEdit::returnPressed, this, [this] { add(m_list->currentItem()); });
    connect(m_list, &QListWidget::itemActivated, this, &CataloguePanel::add);
    // Fills the list again when the theme changes. The panel owns it.
    new RefreshThrottle(this, /*intervalMs=*/0, [this] { fill(); });
    fill();
}

void CataloguePanel::beginSearch() {
    m_search->setFocus();
    m_search->selectAll();
}

void CataloguePanel::fill() {
    const QString search = m_search->text().trimmed();
    std::multimap<int, const Schema*> ranked; // By category if there is no search, and else by rankOf().
    for (const auto schemas : {catalogue().transforms, catalogue().features}) {
        for (const Schema* schema : schemas) {
            if (const std::optional<int> rank = search.isEmpty() ? int(schema->category) : rankOf(*schema, search))
                ranked.emplace(*rank, schema);
        }
    }
    m_list->clear();
    const int height = fontMetrics().height() + 6;
    const auto addCaption = [&](const QString& words) {
        auto* caption = new QListWidgetItem(words, m_list);
        caption->setFlags(Qt::NoItemFlags);
        caption->setFont(strongFont());
        caption->setForeground(theme().muted);
        caption->setSizeHint({0, height + 4});
    };
    for (int category = -1; const auto& [rank, schema] : ranked) {
        if (search.isEmpty() && std::exchange(category, rank) != rank)
            addCaption(text(nameOf(schema->category)));
        auto* item = new QListWidgetItem("  " + text(schema->label), m_list);
        item->setData(Qt::UserRole, text(schema->type));
        item->setToolTip(plainTip(text(schema->summary) + '\n' + tr("Double-click or drag to add it.")));
        item->setSizeHint({0, height});
    }
    if (ranked.empty())
        addCaption(tr("No type of step matches"));
    else if (!search.isEmpty())
        m_list->setCurrentRow(0);
}

void CataloguePanel::add(const QListWidgetItem* item) {
    const Schema* schema = item != nullptr ? schemaOfType(item->data(Qt::UserRole).toString().toStdString()) : nullptr;
    if (schema == nullptr)
        return;
    m_document.add(*schema);
    m_search->clear();
    emit finished();
}

bool CataloguePanel::eventFilter(QObject* /*watched*/, QEvent* event) {
    const int key = event->type() == QEvent::KeyPress ? static_cast<QKeyEvent*>(event)->key() : 0;
    if (key == Qt::Key_Up || key == Qt::Key_Down)
        return QCoreApplication::sendEvent(m_list, event);
    if (key == Qt::Key_Escape) {
        m_search->clear();
        emit finished();
    }
    return false;
}

} // namespace sonoloom::ui
