#include "core/time/span_index.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace sonoloom {

SpanIndex::SpanIndex(const std::vector<Span>& spans) {
    m_entries.reserve(spans.size());
    for (const Span span : spans)
        m_entries.push_back({.span = span, .index = m_entries.size()});
    std::ranges::sort(m_entries, {}, [](const Entry& entry) { return entry.span.begin; });
    fillLatestEnds(0, m_entries.size());
}

double SpanIndex::fillLatestEnds(std::size_t first, std::size_t end) {
    if (first == end)
        return -std::numeric_limits<double>::infinity();
    const std::size_t middle = std::midpoint(first, end);
    Entry& root = m_entries[middle];
    return root.latestEnd = std::max({root.span.end, fillLatestEnds(first, middle), fillLatestEnds(middle + 1, end)});
}

void SpanIndex::collect(Span wanted, std::size_t first, std::size_t end, std::vector<std::size_t>& found) const {
    const std::size_t middle = std::midpoint(first, end);
    if (first == end || m_entries[middle].latestEnd < wanted.begin)
        return;
    collect(wanted, first, middle, found);
    const Entry& root = m_entries[middle];
    if (root.span.begin > wanted.end)
        return;
    if (root.span.end >= wanted.begin)
        found.push_back(root.index);
    collect(wanted, middle + 1, end, found);
}

std::vector<std::size_t> SpanIndex::touching(Span wanted) const {
    std::vector<std::size_t> found;
    collect(wanted, 0, m_entries.size(), found);
    std::ranges::sort(found);
    return found;
}

} // namespace sonoloom
