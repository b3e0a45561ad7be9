#include "core/engine/lower/sections.h"

#include "core/engine/lower/part_runner.h"
#include "core/engine/lower/shape_only.h"
#include "core/engine/lower/sound_choice.h"

#include <algorithm>
#include <deque>

namespace sonoloom {
namespace {

View movedBy(View view, Frames frames) {
    view.range = {view.range.begin + frames, view.range.end + frames};
    return view;
}

// `range` of a source that seeks exactly.
class SourcePart final : public SampleSource {
public:
    SourcePart(std::shared_ptr<SampleSource> source, FrameRange range) : m_source(std::move(source)), m_range(range) {}

    Shape shape() const override { return {m_source->shape().rows, m_range.size(), m_source->shape().rate}; }
    void read(const View& target) override { m_source->read(movedBy(target, m_range.begin)); }
    bool seeksExactly() const override { return true; }

private:
    std::shared_ptr<SampleSource> m_source;
    FrameRange m_range;
};

class TrackSink final : public SampleSink {
public:
    TrackSink(Spill* file, Frames begin) : m_file(file), m_begin(begin) {}

    void begin(const Shape& /*shape*/) override {}
    void write(const View& samples) override { m_file->write(movedBy(samples, m_begin)); }

private:
    Spill* m_file;
    Frames m_begin;
};

} // namespace

void Sections::allowFor(Builder& build, double ops, const Shape& tracks) {
    build.m_program.unlistedOps += ops;
    build.m_program.trackBytes += Spill::bytesFor(tracks);
}

Sections::Sections(Builder& build)
    : m_build(build), m_firstNode(build.m_program.nodes.size()), m_firstCheck(build.m_program.checks.size()) {}

// Where other steps have crowded the program, a section must still be worth a run of its own.
bool Sections::isFull() const {
    constexpr std::size_t leastOps = 128;
    constexpr std::size_t usualOps = 1024;
    const std::size_t all = m_build.m_program.nodes.size();
    return all >= std::max(m_firstNode, m_build.m_nodesAtQuestion) + leastOps &&
           (all >= crowdedOps || (m_anyEnded && all >= m_firstNode + usualOps));
}

Sections::Track Sections::makeTrack(const Shape& shape) const {
    return {shape, m_build.runsParts() ? m_build.m_inputs.runner->makeSpill(shape) : nullptr};
}

void Sections::end(std::span<const Output> outputs) {
    if (m_build.stopToken().stop_requested())
        throw Cancelled();
    Program& program = m_build.m_program;
    const auto checks = std::span(program.checks).subspan(m_firstCheck);
    if (m_build.runsParts()) {
        std::deque<TrackSink> writers;
        std::vector<SampleSink*> sinks;
        std::vector<int> signals;
        std::vector<int> measurements;
        for (const Output& output : outputs) {
            signals.push_back(output.signal.node);
            sinks.push_back(&writers.emplace_back(output.track.file.get(), output.begin));
        }
        for (const Program::Check& check : checks)
            check.measure.forEachMeasurement([&](int node) { measurements.push_back(node); });
        const Measurements& measured = m_build.runPart(signals, sinks, measurements);
        for (const Program::Check& check : checks) {
            check.enforce(measured);
            m_build.m_record.warn(check.messageFor(check.measure.value(measured)));
        }
    }
    program.checks.resize(m_firstCheck);
    program.nodes.resize(std::max(m_firstNode, m_build.m_nodesAtQuestion));
    m_anyEnded = true;
}

void Sections::store(const Signal& signal) {
    Node& node = m_build.m_program.nodes[signal.node];
    if (!m_build.runsParts() || (node.source && node.source->seeksExactly() && !node.source->viewIn(MemorySpace::Card)))
        return;
    const Track track = makeTrack(signal.shape);
    SampleSink* const sink = track.file.get();
    m_build.runPart({&signal.node, 1}, {&sink, 1}, {});
    node = {.source = track.file,
            .timeMap = std::make_shared<TimeMap>(m_build.m_program.timeMapOf(signal.node)),
            .shape = node.shape,
            .step = node.step};
}

Signal Sections::partOf(const Signal& stored, FrameRange range) {
    std::shared_ptr<SampleSource> source = m_build.m_program.nodes[stored.node].source;
    return m_build.load(
        std::make_shared<SourcePart>(m_build.runsParts() ? std::move(source) : shapeOnly(stored.shape, true), range));
}

double Sections::valueOf(const Scalar& scalar) {
    std::vector<int> measurements;
    scalar.forEachMeasurement([&](int node) { measurements.push_back(node); });
    if (measurements.empty())
        return scalar.value({});
    return m_build.runsParts() ? scalar.value(m_build.runPart({}, {}, measurements)) : 1;
}

// A section that fails on a GPU is run again, so none may read what it writes.
Signal Sections::copyOf(const Track& track, FrameRange range) {
    const Track copy = makeTrack({track.shape.rows, range.size(), track.shape.rate});
    if (copy.file) {
        SourcePart part(track.file, range);
        scan(part, [&](const View& samples) {
            copy.file->write(samples);
            return true;
        });
    }
    return load(copy);
}

Signal Sections::load(const Track& track, const Signal* timedLike) {
    const Signal signal = m_build.load(track.file ? track.file : shapeOnly(track.shape, true));
    if (timedLike != nullptr)
        m_build.addToTimeMap(signal, m_build.timeMapOf(*timedLike));
    return signal;
}

} // namespace sonoloom
