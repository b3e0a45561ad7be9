// Runs a chain on arrays and files, and hands the outputs to Python.
#include "app/python/native/binding.h"
#include "app/python/native/clip_argument.h"
#include "core/base/error.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <list>
#include <mutex>

namespace sonoloom::python {

namespace {

// Collects an output in memory that becomes a NumPy array.
class ArraySink final : public SampleSink {
public:
    void begin(const Shape& shape) override {
        // Stores that straddle cache lines are slower. Skipping to a line is cheaper than an aligned allocation.
        constexpr std::size_t lineBytes = 64;
        m_samples = std::make_unique_for_overwrite<float[]>(std::size_t(shape.rows * shape.frames) + lineBytes);
        const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(m_samples.get()) % lineBytes / sizeof(float);
        m_view = {m_samples.get() + skipped, shape.frames, shape.rows, shape.range()};
    }

    bool hasBufferIn(MemorySpace space) const override { return space == MemorySpace::Host; }
    View buffer() override { return m_view; }

    void write(const View& samples) override { copySamples(samples, m_view.part(samples.range)); }

    // With `flat`, a single row comes out with one dimension.
    nb::object release(bool flat) {
        const std::array extents{std::size_t(m_view.rows), std::size_t(m_view.stride)};
        const std::size_t dropped = flat && m_view.rows == 1 ? 1 : 0;
        const nb::capsule owner(m_samples.release(), [](void* data) noexcept { delete[] static_cast<float*>(data); });
        return nb::ndarray<nb::numpy, float>(m_view.data, 2 - dropped, &extents[dropped], owner).cast();
    }

private:
    std::unique_ptr<float[]> m_samples;
    View m_view;
};

// One clip of a call, from a tuple of its input, its pair, its key and its speaker. Made and destroyed under the GIL.
class PendingClip {
public:
    PendingClip(nb::handle entry, int rate, const BoundChain& chain)
        : m_input(entry[0], rate, chain.lowestRate), m_pair(entry[1], rate, chain.lowestRate), m_key(bytesOf(entry[2])),
          m_speaker(entry[3].is_none() ? "" : bytesOf(entry[3])), m_makesFeatures(chain.makesFeatures()) {}

    const ClipArgument& input() const { return m_input; }

    // As others may draw it. A file is not opened. Nothing if bytes cannot be decoded; open() then says why.
    std::optional<Clip> asPartner(InputOpener& opener, const Excerpt& part) try {
        m_input.decodeBytes(opener, part);
        return Clip{.identity = {.key = m_key, .origin = originOf(part)}, .sources = {{m_input.samples()}}};
    } catch (const Error&) {
        return std::nullopt;
    }

    // Nothing if a file cannot be opened; `result` then has the failure.
    std::optional<Clip> open(std::uint64_t seed, std::int64_t copy, InputOpener& opener, const Excerpt& part) {
        try {
            Clip clip{.identity = {seed, m_key, copy, originOf(part)},
                      .sources = {{m_input.open(opener, part)}},
                      .sink = addOutput(""),
                      .tapSink = [this](const std::string& tap) { return addOutput(tap); }};
            if (auto pair = m_pair.open(opener, part))
                clip.sources.push_back({std::move(pair), SourceRecord::Role::Pair});
            addPairWarnings(m_input.warnings, m_pair.warnings);
            return clip;
        } catch (const Error&) {
            result.failure = std::current_exception();
            return std::nullopt;
        }
    }

    // The samples, their rate, the taps or None, and the RunInfo; or the exception.
    nb::object toPython(WarningLog& log) {
        if (result.failure)
            return exceptionFor(result.failure);
        const auto take = [&](Output& output) { return output.array.release(isFlat(output.name)); };
        nb::object taps = m_outputs.size() > 1 ? nb::object(nb::dict()) : nb::none();
        for (auto tap = std::next(m_outputs.begin()); tap != m_outputs.end(); ++tap)
            taps[textOf(tap->name)] = take(*tap);
        std::vector<std::string>& warnings = result.record.warnings;
        warnings.insert(warnings.begin(), m_input.warnings.begin(), m_input.warnings.end());
        log.add(warnings, m_key);
        const int rate = result.record.output.rate;
        RunInfo info{std::move(m_key), result.record.features.has_value(), std::move(result)};
        return nb::make_tuple(take(m_outputs.front()), rate, taps, std::move(info));
    }

    ClipResult result;

private:
    struct Output {
        std::string name;
        ArraySink array;
    };

    ClipOrigin originOf(const Excerpt& part) const { return {m_input.file(), part, m_speaker}; }

    bool isFlat(const std::string& tap) const { return m_input.isFlat() && !(m_makesFeatures && tap.empty()); }

    SampleSink* addOutput(const std::string& name) { return &m_outputs.emplace_back(Output{name}).array; }

    ClipArgument m_input;
    ClipArgument m_pair;
    std::string m_key;
    std::string m_speaker;
    bool m_makesFeatures;
    std::list<Output> m_outputs;
};

// The clips of one call, which its threads take a group at a time.
struct ClipQueue {
    Engine& engine;
    std::uint64_t seed;
    std::int64_t copy;
    Excerpt part;
    std::vector<PendingClip*> clips;
    std::atomic<std::size_t> taken = 0;

    std::shared_ptr<const SoundBank> partners(const std::stop_token& stop) const {
        InputOpener opener({.stop = stop});
        std::vector<Clip> all;
        for (PendingClip* clip : clips)
            if (std::optional<Clip> partner = clip->asPartner(opener, part))
                all.push_back(std::move(*partner));
        return clipsOfCall(all);
    }

    void runUntilEmpty(const Chain& chain, const RunControl& control) {
        InputOpener opener({.interleaved = true, .stop = control.stop});
        const std::size_t groupSize = engine.clipsPerRun();
        for (std::size_t first = taken.fetch_add(groupSize); first < clips.size(); first = taken.fetch_add(groupSize)) {
            if (control.stop.stop_requested())
                throw Cancelled();
            const std::span group = std::span(clips).subspan(first, std::min(groupSize, clips.size() - first));
            std::vector<Clip> opened;
            for (PendingClip* pending : group)
                if (std::optional<Clip> clip = pending->open(seed, copy, opener, part))
                    opened.push_back(std::move(*clip));
            auto owner = group.begin();
            for (ClipResult& result : engine.runTogether(chain, opened, control)) {
                while ((*owner)->result.failure) // That clip was not opened.
                    ++owner;
                (*owner++)->result = std::move(result);
            }
        }
    }
};

using OffsetAndDuration = std::pair<double, std::optional<double>>;

nb::list run(const ProcessEngine& holder, const BoundChain& chain, const nb::list& entries, int rate,
             std::uint64_t seed, std::int64_t copy, bool detailed, const std::optional<OffsetAndDuration>& span) {
    // Work up to this size is over before anyone could press Ctrl+C, and is not worth a thread.
    constexpr std::uintmax_t shortWorkSize = 1 << 21;
    Engine& engine = holder.get();
    ClipQueue queue{engine, seed, copy, span ? Excerpt{span->first, span->second} : Excerpt()};
    std::list<PendingClip> pending;
    std::uintmax_t size = 0;
    for (const nb::handle entry : entries) {
        queue.clips.push_back(&pending.emplace_back(entry, rate, chain));
        size += pending.back().input().size();
    }

    const auto groups = ceilDivide(std::ssize(pending), std::int64_t(engine.clipsPerRun()));
    const int threads = int(std::min<std::int64_t>(engine.threads(), groups));
    // Details cost waits only on a GPU, so on the CPU every run has them.
    RunControl control{.detailed = detailed || engine.clipsPerRun() == 1, .mapsTime = true};
    const std::shared_ptr<Tracer> tracer = activeTracer();
    std::optional<Chain> bound;
    const auto prepare = [&](const std::stop_token& stop) {
        if (takesPartnersFromInput(chain))
            bound.emplace(chain).inputClips = queue.partners(stop);
        // The longest go first, so that the threads end together.
        if (threads > 1)
            std::ranges::stable_sort(queue.clips, std::greater(), [](auto* clip) { return clip->input().size(); });
    };
    std::mutex preparing;
    bool isPrepared = false;
    const auto work = [&](const std::stop_token& stop) {
        const TraceWorker traced(tracer);
        const auto keeper = holder.keepCurrentCard();
        if (const std::lock_guard lock(preparing); !isPrepared) {
            prepare(stop);
            isPrepared = true;
        }
        RunControl own = control;
        own.stop = stop;
        queue.runUntilEmpty(bound ? *bound : static_cast<const Chain&>(chain), own);
    };
    if (size > shortWorkSize || threads > 1) {
        runInterruptibly(work, threads);
    } else {
        control.progress = [](double) { checkSignals(); };
        const WithoutGil released;
        work({});
    }
    nb::list outputs;
    for (PendingClip& clip : pending)
        outputs.append(clip.toPython(*chain.warnings));
    chain.warnings->raiseNewKinds();
    return outputs;
}

} // namespace

void bindClips(nb::class_<ProcessEngine>& engine) {
    // With more than eight arguments, self included, nanobind takes a slower way to call.
    engine.def("run", run, "chain"_a, "clips"_a, "rate"_a, "seed"_a, "copy"_a, "detailed"_a, "span"_a = nb::none());
}

} // namespace sonoloom::python
