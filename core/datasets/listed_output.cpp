// What writers ask of an output that is made of several clips.
#include "core/datasets/clip_list.h"

#include <algorithm>
#include <limits>

namespace sonoloom {

std::vector<Span> ListedSource::places() const {
    Span all{std::numeric_limits<double>::infinity(), 0};
    for (const TimeMap::Segment& segment : map.segments)
        all = {std::min(all.begin, segment.input().begin), std::max(all.end, segment.input().end)};
    LabelCounts uncounted;
    return moveSpan(map, all, uncounted);
}

bool ListedOutput::hasPartners() const {
    return !std::ranges::all_of(clips, &ListedSource::isOwn);
}

std::size_t ListedOutput::speakerCount() const {
    std::set<std::string_view> speakers;
    for (const ListedSource& source : clips)
        speakers.insert(source.speaker.empty() ? source.key : source.speaker);
    return speakers.size();
}

ListedOutput ListedOutput::withOnly(const ListedSource* partner) const {
    ListedOutput alone{.entry = entry,
                       .entryIndex = entryIndex,
                       .copy = copy,
                       .isSegment = isSegment && partner == nullptr,
                       .id = id,
                       .relativePath = relativePath,
                       .absolutePath = absolutePath,
                       .taps = taps,
                       .labelFiles = labelFiles,
                       .shape = shape,
                       .features = features,
                       .sourcePart = sourcePart,
                       .sourceShape = sourceShape,
                       .changes = changes,
                       .timeMap = partner != nullptr ? partner->map : timeMap};
    if (partner == nullptr)
        return alone;
    alone.sourcePart = partner->entry ? partner->entry->excerpt : Excerpt();
    alone.sourceShape = {};
    alone.changes = {
        .timing = true, .pitch = !keepsPitch(partner->map), .words = !partner->keepsWords, .channels = true};
    return alone;
}

} // namespace sonoloom
