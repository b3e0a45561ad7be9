#include "tests/emulator/ptx/memory.h"

#include "tests/emulator/card.h"

#include <algorithm>

namespace emulator::ptx {
namespace {

constexpr const char* allocationRule = "a kernel reads and writes only within a live allocation";
constexpr int sectorShift = 5;
constexpr int bankRowBytes = 128; // 32 banks of 4 bytes.

// Returns 1 if the bit was clear.
int mark(std::vector<std::uint64_t>& bits, std::int64_t index) {
    const std::uint64_t bit = std::uint64_t{1} << (index & 63);
    const bool fresh = (bits[index >> 6] & bit) == 0;
    bits[index >> 6] |= bit;
    return int(fresh);
}

} // namespace

// The lanes of one instruction that go to one space or region.
struct Memory::Request {
    Request(const Instruction& of, int eachBytes, int allUses) : instruction(of), bytes(eachBytes), uses(allUses) {}

    const Instruction& instruction;
    int bytes;
    int uses;
    Mask active = 0;
    std::int64_t lowest = 0;
    std::int64_t highest = 0;
    std::int64_t addresses[lanes]; // An idle lane repeats an active one, so that most loops need no mask.

    void require(bool holds, std::string_view rule) const {
        if (!holds)
            breakRule(rule, instruction.text);
    }

    SONOLOOM_VECTORISED void select(const std::int64_t* given, Mask mask) {
        const std::int64_t first = given[std::countr_zero(mask)];
        std::int64_t low = first;
        std::int64_t high = first;
        std::int64_t allBits = 0;
        for (std::int64_t lane = 0; lane < lanes; ++lane) {
            const std::int64_t own = given[lane];
            const std::int64_t address = addresses[lane] = (std::uint64_t(mask) >> lane & 1) != 0 ? own : first;
            low = std::min(low, address);
            high = std::max(high, address);
            allBits |= address;
        }
        active = mask;
        lowest = low;
        highest = high;
        require((allBits & (bytes - 1)) == 0, "an address is a multiple of the size that is read or written");
    }

    SONOLOOM_VECTORISED void keepBelow(std::int64_t end) {
        if (highest < end)
            return;
        Mask kept = 0;
        forEachLane(active, [&](int lane) { kept |= Mask(addresses[lane] < end) << lane; });
        select(addresses, kept);
    }

    // Address 0 of the first lane lies at `base`.
    SONOLOOM_VECTORISED void point(Pointers& pointers, std::intptr_t base, std::size_t laneBytes, bool alone) const {
        const auto pointer = [&](int lane) {
            return std::bit_cast<std::byte*>(base + addresses[lane] + std::intptr_t(lane * laneBytes));
        };
        if (alone)
            for (int lane = 0; lane < lanes; ++lane)
                pointers[lane] = pointer(lane);
        else
            forEachLane(active, [&](int lane) { pointers[lane] = pointer(lane); });
    }
};

Memory::Memory(const Program& program, const Launch& launch, KernelCounts& counts)
    : m_program(program), m_launch(launch), m_counts(counts), m_shared(launch.config.dynamicSmemBytes),
      m_arguments(launch.arguments) {}

void Memory::beginBlock() {
    std::ranges::fill(m_shared, std::byte{0xFF});
}

SONOLOOM_VECTORISED void Memory::locate(const Instruction& instruction, const Warp& warp, Register address, Mask active,
                                        int bytes, int uses, Pointers& pointers) {
    std::int64_t given[lanes];
    if (instruction.wideAddress)
        for (int lane = 0; lane < lanes; ++lane)
            given[lane] = std::int64_t(warp.values<std::uint64_t>(address)[lane] + instruction.immediate);
    else
        for (int lane = 0; lane < lanes; ++lane)
            given[lane] = std::uint32_t(warp.values<std::uint32_t>(address)[lane] + instruction.immediate);

    // One turn serves all the lanes, unless they go to several spaces or allocations.
    Request request(instruction, bytes, uses);
    for (Mask left = active; left != 0; left &= ~request.active) {
        request.select(given, left);
        const std::int64_t top = instruction.space == Space::Generic ? request.lowest >> spaceShift : 0;
        const Space space = top > 0 && top < int(Space::Generic) ? Space(top) : instruction.space;
        if (space == Space::Global || space == Space::Generic) {
            locateGlobal(request);
            request.point(pointers, 0, 0, left == active);
            continue;
        }
        if (top > 0)
            request.keepBelow((top + 1) << spaceShift);
        const std::int64_t window = top << spaceShift;
        const std::span memory = space == Space::Shared  ? std::span(m_shared)
                                 : space == Space::Local ? std::span(warp.local, m_program.localBytes)
                                                         : std::span(m_arguments);
        request.require(request.lowest >= window && request.highest - window <= std::ssize(memory) - bytes,
                        space == Space::Shared ? "a kernel uses only the shared memory that its launch asked for"
                                               : "a kernel stays within its local memory and its arguments");
        request.require(space != Space::Parameter || uses == Reads, "a kernel does not write its arguments");
        request.point(pointers, std::bit_cast<std::intptr_t>(memory.data()) - window,
                      space == Space::Local ? memory.size() : 0, left == active);
        if (space == Space::Shared)
            countBankConflicts(request);
    }
}

Memory::Region& Memory::regionAt(std::int64_t address, const Instruction& instruction) {
    if (const auto known = m_regions.upper_bound(address); known != m_regions.end() && known->second.begin <= address)
        return known->second;
    const auto* pointer = std::bit_cast<const std::byte*>(address);
    std::span<const std::byte> bytes = Access::card().device.allocationAt(pointer);
    Region::Kind kind = Region::Device;
    if (bytes.empty()) {
        bytes = Access::card().pinned.allocationAt(pointer);
        kind = bytes.empty() ? Region::Table : Region::Pinned;
    }
    for (const Table& table : m_program.tables)
        if (pointer >= table.bytes.data() && pointer < table.bytes.data() + table.bytes.size())
            bytes = table.bytes;
    if (bytes.empty())
        breakRule(allocationRule, instruction.text);
    const auto begin = std::bit_cast<std::int64_t>(bytes.data());
    const std::int64_t end = begin + std::ssize(bytes);
    const std::vector<std::uint64_t> clear((bytes.size() >> sectorShift) / 64 + 1);
    return m_regions[end] = {.begin = begin, .end = end, .kind = kind, .read = clear, .written = clear};
}

void Memory::locateGlobal(Request& request) {
    Region& region = regionAt(request.lowest, request.instruction);
    request.keepBelow(region.end);
    request.require(request.highest + request.bytes <= region.end, allocationRule);
    if ((request.uses & Writes) != 0) {
        request.require(region.kind != Region::Table, "a kernel does not write its tables");
        if (m_launch.confinement && region.kind == Region::Device)
            checkConfinement(request);
    }
    if (region.kind != Region::Pinned)
        countSectors(request, region);
}

void Memory::checkConfinement(const Request& request) {
    const auto allowed = [&](std::int64_t first, std::int64_t last) {
        const auto range = m_launch.confinement->rangeAt(std::bit_cast<const void*>(first));
        return last + request.bytes <= std::bit_cast<std::int64_t>(range.data()) + std::ssize(range);
    };
    if (!allowed(request.lowest, request.highest))
        for (const std::int64_t address : request.addresses)
            request.require(allowed(address, address), confinementRule);
}

// An aligned access never spans two sectors.
void Memory::countSectors(const Request& request, Region& region) {
    std::int64_t sectors[lanes];
    int count = 0;
    std::int64_t latest = -1;
    std::int64_t furthest = -1;
    const int telling = request.lowest >> sectorShift == request.highest >> sectorShift ? 1 : lanes;
    for (int lane = 0; lane < telling; ++lane) {
        const std::int64_t sector = (request.addresses[lane] - region.begin) >> sectorShift;
        if (sector != latest && (sector > furthest || std::find(sectors, sectors + count, sector) == sectors + count))
            sectors[count++] = sector;
        latest = sector;
        furthest = std::max(furthest, sector);
    }
    if ((request.uses & Reads) != 0) {
        ++m_counts.globalLoads;
        m_counts.loadSectors += count;
        for (const std::int64_t sector : std::span(sectors, count))
            m_counts.distinctReadSectors += mark(region.read, sector);
    }
    if ((request.uses & Writes) != 0) {
        ++m_counts.globalStores;
        m_counts.storeSectors += count;
        for (const std::int64_t sector : std::span(sectors, count))
            m_counts.distinctWrittenSectors += mark(region.written, sector);
    }
}

// A card serves 128 bytes at a time: a warp's words, half a warp's 8-byte values, or a quarter's 16-byte ones. Within
// such a group, each further address in the busiest bank is one conflict. Lanes with the same address share a turn.
void Memory::countBankConflicts(const Request& request) {
    ++m_counts.sharedAccesses;
    if (request.highest - request.lowest + request.bytes + request.lowest % 4 <= bankRowBytes)
        return;
    const int shift = std::countr_zero(unsigned(std::max(request.bytes, 4)));
    const int group = bankRowBytes >> shift;
    for (int first = 0; first < lanes; first += group) {
        std::uint32_t units[lanes][lanes];
        std::uint8_t depths[lanes] = {};
        int deepest = 1;
        forEachLane(request.active & (allLanes >> (lanes - group) << first), [&](int lane) {
            const auto unit = std::uint32_t(request.addresses[lane] >> shift);
            const unsigned bank = unit & (group - 1);
            const int depth = depths[bank];
            if (depth == 0 || std::find(units[bank], units[bank] + depth, unit) == units[bank] + depth) {
                units[bank][depths[bank]++] = unit;
                deepest = std::max(deepest, depth + 1);
            }
        });
        m_counts.bankConflicts += deepest - 1;
    }
}

} // namespace emulator::ptx
