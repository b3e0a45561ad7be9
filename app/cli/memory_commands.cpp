// The commands that forecast and test the use of memory: plan and soak.
#include "app/cli/commands.h"
#include "app/cli/terminal.h"
#include "app/cli/trace_option.h"
#include "core/base/atomic_file.h"
#include "core/base/error.h"
#include "core/base/json_text.h"
#include "core/batch/clip_input.h"
#include "core/batch/job_context.h"
#include "core/chain/chain_file.h"
#include "core/check/soak.h"
#include "core/engine/forecast/forecast_json.h"
#include "core/transforms/catalogue.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace sonoloom::cli {
namespace {

void printForecast(const Forecast& forecast, const Shape& input, std::string_view device, std::size_t ceilingBytes) {
    fmt::print("One clip of {}, {} Hz, {}, on {}, at most:\n\n", formatDuration(input.seconds()), input.rate,
               counted(input.rows, "channel"), device);
    for (const Forecast::StepPeak& step : forecast.steps) {
        std::string indent = "  ";
        for (int parent = step.parent; parent >= 0; parent = forecast.steps[std::size_t(parent)].parent)
            indent += "  ";
        fmt::print("{:<32} {:<24} {:>10}\n", indent + printable(step.id), step.type, formatSize(step.peakBytes));
    }
    fmt::print("\nPeak:           {} of {}{}\n", formatSize(forecast.peakBytes), formatSize(ceilingBytes),
               forecast.tiled ? ", in tiles" : "");
    fmt::print("Sound cache:    {}, shared by all clips\n", formatSize(forecast.cacheBytes));
    fmt::print("Scratch disk:   {}\n", formatSize(forecast.scratchDiskBytes));
    fmt::print("Longest output: {}\n", formatDuration(forecast.longestOutput.seconds()));
}

// A soak holds its clips in memory, so it takes the start of a few.
std::vector<std::shared_ptr<const Audio>> soakClips(const WorkList& work, const std::stop_token& stop,
                                                    Terminal& terminal) {
    constexpr std::size_t mostClips = 16;
    constexpr Frames secondsOfEach = 30;
    constexpr Frames mostSamples = Frames{1} << 22;
    InputOpener opener({.stop = stop});
    std::vector<std::shared_ptr<const Audio>> clips;
    Frames samplesLeft = mostSamples;
    for (auto item = work.items.begin();
         item != work.items.end() && clips.size() < mostClips && samplesLeft > mostSamples / 8; ++item) {
        try {
            item->requireUsable();
            const std::shared_ptr<SampleSource> source = opener.open(item->file, item->excerpt, -1).source;
            Shape shape = source->shape();
            shape.frames = std::min({shape.frames, secondsOfEach * shape.rate, samplesLeft / shape.rows});
            auto audio = std::make_shared<Audio>(shape);
            source->read(audio->view());
            samplesLeft -= shape.frames * shape.rows;
            clips.push_back(std::move(audio));
        } catch (const Error& error) {
            terminal.sayProblem("Left out: " + describeWithFlags(error.diagnostic()));
        }
    }
    if (clips.empty())
        throw Error("No input could be read.");
    return clips;
}

std::string formatGrowth(std::int64_t bytes) {
    return (bytes < 0 ? "-" : "+") + formatSize(std::size_t(std::abs(bytes)));
}

} // namespace

ExitStatus plan(const Options& options) {
    const Chain chain = loadChain(catalogue(), options.chain);
    // A forecast for a GPU is made without one, so that it works on any machine.
    EngineOptions settings = options.engine;
    const bool wantsCuda = settings.device == "cuda" || settings.device.starts_with("cuda:");
    if (wantsCuda)
        settings.device = "cpu";
    Engine engine(settings);
    const DeviceKind kind = wantsCuda ? DeviceKind::Cuda : engine.device().kind;
    const Shape input{options.channelCount, std::llround(options.seconds * options.rate), options.rate};
    const Forecast forecast = engine.plan(chain, input, kind, options.stop);
    const std::string_view device = kind == DeviceKind::Cuda ? "cuda" : "cpu";
    const std::size_t ceilingBytes = kind == DeviceKind::Cuda ? settings.gpuMemoryBytes : settings.memoryBytes;
    if (options.json) {
        Json report;
        writeForecast(forecast, input, kind, settings, report);
        fmt::print("{}\n", toJsonText(report, 2));
    } else {
        printForecast(forecast, input, device, ceilingBytes);
    }
    return done;
}

ExitStatus soak(const Options& options) {
    const BatchJob inputs{.chain = loadChain(catalogue(), options.chain),
                          .chainFile = options.chain,
                          .input = options.input,
                          .list = options.apply.settings.list};
    Terminal terminal(options.quiet);
    Engine engine(options.engine);
    engine.check(inputs.chain);
    terminal.sayDevice(engine);
    const WorkList work = listWork(inputs, options.stop);
    if (JobContext(engine, inputs, work, options.stop).guard.isInput(options.report))
        throw UsageError(
            Diagnostic{.file = options.report, .message = "it is an input, and inputs are never overwritten"});

    // Opened first, so that a bad path shows before the soak and not after it.
    std::optional<AtomicFile> file;
    if (!options.report.empty())
        file.emplace(options.report);
    SoakJob job{.chain = inputs.chain,
                .clips = soakClips(work, options.stop, terminal),
                .seed = options.apply.settings.seed,
                .runs = options.runs,
                .stop = options.stop};
    TraceOption trace(options, "soak");
    job.tracer = trace.tracer();
    double share = 0;
    job.onSample = [&](const SoakSample& sample) {
        share = double(sample.run) / double(options.runs);
        if (terminal.wantsProgress())
            terminal.showProgress(share, fmt::format("run {}, process {}, pool {}", sample.run,
                                                     formatSize(sample.processBytes),
                                                     formatSize(sample.memory.reservedBytes)));
    };
    job.onStepAlone = [&](const Step* step) {
        if (step != nullptr && terminal.wantsProgress())
            terminal.showProgress(share, fmt::format("running {} alone", printable(step->id)));
    };
    const SoakReport report = sonoloom::soak(engine, job);
    terminal.say(fmt::format("{} on {}, of which {} to warm up.", counted(report.runs, "run"), report.device,
                             report.warmUpRuns));
    for (const SoakReport::StepGrowth& step : report.steps)
        fmt::print("  {:<30} {:<24} {:>10}\n", printable(step.id), step.type, formatGrowth(step.growthBytes));
    fmt::print("Growth: process {}, device {}\n{}\n", formatGrowth(report.processGrowthBytes),
               formatGrowth(report.deviceGrowthBytes), printable(report.verdict));
    if (file) {
        Json document = Json::object();
        writeSoakReport(report, document);
        file->write(toJsonText(document, 2) + '\n');
        file->commit();
    }
    trace.finish();
    return report.leaks ? failed : done;
}

} // namespace sonoloom::cli
