#include "ui/clips/clips_panel.h"

#include "ui/clips/clip_table.h"
#include "ui/commands/commands.h"
#include "ui/look/controls.h"

#include <QItemSelectionModel>
#include <QLineEdit>
#include <QPushButton>
#include <QScopedValueRollback>
#include <QScrollBar>
#include <QString>
#include <QTableView>

namespace sonoloom::ui {

ClipsPanel::ClipsPanel(ClipList& clips, OpenClip& clip, Player& player, Commands& commands)
    : m_clips(clips), m_clip(clip), m_title(new ElidedLabel), m_reading(new ElidedLabel),
      m_table(makeClipTable(clips)) {
    m_reading->setAccessibleName(tr("How the list was read"));
    m_reading->hide();
    QLineEdit* filter = searchField(tr("Filter by name"));
    addWidget(new EmptyState(tr("No clips"), tr("Drop files or a folder on the window."),
                             {button(tr("Open a folder…"), commands.openFolder)}));
    addWidget(widgetOf(
        column({row({filter}, 0, {4, 0, 8, 0}), m_table, row({m_reading}, 0, {4, 0, 8, 0})}, 4, {4, 0, 0, 4})));

    connect(filter, &QLineEdit::textChanged, &clips, &ClipList::setFilter);
    connect(filter, &QLineEdit::returnPressed, m_table, qOverload<>(&QWidget::setFocus));
    connect(&clips, &ClipList::listing, this, [this] { m_title->setText(tr("listing…")); });
    connect(&clips, &ClipList::sorting, this,
            [this](int percent) { m_title->setText(tr("sorting… %1%").arg(percent)); });
    connect(&clips, &ClipList::failed, this, &ClipsPanel::showCurrent);
    connect(&clips, &ClipList::opened, filter, &QLineEdit::clear);
    connect(&clips, &ClipList::modelReset, this, &ClipsPanel::showCurrent);
    // Whoever sorts wants to see the shortest or the longest, and not the open clip.
    connect(&clips, &ClipList::sorted, m_table, &QTableView::scrollToTop);
    connect(&clip, &OpenClip::opening, this, &ClipsPanel::showCurrent);
    connect(m_table->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            [this](const QItemSelection& chosen) {
                if (!m_showing && !chosen.empty() && m_clips.clipAt(chosen.first().top()) != m_clip.ref())
                    m_clip.open(m_clips.clipAt(chosen.first().top()));
            });
    connect(m_table->verticalScrollBar(), &QScrollBar::rangeChanged, this,
            [this] { m_table->scrollTo(m_table->currentIndex()); });
    connect(m_table, &QTableView::activated, &player, &Player::play);
}

void ClipsPanel::showCurrent() {
    const QScopedValueRollback showing(m_showing, true);
    setCurrentIndex(m_clips.total() > 0 ? 1 : 0);
    const QString total = countText(std::int64_t(m_clips.total()));
    m_title->setText(m_clips.total() == 0 ? QString()
                     : std::size_t(m_clips.rowCount()) == m_clips.total()
                         ? total
                         : tr("%1 of %2").arg(countText(m_clips.rowCount()), total));
    m_reading->setText(m_clips.reading());
    m_reading->setVisible(!m_clips.reading().isEmpty());
    m_table->setCurrentIndex(m_clips.index(m_clips.rowOf(m_clip.ref()), ClipList::Name));
}

} // namespace sonoloom::ui
