#include "core/engine/schedule/clip_parts.h"

#include <utility>

namespace sonoloom {

Measurements ClipParts::run(Program part, std::span<SampleSink* const> sinks) {
    m_clip.program = std::move(part);
    m_clip.sinks.assign(sinks.begin(), sinks.end());
    countSpills();
    m_execute();
    m_clip.program = {};
    m_clip.sinks.clear();
    if (m_clip.failure)
        std::rethrow_exception(m_clip.failure);
    return std::exchange(m_clip.measured, {});
}

std::shared_ptr<Spill> ClipParts::makeSpill(const Shape& shape) {
    auto spill = std::make_shared<Spill>(std::make_shared<ScratchFile>(m_scratchFolder), shape);
    m_spills.push_back(spill);
    return spill;
}

void ClipParts::countSpills() {
    std::erase_if(m_spills, [](const std::weak_ptr<Spill>& spill) { return spill.expired(); });
    m_clip.trackBytes = 0;
    for (const std::weak_ptr<Spill>& spill : m_spills)
        m_clip.trackBytes += Spill::bytesFor(spill.lock()->shape());
}

} // namespace sonoloom
