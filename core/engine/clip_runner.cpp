#include "core/engine/clip_runner.h"

#include "core/base/error.h"
#include "core/engine/forecast/ceiling_check.h"
#include "core/engine/lower/builder.h"
#include "core/engine/schedule/clip_parts.h"
#include "core/trace/scopes.h"

#include <utility>

namespace sonoloom {
namespace {

// Each round lowers the chain again, so a clip with more questions than this has the rest answered as they come.
constexpr int mostRounds = 4;

void sumIntoGroups(std::vector<StepRecord>& steps) {
    for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
        if (step->parent < 0)
            continue;
        steps[step->parent].timeMs += step->timeMs;
        steps[step->parent].peakBytes = std::max(steps[step->parent].peakBytes, step->peakBytes);
    }
}

// Whatever `action` throws fails this clip alone, unless the user asked to stop.
void failAloneIfThrows(ClipState& run, const auto& action) {
    try {
        action();
    } catch (const Cancelled&) {
        throw;
    } catch (...) {
        run.failure = std::current_exception();
    }
}

// Turns what only the finished measurements show into the clip's failure.
void awaitResults(ClipState& run) {
    failAloneIfThrows(run, [&] {
        if (run.completion)
            run.completion->wait();
        if (!run.failure)
            run.program.requireFinite(run.measured);
    });
}

// Completes the record of a clip that ran.
TimeMap describeOutput(ClipState& run, bool mapsTime) {
    Record& record = run.record;
    if (record.samplesSkipped)
        record.warnings.emplace_back(skippedSamplesWarning);
    for (const Program::Check& check : run.program.checks)
        record.warn(check.messageFor(check.measure.value(run.measured)));
    const int output = run.program.lastAudio;
    record.output = run.program.nodes[output].shape;
    const bool hasOthers = record.listsSources || record.sources.size() > (record.hasPair() ? 2 : 1);
    TimeMap map = mapsTime || hasOthers ? run.program.timeMapOf(output) : TimeMap();
    if (hasOthers) {
        std::vector<TimeMap> maps = map.bySource(record.sources.size());
        map = maps.front();
        record.sources.front().key = record.identity.key;
        for (std::size_t index = 0; index < maps.size(); ++index)
            record.sources[index].map = std::move(maps[index]);
    }
    if (map.truncated)
        record.warnings.emplace_back(
            "the output has too many pieces to follow, so labels in its later part are dropped");
    return map;
}

ClipResult conclude(ClipState& run, bool mapsTime) {
    awaitResults(run);
    sumIntoGroups(run.record.steps);
    TimeMap map;
    if (!run.failure)
        failAloneIfThrows(run, [&] { map = describeOutput(run, mapsTime); });
    return {std::move(run.record), std::move(map), run.failure};
}

// A card's schedule does not count what a codec takes on the host.
void requireRoomForHostOps(const ClipState& run, const Budget& host) {
    for (const Node& node : run.program.nodes)
        if (node.host && node.host->countedBytes() > host.clipBytes)
            host.refuse(node.host->countedBytes(), run.record.steps[node.step].id, run.record.steps[node.step].type);
}

void connectSinks(const Clip& clip, ClipState& run) {
    std::vector<Program::Output>& outputs = run.program.outputs;
    run.sinks = {clip.sink};
    if (outputs.size() == 1)
        return;
    std::vector<Program::Output> wanted{outputs.front()};
    for (const Program::Output& output : std::span(outputs).subspan(1)) {
        if (SampleSink* sink = clip.tapSink ? clip.tapSink(output.tap) : nullptr) {
            wanted.push_back(output);
            run.sinks.push_back(sink);
            run.record.taps.push_back(output.tap);
        }
    }
    outputs = std::move(wanted);
    run.program.prune();
}

} // namespace

// If a step's question about the samples is deferred, the program keeps only the nodes that answer it.
void ClipRunner::lower(const Clip& clip, bool defersQuestions, ClipState& run) {
    const TimedScope setup(Stage::Setup, &run.record.stages.setupMs);
    const DrawContext context{DrawContext::keyOf(clip.identity.seed, clip.identity.key, clip.identity.copy),
                              clip.identity.copy};
    run.record.identity = clip.identity;
    ClipParts parts(run, m_scratchFolder, [&] {
        RunControl quiet = m_control;
        quiet.progress = nullptr;
        ClipState* const only = &run;
        execute({&only, 1}, quiet);
        awaitResults(run);
    });
    Builder builder({.chain = m_chain,
                     .sounds = m_sounds,
                     .applyEveryStep = m_control.applyEveryStep,
                     .answers = run.answers,
                     .stop = m_control.stop,
                     .runner = &parts,
                     .defersQuestions = defersQuestions},
                    run.record);
    Signal input;
    for (const Source& source : clip.sources) {
        const Signal signal = builder.addSource(source.samples, source.role);
        if (source.samples->viewIn(MemorySpace::Card))
            builder.requireFinite(signal);
        if (source.role == SourceRecord::Role::Clip)
            input = signal;
        else if (signal.shape.frames != input.shape.frames || signal.shape.rate != input.shape.rate)
            throw Error("The clip and its pair differ in length or sample rate.");
        else
            builder.tap({"pair", signal});
    }
    if (m_control.tapsCleanSignal)
        builder.tap({std::string(cleanSignalTap), input});
    if (input.shape.frames == 0)
        builder.warn("the clip is empty");
    const Signal audio = builder.apply(m_chain.root, input, context);
    // A clip's sinks all keep their samples alike, but for that of features.
    if (clip.tapSink)
        builder.addRests(audio, clip.sink != nullptr ? clip.sink->storage() : SampleStorage::Float);
    run.program = builder.finish(m_control.audioOnly ? audio : builder.applyFeatures(audio, context));
    parts.countSpills();
    if (m_schedulers.gpu() != nullptr)
        requireRoomForHostOps(run, m_schedulers.cpu().budget());
    if (run.program.questions.empty())
        return connectSinks(clip, run);
    run.program.outputs.clear();
    run.program.checks.clear();
    run.program.prune();
}

// Gives the runs that are ready. Where clips share launches, their questions are answered together in rounds.
std::vector<ClipState*> ClipRunner::lowerAll(std::span<const Clip> clips, std::span<ClipState> runs) {
    std::vector<ClipState*> ready;
    std::vector<ClipState*> asking;
    int roundsLeft = m_schedulers.inUse().budget().device->clipsPerRun > 1 ? mostRounds : 0;
    const auto attempt = [&](ClipState& run) {
        failAloneIfThrows(run, [&] {
            lower(clips[std::size_t(&run - runs.data())], roundsLeft > 0, run);
            (run.program.questions.empty() ? ready : asking).push_back(&run);
        });
    };
    std::ranges::for_each(runs, attempt);
    while (!asking.empty()) {
        execute(asking, m_control);
        --roundsLeft;
        for (ClipState* run : std::exchange(asking, {})) {
            awaitResults(*run);
            if (!run->failure)
                failAloneIfThrows(*run, [&] {
                    for (const Question& question : run->program.questions)
                        run->answers.push_back(question.answer(run->measured));
                });
            if (run->failure)
                continue;
            // The steps before one that needs a measurement run again once it is known. Both runs count.
            const std::vector<StepRecord> earlier = std::move(run->record.steps);
            attempt(*run);
            for (std::size_t index = 0; index < earlier.size() && !run->failure; ++index) {
                StepRecord& step = run->record.steps[index];
                step.timeMs += earlier[index].timeMs;
                step.peakBytes = std::max(step.peakBytes, earlier[index].peakBytes);
            }
        }
    }
    return ready;
}

void ClipRunner::execute(std::span<ClipState* const> runs, const RunControl& control,
                         const std::shared_ptr<void>& owner) {
    Scheduler& first = m_schedulers.inUse();
    first.run(runs, control, owner);
    for (ClipState* run : runs)
        if (run->failure)
            offerEnoughForAnyDraw(first.budget(), *run);
    m_schedulers.fallBackToCpu(first, runs, control);
}

// A scheduler knows only the program in hand. Another seed, or the steps after a question, may need more.
void ClipRunner::offerEnoughForAnyDraw(const Budget& budget, ClipState& run) {
    try {
        try {
            std::rethrow_exception(run.failure);
        } catch (const BudgetError&) {
            const LongestClips clip{.shapes = {run.record.input()}, .havePairs = run.record.hasPair()};
            forecastOrRefuse(m_chain, clip, budget, m_sounds, m_control.stop, true);
        }
    } catch (...) {
        run.failure = std::current_exception();
    }
}

StartedClips ClipRunner::start(std::span<const Clip> clips) {
    auto runs = std::make_shared<std::vector<ClipState>>(clips.size());
    execute(lowerAll(clips, *runs), m_control, runs);
    return {std::move(runs), m_control.detailed || m_control.mapsTime};
}

std::exception_ptr StartedClips::failureSoFar(std::size_t index) const {
    return (*m_runs)[index].failure;
}

const std::vector<std::string>& StartedClips::warningsSoFar(std::size_t index) const {
    return (*m_runs)[index].record.warnings;
}

bool StartedClips::haveFinished() const {
    return std::ranges::all_of(*m_runs,
                               [](const ClipState& run) { return !run.completion || run.completion->hasArrived(); });
}

int StartedClips::outputRate(std::size_t index) const {
    const Program& program = (*m_runs)[index].program;
    return program.nodes[program.lastAudio].shape.rate;
}

ClipResult StartedClips::take(std::size_t index) const {
    return conclude((*m_runs)[index], m_mapsTime);
}

} // namespace sonoloom
