#include "ui/window/snapshot_row.h"

#include "ui/commands/commands.h"
#include "ui/look/controls.h"
#include "ui/look/theme.h"
#include "ui/model/chain_differences.h"
#include "ui/model/workbench.h"

#include <QAbstractItemView>
#include <QComboBox>
#include <QLabel>
#include <QSizePolicy>
#include <QToolButton>

#include <algorithm>

namespace sonoloom::ui {
namespace {

void showSnapshots(const ChainDocument& document, QComboBox& list) {
    const int count = int(document.snapshotCount());
    const int shown = int(document.shownSnapshot());
    while (list.count() != count)
        list.count() < count ? list.addItem({}) : list.removeItem(0);
    for (int index = 0; index < count; ++index) {
        const ChainDocument::State& state = document.snapshot(std::size_t(index));
        const QString title = document.snapshotTitle(std::size_t(index));
        list.setItemText(index, state.modified() ? title + '*' : title);
        QString tip = state.modified() ? QObject::tr("%1, not saved").arg(title) : title;
        if (index != shown)
            tip += '\n' + differencesText(document.chain(), state.chain);
        list.setItemData(index, plainTip(tip), Qt::ToolTipRole);
    }
    list.setCurrentIndex(shown);
    list.setToolTip(list.currentData(Qt::ToolTipRole).toString());
    list.view()->setMinimumWidth(std::min(list.view()->sizeHintForColumn(0) + 30, 500));
}

} // namespace

QWidget* makeSnapshotRow(Workbench& bench, Commands& commands) {
    ChainDocument& document = bench.document;
    QComboBox* list = comboBox(QObject::tr("Snapshots"), {}, {});
    list->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    list->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    QLabel* place = label({}, Tone::Muted);
    place->setAccessibleName(QObject::tr("Place among the snapshots"));
    place->setFont(smallFont());
    place->setContentsMargins(4, 0, 0, 0);
    QToolButton* remove = toolButton(Glyph::Close, QObject::tr("Remove this snapshot"),
                                     [&document, &commands] { commands.removeSnapshot(document.shownSnapshot()); });
    QWidget* strip = widgetOf(row({list, place, toolButton(commands.switchSnapshot), remove}, 2, {8, 0, 6, 4}));
    const auto refresh = [&document, list, place, strip] {
        strip->setVisible(document.snapshotCount() > 1);
        if (document.snapshotCount() == 1)
            return;
        showSnapshots(document, *list);
        place->setText(QObject::tr("%1 of %2").arg(document.shownSnapshot() + 1).arg(document.snapshotCount()));
    };
    QObject::connect(&document, &ChainDocument::snapshotsChanged, strip, refresh);
    QObject::connect(&document, &ChainDocument::fileChanged, strip, refresh);
    QObject::connect(list, &QComboBox::activated, &document, [&bench, &document](int index) {
        if (std::size_t(index) == document.shownSnapshot())
            return;
        const Chain before = document.chain();
        document.showSnapshot(std::size_t(index));
        emit bench.done(differencesText(before, document.chain()));
    });
    strip->hide();
    return strip;
}

} // namespace sonoloom::ui
