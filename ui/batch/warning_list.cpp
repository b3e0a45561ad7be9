#include "ui/batch/warning_list.h"

#include "ui/look/controls.h"
#include "ui/look/icons.h"
#include "ui/model/warning_text.h"
#include "ui/model/wording.h"

#include <QListWidget>
#include <QString>
#include <QStringList>

namespace sonoloom::ui {
namespace {

// The output's name comes last, since the end of a long line is cut off.
QString warningLine(const WarningCount& warning, const QString& example) {
    const QString outputs = countText(warning.count, QObject::tr("%1 output"), QObject::tr("%1 outputs"));
    const QString words = warning.kind.empty() ? QObject::tr("%1 with other warnings · %2 · as in %3")
                          : warning.count > 1  ? QObject::tr("%1 · %2 · as in %3")
                                               : QObject::tr("%1 · %2 · %3");
    return words.arg(outputs, example, text(warning.clip));
}

// The rows are changed in place, so that the list keeps its scroll position while the batch runs.
void showWarnings(QListWidget& list, const QStringList& warnings, const QStringList& tips) {
    constexpr int mostRowsInView = 4;
    while (list.count() > std::ssize(warnings))
        delete list.takeItem(list.count() - 1);
    for (int index = 0; const QString& warning : warnings) {
        if (index == list.count())
            list.addItem(new QListWidgetItem(icon(Glyph::Warning), QString()));
        QListWidgetItem* item = list.item(index);
        item->setText(warning);
        item->setToolTip(plainTip(tips[index++]));
    }
    list.setVisible(list.count() > 0);
    if (list.count() == 0)
        return;
    // In a low panel it scrolls, and leaves the rest its room.
    const auto heightOf = [&](int rows) { return rows * list.sizeHintForRow(0) + 2 * list.frameWidth(); };
    list.setMinimumHeight(heightOf(1));
    list.setMaximumHeight(heightOf(std::min(list.count(), mostRowsInView)));
}

} // namespace

QWidget* makeWarningList(BatchController& batch) {
    auto* list = new QListWidget;
    list->setAccessibleName(QObject::tr("Batch warnings"));
    list->setIconSize({16, 16});
    list->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    list->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    list->hide();
    QObject::connect(&batch, &BatchController::changed, list, [list, &batch] {
        QStringList lines;
        QStringList tips;
        for (const Diagnostic& note : batch.progress().notes) {
            lines << warningText(diagnosticText(note), batch.job().chain);
            tips << diagnosticText(note);
        }
        for (const WarningCount& warning : batch.progress().warnings) {
            lines << warningLine(warning, warningText(text(warning.example), batch.job().chain));
            tips << warningLine(warning, text(warning.example));
        }
        showWarnings(*list, batch.phase() == BatchController::Phase::Idle ? QStringList() : lines, tips);
    });
    return list;
}

} // namespace sonoloom::ui
