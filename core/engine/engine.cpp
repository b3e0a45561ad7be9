#include "core/engine/engine.h"

#include "core/base/places.h"
#include "core/chain/chain_file.h"
#include "core/chain/libraries.h"
#include "core/chain/step_walk.h"
#include "core/engine/clip_runner.h"
#include "core/engine/forecast/ceiling_check.h"
#include "core/engine/lower/clip_in_bank.h"
#include "core/engine/lower/sound_choice.h"
#include "core/sounds/sound_library.h"

#include <utility>

namespace sonoloom {
namespace {

EngineOptions withDefaults(EngineOptions options) {
    if (options.threads <= 0)
        options.threads = usableCores();
    if (options.scratchFolder.empty())
        options.scratchFolder = cacheFolder();
    return options;
}

} // namespace

struct Engine::State {
    explicit State(const EngineOptions& chosen)
        : options(chosen), resolved(withDefaults(chosen)),
          sounds(Budget::of(DeviceKind::Cpu, chosen.memoryBytes, 1).cacheBytes()), schedulers(resolved, sounds) {}

    EngineOptions options;
    EngineOptions resolved;
    SoundLibrary sounds;
    Schedulers schedulers;
};

Engine::Engine(const EngineOptions& options) : m_state(std::make_unique<State>(options)) {}

Engine::~Engine() = default;

DeviceInfo Engine::device() const {
    return m_state->schedulers.inUse().device().info();
}

std::string Engine::deviceNote() const {
    return m_state->schedulers.note();
}

const EngineOptions& Engine::options() const {
    return m_state->options;
}

int Engine::threads() const {
    return m_state->resolved.threads;
}

void Engine::check(const Chain& chain, std::optional<Shape> input, const std::stop_token& stop) {
    validateChain(chain);
    requireLibraries(chain);
    forEachSoundParameter(chain.root, [&](const Step& step, const Parameter& paths) {
        if (const std::shared_ptr<const SoundBank> bank = bankOf(chain, step, paths, m_state->sounds))
            requireEnoughSpeakers(step, *bank);
    });
    const Budget& budget = m_state->schedulers.inUse().budget();
    if (input && !findTrialDraw(Fit::Fits, chain, input, budget, m_state->sounds, stop))
        forecastOrRefuse(chain, {{*input}}, budget, m_state->sounds, stop);
}

void Engine::checkJob(const Chain& chain, const std::function<LongestClips()>& findLongest,
                      const std::stop_token& stop) {
    check(chain);
    const Budget& budget = m_state->schedulers.inUse().budget();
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
    return ClipRunner(m_state->schedulers, m_state->sounds, m_state->resolved.scratchFolder, chain, control)
        .start(clips);
}

std::size_t Engine::clipsPerRun() const {
    return m_state->schedulers.inUse().budget().device->clipsPerRun;
}

Forecast Engine::plan(const Chain& chain, const Shape& input, DeviceKind kind, const std::stop_token& stop) {
    validateChain(chain);
    const Budget budget = kind == DeviceKind::Cpu
                              ? m_state->schedulers.cpu().budget()
                              : Budget::of(kind, m_state->options.gpuMemoryBytes, m_state->resolved.threads);
    Forecast result = forecastOrRefuse(chain, {{input}}, budget, m_state->sounds, stop).front();
    result.cacheBytes = std::min(m_state->schedulers.cpu().budget().cacheBytes(), result.cacheBytes);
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
    const Scheduler& scheduler = m_state->schedulers.inUse();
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
    if (Scheduler* gpu = m_state->schedulers.gpu())
        gpu->finishStarted();
}

MemoryStatus Engine::memory() const {
    Scheduler& scheduler = m_state->schedulers.inUse();
    return {scheduler.pool().promisedBytes(), scheduler.pool().reservedBytes(), scheduler.budget().ceilingBytes,
            m_state->sounds.cachedBytes(), scheduler.device().driverBytes()};
}

void Engine::releaseIdleMemory() {
    m_state->schedulers.cpu().releaseIdleMemory();
    if (Scheduler* gpu = m_state->schedulers.gpu())
        gpu->releaseIdleMemory();
}

std::vector<std::shared_ptr<const SoundBank>> Engine::soundBanks(const Chain& chain) {
    std::vector<std::shared_ptr<const SoundBank>> banks;
    forEachSoundParameter(chain.root, [&](const Step& step, const Parameter& paths) {
        if (std::shared_ptr<const SoundBank> bank = bankOf(chain, step, paths, m_state->sounds))
            banks.push_back(std::move(bank));
    });
    return banks;
}

std::shared_ptr<const SoundBank> Engine::clipsIn(const std::filesystem::path& input, const ListOptions& options) {
    return m_state->sounds.bank({&input, 1}, {}, BankBuilder::Kind::Partners, options);
}

std::shared_ptr<const SoundBank> clipsOfCall(std::span<const Clip> clips) {
    BankBuilder bank(BankBuilder::Kind::Partners);
    for (const Clip& clip : clips) {
        const ClipOrigin& origin = clip.identity.origin;
        bank.addClip({.id = clip.identity.key, .file = origin.file, .speaker = origin.speaker, .excerpt = origin.part},
                     clip.sources.front().samples);
    }
    return std::make_shared<const SoundBank>(std::move(bank).finish());
}

std::shared_ptr<const SoundBank> Engine::soundBankOf(const Chain& chain, std::string_view stepId) {
    std::shared_ptr<const SoundBank> bank;
    forEachSoundParameter(chain.root, [&](const Step& step, const Parameter& paths) {
        if (step.id == stepId)
            bank = bankOf(chain, step, paths, m_state->sounds);
    });
    return bank;
}

FileStamp Engine::stampOfSound(const std::string& file) const {
    return m_state->sounds.stampWhenRead(file);
}

void Engine::rescanSounds() {
    m_state->sounds.clear();
    if (Scheduler* gpu = m_state->schedulers.gpu())
        gpu->forgetSounds();
}

} // namespace sonoloom
