#include "tests/emulator/confinement.h"

#include "tests/emulator/card.h"

#include <algorithm>

namespace emulator {
namespace {

using Bytes = std::span<const std::byte>;

constexpr std::ptrdiff_t marginBytes = 256;

const std::byte* endOf(Bytes bytes) {
    return bytes.data() + bytes.size();
}

} // namespace

Confinement::Confinement(std::vector<ByteRange> ranges) {
    std::erase_if(ranges, [](const ByteRange& range) { return range.bytes == 0; });
    std::ranges::sort(ranges, {}, &ByteRange::begin);
    for (const ByteRange& range : ranges) {
        const Bytes next(static_cast<const std::byte*>(range.begin), range.bytes);
        if (m_ranges.empty() || next.data() > endOf(m_ranges.back()))
            m_ranges.push_back(next);
        else if (endOf(next) > endOf(m_ranges.back()))
            m_ranges.back() = {m_ranges.back().data(), endOf(next)};
    }
}

Bytes Confinement::rangeAt(const void* address) const {
    const auto range = std::ranges::upper_bound(m_ranges, static_cast<const std::byte*>(address), {}, endOf);
    return range != m_ranges.end() && range->data() <= address ? *range : Bytes();
}

void Confinement::watchMargins(const std::function<void()>& kernel) const {
    std::vector<Bytes> margins;
    for (std::size_t index = 0; index < m_ranges.size(); ++index) {
        const Bytes range = m_ranges[index];
        const Bytes allocation = Access::card().device.allocationAt(range.data());
        require(!allocation.empty(), "writes are confined to live device memory");
        const std::byte* low = std::max(allocation.data(), index > 0 ? endOf(m_ranges[index - 1]) : nullptr);
        const std::byte* high =
            index + 1 < m_ranges.size() ? std::min(endOf(allocation), m_ranges[index + 1].data()) : endOf(allocation);
        margins.emplace_back(range.data() - std::min(marginBytes, range.data() - low), range.data());
        if (endOf(range) < high)
            margins.emplace_back(endOf(range), std::min(marginBytes, high - endOf(range)));
    }
    std::vector<std::byte> before;
    for (const Bytes margin : margins)
        before.insert(before.end(), margin.begin(), margin.end());
    kernel();
    const std::byte* saved = before.data();
    for (const Bytes margin : margins) {
        require(margin.empty() || std::memcmp(saved, margin.data(), margin.size()) == 0, confinementRule);
        saved += margin.size();
    }
}

} // namespace emulator
