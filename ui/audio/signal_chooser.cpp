#include "ui/audio/signal_chooser.h"

#include "ui/look/controls.h"
#include "ui/look/theme.h"

#include <QAbstractItemView>
#include <QComboBox>
#include <QFontMetrics>
#include <QObject>
#include <QStandardItemModel>
#include <QStringList>

#include <algorithm>
#include <memory>
#include <vector>

namespace sonoloom::ui {
namespace {

QString entryTextOf(const OfferedSignal& signal, const Record& record) {
    QStringList details;
    if (!signal.speaker.empty())
        details << text(signal.speaker);
    if (signal.source > 0)
        details << pathText(Path(record.sources[std::size_t(signal.source)].key).filename());
    return signalName(signal.choice) + (details.empty() ? "" : ": " + details.join(", "));
}

// How to get the signals that the user may be looking for; empty if the chain makes them.
QString hintOnTaps(const RenderedClip& output) {
    if (output.record.isConversation && !output.tapNames.contains("speaker1"))
        return QObject::tr("For one speaker alone, tick the conversation's Speaker tracks");
    return output.audio && output.tapNames.empty() ? QObject::tr("For a clean target, add a Tap step") : QString();
}

} // namespace

QComboBox* makeSignalChooser(Preview& preview, Side side) {
    QComboBox* box = comboBox(side == Side::Upper ? QObject::tr("Upper lane") : QObject::tr("Lower lane"),
                              QObject::tr("What this lane shows and plays."), {}, true);
    box->setFont(strongFont());
    box->setStyleSheet("QComboBox { color: palette(window-text); }");
    box->setCursor(Qt::PointingHandCursor);
    const auto choices = std::make_shared<std::vector<SignalChoice>>();
    const auto fill = [&preview, side, box, choices] {
        const PreviewResult& result = preview.result();
        const LaneSignal& shown = result.lanes.shown[side];
        QStringList entries;
        choices->clear();
        for (const OfferedSignal& signal :
             result.lanes.offered.empty() ? std::vector<OfferedSignal>{shown} : result.lanes.offered) {
            entries << entryTextOf(signal, result.output.record);
            choices->push_back(signal.choice);
        }
        const QString hint = hintOnTaps(result.output);
        if (!hint.isEmpty())
            entries << hint;
        bool isSame = entries.size() == box->count();
        for (int index = 0; isSame && index < box->count(); ++index)
            isSame = box->itemText(index) == entries[index];
        if (!isSame) {
            box->clear();
            box->addItems(entries);
            if (!hint.isEmpty()) {
                QStandardItem* last = static_cast<QStandardItemModel*>(box->model())->item(box->count() - 1);
                last->setEnabled(false);
                last->setFont(smallFont());
            }
            box->view()->setMinimumWidth(std::min(box->view()->sizeHintForColumn(0) + 30, 500));
        }
        if (const int index = int(std::ranges::find(*choices, shown.choice) - choices->begin());
            index != box->currentIndex())
            box->setCurrentIndex(index);
        box->setFixedWidth(std::min(QFontMetrics(strongFont()).horizontalAdvance(box->currentText()) + 36, 300));
    };
    QObject::connect(&preview, &Preview::rendered, box, fill);
    QObject::connect(box, &QComboBox::activated, &preview,
                     [&preview, side, choices](int index) { preview.setSignal(side, (*choices)[std::size_t(index)]); });
    fill();
    return box;
}

} // namespace sonoloom::ui
