#include "core/engine/memory/arena.h"

#include "core/cpu/cpu_device.h"

#include <algorithm>
#include <stdexcept>

namespace sonoloom {

void Arena::reset(Placement placement, void* memory, std::size_t capacity, Backend* backend) {
    constexpr std::size_t usualBlocks = 8;
    m_placement = placement;
    m_memory = static_cast<std::byte*>(memory);
    m_capacity = capacity / blockAlignment * blockAlignment;
    m_backend = backend;
    m_blocks.clear();
    m_blocks.reserve(usualBlocks);
    m_lowest = m_freeName = none;
    m_usedBytes = m_peakBytes = m_extentBytes = 0;
}

Arena::Block Arena::allocate(std::size_t bytes) {
    if (bytes == 0)
        return none;
    Block block = m_freeName;
    if (block == none) {
        block = Block(m_blocks.size());
        m_blocks.emplace_back();
    } else {
        m_freeName = m_blocks[block].next;
    }
    m_blocks[block] = {.bytes = rounded(bytes)};
    m_usedBytes += m_blocks[block].bytes;
    m_peakBytes = std::max(m_peakBytes, m_usedBytes);
    if (m_placement == Placement::Packed)
        placeTightly(block);
    else if (m_placement == Placement::FirstFit)
        placeFirst(block);
    return block;
}

void Arena::release(Block block) {
    if (block == none)
        return;
    m_usedBytes -= m_blocks[block].bytes;
    if (m_placement != Placement::None) {
        Block* link = &m_lowest;
        while (*link != block)
            link = &m_blocks[*link].next;
        *link = m_blocks[block].next;
    }
    m_blocks[block].next = m_freeName;
    m_freeName = block;
}

void Arena::vacate(Block block) {
    if (address(block) == nullptr)
        return;
    m_blocks[block].isVacant = true;
    releaseHostPages(address(block), bytesOf(block));
}

void Arena::link(Block block, Block* before, std::size_t offset) {
    Extent& extent = m_blocks[block];
    if (offset + extent.bytes > m_capacity)
        throw std::logic_error("A run needs more memory than was forecast for it.");
    extent.offset = offset;
    extent.next = *before;
    *before = block;
    m_extentBytes = std::max(m_extentBytes, offset + extent.bytes);
}

void Arena::placeFirst(Block block) {
    std::size_t gapBegin = 0;
    Block* next = &m_lowest;
    for (; *next != none && m_blocks[*next].offset - gapBegin < m_blocks[block].bytes; next = &m_blocks[*next].next)
        gapBegin = m_blocks[*next].offset + m_blocks[*next].bytes;
    link(block, next, gapBegin);
}

// The tightest gap, and the far end in the last one: a chain's input and output then sit at opposite ends, with all the
// free space in one piece between them.
void Arena::placeTightly(Block block) {
    const std::size_t bytes = m_blocks[block].bytes;
    std::size_t tightest = SIZE_MAX;
    std::size_t offset = 0;
    Block* chosen = nullptr;
    std::size_t gapBegin = 0;
    for (Block* next = &m_lowest;; next = &m_blocks[*next].next) {
        const bool isLast = *next == none;
        const std::size_t gapEnd = isLast ? m_capacity : m_blocks[*next].offset;
        if (const std::size_t gap = gapEnd - gapBegin; gap >= bytes && gap < tightest) {
            tightest = gap;
            chosen = next;
            offset = isLast && next != &m_lowest ? gapEnd - bytes : gapBegin;
        }
        if (isLast)
            break;
        gapBegin = gapEnd + m_blocks[*next].bytes;
    }
    if (chosen == nullptr) {
        for (chosen = &m_lowest; *chosen != none; chosen = &m_blocks[*chosen].next) {
            Extent& extent = m_blocks[*chosen];
            if (extent.isVacant)
                releaseHostPages(m_memory + offset, extent.bytes);
            else if (extent.offset != offset)
                m_backend->move(m_memory + offset, m_memory + extent.offset, extent.bytes);
            extent.offset = offset;
            offset += extent.bytes;
        }
    }
    link(block, chosen, offset);
}

} // namespace sonoloom
