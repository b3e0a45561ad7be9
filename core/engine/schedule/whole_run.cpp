// The schedule for clips that fit in memory.
#include "core/engine/schedule/executor.h"
#include "core/engine/schedule/whole_plan.h"

#include <utility>

namespace sonoloom {
namespace {

// The nodes of one clip that are still to run, in their order.
class NodeQueue {
public:
    static constexpr std::int64_t finished = INT64_MAX;

    NodeQueue(Executor& executor, ClipState& clip) : m_executor(&executor), m_clip(&clip) {
        executor.admit(clip);
        for (int index = 0; index < int(nodes().size()); ++index) {
            NodePlan& plan = clip.plan[index];
            plan.buffer = {};
            plan.readersLeft = plan.readers;
            if (plan.fetched && nodes()[index].live && nodes()[index].measures())
                executor.expectMeasurement(clip, index);
        }
        advance();
    }

    // Queues with equal ranks can share a launch. The lowest goes first, which keeps them together.
    std::int64_t rank() const { return m_rank; }

    // Loads, host ops and empty signals are dealt with here; anything else adds work.
    void prepare(std::vector<NodeTask>& works, std::vector<Buffer>& inputs) {
        if (m_clip->failure)
            return;
        const Node& node = nodes()[m_next];
        NodePlan& plan = planOf(m_next);
        m_executor->enter(*m_clip, node.step);
        if (!node.measures())
            placeOutput(node, plan);
        const FrameRange range = node.shape.range();
        if (node.source)
            return load(*node.source, plan);
        if (range.empty())
            return;
        if (node.host) {
            m_carry = m_executor->countHeap(*m_clip, node.host->countedBytes());
            HostCarry carry;
            const Buffer& input = planOf(node.inputs[0]).buffer;
            return m_executor->runOnHost({m_clip, m_next, {&input, 1}, plan.buffer, range}, carry);
        }

        NodeTask& work = works.emplace_back(NodeTask{m_clip, m_next, {}, plan.buffer, range});
        work.plan = &plan;
        work.carry = m_carry = m_executor->allocateCarry(*m_clip, m_next);
        for (const int measurement : {plan.energies, plan.nonFinite})
            if (measurement >= 0)
                planOf(measurement).buffer.block = m_executor->allocateCarry(*m_clip, measurement);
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
        m_executor->release(*m_clip, m_carry);
        for (const int measurement : {node.measures() ? m_next : -1, plan.energies, plan.nonFinite})
            if (measurement >= 0)
                finishMeasuring(measurement);
        for (std::size_t slot = 0; slot < node.inputs.size(); ++slot)
            finishReading(inputOf(*m_clip, m_next, slot));
        if (m_executor->device().worksOutFormulas)
            forEachMeasurementOf(*m_clip, m_next, [&](int measurement) { finishReading(measurement); });
        // A signal that is only measured, by the kernel that makes it, has no reader to release it.
        if (plan.readers == 0)
            m_executor->release(*m_clip, plan.buffer.block);
        advance();
    }

    bool mayBeRejected() const {
        return std::ranges::any_of(m_clip->program.checks,
                                   [](const auto& check) { return check.rejection.has_value(); });
    }

    void deliver() {
        m_executor->enter(*m_clip, -1);
        if (mayBeRejected())
            m_executor->enforceChecks(*m_clip);
        for (std::size_t index = 0; index < m_clip->program.outputs.size() && !m_clip->failure; ++index) {
            const int output = m_clip->program.outputs[index].node;
            NodePlan& plan = planOf(output);
            if (!m_executor->onlyCounts()) {
                SampleSink& sink = *m_clip->sinks[index];
                m_executor->open(*m_clip, sink, nodes()[output].shape);
                m_executor->store(*m_clip, plan.buffer, plan.buffer.range, sink, Stage::Encoding);
            }
            if (--plan.readersLeft == 0)
                m_executor->release(*m_clip, plan.buffer.block);
        }
    }

private:
    const std::vector<Node>& nodes() const { return m_clip->program.nodes; }
    NodePlan& planOf(int node) const { return m_clip->plan[node]; }

    void placeOutput(const Node& node, NodePlan& plan) const {
        plan.buffer = {Arena::none, node.shape.rows, node.shape.range()};
        if (plan.external.data == nullptr || m_executor->device().reservesForExternal) {
            if (!node.source && worksInPlace(node.op))
                if (const NodePlan& input = planOf(inputOf(*m_clip, m_next, 0)); input.readersLeft == 1)
                    plan.buffer.block = input.buffer.block;
            if (plan.buffer.block == Arena::none)
                plan.buffer = m_executor->allocate(*m_clip, node.shape.rows, node.shape.range());
        }
        plan.buffer.external = plan.external;
    }

    void load(SampleSource& source, const NodePlan& plan) const {
        if (m_executor->onlyCounts())
            return;
        if (!plan.preloaded)
            m_executor->load(*m_clip, source, plan.buffer, plan.buffer.range, Stage::Decoding);
        else if (m_executor->device().memory == MemorySpace::Host && !plan.checksInput)
            m_executor->checkOnHost(*m_clip, source, plan.buffer);
    }

    void finishMeasuring(int node) const {
        NodePlan& plan = planOf(node);
        if (plan.fetched && plan.buffer.block != Arena::none)
            m_executor->collect(*m_clip, node, plan.buffer.block);
        if (plan.readersLeft == 0)
            m_executor->release(*m_clip, plan.buffer.block);
    }

    void finishReading(int node) const {
        NodePlan& plan = planOf(node);
        if (--plan.readersLeft == 0 && plan.buffer.block != planOf(m_next).buffer.block)
            m_executor->release(*m_clip, plan.buffer.block);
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
            m_executor->enter(*m_clip, node.step);
        }
    }

    Executor* m_executor;
    ClipState* m_clip;
    int m_next = -1;
    std::int64_t m_rank = finished;
    Arena::Block m_carry = Arena::none;
};

void launchInPieces(Executor& executor, std::span<NodeTask> works) {
    NodeTask& work = works[0];
    const FrameRange whole = work.range;
    if (works.size() > 1 || whole.end <= executor.device().longestTask)
        return executor.launch(works);
    const Frames piece = roundUp(executor.device().longestTask, grain(work.clip->program.nodes[work.node].op));
    for (Frames begin = 0; begin < whole.end; begin += piece) {
        work.range = whole.within({begin, begin + piece});
        executor.launch(works);
    }
}

void runQueues(Executor& executor, std::span<NodeQueue> queues) {
    auto& [works, inputs] = executor.launchLists();
    for (;;) {
        const std::int64_t rank = std::ranges::min_element(queues, {}, &NodeQueue::rank)->rank();
        if (rank == NodeQueue::finished)
            break;
        works.clear();
        inputs.clear();
        for (NodeQueue& queue : queues)
            if (queue.rank() == rank)
                queue.prepare(works, inputs);
        std::span<const Buffer> rest = inputs;
        for (NodeTask& work : works) {
            work.inputs = rest.first(work.clip->program.nodes[work.node].inputs.size());
            rest = rest.subspan(work.inputs.size());
        }
        if (!works.empty())
            launchInPieces(executor, works);
        for (NodeQueue& queue : queues)
            if (queue.rank() == rank)
                queue.complete();
    }

    if (std::ranges::any_of(queues, &NodeQueue::mayBeRejected))
        executor.finish();
    for (NodeQueue& queue : queues)
        queue.deliver();
}

} // namespace

void runWhole(Executor& executor, std::span<ClipState* const> clips) {
    if (clips.size() == 1) {
        NodeQueue only(executor, *clips[0]);
        return runQueues(executor, {&only, 1});
    }
    std::vector<NodeQueue> queues;
    queues.reserve(clips.size());
    for (ClipState* clip : clips)
        queues.emplace_back(executor, *clip);
    runQueues(executor, queues);
}

} // namespace sonoloom
