// Places one clip's buffers in a piece of a device's memory.
#pragma once

#include "core/ops/backend.h"

#include <vector>

namespace sonoloom {

class Arena {
public:
    using Block = int;
    static constexpr Block none = -1;

    enum class Placement {
        None, // It only counts.

        // The memory need be no larger than the most that is ever in use at once. When no gap is wide enough, blocks
        // are packed together, so an address is good only until the next allocate().
        Packed,

        // Each block takes the first gap that fits, and never moves. The memory must reach to extentBytes(), which
        // the same allocations find with no memory.
        FirstFit,
    };

    Arena() = default;
    Arena(void* memory, std::size_t capacity, Backend& backend) {
        reset(Placement::Packed, memory, capacity, &backend);
    }

    // Forgets all blocks.
    void reset(Placement placement, void* memory = nullptr, std::size_t capacity = SIZE_MAX,
               Backend* backend = nullptr);

    static std::size_t rounded(std::size_t bytes) {
        return (bytes + blockAlignment - 1) / blockAlignment * blockAlignment;
    }

    // `none` for no bytes.
    Block allocate(std::size_t bytes);
    void release(Block block);

    // Makes a block of host memory stand for as much that was taken from the heap: its pages go back to the system.
    void vacate(Block block);

    // Null for `none`, and with no memory.
    void* address(Block block) const {
        return block == none || m_memory == nullptr ? nullptr : m_memory + m_blocks[block].offset;
    }
    std::size_t bytesOf(Block block) const { return block == none ? 0 : m_blocks[block].bytes; }
    std::size_t peakBytes() const { return m_peakBytes; }
    std::size_t extentBytes() const { return m_extentBytes; }

private:
    // Placed blocks form a list in the order of their offsets, and released ones a list of free names.
    struct Extent {
        std::size_t offset = 0;
        std::size_t bytes = 0;
        Block next = none;
        bool isVacant = false;
    };

    void placeFirst(Block block);
    void placeTightly(Block block);
    void link(Block block, Block* before, std::size_t offset);

    Placement m_placement = Placement::None;
    std::byte* m_memory = nullptr;
    std::size_t m_capacity = 0;
    Backend* m_backend = nullptr;
    std::vector<Extent> m_blocks;
    Block m_lowest = none;
    Block m_freeName = none;
    std::size_t m_usedBytes = 0;
    std::size_t m_peakBytes = 0;
    std::size_t m_extentBytes = 0;
};

} // namespace sonoloom
