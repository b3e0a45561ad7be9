#include "ui/model/ceiling_alert.h"

#include <bit>

namespace sonoloom::ui {

CeilingAlert::CeilingAlert(ChainDocument& document, EngineHost& engines, Preview& preview, QObject* parent)
    : QObject(parent), m_engines(engines), m_preview(preview) {
    connect(&document, &ChainDocument::changed, this, &CeilingAlert::clear);
    connect(&engines, &EngineHost::changed, this, &CeilingAlert::clear);
    connect(&preview, &Preview::rendered, this, &CeilingAlert::update);
}

void CeilingAlert::report(const Shortfall& shortfall) {
    if (!m_ofJob || shortfall.neededBytes > m_ofJob->neededBytes)
        m_ofJob = shortfall;
    update();
}

void CeilingAlert::clear() {
    m_ofJob.reset();
    update();
}

void CeilingAlert::update() {
    std::optional<Shortfall> largest = m_preview.shortfall();
    if (m_ofJob && (!largest || m_ofJob->neededBytes > largest->neededBytes))
        largest = m_ofJob;
    if (std::exchange(m_shortfall, largest) != largest)
        emit changed();
}

std::size_t CeilingAlert::suggestedBytes() const {
    const std::size_t needed = m_shortfall ? m_shortfall->neededBytes : 0;
    return std::bit_ceil(std::max(needed + needed / 4, mebibyte));
}

void CeilingAlert::raise() {
    if (!m_shortfall)
        return;
    EngineOptions options = m_engines.options();
    std::size_t& ceiling = m_shortfall->onCard ? options.gpuMemoryBytes : options.memoryBytes;
    ceiling = std::max(ceiling, suggestedBytes());
    m_engines.configure(options);
}

} // namespace sonoloom::ui
