#include "core/time/labels.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace sonoloom {
namespace {

using Segment = TimeMap::Segment;

// A shorter time than this comes from rounding a label's digits, or from rounding to a frame.
constexpr double negligibleSeconds = 2e-4;

// The parts of the map's segments that hold some of `span`, in the order in which they are heard.
std::vector<Segment> partsHolding(const TimeMap& map, Span span, int source) {
    const double leastSeconds = span.seconds() <= negligibleSeconds ? 0 : negligibleSeconds;
    std::vector<Segment> parts;
    for (const Segment& segment : map.segments)
        if (const std::optional<Segment> part = segment.within(span);
            part && part->source == source && segment.input().seconds() > 0 && part->input().seconds() >= leastSeconds)
            parts.push_back(*part);
    std::ranges::stable_sort(parts, {}, &Segment::outputBegin);
    return parts;
}

// Whether `next` goes on where `last` stops, perhaps after audio that was cut out. A repeat does not.
bool continues(const Segment& last, const Segment& next) {
    const double advance = (next.input().begin - last.input().begin) * (next.isReversed() ? -1 : 1);
    const bool samePoint = last.outputBegin == last.outputEnd && advance == 0;
    return next.outputBegin <= last.outputEnd + negligibleSeconds &&
           (samePoint || (next.isReversed() == last.isReversed() && advance > negligibleSeconds));
}

// How much of the input the parts hold, with repeats counted once.
double coveredSeconds(std::vector<Segment> parts) {
    std::ranges::sort(parts, {}, [](const Segment& part) { return part.input().begin; });
    double covered = 0;
    double reached = parts.front().input().begin;
    for (const Segment& part : parts) {
        covered += std::max(part.input().end - std::max(part.input().begin, reached), 0.0);
        reached = std::max(reached, part.input().end);
    }
    return covered;
}

// One stretch of the output in which a span is heard.
struct Place {
    Span span;
    std::vector<Segment> parts;
};

std::vector<Place> placesOf(const TimeMap& map, Span span, int source = 0) {
    std::vector<Place> places;
    for (const Segment& part : partsHolding(map, span, source)) {
        if (places.empty() || !continues(places.back().parts.back(), part))
            places.push_back({.span = {part.outputBegin, part.outputEnd}});
        places.back().span.end = std::max(places.back().span.end, part.outputEnd);
        places.back().parts.push_back(part);
    }
    return places;
}

void addToCounts(std::span<const Place> places, Span span, LabelCounts& counts) {
    constexpr double noticeableSeconds = 1e-3;
    std::vector<Segment> parts;
    for (const Place& place : places)
        parts.insert(parts.end(), place.parts.begin(), place.parts.end());
    ++(places.empty() ? counts.dropped : counts.moved);
    counts.split += places.size() > 1 ? 1 : 0;
    counts.cut += !places.empty() && coveredSeconds(std::move(parts)) < span.seconds() - noticeableSeconds ? 1 : 0;
}

// Captions round their times, and no word is as short as the allowance.
bool holdsEveryWord(const Place& place, Span span) {
    constexpr double allowedSeconds = 0.01;
    return std::ranges::none_of(place.parts, &Segment::isReversed) &&
           coveredSeconds(place.parts) >= span.seconds() - allowedSeconds;
}

// Where the pitch changes within the place, the bounds hold all of it.
FrequencyBounds boundsIn(const Place& place, FrequencyBounds bounds, double nyquistHz) {
    const auto [lowest, highest] = std::ranges::minmax(place.parts, {}, &Segment::pitchFactor);
    if (bounds.lowHz > 0)
        bounds.lowHz *= lowest.pitchFactor;
    if (bounds.highHz > 0)
        bounds.highHz = std::min(bounds.highHz * highest.pitchFactor, nyquistHz);
    return bounds;
}

Span relativeTo(Span clip, Span span) {
    return {span.begin - clip.begin, span.end - clip.begin};
}

// An interval must reach into the clip, but a point may lie on its start.
bool liesIn(Span clip, Span span) {
    const double margin = span.end > span.begin ? negligibleSeconds : -1e-9;
    return span.end - clip.begin > margin && span.begin < clip.end - std::max(margin, 0.0);
}

std::vector<Label> membersIn(const Place& place, const Label& label, Span clip) {
    const TimeMap map{place.parts};
    std::vector<Label> members;
    for (const Label& member : label.members) {
        const Span span = relativeTo(clip, member.span);
        if (!member.timed) {
            members.push_back(member);
        } else if (label.isTranscript) {
            const double seconds = map.toOutput(span.begin, 0, INFINITY).value_or(place.span.begin);
            members.emplace_back(member).span = {seconds, seconds};
        } else {
            for (const Place& own : placesOf(map, span))
                members.emplace_back(member).span = own.span;
        }
    }
    for (auto first = members.begin(); first != members.end() && !label.isTranscript;) {
        const auto last = std::find_if(first, members.end(), [](const Label& member) { return !member.timed; });
        std::ranges::stable_sort(first, last, {}, [](const Label& member) { return member.span.begin; });
        first = last == members.end() ? last : last + 1;
    }
    return members;
}

} // namespace

LabelCounts& LabelCounts::operator+=(const LabelCounts& other) {
    moved += other.moved;
    cut += other.cut;
    split += other.split;
    dropped += other.dropped;
    return *this;
}

std::vector<Span> moveSpan(const TimeMap& map, Span span, LabelCounts& counts, int source) {
    const std::vector<Place> places = placesOf(map, span, source);
    addToCounts(places, span, counts);
    std::vector<Span> spans(places.size());
    std::ranges::transform(places, spans.begin(), &Place::span);
    return spans;
}

LabelTrack moveTrack(const LabelTrack& track, Span clip, const TimeMap& map, LabelCounts& counts, double nyquistHz,
                     LabelLosses* losses) {
    LabelTrack moved{track.name, track.points, {}};
    moved.labels.reserve(track.labels.size());
    for (const Label& label : track.labels) {
        if (!label.timed)
            moved.labels.push_back(label);
        if (!label.timed || !liesIn(clip, label.span))
            continue;
        const Span span = relativeTo(clip, label.span);
        std::vector<Place> places = placesOf(map, span);
        const auto isBroken = [&](const Place& place) { return label.isTranscript && !holdsEveryWord(place, span); };
        const auto isTooHigh = [&](const Place& place) {
            return boundsIn(place, label.bounds, nyquistHz).lowHz >= nyquistHz;
        };
        const bool broken = std::erase_if(places, isBroken) > 0;
        const bool tooHigh = std::erase_if(places, isTooHigh) > 0;
        if (losses != nullptr) {
            losses->brokenTranscripts += broken ? 1 : 0;
            losses->aboveNyquist += tooHigh ? 1 : 0;
        }
        if (label.members.empty() || label.isTranscript)
            addToCounts(places, span, counts);
        for (const Label& member : label.members)
            if (!label.isTranscript && member.timed && liesIn(clip, member.span))
                moveSpan(map, relativeTo(clip, member.span), counts);
        for (const Place& place : places) {
            Label& copy = moved.labels.emplace_back(label);
            copy.span = place.span;
            copy.bounds = boundsIn(place, label.bounds, nyquistHz);
            if (!label.members.empty())
                copy.members = membersIn(place, label, clip);
        }
    }
    const auto startOf = [](const Label& label) { return label.timed ? label.span.begin : -1; };
    if (!std::ranges::is_sorted(moved.labels, {}, startOf))
        std::ranges::stable_sort(moved.labels, {}, startOf);
    return moved;
}

} // namespace sonoloom
