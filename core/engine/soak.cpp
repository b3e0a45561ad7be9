#include "core/engine/soak.h"

#include "core/base/error.h"
#include "core/base/json_text.h"
#include "core/base/stopwatch.h"
#include "core/cpu/cpu_device.h"
#include "core/engine/device_description.h"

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
constexpr auto leakBytes = std::int64_t(2 * mebibyte);

// A driver takes memory in larger steps, and loads kernels and plans as draws first reach them.
constexpr auto deviceLeakBytes = std::int64_t(8 * mebibyte);

class PartOf final : public SampleSource {
public:
    PartOf(const Audio& audio, FrameRange part) : m_audio(audio), m_part(part) {}

    Shape shape() const override { return {m_audio.shape().rows, m_part.size(), m_audio.shape().rate}; }
    bool seeksExactly() const override { return true; }

    void read(const View& target) override {
        View shifted = m_audio.view().part(m_part);
        shifted.range = shape().range();
        copySamples(shifted, target);
    }

private:
    const Audio& m_audio;
    FrameRange m_part;
};

class Discard final : public SampleSink {
public:
    void begin(const Shape& /*shape*/) override {}
    void write(const View& /*samples*/) override {}
};

// Memory that is not the pool's or the cache's, which have ceilings of their own.
struct Holdings {
    std::int64_t heapBytes = 0;
    std::int64_t residentBytes = 0;
    std::int64_t deviceBytes = 0;

    // The heap's own count is exact and sees pages that were never touched; the resident size sees everything else.
    std::int64_t hostGrowthSince(const Holdings& before) const {
        return std::max(heapBytes - before.heapBytes, residentBytes - before.residentBytes);
    }
};

// Leaves one step, with its groups, always running. False if `step` does not hold it.
bool isolate(Step& step, std::string_view id) {
    if (step.id != id) {
        std::erase_if(step.children, [&](Step& child) { return !isolate(child, id); });
        if (step.children.empty())
            return false;
    }
    step.p = step.weight = 1;
    return true;
}

class Soaker {
public:
    Soaker(Engine& engine, const SoakJob& job) : m_engine(engine), m_job(job) {}

    SoakReport run() {
        if (m_job.clips.empty())
            throw Error("A soak needs at least one clip.");
        m_engine.check(m_job.chain);
        m_report.warmUpRuns = std::min(m_job.runs / 2, std::max<std::int64_t>(m_job.runs / 10, 20));
        m_report.samples.reserve(mostSamples + 1);
        try {
            soakChain();
            soakSteps(m_job.chain.root);
        } catch (const Cancelled&) {
            m_stopped = true;
        }
        m_report.device = m_engine.device().id;
        m_report.leaks = m_report.processGrowthBytes >= leakBytes || m_report.deviceGrowthBytes >= deviceLeakBytes;
        m_report.verdict = verdict();
        return std::move(m_report);
    }

private:
    void soakChain() {
        const std::int64_t runsPerSample = ceilDivide(m_job.runs, mostSamples);
        const Stopwatch watch;
        std::optional<Holdings> warm;
        std::size_t peakBytes = 0;
        while (m_report.runs < m_job.runs && !m_job.stop.stop_requested()) {
            if (m_report.runs == m_report.warmUpRuns)
                warm = holdings();
            try {
                peakBytes = std::max(peakBytes, runOnce(m_job.chain, m_report.runs));
            } catch (const Cancelled&) {
                break;
            }
            if (++m_report.runs % runsPerSample != 0 && m_report.runs < m_job.runs)
                continue;
            m_report.samples.push_back({m_report.runs, watch.elapsedMs() / 1000, std::exchange(peakBytes, 0),
                                        m_host->driverBytes().value_or(0), m_engine.memory()});
            if (m_job.onSample)
                m_job.onSample(m_report.samples.back());
        }
        m_stopped = m_report.runs < m_job.runs;
        if (!warm)
            return;
        const Holdings last = holdings();
        m_report.processGrowthBytes = last.hostGrowthSince(*warm);
        m_report.deviceGrowthBytes = last.deviceBytes - warm->deviceBytes;
    }

    // Each step runs alone for a while, and its growth is scaled to the length of the soak.
    void soakSteps(const Step& group) {
        const std::int64_t measuredRuns = m_report.runs - m_report.warmUpRuns;
        const std::int64_t runs = std::clamp<std::int64_t>(measuredRuns / 10, 10, 200);
        for (const Step& step : group.children) {
            if (!step.enabled)
                continue;
            if (step.schema->category == Category::Group) {
                soakSteps(step);
                continue;
            }
            Chain alone = m_job.chain;
            isolate(alone.root, step.id);
            // The lesser of two rounds: a leak shows in both, and something made once in only one.
            std::int64_t growth = INT64_MAX;
            for (std::int64_t round = 0; round < 2; ++round) {
                const Holdings before = holdings();
                for (std::int64_t run = 0; run < runs; ++run)
                    runOnce(alone, m_job.runs + round * runs + run);
                const Holdings after = holdings();
                growth = std::min(growth, after.hostGrowthSince(before) + after.deviceBytes - before.deviceBytes);
            }
            m_report.steps.push_back(
                {step.id, std::string(step.schema->type), std::max<std::int64_t>(growth, 0) * measuredRuns / runs});
        }
    }

    std::size_t runOnce(const Chain& chain, std::int64_t run) {
        const Audio& audio = *m_job.clips[std::size_t(run) % m_job.clips.size()];
        const RandomKey key = RandomKey().with(m_job.seed).with(std::uint64_t(run));
        const Frames whole = audio.shape().frames;
        const Frames frames = whole - Frames(0.9 * key.with("length").fraction() * double(whole));
        const auto begin = Frames(key.with("begin").fraction() * double(whole - frames));
        const Clip clip{.identity = {m_job.seed, "soak", run},
                        .source = std::make_shared<PartOf>(audio, FrameRange{begin, begin + frames}),
                        .sink = &m_discard,
                        .tapSink = [this](const std::string&) { return &m_discard; }};
        try {
            return m_engine.run(chain, clip, {.stop = m_job.stop}).record.peakBytes;
        } catch (const Rejected&) {
            return 0;
        }
    }

    Holdings holdings() const {
        m_engine.releaseIdleMemory();
        Holdings now;
#ifdef __SANITIZE_ADDRESS__
        const MemoryStatus status = m_engine.memory();
        now.heapBytes = now.residentBytes = std::int64_t(__sanitizer_get_current_allocated_bytes());
#else
#ifdef __GLIBC__
        malloc_trim(0);
        const auto heap = mallinfo2();
        now.heapBytes = std::int64_t(heap.uordblks + heap.hblkhd);
#endif
        const MemoryStatus status = m_engine.memory();
        now.residentBytes = std::int64_t(m_host->driverBytes().value_or(0));
#endif
        now.heapBytes -= std::int64_t(status.cacheBytes);
        now.residentBytes -= std::int64_t(status.cacheBytes);
        if (m_onCard)
            now.deviceBytes = std::int64_t(status.driverBytes.value_or(0)) - std::int64_t(status.reservedBytes);
        return now;
    }

    std::string verdict() const {
        if (m_stopped && m_report.runs <= m_report.warmUpRuns)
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
        if (worst == m_report.steps.end() || worst->growthBytes < leakBytes / 4)
            return fmt::format("Memory grows: {}. No single step accounts for it.", growth);
        return fmt::format("Memory grows: {}. Step \"{}\" ({}) leaks about {} of that.", growth, printable(worst->id),
                           worst->type, size(worst->growthBytes));
    }

    Engine& m_engine;
    const SoakJob& m_job;
    std::shared_ptr<Device> m_host = makeCpuDevice();
    bool m_onCard = describe(m_engine.device().kind).memory == MemorySpace::Card;
    Discard m_discard;
    SoakReport m_report;
    bool m_stopped = false;
};

} // namespace

SoakReport soak(Engine& engine, const SoakJob& job) {
    return Soaker(engine, job).run();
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
