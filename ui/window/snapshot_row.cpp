#include "ui/window/snapshot_row.h"

#include "ui/commands/commands.h"
#include "ui/look/controls.h"
#include "ui/model/chain_document.h"

#include <QSignalBlocker>
#include <QStringList>
#include <QTabBar>
#include <QToolButton>

namespace sonoloom::ui {
namespace {

void showSnapshots(const ChainDocument& document, QTabBar& tabs) {
    constexpr int widestTitle = 96;
    const QSignalBlocker blocked(tabs);
    const int count = int(document.snapshotCount());
    while (tabs.count() != count)
        tabs.count() < count ? void(tabs.addTab({})) : tabs.removeTab(0);
    for (int index = 0; index < count; ++index) {
        const ChainDocument::State& state = document.snapshot(std::size_t(index));
        const QString title = document.snapshotTitle(std::size_t(index));
        const QString shown = menuText(tabs.fontMetrics().elidedText(title, Qt::ElideMiddle, widestTitle)) +
                              (state.modified() ? "*" : "");
        if (tabs.tabText(index) != shown)
            tabs.setTabText(index, shown);
        QStringList lines{state.modified() ? QTabBar::tr("%1, not saved").arg(title) : title};
        for (const Step& step : state.chain.root.children)
            lines << stepTitle(step.id, step.schema->type);
        tabs.setTabToolTip(index, plainTip(lines.join('\n')));
    }
    tabs.setCurrentIndex(int(document.shownSnapshot()));
}

} // namespace

QWidget* makeSnapshotRow(ChainDocument& document, Commands& commands) {
    auto* tabs = new QTabBar;
    tabs->setAccessibleName(QTabBar::tr("Snapshots"));
    tabs->setDrawBase(false);
    tabs->setExpanding(false);
    tabs->setElideMode(Qt::ElideNone);
    tabs->setFocusPolicy(Qt::TabFocus);
    tabs->setStyleSheet("QTabBar::tab { padding: 3px 6px; }");
    QToolButton* remove = toolButton(Glyph::Close, QTabBar::tr("Remove this snapshot"),
                                     [&document, &commands] { commands.removeSnapshot(document.shownSnapshot()); });
    QWidget* strip = widgetOf(row({{tabs, 1}, toolButton(commands.switchSnapshot), remove}, 2, {8, 0, 6, 4}));
    const auto refresh = [&document, tabs, strip] {
        strip->setVisible(document.snapshotCount() > 1);
        if (document.snapshotCount() > 1)
            showSnapshots(document, *tabs);
    };
    QObject::connect(&document, &ChainDocument::snapshotsChanged, strip, refresh);
    QObject::connect(&document, &ChainDocument::fileChanged, strip, refresh);
    QObject::connect(tabs, &QTabBar::currentChanged, &document,
                     [&document](int index) { document.showSnapshot(std::size_t(index)); });
    strip->hide();
    return strip;
}

} // namespace sonoloom::ui
