#include "core/check/soak.h"

#include "core/audio/excerpt.h"
#include "core/base/error.h"
#include "core/base/json_text.h"
#include "core/base/places.h"
#include "core/engine/device/device_description.h"
#include "core/engine/lower/builder.h"
#include "core/engine/schedule/run_trace.h"
#include "core/sounds/sound_library.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#ifdef __SANITIZE_ADDRESS__
extern "C" std::size_t __sanitizer_get_current_allocated_bytes();
#endif

namespace sonoloom {
namespace {

constexpr std::int64_t mostSamples = 400;
constexpr std::int64_t growthSamples = 50;

class NullSink final : public SampleSink {
public:
    void begin(const Shape& /*shape*/) override {}
    void write(const View& /*samples*/) override {}
};

// Bytes gained in each memory space: the host's first, then the card's.
using Growth = std::array<double, 2>;

// The memory in use, less the pool and the sound cache, which have ceilings of their own.
struct MemoryUse {
    std::int64_t heapBytes = 0;
    std::int64_t residentBytes = 0;
    std::int64_t deviceBytes = 0;
    std::int64_t freeHeapBytes = 0;

    // The host's growth is the larger of two figures. The heap's own count is exact, and includes pages that were never
    // touched; the resident size includes memory that is not on the heap.
    Growth since(const MemoryUse& before) const {
        // malloc_trim() leaves the free space at the end of each other thread's heap, which comes and goes by a few
        // MiB. Free space that grows beyond that is fragmentation, and counts.
        constexpr auto mostSpareBytes = std::int64_t(8 * mebibyte);
        const auto spareBytes = std::clamp<std::int64_t>(freeHeapBytes - before.freeHeapBytes, 0, mostSpareBytes);
        return {double(std::max(heapBytes - before.heapBytes, residentBytes - before.residentBytes - spareBytes)),
                double(deviceBytes - before.deviceBytes)};
    }

    void addChange(const MemoryUse& before, const MemoryUse& after) {
        heapBytes += after.heapBytes - before.heapBytes;
        residentBytes += after.residentBytes - before.residentBytes;
        deviceBytes += after.deviceBytes - before.deviceBytes;
        freeHeapBytes += after.freeHeapBytes - before.freeHeapBytes;
    }
};

// What the soak has found for one step. A list of these is in the order of Record::steps.
struct SoakedStep {
    std::int64_t runs = 0;              // After the warm-up, in which the step was applied.
    std::optional<Growth> growthPerRun; // When the step runs alone.
};

std::vector<StepRecord> recordedStepsOf(const Chain& chain) {
    SoundLibrary unused(0);
    Record record;
    [[maybe_unused]] const Builder builder({chain, unused}, record);
    return record.steps;
}

// Removes all but the step `id` and the groups around it, and makes those always apply. False if `id` is not there.
bool isolate(Step& step, std::string_view id) {
    if (step.id != id) {
        std::erase_if(step.children, [&](Step& child) { return !isolate(child, id); });
        if (step.children.empty())
            return false;
    }
    step.p = step.weight = 1;
    return true;
}

class SoakTest {
public:
    SoakTest(Engine& engine, const SoakJob& job) : m_engine(engine), m_job(job) {}

    SoakReport run() {
        if (m_job.clips.empty())
            throw Error("A soak needs at least one clip.");
        m_engine.check(m_job.chain);
        m_stepRecords = recordedStepsOf(m_job.chain);
        m_steps.resize(m_stepRecords.size());
        m_report.warmUpRuns = std::min(m_job.runs / 2, std::max<std::int64_t>(m_job.runs / 10, 20));
        m_report.samples.reserve(mostSamples + 1);
        soakChain();
        if (const OpaqueSpan checking(m_job.tracer.get(), Stage::LeakChecks); !stoppedEarly())
            soakStepsAlone();
        reportGrowth();
        m_report.device = m_engine.device().id;
        m_report.leaks = hasGrownBy(1);
        m_report.verdict = verdict();
        if (stoppedEarly() && m_report.runs > m_report.warmUpRuns)
            m_report.verdict.insert(0, fmt::format("Stopped after {} of {} runs. ", m_report.runs, m_job.runs));
        if (m_job.tracer)
            m_job.tracer->setVerdict(m_report.verdict, m_report.leaks);
        return std::move(m_report);
    }

private:
    bool stoppedEarly() const { return m_report.runs < m_job.runs; }

    void soakChain() {
        const std::int64_t runsPerSample = ceilDivide(m_job.runs, mostSamples);
        const Stopwatch watch;
        std::size_t peakBytes = 0;
        while (m_report.runs < m_job.runs && !m_job.stop.stop_requested()) {
            if (m_report.runs == m_report.warmUpRuns)
                m_baseline = idleMemoryUse();
            try {
                if (isGrowthDue())
                    updateGrowth();
                peakBytes = std::max(peakBytes, runChain());
            } catch (const Cancelled&) {
                break;
            }
            if (++m_report.runs % runsPerSample != 0 && m_report.runs < m_job.runs)
                continue;
            m_report.samples.push_back({m_report.runs, watch.elapsedMs() / 1000, std::exchange(peakBytes, 0),
                                        residentBytes(), m_engine.memory()});
            if (m_job.onSample)
                m_job.onSample(m_report.samples.back());
        }
        if (m_baseline)
            m_growth = idleMemoryUse().since(*m_baseline);
        traceGrowth();
    }

    std::size_t runChain() {
        const TraceWorker traced(m_job.tracer);
        const Record record = runOnce(m_job.chain, m_report.runs);
        for (std::size_t index = 0; index < record.steps.size(); ++index)
            m_steps[index].runs += m_baseline && record.steps[index].applied ? 1 : 0;
        return record.peakBytes;
    }

    bool hasGrownBy(double fractionOfLimit) const {
        return m_growth[0] >= fractionOfLimit * hostLeakBytes || m_growth[1] >= fractionOfLimit * cardLeakBytes;
    }

    // Measuring growth empties the pool, which slows the next runs, so it is done only now and then.
    bool isGrowthDue() const {
        constexpr double longestGapMs = 2000;
        const std::int64_t gap = std::max<std::int64_t>(m_job.runs / growthSamples, 5);
        return m_job.tracer && m_baseline &&
               ((m_report.runs - m_report.warmUpRuns) % gap == 0 || m_sinceGrowth.elapsedMs() > longestGapMs);
    }

    // At the first sign of a leak each step runs alone, so that the graph can name the step that leaks.
    void updateGrowth() {
        const OpaqueSpan checking(m_job.tracer.get(), Stage::LeakChecks);
        const MemoryUse now = idleMemoryUse();
        m_growth = now.since(*m_baseline);
        if (!m_ranEachStep && hasGrownBy(0.25)) {
            m_ranEachStep = true;
            soakStepsAlone();
            if (m_job.onStepAlone)
                m_job.onStepAlone(nullptr);
            m_baseline->addChange(now, idleMemoryUse());
        }
        traceGrowth();
        m_sinceGrowth = {};
    }

    void soakStepsAlone() try { soakEachStep(m_job.chain.root); } catch (const Cancelled&) {
        // What was measured so far is kept. If the chain has runs left, the next one sees the stop request too.
    }

    // Measures each step's growth while it runs alone. These runs are not traced.
    void soakEachStep(const Step& group) {
        const std::int64_t runs = std::clamp<std::int64_t>((m_job.runs - m_report.warmUpRuns) / 10, 10, 200);
        for (const Step& step : group.children) {
            if (!step.enabled)
                continue;
            if (step.schema->category == Category::Group) {
                soakEachStep(step);
                continue;
            }
            if (m_job.onStepAlone)
                m_job.onStepAlone(&step);
            Chain alone = m_job.chain;
            isolate(alone.root, step.id);
            // The lesser of two rounds counts: a leak grows in both, and a table that is built once only in one.
            Growth least{HUGE_VAL, HUGE_VAL};
            for (std::int64_t round = 0; round < 2; ++round) {
                const MemoryUse before = idleMemoryUse();
                for (std::int64_t run = 0; run < runs; ++run)
                    runOnce(alone, m_job.runs + round * runs + run);
                const Growth growth = idleMemoryUse().since(before);
                for (std::size_t space = 0; space < least.size(); ++space)
                    least[space] = std::clamp(growth[space] / double(runs), 0.0, least[space]);
            }
            // A real leak is at least one heap block. Less is allocator noise, which scaling would magnify.
            constexpr double leastBytesPerRun = 8;
            std::ranges::replace_if(
                least, [](double bytes) { return bytes < leastBytesPerRun; }, 0);
            const auto stepRecord = std::ranges::find(m_stepRecords, step.id, &StepRecord::id);
            m_steps[std::size_t(stepRecord - m_stepRecords.begin())].growthPerRun = least;
        }
    }

    // Each step's growth alone, scaled to the runs that applied it. Together they are at most the measured growth.
    std::vector<std::size_t> growthByStep(std::size_t space) const {
        const auto expected = [space](const SoakedStep& step) {
            return step.growthPerRun.value_or(Growth{})[space] * double(step.runs);
        };
        double sum = 0;
        for (const SoakedStep& step : m_steps)
            sum += expected(step);
        const double scale = sum > 0 ? std::clamp(m_growth[space] / sum, 0.0, 1.0) : 0;
        std::vector<std::size_t> bytes;
        bytes.reserve(m_steps.size());
        for (const SoakedStep& step : m_steps)
            bytes.push_back(std::size_t(expected(step) * scale));
        return bytes;
    }

    void traceGrowth() const {
        if (!m_job.tracer || !m_baseline)
            return;
        const std::vector<Activity> activities = activitiesOf(*m_job.tracer, m_stepRecords);
        for (std::size_t space = 0; space < (m_onCard ? 2 : 1); ++space) {
            std::vector<Amount> sample{{.value = std::size_t(std::max(m_growth[space], 0.0))}};
            for (auto activity = activities.begin(); const std::size_t bytes : growthByStep(space)) {
                sample.front().value -= std::min(bytes, sample.front().value);
                sample.push_back({.value = bytes, .activity = *activity++});
            }
            m_job.tracer->addSample(space == 0 ? Counter::HostGrowth : Counter::CardGrowth, sample);
        }
    }

    void reportGrowth() {
        m_report.processGrowthBytes = std::int64_t(m_growth[0]);
        m_report.deviceGrowthBytes = std::int64_t(m_growth[1]);
        const std::vector<std::size_t> host = growthByStep(0);
        const std::vector<std::size_t> card = growthByStep(1);
        for (std::size_t index = 0; index < m_steps.size(); ++index)
            if (m_steps[index].growthPerRun)
                m_report.steps.push_back(
                    {m_stepRecords[index].id, m_stepRecords[index].type, std::int64_t(host[index] + card[index])});
        traceGrowth();
    }

    // A rejected run has an empty record.
    Record runOnce(const Chain& chain, std::int64_t run) {
        const auto audio = std::make_shared<MemorySource>(m_job.clips[std::size_t(run) % m_job.clips.size()]);
        const RandomKey key = RandomKey().with(m_job.seed).with(std::uint64_t(run));
        const Frames whole = audio->shape().frames;
        const Frames frames = whole - Frames(0.9 * key.with("length").fraction() * double(whole));
        const auto begin = Frames(key.with("begin").fraction() * double(whole - frames));
        const Clip clip{.identity = {m_job.seed, "soak", run},
                        .sources = {{excerptOf(audio, {begin, begin + frames}, {})}},
                        .sink = &m_nullSink,
                        .tapSink = [this](const std::string&) { return &m_nullSink; }};
        try {
            return m_engine.run(chain, clip, {.stop = m_job.stop}).record;
        } catch (const Rejected&) {
            return {};
        }
    }

    // The tracer's queued events are written out first, or they would count as growth.
    MemoryUse idleMemoryUse() const {
        m_engine.releaseIdleMemory();
        if (!m_job.tracer)
            return measure();
        MemoryUse now;
        m_job.tracer->flush([&] { now = measure(); });
        return now;
    }

    MemoryUse measure() const {
        MemoryUse now;
#ifdef __SANITIZE_ADDRESS__
        const MemoryStatus status = m_engine.memory();
        now.heapBytes = now.residentBytes = std::int64_t(__sanitizer_get_current_allocated_bytes());
#else
#ifdef __GLIBC__
        malloc_trim(0);
#if __GLIBC_PREREQ(2, 33)
        const auto heap = mallinfo2();
        now.heapBytes = std::int64_t(heap.uordblks + heap.hblkhd);
        now.freeHeapBytes = std::int64_t(heap.fordblks);
#else
        const auto heap = mallinfo(); // Its counts hold up to 4 GiB.
        now.heapBytes = std::int64_t(unsigned(heap.uordblks)) + unsigned(heap.hblkhd);
        now.freeHeapBytes = unsigned(heap.fordblks);
#endif
#endif
        const MemoryStatus status = m_engine.memory();
        now.residentBytes = std::int64_t(residentBytes());
#endif
        now.heapBytes -= std::int64_t(status.cacheBytes);
        now.residentBytes -= std::int64_t(status.cacheBytes);
        if (m_onCard)
            now.deviceBytes = std::int64_t(status.driverBytes.value_or(0)) - std::int64_t(status.reservedBytes);
        return now;
    }

    std::string verdict() const {
        if (stoppedEarly() && m_report.runs <= m_report.warmUpRuns)
            return "Stopped during the warm-up, so there is no verdict.";
        const auto size = [](std::int64_t bytes) { return formatSize(std::size_t(std::max<std::int64_t>(bytes, 0))); };
        std::string growth = fmt::format("over {} runs after the warm-up, the process grew by {}",
                                         m_report.runs - m_report.warmUpRuns, size(m_report.processGrowthBytes));
        if (m_onCard)
            growth += fmt::format(" and the memory in use on {} by {}", m_engine.device().name,
                                  size(m_report.deviceGrowthBytes));
        if (!m_report.leaks)
            return fmt::format("Memory is flat: {}.", growth);
        const auto worst = std::ranges::max_element(m_report.steps, {}, &SoakReport::StepGrowth::growthBytes);
        if (worst == m_report.steps.end() || worst->growthBytes < std::int64_t(hostLeakBytes / 4))
            return fmt::format("Memory grows: {}. No single step accounts for it.", growth);
        return fmt::format("Memory grows: {}. Step \"{}\" ({}) leaks about {} of that.", growth, printable(worst->id),
                           worst->type, size(worst->growthBytes));
    }

    Engine& m_engine;
    const SoakJob& m_job;
    bool m_onCard = describe(m_engine.device().kind).memory == MemorySpace::Card;
    NullSink m_nullSink;
    SoakReport m_report;
    std::vector<StepRecord> m_stepRecords;
    std::vector<SoakedStep> m_steps;
    std::optional<MemoryUse> m_baseline;
    Growth m_growth{};
    Stopwatch m_sinceGrowth;
    bool m_ranEachStep = false;
};

} // namespace

SoakReport soak(Engine& engine, const SoakJob& job) {
    SoakJob bound = job;
    if (takesPartnersFromInput(job.chain)) {
        std::vector<Clip> clips;
        clips.reserve(job.clips.size());
        for (const std::shared_ptr<const Audio>& audio : job.clips)
            clips.push_back({.identity = {.key = std::to_string(clips.size())},
                             .sources = {{std::make_shared<MemorySource>(audio)}}});
        bound.chain.inputClips = clipsOfCall(clips);
    }
    return SoakTest(engine, bound).run();
}

void writeSoakReport(const SoakReport& report, nlohmann::ordered_json& document) {
    document["device"] = report.device;
    document["runs"] = report.runs;
    document["warm_up_runs"] = report.warmUpRuns;
    document["leaks"] = report.leaks;
    document["verdict"] = report.verdict;
    document["process_growth_bytes"] = report.processGrowthBytes;
    document["device_growth_bytes"] = report.deviceGrowthBytes;
    Json& steps = document["steps"] = Json::array();
    for (const SoakReport::StepGrowth& step : report.steps)
        steps.push_back({{"id", step.id}, {"type", step.type}, {"growth_bytes", step.growthBytes}});
    Json& samples = document["samples"] = Json::array();
    for (const SoakSample& sample : report.samples)
        samples.push_back({{"run", sample.run},
                           {"elapsed_seconds", sample.elapsedSeconds},
                           {"peak_bytes", sample.peakBytes},
                           {"process_bytes", sample.processBytes},
                           {"reserved_bytes", sample.memory.reservedBytes},
                           {"cache_bytes", sample.memory.cacheBytes},
                           {"driver_bytes", sample.memory.driverBytes.value_or(0)}});
}

} // namespace sonoloom
