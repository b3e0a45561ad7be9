#include "ui/model/estimate_text.h"

#include "core/batch/output_rate.h"
#include "core/chain/step_walk.h"
#include "ui/model/warning_text.h"
#include "ui/model/wording.h"

#include <QObject>
#include <QStringList>

#include <algorithm>
#include <cmath>

namespace sonoloom::ui {
namespace {

constexpr std::string_view keepLength = "leave_length_unchanged";

bool couldKeepLength(const Step& step) {
    return step.schema->find(keepLength) != nullptr && step.setting(keepLength) != Setting::fixed(true);
}

// A forecast bounds the length only from above, so it cannot tell this.
bool mayShorten(const Step& step) {
    const std::string_view type = step.schema->type;
    return type == "Speed" || type == "Trim" || type == "SpliceOut" || (type == "TimeStretch" && couldKeepLength(step));
}

// The steps that may run on the clip itself, in their order, without the groups that hold them.
void addStepsOnClip(const Step& step, std::vector<const Step*>& steps) {
    if (!step.enabled || step.p == 0)
        return;
    if (step.schema->holds != Schema::Holds::Steps)
        return steps.push_back(&step);
    for (const Step& child : step.children)
        addStepsOnClip(child, steps);
}

QString titleOfStep(const Step& step) {
    return stepTitle(step.id, step.schema->type);
}

} // namespace

QString estimateText(const BatchEstimate& estimate, const BatchJob& job) {
    const QString about = estimate.sampled ? QObject::tr("about ") : QString();
    QStringList lines{
        QObject::tr("In: %1, %2.")
            .arg(countText(estimate.inputs, QObject::tr("%1 clip"), QObject::tr("%1 clips")),
                 about + durationText(estimate.inputSeconds)),
        QObject::tr("Out: %1, named like %2.")
            .arg(countText(estimate.outputs, QObject::tr("%1 file"), QObject::tr("%1 files")),
                 text(estimate.firstOutput)),
        QObject::tr("Disk: about %1").arg(sizeText(estimate.diskBytes)) +
            (estimate.freeDiskBytes ? QObject::tr(", of %1 free.").arg(sizeText(*estimate.freeDiskBytes)) : ".")};
    if (job.segments.seconds > 0)
        lines[1] += ' ' + QObject::tr("Each cut clip gets its own draw.");
    if (estimate.tapsPerOutput > 0)
        lines[1] += ' ' + countText(estimate.tapsPerOutput, QObject::tr("Each has up to %1 tap beside it."),
                                    QObject::tr("Each has up to %1 taps beside it."));
    if (job.labels && labelsAddedSounds(job.chain))
        lines[1] += ' ' + QObject::tr("Added sounds are labelled in NAME.events.txt, apart from any other labels.");
    if (estimate.inputRates > 1)
        lines[1] += ' ' + QObject::tr("They will differ in sample rate.");
    if (estimate.firstOutput.empty())
        lines[1] = QObject::tr("Out: nothing, unless more of them can be opened.");
    if (estimate.skipped > 0)
        lines[0] += ' ' + countText(estimate.skipped, QObject::tr("%1 other file is skipped."),
                                    QObject::tr("%1 other files are skipped."));
    if (!estimate.listReading.empty())
        lines.prepend(QObject::tr("Read as %1").arg(text(estimate.listReading)));
    for (const Diagnostic& note : estimate.notes)
        lines << warningText(diagnosticText(note), job.chain);
    return lines.join('\n');
}

QString forecastText(const Forecast& forecast, const Shape& clip, bool cuts) {
    return (cuts ? QObject::tr("Memory: at most %1 in use at once, for inputs cut to %2, and %3.")
                 : QObject::tr("Memory: at most %1 in use at once, for clips up to %2, and %3."))
               .arg(sizeText(forecast.peakBytes), durationText(clip.seconds()),
                    forecast.scratchDiskBytes > 0
                        ? QObject::tr("%1 of scratch disk").arg(sizeText(forecast.scratchDiskBytes))
                        : QObject::tr("no scratch disk")) +
           (forecast.tiled ? ' ' + QObject::tr("Long clips may run in tiles.") : QString());
}

QString lengthWarning(const Chain& chain, const Shape& clip, const Shape& longestOutput) {
    constexpr double roundingSeconds = 0.005;
    std::vector<const Step*> causes;
    for (const Step& step : chain.root.children) {
        if (step.enabled && step.p == 1 && step.schema->type == "AdjustDuration")
            causes.clear();
        else
            addStepsOnClip(step, causes);
    }
    std::erase_if(causes, [](const Step* step) {
        return !mayShorten(*step) && !couldKeepLength(*step) && !step->schema->appendsClips;
    });
    if (std::ranges::none_of(causes, [](const Step* step) { return mayShorten(*step); }) &&
        std::abs(longestOutput.seconds() - clip.seconds()) < roundingSeconds)
        return {};
    QStringList titles;
    for (const Step* step : causes)
        titles << titleOfStep(*step);
    const bool canBeTicked =
        !causes.empty() && std::ranges::all_of(causes, [](const Step* step) { return couldKeepLength(*step); });
    return QObject::tr("A clip's length changes after the cut, to at most %1, through %2. For one length, %3.")
        .arg(durationText(longestOutput.seconds()), titles.empty() ? QObject::tr("the chain") : titles.join(", "),
             canBeTicked ? QObject::tr("tick Keep length there") : QObject::tr("put Adjust duration last"));
}

QString snrWarning(const Chain& chain, int highestInputRate) {
    if (fixedOutputRate(chain).value_or(highestInputRate) >= highestInputRate)
        return {};
    std::vector<const Step*> steps;
    addStepsOnClip(chain.root, steps);
    const Step* noise = nullptr;
    for (const Step* step : steps) {
        if (step->schema->type == "Resample" && step->setting("keep_rate") != Setting::fixed(true))
            return noise == nullptr ? QString()
                                    : QObject::tr("The rate is lowered after %1, so the files' SNR may differ from the "
                                                  "one that is set. To keep it, move %2 before that step.")
                                          .arg(titleOfStep(*noise), titleOfStep(*step));
        if (noise == nullptr && step->schema->find("snr_db") != nullptr)
            noise = step;
    }
    return {};
}

bool labelsAddedSounds(const Chain& chain) {
    bool found = false;
    forEachEnabledStep(chain.root, [&](const Step& step) {
        found = found ||
                (step.schema->find("label_events") != nullptr && step.setting("label_events") == Setting::fixed(true));
    });
    return found;
}

} // namespace sonoloom::ui
