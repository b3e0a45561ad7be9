// What an earlier run drew, in a few bytes for each value, since a replay holds this for all its outputs.
#pragma once

#include "core/engine/record.h"

#include <compare>
#include <cstdint>
#include <optional>
#include <vector>

namespace sonoloom {

// Numbers count to a float's precision, since processors may round a formula differently. A file counts by its name,
// since its folder may have moved.
class DrawHashes {
public:
    DrawHashes() = default;
    explicit DrawHashes(const Record& record);

    // The index of the first step that has not run and drawn as it did; it may lie beyond the record's. Values that
    // only the record has are no change, since a later version may record more.
    std::optional<std::size_t> firstChangedStep(const Record& record) const;

private:
    struct Entry {
        std::uint32_t step = 0;
        std::uint32_t hash = 0;
        auto operator<=>(const Entry&) const = default;
    };

    std::vector<Entry> m_entries; // Sorted.
};

} // namespace sonoloom
