#include "ui/batch/batch_progress.h"

#include "ui/look/controls.h"

#include <QHBoxLayout>
#include <QProgressBar>
#include <QPushButton>
#include <QStringList>

namespace sonoloom::ui {
namespace {

QString countsOf(const BatchProgress& progress) {
    QStringList counts{BatchRun::tr("%1 written").arg(countText(progress.written))};
    for (const auto& [count, words] : {std::pair{progress.kept, BatchRun::tr("%1 already there")},
                                       {progress.failed, BatchRun::tr("%1 failed")},
                                       {progress.rejected, BatchRun::tr("%1 rejected")},
                                       {progress.labels.moved, BatchRun::tr("%1 labels moved")},
                                       {progress.differing, BatchRun::tr("%1 not as before")},
                                       {progress.clipped, BatchRun::tr("%1 clipped")}}) {
        if (count > 0)
            counts << words.arg(countText(count));
    }
    return counts.join(", ");
}

} // namespace

QString statusOf(const BatchRun& run) {
    using Phase = BatchRun::Phase;
    const BatchProgress& progress = run.progress();
    const double made = double(progress.done() - progress.kept) + progress.underWay;
    const double left = double(progress.total - progress.done()) - progress.underWay;
    const QString counts = countsOf(progress);
    switch (run.phase()) {
    case Phase::Idle:
        return {};
    case Phase::Running:
        if (made == 0)
            return progress.total == 0
                       ? BatchRun::tr("Starting…")
                       : BatchRun::tr("%1 of %2.").arg(countText(progress.done()), countText(progress.total));
        return BatchRun::tr("%1 of %2, about %4 left: %3.")
            .arg(countText(progress.done()), countText(progress.total), counts,
                 durationText(progress.elapsedSeconds * left / made));
    case Phase::Paused:
        return BatchRun::tr("Paused: %1.").arg(counts);
    case Phase::Cancelling:
        return BatchRun::tr("Cancelling…");
    case Phase::Cancelled:
        return BatchRun::tr("Cancelled: %1. Resume, in the Batch tab, finishes the rest.").arg(counts);
    case Phase::Done:
        return BatchRun::tr("Done in %1: %2.").arg(durationText(progress.elapsedSeconds), counts);
    case Phase::Failed:
        break;
    }
    return run.problem();
}

QWidget* makeBatchProgress(BatchRun& run) {
    using Phase = BatchRun::Phase;
    auto* status = new ShortLabel(Tone::Plain);
    status->setAccessibleName(BatchRun::tr("Batch progress in words"));
    auto* bar = new QProgressBar;
    bar->setAccessibleName(BatchRun::tr("Batch progress"));
    bar->setObjectName("batchProgress");
    bar->setTextVisible(false);
    bar->setRange(0, 1000);
    bar->setFixedWidth(60);
    QPushButton* pause =
        button(BatchRun::tr("Pause the batch"), {}, [&run] { run.setPaused(run.phase() != Phase::Paused); });
    QPushButton* cancel =
        button(BatchRun::tr("Cancel the batch"), BatchRun::tr("What is written stays, and the job can be resumed."),
               [&run] { run.cancel(); });
    cancel->setText(BatchRun::tr("Cancel"));
    auto* strip = new QWidget;
    QHBoxLayout* layout = row({bar, status, pause, cancel}, 4);
    layout->setContentsMargins(8, 0, 0, 0);
    layout->setStretch(1, 1);
    strip->setLayout(layout);
    QObject::connect(&run, &BatchRun::changed, strip, [=, &run] {
        const BatchProgress& progress = run.progress();
        status->setText(statusOf(run));
        setTone(status, run.phase() == Phase::Failed || progress.failed > 0 ? Tone::Danger : Tone::Plain);
        bar->setValue(progress.total > 0
                          ? int(1000 * (double(progress.done()) + progress.underWay) / double(progress.total))
                          : 0);
        pause->setText(run.phase() == Phase::Paused ? BatchRun::tr("Continue") : BatchRun::tr("Pause"));
        for (QWidget* control : std::initializer_list<QWidget*>{bar, pause, cancel})
            control->setVisible(run.active());
    });
    return strip;
}

} // namespace sonoloom::ui
