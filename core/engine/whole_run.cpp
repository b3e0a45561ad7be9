// The schedule for clips that fit in memory.
#include "core/engine/machine.h"
#include "core/engine/whole_plan.h"

namespace sonoloom {
namespace {

class Cursor {
public:
    static constexpr std::int64_t finished = INT64_MAX;

    Cursor(Machine& machine, ClipRun& clip) : m_machine(&machine), m_clip(&clip) {
        machine.admit(clip);
        for (int index = 0; index < int(nodes().size()); ++index) {
            NodePlan& plan = clip.plan[index];
            plan.buffer = {};
            plan.readersLeft = plan.readers;
            if (plan.fetched && nodes()[index].live && nodes()[index].measures())
                machine.expectMeasurement(clip, index);
        }
        advance();
    }

    // Cursors with equal ranks can share a launch. The lowest goes first, which keeps them together.
    std::int64_t rank() const { return m_rank; }

    // Loads, host ops and empty signals are dealt with here; anything else adds work.
    void prepare(std::vector<Work>& works, std::vector<Buffer>& inputs) {
        if (m_clip->failure)
            return;
        const Node& node = nodes()[m_next];
        NodePlan& plan = planOf(m_next);
        m_machine->enter(*m_clip, node.step);
        if (!node.measures())
            placeOutput(node, plan);
        const FrameRange range = node.shape.range();
        if (node.source)
            return load(*node.source, plan);
        if (range.empty())
            return;
        if (node.host) {
            HostCarry carry;
            const Buffer& input = planOf(node.inputs[0]).buffer;
            return m_machine->runOnHost({m_clip, m_next, {&input, 1}, plan.buffer, range}, carry);
        }

        Work& work = works.emplace_back(Work{m_clip, m_next, {}, plan.buffer, range});
        work.plan = &plan;
        work.carry = m_carry = m_machine->allocateCarry(*m_clip, m_next);
        for (const int measurement : {plan.energies, plan.nonFinite})
            if (measurement >= 0)
                planOf(measurement).buffer.block = m_machine->allocateCarry(*m_clip, measurement);
        for (std::size_t slot = 0; slot < node.inputs.size(); ++slot)
            inputs.push_back(planOf(inputOf(*m_clip, m_next, slot)).buffer);
    }

    void complete() {
        if (m_clip->failure)
            return advance();
        const Node& node = nodes()[m_next];
        NodePlan& plan = planOf(m_next);
        if (node.measures())
            plan.buffer.block = std::exchange(m_carry, Arena::none);
        m_machine->release(*m_clip, m_carry);
        for (const int measurement : {node.measures() ? m_next : -1, plan.energies, plan.nonFinite})
            if (measurement >= 0)
                finishMeasuring(measurement);
        for (std::size_t slot = 0; slot < node.inputs.size(); ++slot)
            finishReading(inputOf(*m_clip, m_next, slot));
        if (m_machine->device().worksOutFormulas)
            forEachMeasurementOf(*m_clip, m_next, [&](int measurement) { finishReading(measurement); });
        advance();
    }

    bool mayBeRejected() const { return std::ranges::any_of(m_clip->program.checks, &Program::Check::rejects); }

    void deliver() {
        m_machine->enter(*m_clip, -1);
        if (mayBeRejected())
            m_machine->enforceChecks(*m_clip);
        for (std::size_t index = 0; index < m_clip->program.outputs.size() && !m_clip->failure; ++index) {
            const int output = m_clip->program.outputs[index].node;
            NodePlan& plan = planOf(output);
            if (!m_machine->onlyCounts()) {
                SampleSink& sink = *m_clip->sinks[index];
                m_machine->open(*m_clip, sink, nodes()[output].shape);
                m_machine->store(*m_clip, plan.buffer, plan.buffer.range, sink, Stage::Encoding);
            }
            if (--plan.readersLeft == 0)
                m_machine->release(*m_clip, plan.buffer.block);
        }
    }

private:
    const std::vector<Node>& nodes() const { return m_clip->program.nodes; }
    NodePlan& planOf(int node) const { return m_clip->plan[node]; }

    void placeOutput(const Node& node, NodePlan& plan) const {
        plan.buffer = {Arena::none, node.shape.rows, node.shape.range()};
        if (plan.lent.data == nullptr || m_machine->device().reservesForLoans) {
            if (!node.source && worksInPlace(node.op))
                if (const NodePlan& input = planOf(inputOf(*m_clip, m_next, 0)); input.readersLeft == 1)
                    plan.buffer.block = input.buffer.block;
            if (plan.buffer.block == Arena::none)
                plan.buffer = m_machine->allocate(*m_clip, node.shape.rows, node.shape.range());
        }
        plan.buffer.lent = plan.lent;
    }

    void load(SampleSource& source, const NodePlan& plan) const {
        if (m_machine->onlyCounts())
            return;
        if (!plan.preloaded)
            m_machine->load(*m_clip, source, plan.buffer, plan.buffer.range, Stage::Decoding);
        else if (m_machine->device().memory == MemorySpace::Host && !plan.checksInput)
            m_machine->checkOnHost(*m_clip, source, plan.buffer);
    }

    void finishMeasuring(int node) const {
        NodePlan& plan = planOf(node);
        if (plan.fetched && plan.buffer.block != Arena::none)
            m_machine->collect(*m_clip, node, plan.buffer.block);
        if (plan.readersLeft == 0)
            m_machine->release(*m_clip, plan.buffer.block);
    }

    void finishReading(int node) const {
        NodePlan& plan = planOf(node);
        if (--plan.readersLeft == 0 && plan.buffer.block != planOf(m_next).buffer.block)
            m_machine->release(*m_clip, plan.buffer.block);
    }

    void advance() {
        m_rank = finished;
        while (!m_clip->failure && ++m_next < int(nodes().size())) {
            const Node& node = nodes()[m_next];
            if (!node.live)
                continue;
            if (!planOf(m_next).fused) {
                m_rank = std::int64_t{node.step} * 256 + (node.source || node.host ? 0 : int(node.op.index()) + 1);
                return;
            }
            m_machine->enter(*m_clip, node.step);
        }
    }

    Machine* m_machine;
    ClipRun* m_clip;
    int m_next = -1;
    std::int64_t m_rank = finished;
    Arena::Block m_carry = Arena::none;
};

void launchInPieces(Machine& machine, std::span<Work> works) {
    Work& work = works[0];
    const FrameRange whole = work.range;
    if (works.size() > 1 || whole.end <= machine.device().longestTask)
        return machine.launch(works);
    const Frames piece = roundUp(machine.device().longestTask, grain(work.clip->program.nodes[work.node].op));
    for (Frames begin = 0; begin < whole.end; begin += piece) {
        work.range = whole.within({begin, begin + piece});
        machine.launch(works);
    }
}

void runCursors(Machine& machine, std::span<Cursor> cursors) {
    auto& [works, inputs] = machine.launchLists();
    for (;;) {
        const std::int64_t rank = std::ranges::min_element(cursors, {}, &Cursor::rank)->rank();
        if (rank == Cursor::finished)
            break;
        works.clear();
        inputs.clear();
        for (Cursor& cursor : cursors)
            if (cursor.rank() == rank)
                cursor.prepare(works, inputs);
        std::span<const Buffer> rest = inputs;
        for (Work& work : works) {
            work.inputs = rest.first(work.clip->program.nodes[work.node].inputs.size());
            rest = rest.subspan(work.inputs.size());
        }
        if (!works.empty())
            launchInPieces(machine, works);
        for (Cursor& cursor : cursors)
            if (cursor.rank() == rank)
                cursor.complete();
    }

    if (std::ranges::any_of(cursors, &Cursor::mayBeRejected))
        machine.finish();
    for (Cursor& cursor : cursors)
        cursor.deliver();
}

} // namespace

void runWhole(Machine& machine, std::span<ClipRun* const> clips) {
    if (clips.size() == 1) {
        Cursor only(machine, *clips[0]);
        return runCursors(machine, {&only, 1});
    }
    std::vector<Cursor> cursors;
    cursors.reserve(clips.size());
    for (ClipRun* clip : clips)
        cursors.emplace_back(machine, *clip);
    runCursors(machine, cursors);
}

} // namespace sonoloom
