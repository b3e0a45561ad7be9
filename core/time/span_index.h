// Finds the spans that touch a given one, without looking at all the others.
#pragma once

#include "core/time/time_map.h"

#include <vector>

namespace sonoloom {

// An interval tree, kept in a sorted array whose middle is the root.
class SpanIndex {
public:
    SpanIndex() = default;
    explicit SpanIndex(const std::vector<Span>& spans);

    // Their indices in the constructor's list, in ascending order. Sharing an end counts as touching.
    std::vector<std::size_t> touching(Span wanted) const;

private:
    struct Entry {
        Span span;
        std::size_t index = 0;
        double latestEnd = 0; // In the subtree.
    };

    double fillLatestEnds(std::size_t first, std::size_t end);
    void collect(Span wanted, std::size_t first, std::size_t end, std::vector<std::size_t>& found) const;

    std::vector<Entry> m_entries;
};

} // namespace sonoloom
