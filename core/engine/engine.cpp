#include "core/engine/engine.h"

#include "core/base/error.h"
#include "core/base/places.h"
#include "core/chain/chain_file.h"
#include "core/chain/step_walk.h"
#include "core/cpu/cpu_device.h"
#include "core/engine/device/cuda_loader.h"
#include "core/engine/device/self_check.h"
#include "core/engine/forecast/ceiling_check.h"
#include "core/engine/lower/builder.h"
#include "core/engine/lower/sound_choice.h"
#include "core/engine/schedule/clip_parts.h"
#include "core/engine/schedule/scheduler.h"
#include "core/sounds/sound_library.h"
#include "core/trace/scopes.h"

#include <fmt/core.h>

#include <atomic>
#include <charconv>
#include <utility>

namespace sonoloom {
namespace {

constexpr std::size_t leastStagingBytes = mebibyte;
constexpr std::size_t mostStagingBytes = 16 * mebibyte;

// Each round lowers the chain again, so a clip with more questions than this has the rest answered as they come.
constexpr int mostRounds = 4;

// -1 for the CPU.
int cardNamedBy(std::string_view device) {
    constexpr std::string_view prefix = "cuda:";
    if (device == "cpu")
        return -1;
    int card = 0;
    const char* end = device.data() + device.size();
    const bool isNumbered = device.starts_with(prefix) && device.size() > prefix.size() && device.size() < 12 &&
                            std::from_chars(device.data() + prefix.size(), end, card).ptr == end && card >= 0;
    if (device != "auto" && device != "cuda" && !isNumbered)
        throw UsageError(
            fmt::format("\"{}\" is not a device; it may be auto, cpu, cuda or cuda:N.", printable(device)));
    return card;
}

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
    TimeMap map = mapsTime ? run.program.timeMapOf(output) : TimeMap();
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

} // namespace

struct Engine::State {
    explicit State(const EngineOptions& chosen)
        : options(chosen), threads(chosen.threads > 0 ? chosen.threads : usableCores()),
          scratchFolder(chosen.scratchFolder.empty() ? cacheFolder() : chosen.scratchFolder),
          sounds(Budget::of(DeviceKind::Cpu, chosen.memoryBytes, 1).cacheBytes()) {
        Budget host = Budget::of(DeviceKind::Cpu, options.memoryBytes, threads);
        if (const int card = cardNamedBy(options.device); card >= 0) {
            try {
                openGpu(card, host);
            } catch (const Error& error) {
                if (options.device != "auto")
                    throw;
                gpu.reset();
                note = error.what();
            }
        }
        cpu.emplace(makeCpuDevice(), host, 0, scratchFolder, sounds);
    }

    // Each thread's transfer buffers come out of the host's budget.
    void openGpu(int card, Budget& host) {
        std::shared_ptr<Device> device = openCudaDevice(card);
        const std::size_t staging = std::clamp(host.shareBytes / 2, leastStagingBytes, mostStagingBytes);
        if (staging > host.shareBytes)
            throw BudgetError(
                Diagnostic{.message = fmt::format("{} of memory is too little for {} threads to feed a GPU",
                                                  formatSize(options.memoryBytes), threads),
                           .shortfall = Shortfall{.ceilingBytes = options.memoryBytes,
                                                  .neededBytes = std::size_t(threads * 4 + 2) / 3 * mebibyte}});
        gpu.emplace(std::move(device), Budget::of(DeviceKind::Cuda, options.gpuMemoryBytes, threads), staging,
                    scratchFolder, sounds);
        if (gpu->device().info().runsKernels)
            selfCheck(*gpu, sounds);
        host.shareBytes -= staging;
        host.clipBytes -= staging * std::size_t(threads);
    }

    Scheduler& scheduler() { return gpu && !gpuFailed ? *gpu : *cpu; }

    // If a step's question about the samples is deferred, the program keeps only the nodes that answer it.
    void lower(const Chain& chain, const Clip& clip, const RunControl& control, bool defersQuestions, ClipState& run) {
        const TimedScope setup(Stage::Setup, &run.record.stages.setupMs);
        const DrawContext context{DrawContext::keyOf(clip.identity.seed, clip.identity.key, clip.identity.copy),
                                  clip.identity.copy};
        run.record.identity = clip.identity;
        ClipParts parts(run, scratchFolder, [&] {
            RunControl quiet = control;
            quiet.progress = nullptr;
            ClipState* const only = &run;
            execute(chain, {&only, 1}, quiet);
            awaitResults(run);
        });
        Builder builder({.chain = chain,
                         .sounds = sounds,
                         .applyEveryStep = control.applyEveryStep,
                         .answers = run.answers,
                         .stop = control.stop,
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
        if (input.shape.frames == 0)
            builder.warn("the clip is empty");
        const Signal audio = builder.apply(chain.root, input, context);
        run.program = builder.finish(control.audioOnly ? audio : builder.applyFeatures(audio, context));
        parts.countSpills();
        if (gpu)
            requireRoomForHostOps(run);
        if (run.program.questions.empty())
            return connectSinks(clip, run);
        run.program.outputs.clear();
        run.program.checks.clear();
        run.program.prune();
    }

    // A card's schedule does not count what a codec takes on the host.
    void requireRoomForHostOps(const ClipState& run) const {
        for (const Node& node : run.program.nodes)
            if (node.host && node.host->countedBytes() > cpu->budget().clipBytes)
                cpu->budget().refuse(node.host->countedBytes(), run.record.steps[node.step].id,
                                     run.record.steps[node.step].type);
    }

    // Gives the runs that are ready. Where clips share launches, their questions are answered together in rounds.
    std::vector<ClipState*> lowerAll(const Chain& chain, std::span<const Clip> clips, const RunControl& control,
                                     std::span<ClipState> runs) {
        std::vector<ClipState*> ready;
        std::vector<ClipState*> asking;
        int roundsLeft = scheduler().budget().device->clipsPerRun > 1 ? mostRounds : 0;
        const auto attempt = [&](ClipState& run) {
            failAloneIfThrows(run, [&] {
                lower(chain, clips[std::size_t(&run - runs.data())], control, roundsLeft > 0, run);
                (run.program.questions.empty() ? ready : asking).push_back(&run);
            });
        };
        std::ranges::for_each(runs, attempt);
        while (!asking.empty()) {
            execute(chain, asking, control);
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

    static void connectSinks(const Clip& clip, ClipState& run) {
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

    void execute(const Chain& chain, std::span<ClipState* const> runs, const RunControl& control,
                 const std::shared_ptr<void>& owner = {}) {
        Scheduler& first = scheduler();
        first.run(runs, control, owner);
        for (ClipState* run : runs)
            if (run->failure)
                offerEnoughForAnyDraw(chain, first.budget(), *run, control.stop);
        if (!gpu || options.device != "auto")
            return;
        for (ClipState* run : runs) {
            if (&first == &*cpu)
                run->record.warn("made on the CPU: " + currentNote());
            else if (run->failure)
                handToCpu(*run, control);
        }
    }

    // A scheduler knows only the program in hand. Another seed, or the steps after a question, may need more.
    void offerEnoughForAnyDraw(const Chain& chain, const Budget& budget, ClipState& run, const std::stop_token& stop) {
        try {
            try {
                std::rethrow_exception(run.failure);
            } catch (const BudgetError&) {
                const LongestClips clip{.shapes = {run.record.input()}, .havePairs = run.record.sources.size() > 1};
                forecastOrRefuse(chain, clip, budget, sounds, stop, true);
            }
        } catch (...) {
            run.failure = std::current_exception();
        }
    }

    // A card that only lacks memory or cuFFT gets the next clip again; after any other failure it is left alone.
    void handToCpu(ClipState& run, const RunControl& control) {
        std::string cause;
        try {
            std::rethrow_exception(run.failure);
        } catch (const OutOfDeviceMemory& error) {
            cause = error.what();
        } catch (const MissingCufft& error) {
            cause = error.what();
        } catch (const DeviceError& error) {
            cause = error.what();
            const std::lock_guard lock(noteMutex);
            note = cause;
            gpuFailed = true;
        } catch (...) {
            return;
        }
        run.record.warn("made on the CPU: " + cause);
        run.record.peakBytes = run.record.forecastBytes = run.record.reservedBytes = 0;
        for (StepRecord& step : run.record.steps)
            step.peakBytes = 0;
        run.failure = nullptr;
        ClipState* const only = &run;
        cpu->run({&only, 1}, control);
    }

    std::string currentNote() {
        const std::lock_guard lock(noteMutex);
        return note;
    }

    EngineOptions options;
    int threads;
    std::filesystem::path scratchFolder;
    SoundLibrary sounds;
    std::optional<Scheduler> cpu;
    std::optional<Scheduler> gpu;
    std::atomic<bool> gpuFailed = false;
    std::mutex noteMutex;
    std::string note;
};

Engine::Engine(const EngineOptions& options) : m_state(std::make_unique<State>(options)) {}

Engine::~Engine() = default;

DeviceInfo Engine::device() const {
    return m_state->scheduler().device().info();
}

std::string Engine::deviceNote() const {
    return m_state->currentNote();
}

const EngineOptions& Engine::options() const {
    return m_state->options;
}

int Engine::threads() const {
    return m_state->threads;
}

void Engine::check(const Chain& chain, std::optional<Shape> input, const std::stop_token& stop) {
    validateChain(chain);
    soundBanks(chain);
    const Budget& budget = m_state->scheduler().budget();
    if (input && !findTrialDraw(Fit::Fits, chain, input, budget, m_state->sounds, stop))
        forecastOrRefuse(chain, {{*input}}, budget, m_state->sounds, stop);
}

void Engine::checkJob(const Chain& chain, const std::function<LongestClips()>& findLongest,
                      const std::stop_token& stop) {
    check(chain);
    const Budget& budget = m_state->scheduler().budget();
    if (!findTrialDraw(Fit::Fits, chain, std::nullopt, budget, m_state->sounds, stop))
        forecastOrRefuse(chain, findLongest(), budget, m_state->sounds, stop);
}

ClipResult Engine::run(const Chain& chain, const Clip& clip, const RunControl& control) {
    ClipResult result = std::move(runTogether(chain, {&clip, 1}, control).front());
    if (result.failure)
        std::rethrow_exception(result.failure);
    return result;
}

std::vector<ClipResult> Engine::runTogether(const Chain& chain, std::span<const Clip> clips,
                                            const RunControl& control) {
    const StartedClips started = start(chain, clips, control);
    std::vector<ClipResult> results;
    results.reserve(clips.size());
    for (std::size_t index = 0; index < clips.size(); ++index)
        results.push_back(started.take(index));
    return results;
}

StartedClips Engine::start(const Chain& chain, std::span<const Clip> clips, const RunControl& control) {
    auto runs = std::make_shared<std::vector<ClipState>>(clips.size());
    m_state->execute(chain, m_state->lowerAll(chain, clips, control, *runs), control, runs);
    return {std::move(runs), control.detailed || control.mapsTime};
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

std::size_t Engine::clipsPerRun() const {
    return m_state->scheduler().budget().device->clipsPerRun;
}

Forecast Engine::plan(const Chain& chain, const Shape& input, DeviceKind kind, const std::stop_token& stop) {
    validateChain(chain);
    const Budget budget = kind == DeviceKind::Cpu ? m_state->cpu->budget()
                                                  : Budget::of(kind, m_state->options.gpuMemoryBytes, m_state->threads);
    Forecast result = forecastOrRefuse(chain, {{input}}, budget, m_state->sounds, stop).front();
    result.cacheBytes = std::min(m_state->cpu->budget().cacheBytes(), result.cacheBytes);
    return result;
}

bool LongestClips::add(const Shape& clip) {
    const auto known = std::ranges::find_if(
        shapes, [&](const Shape& shape) { return shape.rows == clip.rows && shape.rate == clip.rate; });
    if (known != shapes.end() && known->frames >= clip.frames)
        return false;
    (known != shapes.end() ? *known : shapes.emplace_back()) = clip;
    return true;
}

Forecast Engine::planJob(const Chain& chain, const LongestClips& longest, std::int64_t clips,
                         const std::stop_token& stop) {
    const Scheduler& scheduler = m_state->scheduler();
    Forecast job;
    validateChain(chain);
    for (Forecast& one : forecastOrRefuse(chain, longest, scheduler.budget(), m_state->sounds, stop)) {
        // A shorter clip may then run whole, in all of a thread's share.
        const std::size_t least = one.tiled ? scheduler.budget().shareBytes : 0;
        for (std::size_t index = 0; index < one.steps.size(); ++index) {
            std::size_t& peak = one.steps[index].peakBytes;
            peak = std::max({peak, least, job.steps.empty() ? 0 : job.steps[index].peakBytes});
        }
        job.steps = std::move(one.steps);
        job.peakBytes = std::max({job.peakBytes, one.peakBytes, least});
        job.scratchDiskBytes = std::max(job.scratchDiskBytes, one.scratchDiskBytes);
        job.tiled = job.tiled || one.tiled;
    }
    job.scratchDiskBytes *= std::size_t(std::min<std::int64_t>(clips, threads()));
    job.peakBytes = scheduler.mostInUse(job.peakBytes, clips, threads());
    return job;
}

void Engine::finishStarted() {
    if (m_state->gpu)
        m_state->gpu->finishStarted();
}

MemoryStatus Engine::memory() const {
    Scheduler& scheduler = m_state->scheduler();
    return {scheduler.pool().promisedBytes(), scheduler.pool().reservedBytes(), scheduler.budget().ceilingBytes,
            m_state->sounds.cachedBytes(), scheduler.device().driverBytes()};
}

void Engine::releaseIdleMemory() {
    m_state->cpu->releaseIdleMemory();
    if (m_state->gpu)
        m_state->gpu->releaseIdleMemory();
}

std::vector<std::shared_ptr<const SoundBank>> Engine::soundBanks(const Chain& chain) {
    std::vector<std::shared_ptr<const SoundBank>> banks;
    forEachSoundParameter(chain.root, [&](const Step& step, const Parameter& paths) {
        banks.push_back(bankOf(chain, step, paths, m_state->sounds));
    });
    return banks;
}

FileStamp Engine::stampOfSound(const std::string& file) const {
    return m_state->sounds.stampWhenRead(file);
}

void Engine::rescanSounds() {
    m_state->sounds.clear();
    if (m_state->gpu)
        m_state->gpu->forgetSounds();
}

} // namespace sonoloom
