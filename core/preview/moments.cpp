#include "core/preview/moments.h"

#include <algorithm>
#include <limits>

namespace sonoloom {

double sameMoment(const TimeMap& map, double seconds, Side from, Side to) {
    if (from == to)
        return seconds;
    constexpr double anyReach = std::numeric_limits<double>::infinity();
    return (from == Side::Upper ? map.toOutput(seconds, 0, anyReach) : map.toInput(seconds, 0, anyReach))
        .value_or(seconds);
}

Interval sameSpan(const TimeMap& map, Interval input) {
    std::optional<Interval> span;
    for (const TimeMap::Segment& segment : map.segments)
        if (const auto part = segment.within({input.low, input.high});
            part && part->source == 0 && part->outputEnd > part->outputBegin)
            span = span ? Interval{std::min(span->low, part->outputBegin), std::max(span->high, part->outputEnd)}
                        : Interval{part->outputBegin, part->outputEnd};
    return span.value_or(Interval());
}

TimeMap identityMap(double seconds) {
    return {{{.inputEnd = seconds, .outputEnd = seconds}}};
}

TimeMap inverseOf(const TimeMap& map) {
    TimeMap inverse;
    for (const TimeMap::Segment& segment : map.segments)
        if (segment.source == 0)
            inverse.segments.push_back({.inputBegin = segment.isReversed() ? segment.outputEnd : segment.outputBegin,
                                        .inputEnd = segment.isReversed() ? segment.outputBegin : segment.outputEnd,
                                        .outputBegin = segment.input().begin,
                                        .outputEnd = segment.input().end,
                                        .pitchFactor = 1 / segment.pitchFactor});
    std::ranges::stable_sort(inverse.segments, {}, &TimeMap::Segment::outputBegin);
    return inverse;
}

} // namespace sonoloom
