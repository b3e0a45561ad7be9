#include "core/engine/schedule/executor.h"

#include "core/base/error.h"
#include "core/cpu/cpu_device.h"
#include "core/cpu/kernels.h"
#include "core/engine/schedule/launch_time.h"
#include "core/engine/schedule/whole_plan.h"

namespace sonoloom {
namespace {

template <class Action>
void unlessFailed(ClipState& clip, const Action& action) {
    if (clip.failure)
        return;
    try {
        action();
    } catch (...) {
        clip.failure = std::current_exception();
    }
}

// `target` decides the range.
void moveRows(Backend& backend, const View& source, const View& target) {
    if (source.at(0, target.range.begin) == target.data)
        return;
    for (int row = 0; row < target.rows; ++row)
        backend.move(target.row(row), source.at(row, target.range.begin),
                     sizeof(float) * std::size_t(target.range.size()));
}

View viewOf(const ClipState& clip, const Buffer& buffer) {
    if (buffer.external.data != nullptr)
        return buffer.external;
    return {static_cast<float*>(clip.arena.address(buffer.block)), buffer.stride(), buffer.rows, buffer.range};
}

double* resultsOf(const ClipState& clip, int measurement) {
    return measurement < 0 ? nullptr : static_cast<double*>(clip.arena.address(clip.plan[measurement].buffer.block));
}

} // namespace

// Clips that run together were counted just before, so only a run that wants the times of its memory records it again.
Executor::Executor(const DeviceDescription& device, Sharing sharing, Backend& backend, const RunControl& control,
                   RunTrace& trace)
    : m_device(device), m_sharing(sharing), m_backend(&backend), m_control(&control), m_trace(&trace),
      m_recordsMemory(sharing == Sharing::Alone || control.detailed) {}

// A clip that failed in the group before has not released its blocks.
void Executor::beginGroup(std::span<std::byte> sharedScratch) {
    m_sharedScratch = sharedScratch;
    m_trace->clearMemory();
}

void Executor::admit(ClipState& clip) const {
    if (m_recordsMemory)
        clip.memory = {clip.record.steps.size(), !onlyCounts() && m_control->detailed};
    clip.failure = nullptr;
    if (onlyCounts()) {
        clip.footprint = {};
        clip.arena.reset(m_sharing == Sharing::Alone ? Arena::Placement::None : Arena::Placement::FirstFit);
    }
}

void Executor::expectMeasurement(ClipState& clip, int node) const {
    if (onlyCounts())
        return;
    const Node& measuring = clip.program.nodes[node];
    clip.measured.resize(clip.program.nodes.size());
    clip.measured[node].assign(carryBytes(measuring.op, measuring.shape.rows) / sizeof(double), 0);
}

Arena::Block Executor::allocateBytes(ClipState& clip, std::size_t bytes) const {
    const Arena::Block block = clip.arena.allocate(bytes);
    if (block != Arena::none && m_recordsMemory)
        clip.memory.add(clip.arena.bytesOf(block));
    if (!onlyCounts())
        m_trace->addMemory(clip.arena.bytesOf(block));
    return block;
}

Buffer Executor::allocate(ClipState& clip, int rows, FrameRange range) const {
    Buffer buffer{Arena::none, rows, range};
    buffer.block = allocateBytes(clip, sizeof(float) * std::size_t(rows * buffer.stride()));
    return buffer;
}

Arena::Block Executor::allocateCarry(ClipState& clip, int node) const {
    const Node& carrier = clip.program.nodes[node];
    return allocateBytes(clip, carryBytes(carrier.op, carrier.shape.rows));
}

Arena::Block Executor::countHeap(ClipState& clip, std::size_t bytes) const {
    if (m_device.memory != MemorySpace::Host)
        return Arena::none;
    const Arena::Block block = allocateBytes(clip, bytes);
    clip.arena.vacate(block);
    clip.memory.noteTask(bytes);
    return block;
}

void Executor::release(ClipState& clip, Arena::Block& block) const {
    if (block == Arena::none)
        return;
    if (m_recordsMemory)
        clip.memory.remove(clip.arena.bytesOf(block));
    if (!onlyCounts())
        m_trace->removeMemory(clip.arena.bytesOf(block));
    clip.arena.release(block);
    block = Arena::none;
}

// In pieces, so that a slow codec can be cancelled.
template <class Access>
void Executor::accessHost(ClipState& clip, const View& view, Activity activity, double& hostMs,
                          const Access& access) const {
    constexpr Frames pieceFrames = 1 << 18;
    const TimedScope scope(activity, &hostMs);
    unlessFailed(clip, [&] {
        for (Frames begin = view.range.begin; begin < view.range.end; begin += pieceFrames) {
            checkStop();
            access(view.part(view.range.within({begin, begin + pieceFrames})));
        }
    });
}

// On a card the memory in use counts towards Transfers. The host copies nothing, so there it counts towards `stage`.
WorkTimer Executor::transferTimer(ClipState& clip, Stage stage) const {
    return m_trace->transferTimer(clip.record.stages.transferMs,
                                  Activity(m_device.memory == MemorySpace::Card ? Stage::Transfers : stage));
}

void Executor::load(ClipState& clip, SampleSource& source, const Buffer& target, FrameRange range, Stage stage) {
    if (onlyCounts() || range.empty())
        return;
    // The host's own arrays go through read(), which checks them.
    if (const std::optional<View> onCard = source.viewIn(MemorySpace::Card);
        onCard && m_device.memory == MemorySpace::Card)
        return moveRows(*m_backend, *onCard, viewOf(clip, target).part(range));
    const auto fill = [&](const View& host) {
        accessHost(clip, host, Activity(stage), clip.record.stages.of(stage),
                   [&](const View& part) { source.read(part); });
    };
    // Reading a step's noise is not the step's time, so the record's memory events name no step meanwhile.
    const int step = clip.memory.step();
    enter(clip, -1);
    m_backend->write(viewOf(clip, target).part(range), std::ref(fill), transferTimer(clip, stage));
    enter(clip, step);
}

void Executor::store(ClipState& clip, const Buffer& source, FrameRange range, SampleSink& sink, Stage stage) {
    if (onlyCounts() || range.empty() || clip.failure)
        return;
    if (sink.hasBufferIn(m_device.memory))
        return moveRows(*m_backend, viewOf(clip, source), sink.buffer().part(range));
    const auto drain = [this, &clip, &sink, stage](const View& host) {
        accessHost(clip, host, Activity(stage), clip.record.stages.of(stage),
                   [&](const View& part) { sink.write(part); });
    };
    m_backend->read(viewOf(clip, source).part(range), drain, transferTimer(clip, stage));
}

void Executor::open(ClipState& clip, SampleSink& sink, const Shape& shape) const {
    if (onlyCounts())
        return;
    if (sink.hasBufferIn(m_device.memory)) {
        const View room = sink.buffer();
        for (int row = 0; row < room.rows && room.range.end > shape.frames; ++row)
            m_backend->zero(room.at(row, shape.frames), sizeof(float) * std::size_t(room.range.end - shape.frames));
        return;
    }
    m_trace->holdFor(Activity(Stage::Encoding));
    const TimedScope scope(Stage::Encoding, &clip.record.stages.encodeMs);
    unlessFailed(clip, [&] { sink.begin(shape); });
}

void Executor::copy(const ClipState& clip, const Buffer& source, const Buffer& target, FrameRange range) {
    if (!onlyCounts())
        moveRows(*m_backend, viewOf(clip, source), viewOf(clip, target).part(range));
}

// If a sample is not finite, the array is read again through the source, whose error names that sample.
void Executor::checkOnHost(ClipState& clip, SampleSource& source, const Buffer& input) {
    const TimedScope scope(Stage::Decoding, &clip.record.stages.decodeMs);
    if (!cpu::allFinite(input.external))
        load(clip, source, {input.block, input.rows, input.range}, input.range, Stage::Decoding);
}

void Executor::describe(std::span<const NodeTask> works) {
    m_tasks.resize(works.size());
    m_views.clear();
    for (const NodeTask& work : works)
        for (const Buffer& input : work.inputs)
            m_views.push_back(viewOf(*work.clip, input));
    std::span<const View> views = m_views;
    for (Task* task = m_tasks.data(); const NodeTask& work : works) {
        const Node& node = work.clip->program.nodes[work.node];
        const View whole = viewOf(*work.clip, work.output);
        task->op = work.op != nullptr ? work.op : &node.op;
        task->inputs = views.first(work.inputs.size());
        task->output = whole.data != nullptr ? whole.part(work.range) : View{nullptr, 0, node.shape.rows, work.range};
        task->carry = work.carryOnHeap != nullptr ? work.carryOnHeap : work.clip->arena.address(work.carry);
        setScalars(work, *task++);
        views = views.subspan(work.inputs.size());
    }
}

void Executor::setScalars(const NodeTask& work, Task& task) const {
    static const Scalar unity = 1;
    ClipState& clip = *work.clip;
    const std::vector<Node>& nodes = clip.program.nodes;
    const NodePlan* plan = work.plan;
    const Scalar* scalars[] = {&nodes[work.node].scalars[0], &nodes[work.node].scalars[1],
                               plan != nullptr && plan->gain >= 0 ? &nodes[plan->gain].scalars[0] : &unity};
    double* values[] = {&task.scalars[0], &task.scalars[1], &task.gain};
    const bool onDevice = plan != nullptr && m_device.worksOutFormulas;
    for (std::size_t index = 0; index < task.formulas.size(); ++index) {
        task.formulas[index] = onDevice ? scalars[index]->terms() : std::span<const Term>();
        if (!onlyCounts())
            *values[index] = task.formulas[index].empty() ? scalars[index]->value(clip.measured) : 0;
    }
    if (onlyCounts())
        return;
    task.energies = plan != nullptr ? resultsOf(clip, plan->energies) : nullptr;
    task.nonFinite = plan != nullptr ? resultsOf(clip, plan->nonFinite) : nullptr;
    if (onDevice)
        forEachMeasurementOf(clip, work.node, [&](int measurement) {
            clip.measuredOnDevice.resize(nodes.size());
            clip.measuredOnDevice[measurement] = resultsOf(clip, measurement);
        });
    task.measurements = clip.measuredOnDevice;
}

// A clip's record shows the scratch that it would need alone, so that it does not depend on the other clips of the
// launch.
std::size_t Executor::recordScratch(const NodeTask& work, const Task& task) const {
    ClipState& clip = *work.clip;
    const std::size_t bytes = Arena::rounded(m_device.scratchBytes({&task, 1}));
    std::size_t taskBytes = bytes + clip.arena.bytesOf(work.output.block);
    for (const Buffer& input : work.inputs)
        taskBytes += input.block != work.output.block ? clip.arena.bytesOf(input.block) : 0;
    clip.memory.add(bytes);
    clip.memory.noteTask(taskBytes);
    if (m_sharing == Sharing::Together && onlyCounts()) {
        const std::size_t fixedBytes = m_device.fixedScratchBytes(*task.op);
        clip.footprint.fixedScratchBytes = std::max(clip.footprint.fixedScratchBytes, fixedBytes);
        clip.footprint.scratchBytes = std::max(clip.footprint.scratchBytes, bytes - fixedBytes);
    }
    return bytes;
}

void Executor::launch(std::span<const NodeTask> works) {
    describe(works);
    if (m_sharing == Sharing::Alone || onlyCounts()) {
        ClipState& clip = *works[0].clip;
        const std::size_t bytes = recordScratch(works[0], m_tasks[0]);
        if (!onlyCounts()) {
            const Arena::Block scratch = clip.arena.allocate(bytes);
            // Making room for the scratch may have moved the buffers.
            if (scratch != Arena::none)
                describe(works);
            run(works, clip.arena.address(scratch), bytes);
            clip.arena.release(scratch);
        }
        return clip.memory.remove(bytes);
    }

    const std::size_t scratchBytes = m_device.scratchBytes(m_tasks);
    if (scratchBytes > m_sharedScratch.size())
        throw std::logic_error("A launch needs more scratch than was forecast for it.");
    std::vector<std::size_t> recordedBytes;
    for (std::size_t index = 0; index < works.size() && m_recordsMemory; ++index)
        recordedBytes.push_back(recordScratch(works[index], m_tasks[index]));
    run(works, m_sharedScratch.data(), Arena::rounded(scratchBytes));
    for (std::size_t index = 0; index < recordedBytes.size(); ++index)
        works[index].clip->memory.remove(recordedBytes[index]);
}

void Executor::run(std::span<const NodeTask> works, void* scratch, std::size_t scratchBytes) {
    checkStop();
    const NodeTask& first = works[0];
    ClipState& clip = *first.clip;
    const int step = clip.program.nodes[first.node].step;
    const char* label = step >= 0 ? clip.record.steps[step].id.c_str() : "input";
    m_trace->addMemory(scratchBytes);
    if (first.plan != nullptr && first.plan->checksInput) {
        const WorkTimer timer = m_trace->launchTimer(timeOf(clip, first.node), step);
        const Stopwatch watch;
        const bool finite = runOnCpuChecking(m_tasks[0]);
        timer.add(watch.start(), watch.elapsedMs());
        if (!finite)
            checkOnHost(clip, *clip.program.nodes[clip.program.clipNode()].source, first.inputs[0]);
    } else if (LaunchTime::isShared(works)) {
        const auto time = std::make_shared<LaunchTime>(works);
        m_backend->run(m_tasks, scratch,
                       *m_trace ? m_trace->launchTimer(time->elapsedMs, step, time->shares()) : time->elapsedMs, label);
        m_backend->afterwards([time] { time->distribute(); });
    } else {
        m_backend->run(m_tasks, scratch, m_trace->launchTimer(timeOf(clip, first.node), step), label);
    }
    m_trace->removeMemory(scratchBytes);
    // Memory events are stamped by the host's clock, which must then keep in step with the device.
    if (m_control->detailed)
        finish();
}

void Executor::feedHost(const NodeTask& work, FrameRange range, HostCarry& carry) {
    if (onlyCounts() || range.empty())
        return;
    ClipState& clip = *work.clip;
    const Node& node = clip.program.nodes[work.node];
    double& hostMs = timeOf(clip, work.node);
    const Activity activity = m_trace->activityOf(node.step);
    const auto timed = [&](const auto& action) {
        const TimedScope scope(activity, &hostMs);
        unlessFailed(clip, action);
    };
    if (!carry.stream)
        timed([&] { carry.stream = node.host->open(); });
    // Results arrive in order, so the input's check is in before any sample reaches a codec.
    const auto push = [&](const View& host) {
        requireFinite(clip);
        accessHost(clip, host, activity, hostMs, [&](const View& part) { carry.stream->push(part); });
    };
    m_backend->read(viewOf(clip, work.inputs[0]).part(range), push,
                    m_trace->transferTimer(clip.record.stages.transferMs, activity));
    finish();
    carry.pushed = range.end;
    if (range.end == node.shape.frames)
        timed([&] { carry.stream->flush(); });
}

void Executor::runOnHost(const NodeTask& work, HostCarry& carry) {
    if (onlyCounts())
        return;
    ClipState& clip = *work.clip;
    const Node& node = clip.program.nodes[work.node];
    const Frames pieceFrames = std::max(HostOp::pieceFrames, m_device.hostPieceSamples / node.shape.rows);
    const Activity activity = m_trace->activityOf(node.step);
    const auto pull = [&](const View& host) {
        accessHost(clip, host, activity, timeOf(clip, work.node), [&](const View& part) { carry.stream->pull(part); });
    };
    for (Frames begin = work.range.begin; begin < work.range.end && !clip.failure; begin += pieceFrames) {
        const FrameRange piece = work.range.within({begin, begin + pieceFrames});
        feedHost(work, {carry.pushed, std::min(piece.end + node.host->lookahead, node.shape.frames)}, carry);
        m_backend->write(viewOf(clip, work.output).part(piece), pull,
                         m_trace->transferTimer(clip.record.stages.transferMs, activity));
    }
}

void Executor::collect(ClipState& clip, int node, Arena::Block carry) {
    if (!onlyCounts())
        m_backend->fetch(clip.measured[node].data(), clip.arena.address(carry),
                         sizeof(double) * clip.measured[node].size());
}

void Executor::requireFinite(ClipState& clip) const {
    if (!onlyCounts())
        unlessFailed(clip, [&] { clip.program.requireFinite(clip.measured); });
}

void Executor::enforceChecks(ClipState& clip) const {
    if (!onlyCounts())
        unlessFailed(clip, [&] { clip.program.enforceChecks(clip.measured); });
}

void Executor::finish() {
    if (!onlyCounts())
        m_backend->finish();
}

void Executor::checkStop() const {
    if (!onlyCounts() && m_control->stop.stop_requested())
        throw Cancelled();
}

void Executor::reportProgress(double fraction) const {
    checkStop();
    if (!onlyCounts() && m_control->progress)
        m_control->progress(fraction);
}

} // namespace sonoloom
