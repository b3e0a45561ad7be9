#include "core/time/time_map.h"

#include <algorithm>
#include <cmath>

namespace sonoloom {
namespace {

using Segment = TimeMap::Segment;

constexpr double roundingSeconds = 1e-9;

Segment inverseOf(const Segment& segment) {
    return {segment.outputBegin, segment.outputEnd, segment.inputBegin, segment.inputEnd, segment.source};
}

// The first segment of that source whose input is nearest to `seconds`, if one is within `reachSeconds` of it, says
// where that moment is heard. `backwards` goes from the output to the input.
std::optional<double> lookUp(const TimeMap& map, double seconds, int source, bool backwards, double reachSeconds) {
    std::optional<double> found;
    for (const Segment& listed : map.segments) {
        const Segment segment = backwards ? inverseOf(listed) : listed;
        const double gap = std::abs(std::clamp(seconds, segment.input().begin, segment.input().end) - seconds);
        if (segment.source == source && gap <= reachSeconds) {
            found = segment.outputAt(seconds);
            reachSeconds = gap - roundingSeconds;
        }
    }
    return found;
}

// A change of rate and its inverse leave a rounding error, and callers compare the factor with 1.
double pitchAfter(const Segment& first, const Segment& second) {
    const double factor = first.pitchFactor * second.pitchFactor;
    return std::abs(factor - 1) < 1e-7 ? 1 : factor;
}

} // namespace

Span Segment::input() const {
    return {std::min(inputBegin, inputEnd), std::max(inputBegin, inputEnd)};
}

double Segment::outputAt(double inputSeconds) const {
    const double elapsed = std::clamp(inputSeconds, input().begin, input().end) - inputBegin;
    return elapsed == 0 ? outputBegin : outputBegin + elapsed * (outputEnd - outputBegin) / (inputEnd - inputBegin);
}

double Segment::inputAt(double outputSeconds) const {
    return inverseOf(*this).outputAt(outputSeconds);
}

std::optional<Segment> Segment::within(Span span) const {
    Span shared{std::max(span.begin, input().begin), std::min(span.end, input().end)};
    if (shared.seconds() < -roundingSeconds)
        return std::nullopt;
    shared.end = std::max(shared.begin, shared.end);
    const auto [first, last] = isReversed() ? Span{shared.end, shared.begin} : shared;
    return Segment{first, last, outputAt(first), outputAt(last), source, pitchFactor};
}

std::optional<double> TimeMap::toOutput(double inputSeconds, int source, double reachSeconds) const {
    return lookUp(*this, inputSeconds, source, false, reachSeconds + roundingSeconds);
}

std::optional<double> TimeMap::toInput(double outputSeconds, int source, double reachSeconds) const {
    return lookUp(*this, outputSeconds, source, true, reachSeconds + roundingSeconds);
}

Span TimeMap::heard() const {
    if (segments.empty())
        return {};
    return {segments.front().outputBegin, std::ranges::max(segments, {}, &Segment::outputEnd).outputEnd};
}

std::vector<TimeMap> TimeMap::bySource(std::size_t count) const {
    std::vector<TimeMap> maps(count, {.truncated = truncated, .channels = channels});
    for (const Segment& segment : segments)
        maps.at(std::size_t(segment.source)).segments.emplace_back(segment).source = 0;
    return maps;
}

std::vector<int> TimeMap::channelsAfter(const std::vector<int>& later) const {
    std::vector<int> places = channels.empty() ? later : channels;
    if (!channels.empty())
        for (int& place : places)
            if (place >= 0 && place < std::ssize(later))
                place = later[std::size_t(place)];
    for (std::size_t index = 0; index < places.size(); ++index)
        if (places[index] != int(index))
            return places;
    return {};
}

void TimeMap::compose(const TimeMap& earlier, const TimeMap& later) {
    truncated = truncated || earlier.truncated || later.truncated;
    const std::size_t segmentsBefore = segments.size();
    // Segments may overlap, so their ends are not in order. The latest end so far is, and can be searched.
    std::vector<double> latestEnds(earlier.segments.size());
    for (std::size_t index = 0; index < latestEnds.size(); ++index)
        latestEnds[index] = std::max(earlier.segments[index].outputEnd, index > 0 ? latestEnds[index - 1] : 0);
    segments.reserve(std::min(earlier.segments.size() + later.segments.size(), mostSegments));
    for (const Segment& second : later.segments) {
        const auto passed = std::ranges::upper_bound(latestEnds, second.input().begin) - latestEnds.begin();
        for (auto first = earlier.segments.begin() + passed;
             first != earlier.segments.end() && first->outputBegin < second.input().end; ++first) {
            const std::optional<Segment> part = second.within({first->outputBegin, first->outputEnd});
            if (!part || part->input().seconds() == 0)
                continue;
            if (segments.size() == mostSegments) {
                truncated = true;
                break;
            }
            segments.push_back({first->inputAt(part->inputBegin), first->inputAt(part->inputEnd), part->outputBegin,
                                part->outputEnd, first->source, pitchAfter(*first, second)});
        }
    }
    if (const std::vector<int> added = earlier.channelsAfter(later.channels); segmentsBefore == 0)
        channels = added;
    else if (segments.size() > segmentsBefore && added != channels)
        channels.assign(std::max(channels.size(), added.size()), -1);
    if (!std::ranges::is_sorted(segments, {}, &Segment::outputBegin))
        std::ranges::stable_sort(segments, {}, &Segment::outputBegin);
}

} // namespace sonoloom
