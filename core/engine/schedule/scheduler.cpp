#include "core/engine/schedule/scheduler.h"

#include "core/base/error.h"
#include "core/engine/device/cuda_loader.h"
#include "core/engine/schedule/clip_groups.h"

namespace sonoloom {
namespace {

// A group of this size gives every multiprocessor of a large card many blocks of work. Clips that come from the host
// also hold their input and output in it.
constexpr std::size_t groupOnDeviceBytes = 48 * mebibyte;
constexpr std::size_t groupFromHostBytes = 128 * mebibyte;

// Runs always keep a quarter of the ceiling, or as much of it as their groups can use.
std::size_t cacheLimitOf(const Budget& budget) {
    const std::size_t threads = budget.clipBytes / std::max<std::size_t>(budget.shareBytes, 1);
    const std::size_t forRuns = std::min(budget.clipBytes / 4, threads * groupFromHostBytes);
    return budget.device->keepsSounds ? budget.clipBytes - forRuns : 0;
}

void noteCosts(ClipState& clip, const DeviceInfo& device, std::size_t slabBytes) {
    Record& record = clip.record;
    record.device = device.id;
    record.samplesSkipped = !device.runsKernels;
    record.peakBytes = std::max(record.peakBytes, clip.memory.peakBytes());
    record.reservedBytes = std::max(record.reservedBytes, slabBytes);
    record.scratchDiskBytes = std::max(record.scratchDiskBytes, clip.trackBytes + clip.memory.peakDiskBytes());
    record.memory = clip.memory.events();
    for (std::size_t index = 0; index < record.steps.size(); ++index)
        record.steps[index].peakBytes = std::max(record.steps[index].peakBytes, clip.memory.stepPeaks()[index]);
}

} // namespace

struct Scheduler::Call {
    const RunControl& control;
    const std::shared_ptr<void>& owner;
};

Scheduler::Scheduler(std::shared_ptr<Device> device, const Budget& budget, std::size_t stagingBytes,
                     std::filesystem::path scratchFolder, SoundLibrary& sounds)
    : m_device(std::move(device)), m_budget(budget), m_scratchFolder(std::move(scratchFolder)),
      m_pool(*m_device, budget, [this] { m_cache.releaseIfIdle(); }), m_cache(m_pool, cacheLimitOf(budget)),
      m_sounds(sounds, m_cache), m_backends(*m_device, stagingBytes) {}

Scheduler::~Scheduler() {
    m_pool.stopWatching();
}

void Scheduler::releaseIdleMemory() {
    m_cache.releaseUnused();
    m_pool.releaseIdle();
}

void Scheduler::run(std::span<ClipState* const> clips, const RunControl& control, const std::shared_ptr<void>& owner) {
    const Call call{control, owner};
    // What the host does to feed a card, apart from the stages that are timed within.
    std::optional<TimedScope> launching;
    if (const TraceWorker* worker = TraceWorker::current(); worker != nullptr && !clips.empty()) {
        m_pool.reportTo(worker->tracer());
        if (m_budget.device->memory == MemorySpace::Card)
            launching.emplace(Stage::Launching);
    }
    beginBufferedSinks(clips);
    if (m_budget.device->clipsPerRun == 1) {
        for (ClipState* clip : clips)
            if (!clip->failure)
                runAlone(*clip, call);
        return;
    }
    std::vector<ClipState*> ready;
    std::ranges::copy_if(clips, std::back_inserter(ready), [](const ClipState* clip) { return !clip->failure; });
    for (ClipState* clip : runInGroups(ready, call))
        runAlone(*clip, call);
}

// Every sink is told its shape before any is asked for memory, so that one allocation can serve a whole batch.
void Scheduler::beginBufferedSinks(std::span<ClipState* const> clips) const {
    const auto forEachBufferedSink = [&](const auto& action) {
        for (ClipState* clip : clips)
            for (std::size_t index = 0; index < clip->program.outputs.size(); ++index)
                if (SampleSink& sink = *clip->sinks[index]; sink.hasBufferIn(m_budget.device->memory))
                    action(sink, clip->program.nodes[clip->program.outputs[index].node].shape);
    };
    forEachBufferedSink([](SampleSink& sink, const Shape& shape) { sink.begin(shape); });
    forEachBufferedSink([](SampleSink& sink, const Shape&) { sink.buffer(); });
}

bool Scheduler::staysOnDevice(const ClipState& clip) const {
    return !clip.program.outputs.empty() && std::ranges::all_of(clip.sinks, [&](const SampleSink* sink) {
        return sink->hasBufferIn(m_budget.device->memory);
    });
}

std::size_t Scheduler::groupBytes(std::span<ClipState* const> clips) const {
    const Program& first = clips[0]->program;
    const bool onDevice = first.nodes[first.clipNode()].source->viewIn(m_budget.device->memory).has_value();
    const double freeShare = 1 - double(m_cache.bytes()) / double(m_budget.clipBytes);
    return std::min(onDevice ? groupOnDeviceBytes : groupFromHostBytes,
                    std::size_t(double(m_budget.shareBytes) * freeShare));
}

std::size_t Scheduler::mostInUse(std::size_t clipBytes, std::int64_t clips, int threads) const {
    const std::size_t together = m_budget.device->clipsPerRun;
    const std::size_t group = std::min({together * clipBytes, groupFromHostBytes, m_budget.shareBytes});
    return std::min(
        {std::size_t(threads) * std::max(group, clipBytes), std::size_t(clips) * clipBytes, m_budget.clipBytes});
}

// Gives the clips that must run alone.
std::vector<ClipState*> Scheduler::runInGroups(std::span<ClipState* const> clips, const Call& call) {
    constexpr std::size_t smallestGroupBytes = mebibyte;
    if (clips.empty())
        return {};
    bool withCache = true;
    for (std::size_t mostBytes = m_budget.shareBytes;; withCache = false) {
        try {
            return tryGroups(clips, call, mostBytes, withCache);
        } catch (const OutOfDeviceMemory&) {
            releaseIdleMemory();
            mostBytes = std::min(mostBytes, groupFromHostBytes) / 4;
            if (mostBytes < smallestGroupBytes)
                return {clips.begin(), clips.end()};
        } catch (const MissingCufft&) {
            // Then only the clips that need it fail.
            return {clips.begin(), clips.end()};
        } catch (const DeviceError&) {
            for (ClipState* clip : clips)
                clip->failure = std::current_exception();
            return {};
        } catch (const Cancelled&) {
            throw;
        } catch (...) {
            // Only the clip at fault fails when each runs alone.
            return {clips.begin(), clips.end()};
        }
    }
}

std::vector<ClipState*> Scheduler::tryGroups(std::span<ClipState* const> clips, const Call& call, std::size_t mostBytes,
                                             bool withCache) {
    const RunControl& control = call.control;
    // In this order, so that after an error the back end goes first, and waits for work that uses the others.
    std::optional<Executor> executor;
    SlabPool::Lease slab;
    std::optional<DeviceCache::Use> cached;
    BackendPool::Lease lease = m_backends.borrow();
    Backend& backend = lease.backend();
    backend.poll();
    RunTrace trace(*m_budget.device, backend, clips[0]->record.steps);

    for (ClipState* clip : clips)
        clip->residentSounds.clear();
    if (withCache)
        m_sounds.attach(clips, cached.emplace(m_cache, backend), backend, trace, control.stop);

    double setupMs = 0;
    std::optional<TimedScope> setup(std::in_place, Stage::Setup, &setupMs);
    const auto divide = [&] {
        return ClipGroups(clips, *m_budget.device, std::min(mostBytes, groupBytes(clips)), mostBytes);
    };
    ClipGroups groups = divide();
    const auto growthLimitBytes = [&] { return groups.members().size() > 1 ? groupBytes(clips) : m_budget.shareBytes; };
    if (!groups.members().empty() &&
        !(slab = m_pool.tryBorrow(groups.slabBytes(), withCache ? growthLimitBytes() : 0))) {
        // Waiting while holding the cache's memory could leave two threads waiting for each other.
        cached.reset();
        for (ClipState* clip : clips)
            clip->residentSounds.clear();
        groups = divide();
        slab = waitForSlab(groups.slabBytes(), 0, control.stop);
    }
    setup.reset();
    if (groups.members().empty()) {
        lease.finish();
        return groups.leftOut();
    }
    for (ClipState* clip : groups.members()) {
        clip->record.stages.setupMs += setupMs / double(groups.members().size());
        clip->record.forecastBytes = std::max(clip->record.forecastBytes, clip->memory.peakBytes());
    }

    start(backend, slab, call);
    groups.run(executor.emplace(*m_budget.device, Executor::Sharing::Together, backend, control, trace), slab.memory());
    end(lease, slab, groups.members(), trace, call);
    if (cached)
        cached->queuedUntil(lease.leftRunning());
    executor->checkStop();
    return groups.leftOut();
}

SlabPool::Lease Scheduler::waitForSlab(std::size_t bytes, std::size_t growthLimitBytes, const std::stop_token& stop) {
    // A smaller slab fits once other runs end. A larger one may also need the memory that the cache holds.
    std::optional<DeviceCache::Suspension> suspension;
    if (bytes > m_budget.clipBytes - m_cache.limitBytes())
        suspension.emplace(m_cache);
    const TimedScope waiting(Stage::Waiting);
    return m_pool.borrow(bytes, growthLimitBytes, stop);
}

void Scheduler::start(Backend& backend, const SlabPool::Lease& slab, const Call& call) const {
    if (slab.busyUntil())
        backend.follow(*slab.busyUntil());
    if (call.control.stream)
        backend.follow(*call.control.stream);
}

void Scheduler::end(BackendPool::Lease& lease, const SlabPool::Lease& slab, std::span<ClipState* const> clips,
                    RunTrace& trace, const Call& call) const {
    trace.end(clips);
    const auto staysHere = [&](const ClipState* clip) { return staysOnDevice(*clip); };
    std::shared_ptr<Completion> completion;
    if (call.owner && call.control.stream && std::ranges::all_of(clips, staysHere)) {
        lease.backend().lead(*call.control.stream);
        completion = lease.leaveRunning(call.owner);
    } else {
        lease.finish();
    }
    slab.busyUntil() = lease.leftRunning();
    for (ClipState* clip : clips) {
        clip->completion = completion;
        noteCosts(*clip, m_device->info(), slab.bytes());
    }
}

void Scheduler::runAlone(ClipState& clip, const Call& call) {
    constexpr int triesAtSmallestSize = 2;
    clip.residentSounds.clear();
    std::size_t allowedBytes = m_budget.allowedFor(clip.record.input());
    for (int triesLeft = triesAtSmallestSize;;) {
        Schedule schedule;
        try {
            std::optional<TimedScope> setup(std::in_place, Stage::Setup, &clip.record.stages.setupMs);
            schedule = chooseSchedule(clip, m_budget, allowedBytes);
            setup.reset();
            if (schedule.peakBytes > m_budget.clipBytes) {
                const StepRecord step = schedule.peakStep < 0 ? StepRecord() : clip.record.steps[schedule.peakStep];
                m_budget.refuse(schedule.peakBytes, step.id, step.type);
            }
            clip.record.forecastBytes = std::max(clip.record.forecastBytes, schedule.peakBytes);
            return execute(clip, schedule, allowedBytes < m_budget.shareBytes ? 0 : m_budget.shareBytes, call);
        } catch (const OutOfDeviceMemory&) {
            clip.failure = std::current_exception();
            releaseIdleMemory();
            if (schedule.peakBytes > allowedBytes && --triesLeft == 0)
                return;
            allowedBytes = std::min(allowedBytes, schedule.peakBytes) / 2;
        } catch (const Cancelled&) {
            throw;
        } catch (...) {
            clip.failure = std::current_exception();
            return;
        }
    }
}

void Scheduler::execute(ClipState& clip, const Schedule& schedule, std::size_t growthLimitBytes, const Call& call) {
    std::optional<TimedScope> setup(std::in_place, Stage::Setup, &clip.record.stages.setupMs);
    SlabPool::Lease slab = m_pool.tryBorrow(schedule.peakBytes, growthLimitBytes);
    if (!slab)
        slab = waitForSlab(schedule.peakBytes, growthLimitBytes, call.control.stop);
    std::optional<Executor> executor;
    // After an error the back end goes first, and waits for its work, which points into the executor and the slab.
    BackendPool::Lease lease = m_backends.borrow();
    Backend& backend = lease.backend();
    RunTrace trace(*m_budget.device, backend, clip.record.steps);
    executor.emplace(*m_budget.device, Executor::Sharing::Alone, backend, call.control, trace);
    clip.arena.reset(Arena::Placement::Packed, slab.memory(), slab.bytes(), &backend);
    clip.record.tiled = schedule.tileFrames > 0;
    setup.reset();

    ClipState* const only = &clip;
    start(backend, slab, call);
    if (schedule.tileFrames == 0)
        runWhole(*executor, {&only, 1});
    else
        runTiled(*executor, clip, schedule.tileFrames, m_scratchFolder);
    end(lease, slab, {&only, 1}, trace, call);
    executor->checkStop();
}

} // namespace sonoloom
