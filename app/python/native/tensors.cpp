// Runs a chain on CUDA tensors, where they lie and on the caller's stream. The caller's library makes the outputs, so
// that its own allocator holds them.
#include "app/python/native/binding.h"
#include "core/base/error.h"
#include "core/engine/device/device_samples.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <climits>
#include <deque>

namespace sonoloom::python {
namespace {

// A clip, or clips of one shape `clipStride` floats apart.
struct TensorLayout {
    View first;
    Frames clipStride = 0;
    bool isFlat = false; // It has no dimension for rows.

    View clip(std::size_t index) const {
        return {first.data + Frames(index) * clipStride, first.stride, first.rows, first.range};
    }
};

// The view stays valid while the caller holds the tensor, and afterwards for work already queued on its stream.
TensorLayout layoutOf(nb::handle capsule, bool isBatch) {
    const auto array = nb::cast<nb::ndarray<nb::ro>>(capsule, false);
    const std::size_t clipDimensions = array.ndim() - (isBatch ? 1 : 0);
    checkDimensions(clipDimensions);
    const std::size_t last = array.ndim() - 1;
    const auto frames = Frames(array.shape(last));
    if (array.dtype() != nb::dtype<float>())
        throw nb::type_error("A CUDA tensor must be float32; convert it with .float().");
    if (frames > 1 && array.stride(last) != 1)
        throw UsageError("A CUDA tensor's frames must be adjacent, and this is a strided view; pass .contiguous().");
    const bool isFlat = clipDimensions == 1;
    return {.first = {.data = static_cast<float*>(const_cast<void*>(array.data())),
                      .stride = isFlat ? frames : array.stride(last - 1),
                      .rows = isFlat ? 1 : int(std::min<std::size_t>(array.shape(last - 1), INT_MAX)),
                      .range = {0, frames}},
            .clipStride = isBatch ? array.stride(0) : 0,
            .isFlat = isFlat};
}

using Lengths = std::optional<std::vector<Frames>>; // Nothing if each clip fills its tensor.

std::shared_ptr<SampleSource> sourceOf(const TensorLayout& tensor, std::size_t index, const Lengths& lengths,
                                       int rate) {
    View samples = tensor.clip(index);
    samples.range.end = lengths ? (*lengths)[index] : samples.range.end;
    checkedShape(samples.rows, samples.range.end, rate);
    return std::make_shared<DeviceSource>(samples, rate);
}

// One output or tap, of one clip or of all the clips of a padded batch. The tensor is made when room is first wanted,
// by when every clip has said how long it is.
class OutputTensor {
public:
    OutputTensor(std::string name, nb::handle allocate, std::optional<std::size_t> batchSize, bool mayBeFlat)
        : m_name(std::move(name)), m_allocate(allocate), m_isBatch(batchSize.has_value()), m_mayBeFlat(mayBeFlat),
          m_sinks(batchSize.value_or(1), Sink(*this)) {}
    OutputTensor(const OutputTensor&) = delete;
    OutputTensor& operator=(const OutputTensor&) = delete;

    const std::string& name() const { return m_name; }
    SampleSink* sink(std::size_t index) { return &m_sinks[index]; }

    // None for a clip that did not make this tap.
    nb::list lengths() const {
        nb::list frames;
        for (const Sink& sink : m_sinks)
            frames.append(sink.frames);
        return frames;
    }

    // None if no clip has this output.
    const nb::object& tensor() const { return m_tensor; }

private:
    struct Sink final : DeviceSink {
        explicit Sink(OutputTensor& output) : owner(&output) {}

        void begin(const Shape& shape) override {
            if (owner->m_rows != 0 && owner->m_rows != shape.rows)
                throw UsageError("The chain gave these clips different numbers of channels; pass them as a list.");
            owner->m_rows = shape.rows;
            frames = shape.frames;
        }

        View buffer() override { return owner->layout().clip(std::size_t(this - owner->m_sinks.data())); }

        OutputTensor* owner;
        std::optional<Frames> frames;
    };

    const TensorLayout& layout() {
        if (m_layout)
            return *m_layout;
        Frames longest = 0;
        bool hasGaps = false;
        for (const Sink& sink : m_sinks) {
            longest = std::max(longest, sink.frames.value_or(0));
            hasGaps = hasGaps || !sink.frames;
        }
        const WithGil gil;
        nb::list extents;
        if (m_isBatch)
            extents.append(m_sinks.size());
        if (!m_mayBeFlat || m_rows != 1)
            extents.append(m_rows);
        extents.append(longest);
        const nb::object made = m_allocate(nb::tuple(extents), hasGaps);
        m_tensor = made[0];
        return m_layout.emplace(layoutOf(made[1], m_isBatch));
    }

    std::string m_name;
    nb::handle m_allocate;
    bool m_isBatch;
    bool m_mayBeFlat;
    std::vector<Sink> m_sinks;
    int m_rows = 0;
    nb::object m_tensor = nb::none();
    std::optional<TensorLayout> m_layout;
};

// The outputs for one input tensor: the main one, which has no name, and then the taps.
class OutputTensors {
public:
    OutputTensors(const Chain& chain, nb::handle allocate, std::optional<std::size_t> batchSize, bool isFlat)
        : m_allocate(allocate), m_batchSize(batchSize), m_isFlat(isFlat) {
        m_outputs.emplace_back("", m_allocate, batchSize, isFlat && !chain.makesFeatures());
    }

    void connect(Clip& clip, std::size_t index) {
        clip.sink = m_outputs.front().sink(index);
        clip.tapSink = [this, index](const std::string& name) {
            const auto known = std::ranges::find(m_outputs, name, &OutputTensor::name);
            return (known != m_outputs.end() ? *known : m_outputs.emplace_back(name, m_allocate, m_batchSize, m_isFlat))
                .sink(index);
        };
    }

    nb::dict byName(auto property) const {
        nb::dict values;
        for (const OutputTensor& output : m_outputs)
            values[textOf(output.name())] = std::invoke(property, output);
        return values;
    }

private:
    nb::handle m_allocate;
    std::optional<std::size_t> m_batchSize;
    bool m_isFlat;
    std::deque<OutputTensor> m_outputs;
};

// Runs on the calling thread, because PyTorch allocates the outputs on that thread's current stream.
StartedClips start(const ProcessEngine& holder, const Chain& chain, std::span<const Clip> clips, bool detailed,
                   CallerStream stream) {
    const TraceWorker traced(activeTracer());
    const WithoutGil released;
    const auto keeper = holder.keepCurrentCard();
    std::optional<Chain> bound;
    if (takesPartnersFromInput(chain))
        bound.emplace(chain).inputClips = clipsOfCall(clips);
    return holder.get().start(
        bound ? *bound : chain, clips,
        {.detailed = detailed, .progress = [](double) { checkSignals(); }, .mapsTime = true, .stream = stream});
}

// A call that the card may still be working on.
struct TensorRun {
    std::shared_ptr<CardResults> results;
    bool hasFeatures;
    nb::list outputs;  // For each input tensor, its output tensors by name.
    nb::dict lengths;  // For each output of a padded batch, by name, its clips' lengths.
    nb::list rates;    // For each clip; 0 if it has failed.
    nb::dict failures; // The exceptions that are known so far, by the clip's index.

    RunInfo info(std::size_t index, nb::handle key) const { return {bytesOf(key), hasFeatures, {}, results, index}; }
};

// Each entry has a tensor's capsule, its pair's or None, and its clips' keys, Lengths, and speakers or None. A padded
// batch is one entry, and a list has one for each clip. `allocate` takes a shape and whether to fill it with zeros, and
// gives a tensor and its capsule.
TensorRun runTensors(const ProcessEngine& holder, BoundChain& chain, const nb::list& entries, bool padded,
                     std::uintptr_t stream, nb::handle allocate, int rate, std::uint64_t seed, std::int64_t copy,
                     bool detailed) {
    std::vector<Clip> clips;
    std::deque<OutputTensors> outputs;
    for (const nb::handle entry : entries) {
        const TensorLayout input = layoutOf(entry[0], padded);
        const auto pair = entry[1].is_none() ? std::nullopt : std::optional(layoutOf(entry[1], padded));
        const auto keys = nb::cast<nb::list>(entry[2]);
        const auto lengths = nb::cast<Lengths>(entry[3]);
        outputs.emplace_back(chain, allocate, padded ? std::optional(keys.size()) : std::nullopt, input.isFlat);
        for (std::size_t index = 0; index < keys.size(); ++index) {
            Clip& clip = clips.emplace_back(Clip{.identity = {seed, bytesOf(keys[index]), copy},
                                                 .sources = {{sourceOf(input, index, lengths, rate)}}});
            if (!entry[4].is_none())
                clip.identity.origin.speaker = bytesOf(entry[4][index]);
            if (pair)
                clip.sources.push_back({sourceOf(*pair, index, lengths, rate), SourceRecord::Role::Pair});
            outputs.back().connect(clip, index);
        }
    }

    const StartedClips started = start(holder, chain, clips, detailed, {stream});
    TensorRun run{std::make_shared<CardResults>(started, clips, chain.warnings), chain.makesFeatures()};
    for (const OutputTensors& made : outputs)
        run.outputs.append(made.byName(&OutputTensor::tensor));
    if (padded)
        run.lengths = outputs.front().byName(&OutputTensor::lengths);
    for (std::size_t index = 0; index < clips.size(); ++index) {
        const std::exception_ptr failure = started.failureSoFar(index);
        run.rates.append(failure ? 0 : started.outputRate(index));
        if (failure)
            run.failures[nb::int_(index)] = exceptionFor(failure);
    }
    chain.pending.add(run.results);
    chain.pending.collectFinished();
    chain.warnings->raiseNewKinds();
    return run;
}

} // namespace

void bindTensors(nb::module_& module, nb::class_<ProcessEngine>& engine) {
    nb::class_<TensorRun>(module, "TensorRun")
        .def_ro("has_features", &TensorRun::hasFeatures)
        .def_ro("outputs", &TensorRun::outputs)
        .def_ro("lengths", &TensorRun::lengths)
        .def_ro("rates", &TensorRun::rates)
        .def_ro("failures", &TensorRun::failures)
        .def("info", &TensorRun::info);
    engine.def("run_tensors", runTensors, "chain"_a, "entries"_a, "padded"_a, "stream"_a, "allocate"_a, "rate"_a,
               "seed"_a, "copy"_a, "detailed"_a);
}

} // namespace sonoloom::python
