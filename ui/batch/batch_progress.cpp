#include "ui/batch/batch_progress.h"

#include "ui/look/controls.h"

#include <QProgressBar>
#include <QPushButton>
#include <QStringList>

#include <algorithm>
#include <cmath>

namespace sonoloom::ui {
namespace {

QString countsOf(const BatchProgress& progress, bool withMessages) {
    QStringList counts{QObject::tr("%1 written").arg(countText(progress.written))};
    for (const auto& [count, words] :
         {std::pair{progress.kept, QObject::tr("%1 already there")},
          {progress.removed,
           progress.removed == 1 ? QObject::tr("%1 earlier one removed") : QObject::tr("%1 earlier ones removed")},
          {progress.others, QObject::tr("%1 of other inputs left")},
          {progress.failed, QObject::tr("%1 failed")},
          {progress.rejected, QObject::tr("%1 rejected")},
          {progress.labels.moved,
           progress.labels.moved == 1 ? QObject::tr("%1 label moved") : QObject::tr("%1 labels moved")},
          {progress.differing, QObject::tr("%1 not as before")},
          {progress.clipped, QObject::tr("%1 clipped")}}) {
        if (count > 0)
            counts << words.arg(countText(count));
    }
    if (progress.rates.areMixed())
        counts << QObject::tr("mixed rates");
    if (withMessages && !progress.warnings.empty())
        counts << countText(std::ssize(progress.warnings), QObject::tr("%1 kind of warning"),
                            QObject::tr("%1 kinds of warning"));
    if (withMessages && !progress.notes.empty())
        counts << countText(std::ssize(progress.notes), QObject::tr("%1 note"), QObject::tr("%1 notes"));
    return counts.join(", ");
}

// "4 of 75, about 12 s left".
QString paceOf(const BatchProgress& progress) {
    // In outputs, with fractions for those under way. Outputs that were already there say nothing about the speed.
    const double processed = double(progress.done() - progress.kept) + progress.underWay;
    const double left = double(progress.total - progress.done()) - progress.underWay;
    QString done = QObject::tr("%1 of %2").arg(countText(progress.done()), countText(progress.total));
    if (processed == 0)
        return done;
    const double seconds = std::ceil(progress.elapsedSeconds * left / processed);
    return QObject::tr("%1, about %2 left")
        .arg(done, seconds < 60 ? QObject::tr("%1 s").arg(seconds) : durationText(seconds));
}

// Short enough for the room beside the tabs while the buttons stand there too.
QString briefStatusOf(const BatchController& batch) {
    const BatchProgress& progress = batch.progress();
    const QString done = QObject::tr("%1 of %2").arg(countText(progress.done()), countText(progress.total));
    const QString failed = progress.failed > 0 ? QObject::tr(", %1 failed").arg(countText(progress.failed)) : QString();
    if (batch.phase() == BatchController::Phase::Paused)
        return QObject::tr("Paused at %1").arg(done) + failed;
    if (batch.phase() == BatchController::Phase::Running && progress.total > 0)
        return paceOf(progress) + failed;
    if (batch.phase() == BatchController::Phase::Done)
        return QObject::tr("Done: %1").arg(countsOf(progress, /*withMessages=*/false)) +
               (progress.warnings.empty() && progress.notes.empty() ? QString() : QObject::tr(", warnings"));
    if (batch.phase() == BatchController::Phase::Cancelled)
        return QObject::tr("Cancelled at %1").arg(done) + failed;
    return statusOf(batch);
}

} // namespace

QString statusOf(const BatchController& batch) {
    using Phase = BatchController::Phase;
    const BatchProgress& progress = batch.progress();
    const QString counts = countsOf(progress, /*withMessages=*/true);
    switch (batch.phase()) {
    case Phase::Idle:
        return {};
    case Phase::Running:
        return progress.total == 0 ? QObject::tr("Starting…") : QObject::tr("%1: %2.").arg(paceOf(progress), counts);
    case Phase::Paused:
        return QObject::tr("Paused: %1.").arg(counts);
    case Phase::Cancelling:
        return QObject::tr("Cancelling…");
    case Phase::Cancelled:
        return QObject::tr("Cancelled: %1. Resume finishes the rest.").arg(counts);
    case Phase::Done:
        return QObject::tr("Done in %1: %2.").arg(durationText(progress.elapsedSeconds), counts);
    case Phase::Failed:
        break;
    }
    return batch.problem();
}

QWidget* makeBatchProgressStrip(BatchController& batch, const std::function<void()>& showRows) {
    using Phase = BatchController::Phase;
    auto* status = new ElidedLabel(Tone::Plain);
    status->setAccessibleName(QObject::tr("Batch progress in words"));
    auto* bar = new QProgressBar;
    bar->setAccessibleName(QObject::tr("Batch progress"));
    bar->setObjectName("batchProgress");
    bar->setTextVisible(false);
    bar->setRange(0, 1000);
    bar->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    QPushButton* pause =
        button(QObject::tr("Pause the batch"), {}, [&batch] { batch.setPaused(batch.phase() != Phase::Paused); });
    QPushButton* cancel =
        button(QObject::tr("Cancel the batch"), QObject::tr("What is written stays, and the job can be resumed."),
               [&batch] { batch.cancel(); });
    cancel->setText(QObject::tr("Cancel"));
    QPushButton* rows =
        button(QObject::tr("Details"), QObject::tr("The outputs and warnings, in the Batch tab."), showRows);
    QWidget* strip =
        widgetOf(row({{column({nullptr, status, bar, nullptr}, 1), 1}, pause, cancel, rows}, 4, {8, 0, 0, 0}));
    QObject::connect(&batch, &BatchController::changed, strip, [=, &batch] {
        const BatchProgress& progress = batch.progress();
        status->setText(briefStatusOf(batch));
        status->setToolTip(plainTip(statusOf(batch)));
        setTone(status, batch.phase() == Phase::Failed || progress.failed > 0 ? Tone::Danger : Tone::Plain);
        // A shorter piece than this would vanish in the bar's rounded end.
        constexpr int leastShown = 25;
        const double done = double(progress.done()) + progress.underWay;
        bar->setValue(done > 0 && progress.total > 0
                          ? std::clamp(int(bar->maximum() * done / double(progress.total)), leastShown, bar->maximum())
                          : 0);
        pause->setText(batch.phase() == Phase::Paused ? QObject::tr("Continue") : QObject::tr("Pause"));
        for (QWidget* control : std::initializer_list<QWidget*>{bar, pause, cancel})
            control->setVisible(batch.active());
        rows->setVisible(!batch.active());
    });
    return strip;
}

} // namespace sonoloom::ui
