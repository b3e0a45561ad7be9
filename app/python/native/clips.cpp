// Runs a chain on arrays and files, and hands the outputs to Python.
#include "app/python/native/binding.h"
#include "app/python/native/host_array.h"
#include "core/base/error.h"
#include "core/base/owned.h"
#include "core/batch/clip_input.h"

#include <fmt/core.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>

#include <array>
#include <bit>
#include <list>

namespace sonoloom::python {

Shape checkedShape(std::int64_t rows, Frames frames, int rate) {
    constexpr int usualChannels = 8;
    if (rate < lowestFileRate || rate > highestFileRate)
        throw UsageError(fmt::format("An array needs a sample_rate from {} to {}.", lowestFileRate, highestFileRate));
    if (rows < 1 || rows > mostFileChannels || (rows > usualChannels && rows > frames))
        throw UsageError(fmt::format("The shape is ({}, {}), and the layout must be (channels, frames), with 1 to {} "
                                     "channels. If it is (frames, channels), pass samples.T.",
                                     rows, frames, mostFileChannels));
    return {int(rows), frames, rate};
}

void checkDimensions(std::size_t count) {
    if (count != 1 && count != 2)
        throw UsageError(fmt::format("A clip is (frames,) or (channels, frames), and this has {} dimensions.", count));
}

namespace {

// A clip as Python passes it: a file's name as bytes, an object with a buffer, or None.
class Input {
public:
    Input(nb::handle object, int rate) {
        if (PyBytes_Check(object.ptr()))
            m_file = bytesOf(object);
        else if (!object.is_none())
            borrowBuffer(object, rate);
    }

    bool isFlat() const { return m_buffer.ndim != 2; }

    // A rough measure of the work: the number of samples, or a file's bytes.
    std::uintmax_t size() const {
        std::error_code unknown;
        return m_file     ? std::min<std::uintmax_t>(std::filesystem::file_size(*m_file, unknown), gibibyte)
               : m_source ? m_source->shape().rows * m_source->shape().frames
                          : 0;
    }

    // Needs no GIL.
    std::shared_ptr<SampleSource> open(InputOpener& opener, const Excerpt& part) {
        if (!m_file)
            return m_source;
        const TimedScope opening(Stage::Decoding);
        ClipInput input = opener.open(*m_file, part, -1);
        warnings = std::move(input.warnings);
        return input.source;
    }

    // An array's samples, or else a file's name.
    const std::shared_ptr<SampleSource>& samples() const { return m_source; }
    std::string file() const { return m_file.value_or(""); }

    std::vector<std::string> warnings;

private:
    void borrowBuffer(nb::handle object, int rate) {
        if (PyObject_GetBuffer(object.ptr(), &m_buffer, PyBUF_RECORDS_RO) != 0)
            throw nb::python_error();
        std::string_view format = m_buffer.format;
        if (format.starts_with('=') || format.starts_with(std::endian::native == std::endian::little ? '<' : '>'))
            format.remove_prefix(1);
        if (format != "f" && format != "d" && format != "h")
            throw nb::type_error(fmt::format("Samples must be float32, float64 or int16, and these are {}.",
                                             nb::str(nb::handle(object.attr("dtype"))).c_str())
                                     .c_str());
        checkDimensions(std::size_t(m_buffer.ndim));
        const int last = m_buffer.ndim - 1;
        const HostArray::Layout layout{static_cast<const std::byte*>(m_buffer.buf), format[0], m_buffer.strides[0],
                                       m_buffer.strides[last]};
        const Shape shape = checkedShape(isFlat() ? 1 : m_buffer.shape[0], m_buffer.shape[last], rate);
        m_source = std::make_shared<HostArray>(layout, shape);
    }

    std::optional<std::string> m_file;
    Py_buffer m_buffer{};
    const Owned<Py_buffer, PyBuffer_Release> m_releasesBuffer{&m_buffer};
    std::shared_ptr<SampleSource> m_source;
};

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
    PendingClip(nb::handle entry, int rate, bool makesFeatures)
        : m_input(entry[0], rate), m_pair(entry[1], rate), m_key(bytesOf(entry[2])),
          m_speaker(entry[3].is_none() ? "" : bytesOf(entry[3])), m_makesFeatures(makesFeatures) {}

    const Input& input() const { return m_input; }

    // As others may draw it. A file is not opened.
    Clip asPartner(const Excerpt& part) const {
        return {.identity = {.key = m_key, .origin = {m_input.file(), part, m_speaker}},
                .sources = {{m_input.samples()}}};
    }

    // Nothing if a file cannot be opened; `result` then has the failure.
    std::optional<Clip> open(std::uint64_t seed, std::int64_t copy, InputOpener& opener, const Excerpt& part) {
        try {
            Clip clip{.identity = {seed, m_key, copy, {m_input.file(), part, m_speaker}},
                      .sources = {{m_input.open(opener, part)}},
                      .sink = addOutput(""),
                      .tapSink = [this](const std::string& tap) { return addOutput(tap); }};
            if (auto pair = m_pair.open(opener, part))
                clip.sources.push_back({std::move(pair), SourceRecord::Role::Pair});
            return clip;
        } catch (const Error&) {
            result.failure = std::current_exception();
            return std::nullopt;
        }
    }

    // The samples, their rate, the taps or None, and the RunInfo; or the exception.
    nb::object toPython(bool detailed, WarningLog& log) {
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
        RunInfo info{std::move(m_key), result.record.features.has_value(), detailed, std::move(result)};
        return nb::make_tuple(take(m_outputs.front()), rate, taps, std::move(info));
    }

    ClipResult result;

private:
    struct Output {
        std::string name;
        ArraySink array;
    };

    bool isFlat(const std::string& tap) const { return m_input.isFlat() && !(m_makesFeatures && tap.empty()); }

    SampleSink* addOutput(const std::string& name) { return &m_outputs.emplace_back(Output{name}).array; }

    Input m_input;
    Input m_pair;
    std::string m_key;
    std::string m_speaker;
    bool m_makesFeatures;
    std::list<Output> m_outputs;
};

using OffsetAndDuration = std::pair<double, std::optional<double>>;

nb::list run(const ProcessEngine& holder, const BoundChain& chain, const nb::list& entries, int rate,
             std::uint64_t seed, std::int64_t copy, bool detailed, const std::optional<OffsetAndDuration>& span) {
    // Work up to this size is over before anyone could press Ctrl+C, and is not worth a thread.
    constexpr std::uintmax_t shortWorkSize = 1 << 21;
    std::list<PendingClip> pending;
    std::uintmax_t size = 0;
    for (const nb::handle entry : entries)
        size += pending.emplace_back(entry, rate, chain.makesFeatures()).input().size();

    const Excerpt part = span ? Excerpt{span->first, span->second} : Excerpt();
    Engine& engine = holder.get();
    const std::size_t groupSize = engine.clipsPerRun();
    // The time map costs a wait only on a GPU, so on the CPU every run has one.
    RunControl control{.detailed = detailed || groupSize == 1};
    const std::shared_ptr<Tracer> tracer = activeTracer();
    const auto work = [&](const std::stop_token& stop) {
        const TraceWorker traced(tracer);
        const auto keeper = holder.keepCurrentCard();
        control.stop = stop;
        InputOpener opener({.interleaved = true, .stop = stop});
        std::optional<Chain> bound;
        if (takesPartnersFromInput(chain)) {
            std::vector<Clip> all;
            for (const PendingClip& clip : pending)
                all.push_back(clip.asPartner(part));
            bound.emplace(chain).inputClips = clipsOfCall(all);
        }
        for (auto next = pending.begin(); next != pending.end();) {
            auto owner = next;
            std::vector<Clip> clips;
            for (; next != pending.end() && clips.size() < groupSize; ++next)
                if (std::optional<Clip> clip = next->open(seed, copy, opener, part))
                    clips.push_back(std::move(*clip));
            for (ClipResult& result :
                 engine.runTogether(bound ? *bound : static_cast<const Chain&>(chain), clips, control)) {
                while (owner->result.failure) // That clip was not opened.
                    ++owner;
                (owner++)->result = std::move(result);
            }
        }
    };
    if (size > shortWorkSize) {
        runInterruptibly(work);
    } else {
        control.progress = [](double) { checkSignals(); };
        const WithoutGil released;
        work({});
    }
    nb::list outputs;
    for (PendingClip& clip : pending)
        outputs.append(clip.toPython(control.detailed, *chain.warnings));
    chain.warnings->raiseNewKinds();
    return outputs;
}

} // namespace

void bindClips(nb::class_<ProcessEngine>& engine) {
    // With more than eight arguments, self included, nanobind takes a slower way to call.
    engine.def("run", run, "chain"_a, "clips"_a, "rate"_a, "seed"_a, "copy"_a, "detailed"_a, "span"_a = nb::none());
}

} // namespace sonoloom::python
