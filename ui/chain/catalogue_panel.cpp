#include "ui/chain/catalogue_panel.h"

#include "core/chain/chain_rules.h"
#include "core/chain/search.h"
#include "core/transforms/catalogue.h"
#include "ui/chain/chain_tree.h"
#include "ui/look/controls.h"
#include "ui/look/theme.h"
#include "ui/model/wording.h"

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

constexpr int presetRole = Qt::UserRole + 1; // Its place among the presets.

std::vector<const Schema*> schemasFor(const QString& search) {
    std::vector<const Schema*> all(catalogue().transforms.begin(), catalogue().transforms.end());
    all.insert(all.end(), catalogue().features.begin(), catalogue().features.end());
    if (!search.isEmpty())
        return searchSchemas(all, exactBytes(search));
    std::ranges::stable_sort(all, {}, &Schema::category);
    return all;
}

// A search that names a value, such as "mu-law" or "8 kHz", sets it.
Step stepFoundBy(const Schema& schema, const QString& search) {
    Step step = makeStep(schema);
    if (search.isEmpty())
        return step;
    for (const Parameter* parameter : schema.parameters) {
        Setting named;
        if (parameter->kind == Parameter::Kind::Option)
            for (const std::string_view value : optionsFoundBy(schema, *parameter, exactBytes(search)))
                named.values.emplace_back(std::string(value));
        else if (const std::optional<double> number = parseNumber(search, *parameter);
                 number && search.back().isLetter())
            named.values.emplace_back(*number);
        if (named.values.size() > 1)
            named.form = Setting::Form::Choice;
        if (!named.values.empty() && settingError(*parameter, named).empty()) {
            step.setting(parameter->name) = std::move(named);
            break;
        }
    }
    return step;
}

std::vector<std::size_t> presetsFor(const std::vector<Preset>& presets, const QString& search) {
    std::vector<SearchEntry> entries;
    entries.reserve(presets.size());
    for (const Preset& preset : presets)
        entries.push_back({.names = {preset.chain.name}, .descriptions = {preset.chain.description}});
    return searchEntries(entries, exactBytes(search));
}

} // namespace

CataloguePanel::CataloguePanel(ChainDocument& document, ChainFiles& files)
    : m_document(document), m_files(files), m_search(searchField(tr("Find a step"))), m_list(new DraggableList) {
    m_search->setPlaceholderText(tr("Find and add (Ctrl+K)"));
    m_search->installEventFilter(this);
    m_list->setAccessibleName(tr("Types of step"));
    m_list->setDragDropMode(QAbstractItemView::DragOnly);
    m_list->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setLayout(column({m_search, m_list}, 4, {8, 0, 8, 4}));
    connect(m_search, &QLineEdit::textChanged, this, &CataloguePanel::fill);
    connect(m_search, &QLineEdit::returnPressed, this, [this] { add(m_list->currentItem()); });
    connect(m_list, &QListWidget::itemActivated, this, &CataloguePanel::add);
    connect(&files, &ChainFiles::presetsChanged, this, &CataloguePanel::fill);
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
    m_list->clear();
    const int height = fontMetrics().height() + 6;
    const auto addCaption = [&](const QString& words) {
        auto* caption = new QListWidgetItem(words, m_list);
        caption->setFlags(Qt::NoItemFlags);
        caption->setFont(strongFont());
        caption->setForeground(theme().muted);
        caption->setSizeHint({0, height + 4});
    };
    const auto addEntry = [&](const QString& name, const QString& help) {
        auto* item = new QListWidgetItem("  " + name, m_list);
        item->setToolTip(plainTip(help));
        item->setSizeHint({0, height});
        if (!search.isEmpty() && m_list->currentItem() == nullptr)
            m_list->setCurrentItem(item);
        return item;
    };
    for (std::optional<Category> category; const Schema* schema : schemasFor(search)) {
        if (search.isEmpty() && std::exchange(category, schema->category) != schema->category)
            addCaption(text(nameOf(schema->category)));
        addEntry(text(schema->label), text(schema->summary) + '\n' + tr("Double-click or drag to add it."))
            ->setData(Qt::UserRole, text(schema->type));
    }
    const std::vector<std::size_t> presets = presetsFor(m_files.presets(), search);
    if (!presets.empty())
        addCaption(tr("Presets"));
    for (const std::size_t index : presets) {
        const Preset& preset = m_files.presets()[index];
        QListWidgetItem* item = addEntry(preset.name, preset.description + '\n' + tr("Double-click to start from it."));
        item->setData(presetRole, int(index));
        item->setFlags(item->flags() & ~Qt::ItemIsDragEnabled);
    }
    if (m_list->count() == 0)
        addCaption(tr("No step or preset matches"));
}

void CataloguePanel::add(const QListWidgetItem* item) {
    if (item == nullptr)
        return;
    if (const Schema* schema = schemaOfType(item->data(Qt::UserRole).toString().toStdString()))
        m_document.add(stepFoundBy(*schema, m_search->text().trimmed()));
    else if (item->data(presetRole).isValid())
        m_files.usePreset(m_files.presets().at(item->data(presetRole).toUInt()));
    else
        return;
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
