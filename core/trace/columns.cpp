#include "core/trace/columns.h"

#include "core/trace/thinning.h"

#include <algorithm>
#include <cmath>

namespace sonoloom {

std::vector<std::vector<std::vector<ActivityShare>>> sharesByColumn(const Trace& trace, std::span<const int> rowOfTrack,
                                                                    const TimeColumns& columns) {
    std::vector<int> tracksInRow(rowOfTrack.empty() ? 0 : std::size_t(std::ranges::max(rowOfTrack)) + 1);
    for (const int row : rowOfTrack)
        ++tracksInRow[std::size_t(row)];
    std::vector rows(tracksInRow.size(), std::vector<std::vector<ActivityShare>>(std::size_t(columns.count)));
    for (const TraceSpan& span : trace.spans) {
        const double left = std::max(columns.placeOf(span.begin), 0.0);
        const double right = std::min(columns.placeOf(span.end()), double(columns.count));
        if (left >= right)
            continue;
        const auto row = std::size_t(rowOfTrack[std::size_t(span.track)]);
        for (auto column = int(left); column < right; ++column) {
            std::vector<ActivityShare>& shares = rows[row][std::size_t(column)];
            auto share = std::ranges::lower_bound(shares, span.activity, {}, &ActivityShare::activity);
            if (share == shares.end() || share->activity != span.activity)
                share = shares.insert(share, {span.activity});
            share->fraction += (std::min(right, column + 1.0) - std::max(left, double(column))) / tracksInRow[row];
        }
    }
    return rows;
}

std::vector<std::span<const Amount>> highestByColumn(std::span<const Amount> amounts, Nanoseconds until,
                                                     const TimeColumns& columns) {
    std::vector<std::span<const Amount>> highest(std::size_t(columns.count));
    forEachSample(amounts, [&](std::span<const Amount> sample) {
        const Amount* next = sample.data() + sample.size();
        const double left = columns.placeOf(sample.front().time);
        const double right = columns.placeOf(next != amounts.data() + amounts.size() ? next->time : until);
        if (right < 0 || left > columns.count)
            return;
        const int first = std::min(int(std::max(left, 0.0)), columns.count - 1);
        const int end = std::max(int(std::ceil(std::min(right, double(columns.count)))), first + 1);
        const std::size_t total = totalOf(sample);
        for (auto column = std::size_t(first); column < std::size_t(end); ++column)
            if (highest[column].empty() || total > totalOf(highest[column]))
                highest[column] = sample;
    });
    return highest;
}

} // namespace sonoloom
