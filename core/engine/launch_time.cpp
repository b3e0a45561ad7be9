#include "core/engine/launch_time.h"

namespace sonoloom {

bool LaunchTime::isShared(std::span<const Work> works) {
    const NodePlan* plan = works[0].plan;
    return works.size() > 1 || (plan != nullptr && (plan->gain >= 0 || plan->energies >= 0));
}

LaunchTime::LaunchTime(std::span<const Work> works) {
    m_weights.reserve(2 * works.size());
    for (const Work& work : works) {
        const Node& node = work.clip->program.nodes[work.node];
        const double ownPasses = std::holds_alternative<Map>(node.op) ? double(node.inputs.size() + 1) : 2;
        const std::pair<int, double> parts[] = {{work.node, ownPasses}, {work.plan->gain, 2}, {work.plan->energies, 1}};
        double passes = 0;
        for (const auto& [part, partPasses] : parts)
            passes += part >= 0 ? partPasses : 0;
        const auto samples = double(node.shape.rows * work.range.size());
        for (const auto& [part, partPasses] : parts)
            if (part >= 0)
                m_weights.emplace_back(&timeOf(*work.clip, part), samples * partPasses / passes);
        m_totalWeight += samples;
    }
}

void LaunchTime::distribute() const {
    for (const auto& [timeMs, weight] : m_weights)
        *timeMs += elapsedMs * weight / m_totalWeight;
}

} // namespace sonoloom
