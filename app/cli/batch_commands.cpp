// The commands that write audio: apply, batch and replay.
#include "app/cli/commands.h"
#include "app/cli/terminal.h"
#include "app/cli/trace_option.h"
#include "core/base/error.h"
#include "core/chain/chain_file.h"
#include "core/trace/scopes.h"
#include "core/transforms/catalogue.h"

#include <fmt/core.h>

#include <set>
#include <utility>

namespace sonoloom::cli {
namespace {

BatchJob jobOf(const Options& options) {
    BatchJob job = options.apply.settings;
    job.chain = loadChain(catalogue(), options.chain);
    job.chainFile = options.chain;
    job.input = options.input;
    job.outputFolder = options.output;
    if (!options.format.empty())
        job.format = containerNamed(options.format);
    if (!options.encoding.empty())
        job.encoding = encodingNamed(options.encoding);
    if (!options.shard.empty())
        job.shard = Shard::parse(options.shard);
    return job;
}

// The clip key is added unless the diagnostic names the clip's file already.
std::string describeFailure(const BatchRow& row) {
    const bool namesClip = !row.source.empty() && row.diagnostic.file == row.source.native();
    return fmt::format("{}: {}{}", row.status == BatchRow::Status::Failed ? "Failed" : "Rejected",
                       namesClip ? "" : row.input + ": ", describeWithFlags(row.diagnostic));
}

std::string describeCause(const BatchProgress::Cause& cause) {
    std::string text = describeWithFlags(cause.diagnostic);
    if (text.ends_with('.'))
        text.pop_back();
    return fmt::format("  {} {}{}: {}", cause.count, cause.status == BatchRow::Status::Failed ? "failed" : "rejected",
                       cause.varies ? ", such as " + cause.input : "", text);
}

std::string describeWarning(const WarningCount& warning) {
    return fmt::format("{} for {}, {}{}: {}", warning.kind.empty() ? "Other warnings" : "Warning",
                       counted(warning.count, "output"), warning.count > 1 ? "such as " : "", warning.clip,
                       warning.example);
}

std::string describeLabels(const LabelCounts& labels) {
    return fmt::format("Labels: {} moved, of which {} cut and {} split; {} dropped.", labels.moved, labels.cut,
                       labels.split, labels.dropped);
}

std::string describeProgress(const BatchProgress& progress) {
    std::string text = fmt::format("{}/{}", progress.done(), progress.total);
    if (progress.failed > 0)
        text += fmt::format(", {} failed", progress.failed);
    if (progress.audioSeconds > 0)
        text += fmt::format(", {:.0f}x real time", progress.audioSeconds / progress.elapsedSeconds);
    if (const double made = double(progress.done() - progress.kept) + progress.underWay; made > 0) {
        const double left = double(progress.total - progress.done()) - progress.underWay;
        text += fmt::format(", {} left", formatDuration(std::max(left, 0.0) * progress.elapsedSeconds / made));
    }
    return text;
}

void printSummary(const BatchProgress& progress, const Options& options, Terminal& terminal) {
    const bool movesLabels = options.apply.settings.labels && progress.written > 0;
    std::string counts =
        fmt::format("{}: {} written", progress.cancelled ? "Stopped" : "Done", counted(progress.written, "output"));
    if (progress.kept > 0)
        counts += fmt::format(", {} kept from an earlier run", progress.kept);
    counts += fmt::format(", {} failed", progress.failed);
    if (progress.rejected > 0)
        counts += fmt::format(", {} rejected", progress.rejected);
    if (progress.skipped > 0)
        counts += fmt::format("; {} skipped", counted(progress.skipped, "other file"));
    terminal.say(counts + '.');
    for (const BatchProgress::Cause& cause : progress.causes)
        terminal.say(describeCause(cause));
    if (progress.written > 0) {
        const double workMs = std::max(progress.decodeMs + progress.transformMs + progress.encodeMs, 1e-9);
        terminal.say(fmt::format("Audio: {} ({:.2f} hours) in {}, {:.0f}x real time.",
                                 formatDuration(progress.audioSeconds), progress.audioSeconds / 3600,
                                 formatDuration(progress.elapsedSeconds),
                                 progress.audioSeconds / progress.elapsedSeconds));
        terminal.say(fmt::format("Time: decoding {:.0f}%, transforms {:.0f}%, encoding {:.0f}%.",
                                 100 * progress.decodeMs / workMs, 100 * progress.transformMs / workMs,
                                 100 * progress.encodeMs / workMs));
        std::string longest;
        for (const BatchProgress::LongOutput& output : progress.longest)
            longest +=
                fmt::format("{}{} ({})", longest.empty() ? "" : ", ", output.output, formatDuration(output.seconds));
        terminal.say(fmt::format("Longest: {}.", longest));
    }
    for (const WarningCount& warning : progress.warnings)
        terminal.say(describeWarning(warning));
    if (progress.clipped > 0)
        terminal.say(fmt::format("Clipped: {}; lower the gain, or write WAV with --encoding float.",
                                 counted(progress.clipped, "output")));
    if (progress.rates.areMixed())
        terminal.say(fmt::format("The outputs have {}. For one rate, end the chain with a step such as {}.",
                                 progress.rates.description(), R"({"type": "Resample", "sample_rate": 16000})"));
    if (progress.removed > 0)
        terminal.sayProblem(fmt::format("Removed: {} of an earlier run that this job no longer makes.",
                                        counted(progress.removed, "output")));
    if (progress.others > 0)
        terminal.say(fmt::format("Also in the folder: {} of other inputs, which --overwrite would remove.",
                                 counted(progress.others, "output")));
    if (movesLabels || progress.labels.moved + progress.labels.dropped > 0)
        terminal.say(describeLabels(progress.labels));
    if (progress.differing > 0)
        terminal.sayProblem(fmt::format("Changed: {} not the same as before.", counted(progress.differing, "output")));
    for (const Diagnostic& note : progress.notes)
        terminal.sayProblem("Note: " + describeWithFlags(note));
    if (!progress.list.empty() && progress.written + progress.kept + progress.others > 0)
        terminal.say(fmt::format("Data set: {}", progress.list.string()));
    terminal.say(fmt::format("Output folder: {}", options.output));
    if (progress.cancelled)
        terminal.say("Run the same command again, without --overwrite, to finish.");
}

ExitStatus runAndReport(const Options& options,
                        const std::function<BatchProgress(Engine&, const BatchObserver&)>& run) {
    Terminal terminal(options.quiet);
    Engine engine(options.engine);
    terminal.sayDevice(engine);
    std::set<std::string> reportedChanges;
    TraceOption trace(options, "batch");
    BatchObserver observer{.tracer = trace.tracer()};
    observer.finished = [&](const BatchRow& row) {
        if (row.status == BatchRow::Status::Failed)
            terminal.sayProblem(describeFailure(row));
        for (const std::string& change : row.changes)
            if (reportedChanges.insert(change).second)
                terminal.sayProblem(fmt::format("{}: {}", row.output, change));
    };
    observer.progress = [&, isFirst = true](const BatchProgress& progress) mutable {
        if (std::exchange(isFirst, false) && !progress.listReading.empty())
            terminal.say("Read as " + progress.listReading);
        if (terminal.wantsProgress() && progress.total > 0)
            terminal.showProgress((double(progress.done()) + progress.underWay) / double(progress.total),
                                  describeProgress(progress));
    };
    const BatchProgress progress = run(engine, observer);
    printSummary(progress, options, terminal);
    trace.finish();
    return progress.failed > 0 || progress.differing > 0 || progress.cancelled ? failed : done;
}

ExitStatus printEstimate(const BatchJob& job, const std::stop_token& stop) {
    const BatchEstimate estimate = estimateBatch(job, stop);
    const std::string_view about = estimate.sampled ? "about " : "";
    if (!estimate.listReading.empty())
        fmt::print("Read as: {}\n", estimate.listReading);
    fmt::print("Inputs:  {}, {}{} of audio; {} skipped\n", estimate.inputs, about,
               formatDuration(estimate.inputSeconds), counted(estimate.skipped, "other file"));
    if (estimate.firstOutput.empty())
        fmt::print("Outputs: none{}\n", estimate.inputs == 0 ? ""
                                        : estimate.sampled ? " from the inputs that were tried, which cannot be opened"
                                                           : ", since no input can be opened");
    else
        fmt::print("Outputs: {}{}, such as {}\n", job.segments.seconds > 0 ? about : "", estimate.outputs,
                   printable((job.outputFolder / estimate.firstOutput).string()));
    if (estimate.tapsPerOutput > 0 && !estimate.firstOutput.empty())
        fmt::print("Taps:    up to {} beside each output\n", counted(estimate.tapsPerOutput, "more file"));
    if (estimate.inputRates > 1)
        fmt::print("Rates:   {}{}, as the inputs have; a last Resample step gives one\n",
                   estimate.sampled ? "at least " : "", estimate.inputRates);
    fmt::print("Disk:    about {}{}\n", formatSize(estimate.diskBytes),
               estimate.freeDiskBytes ? fmt::format(", of {} free", formatSize(*estimate.freeDiskBytes)) : "");
    for (const Diagnostic& note : estimate.notes)
        fmt::print("Note:    {}\n", describeWithFlags(note));
    return done;
}

} // namespace

ExitStatus apply(const Options& options) {
    ApplyJob job = options.apply;
    job.settings = jobOf(options);
    job.output = options.output;
    job.report = options.report;
    Terminal terminal(options.quiet);
    Engine engine(options.engine);
    terminal.sayDevice(engine);
    const Stopwatch clock;
    RunControl control{.stop = options.stop};
    control.progress = [&](double share) {
        if (share > 0 && terminal.wantsProgress())
            terminal.showProgress(share, formatDuration(clock.elapsedMs() / 1000 * (1 - share) / share) + " left");
    };
    TraceOption trace(options, "apply");
    const TraceWorker traced(trace.tracer());
    const BatchRow row = applyChain(engine, job, control);
    trace.finish();
    if (row.status != BatchRow::Status::Ok) {
        terminal.sayProblem(describeFailure(row));
        return row.status == BatchRow::Status::Failed ? failed : done;
    }
    for (const std::string& warning : row.record.warnings)
        terminal.sayProblem("Warning: " + warning);
    if (job.settings.labels)
        terminal.say(describeLabels(row.labels));
    const Shape& shape = row.record.output;
    if (const std::optional<FeatureFacts>& features = row.record.features)
        terminal.say(fmt::format("Wrote {}: {} by {}, {:g} a second.", row.output, counted(features->bands, "band"),
                                 counted(features->frames, "frame"), features->frameRate));
    else
        terminal.say(fmt::format("Wrote {}: {}, {} Hz, {}.", row.output, formatDuration(shape.seconds()), shape.rate,
                                 counted(shape.rows, "channel")));
    return done;
}

ExitStatus batch(const Options& options) {
    const BatchJob job = jobOf(options);
    if (options.dryRun)
        return printEstimate(job, options.stop);
    return runAndReport(options, [&](Engine& engine, const BatchObserver& observer) {
        return runBatch(engine, job, observer, options.stop);
    });
}

ExitStatus replay(const Options& options) {
    const ReplayJob job{
        .manifest = options.input, .outputFolder = options.output, .overwrite = options.apply.settings.overwrite};
    return runAndReport(options, [&](Engine& engine, const BatchObserver& observer) {
        return replayBatch(engine, job, observer, options.stop);
    });
}

} // namespace sonoloom::cli
