#include "core/datasets/lhotse_supervisions.h"

#include "core/datasets/entry_fields.h"
#include "core/datasets/lhotse_manifests.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace sonoloom {
namespace {

// The output numbers the cut's channels from 0. If the chain changed their number or their order, all of them may hold
// the speaker.
Json channelFor(const Json& former, const Json& formerOfCut, const Json& channel) {
    if (!channel.is_array() || channel.size() != formerOfCut.size())
        return channel;
    Json places = Json::array();
    for (std::size_t place = 0; place < formerOfCut.size(); ++place)
        if (std::find(former.begin(), former.end(), formerOfCut.at(place)) != former.end())
            places.push_back(place);
    return places.empty() ? channel : former.is_array() ? places : places[0];
}

// Rounds the times to whole frames, and keeps them within the output.
void setTimes(Span span, const Shape& shape, Json& start, Json& duration) {
    const FrameRange frames =
        FrameRange{std::llround(span.begin * shape.rate), std::llround(span.end * shape.rate)}.within(shape.range());
    start = double(frames.begin) / shape.rate;
    duration = double(frames.size()) / shape.rate;
}

// A field of an item of an alignment.
auto& fieldOf(auto& item, std::size_t place, const char* key) {
    return item.is_array() ? item.at(place) : item.at(key);
}

Span inClip(Span span, const ListedOutput& output) {
    return {span.begin - output.sourcePart.startSeconds, span.end - output.sourcePart.startSeconds};
}

// The part of the file that the output was made from, with a margin for rounding.
Span partRead(const ListedOutput& output) {
    constexpr double endless = std::numeric_limits<double>::infinity();
    const Excerpt& part = output.sourcePart;
    return output.isSegment ? Span{part.startSeconds - 1e-3, part.startSeconds + part.seconds.value_or(endless) + 1e-3}
                            : Span{-endless, endless};
}

// How much of `span` is heard forwards within `place` of the output.
double secondsHeard(const TimeMap& map, Span span, Span place) {
    double seconds = 0;
    for (const TimeMap::Segment& segment : map.segments)
        if (const auto part = segment.within(span);
            part && !part->isReversed() && part->outputBegin > place.begin - 1e-3 && part->outputEnd < place.end + 1e-3)
            seconds += part->input().seconds();
    return seconds;
}

// Languages that are written without spaces stay so.
std::string textOfWords(const Json& words, const std::string& formerText) {
    constexpr std::array pauses{"", "<eps>", "<sil>", "sil", "sp", "[SIL]", "!SIL"};
    std::string text;
    for (const Json& item : words)
        if (const std::string word = fieldOf(item, 0, "symbol"); std::ranges::count(pauses, word) == 0)
            text += (text.empty() || formerText.find(' ') == std::string::npos ? "" : " ") + word;
    return text;
}

// For a clip that has no supervisions of its own.
Json supervisionsOfWhole(const ListedSource& clip, const ListedOutput& output, ListReport& report) {
    const EntryFields* fields = clip.entry ? clip.entry->fields.get() : nullptr;
    const bool hasText = fields != nullptr && !fields->text.empty();
    const std::vector<Span> places = clip.places();
    const bool isWhole = clip.keepsWords && places.size() == 1;
    report.leftOutTranscripts += hasText && !isWhole ? 1 : 0;
    Json all = Json::array();
    for (const Span place : places) {
        Json entry{{"id", ""}, {"recording_id", output.id}, {"start", 0}, {"duration", 0}};
        setTimes(place, output.shape, entry["start"], entry["duration"]);
        entry["channel"] = lhotseChannelsOf(output.shape);
        if (hasText && isWhole)
            entry["text"] = fields->text;
        for (const char* key : {"language", "gender"})
            if (fields != nullptr && !textAt(fields->values, key).empty())
                entry[key] = fields->values[key];
        if (!clip.speaker.empty())
            entry["speaker"] = clip.speaker;
        if (entry["duration"] > 0)
            all.push_back(std::move(entry));
    }
    return all;
}

// Nothing unless the partner is a cut with supervisions as lhotse writes them.
std::optional<Json> supervisionsOfCut(const ListedSource& partner, const ListedOutput& output, FieldRewriter& fields,
                                      ListReport& report) try {
    if (!partner.entry || !partner.entry->fields || partner.entry->fields->supervisions.empty())
        return std::nullopt;
    const Json channel = lhotseChannelsOf(output.shape);
    return CutSupervisions(partner.entry->fields->supervisions, partner.entry->excerpt)
        .movedTo(output.withOnly(&partner), channel, channel, fields, report);
} catch (const Json::exception&) {
    report.leaveOut("supervisions");
    return std::nullopt;
}

} // namespace

CutSupervisions::CutSupervisions(Json supervisions, const Excerpt& excerpt) {
    // A supervision's times count from its cut's start, and an alignment's from the recording's.
    const std::optional<Conversion::Padding>& padding = excerpt.conversion.padding;
    const double cutStart = padding ? padding->offsetSeconds : excerpt.startSeconds;
    const double recordingStart = padding ? padding->offsetSeconds - padding->startSeconds : 0;
    m_cut = {cutStart, cutStart + (padding ? padding->seconds : excerpt.seconds.value_or(1e300))};
    const auto spanOf = [](double origin, double start, double duration) {
        return Span{origin + start, origin + start + duration};
    };
    std::vector<Span> spans;
    for (Json& entry : supervisions) {
        Supervision supervision{.span = spanOf(cutStart, entry.at("start"), entry.at("duration"))};
        if (entry.contains("alignment") && entry["alignment"].is_object())
            for (auto&& [kind, items] : entry["alignment"].items()) {
                Alignment& alignment = supervision.alignments.emplace_back(Alignment{.kind = kind});
                alignment.items = std::exchange(items, nullptr);
                for (const Json& item : alignment.items)
                    alignment.spans.push_back(
                        spanOf(recordingStart, fieldOf(item, 1, "start"), fieldOf(item, 2, "duration")));
                alignment.index = SpanIndex(alignment.spans);
            }
        supervision.entry = std::move(entry);
        spans.push_back(supervision.span);
        m_supervisions.push_back(std::move(supervision));
    }
    m_index = SpanIndex(spans);
}

// An item counts as heard where more than half of it is, so a word on the border of two segments goes to one of them.
Json CutSupervisions::movedItems(const Alignment& alignment, const ListedOutput& output, Span place) {
    std::multimap<double, Json> moved;
    LabelCounts uncounted;
    for (const std::size_t index : alignment.index.touching(partRead(output))) {
        const Span span = inClip(alignment.spans[index], output);
        for (const Span heard : moveSpan(output.timeMap, span, uncounted)) {
            const double middle = (heard.begin + heard.end) / 2;
            if (middle < place.begin || middle > place.end ||
                secondsHeard(output.timeMap, span, heard) < span.seconds() / 2)
                continue;
            Json item = alignment.items.at(index);
            setTimes(heard, output.shape, fieldOf(item, 1, "start"), fieldOf(item, 2, "duration"));
            moved.emplace(heard.begin, std::move(item));
        }
    }
    Json ordered = Json::array();
    for (auto& [begin, item] : moved)
        ordered.push_back(std::move(item));
    return ordered;
}

Json CutSupervisions::movedTo(const ListedOutput& output, const Json& formerChannel, const Json& channel,
                              FieldRewriter& fields, ListReport& report) const {
    Json moved = Json::array();
    ListedOutput asHeard = output;
    for (const std::size_t index : m_index.touching(partRead(output))) {
        const Supervision& supervision = m_supervisions[index];
        const Span span = inClip(supervision.span, output);
        if (output.isSegment && (span.end <= 0 || span.begin >= output.sourcePart.seconds.value_or(0)))
            continue;
        std::vector<Span> places = moveSpan(output.timeMap, span, report.labels);
        // Only silence has gone round the end, so the cut's one utterance is not split by it.
        if (places.size() > 1 && m_supervisions.size() == 1 && !output.changes.words)
            places = {{places.front().begin, places.back().end}};
        // lhotse lets a supervision reach out of its cut, with all its text.
        const bool liesInCut = supervision.span.begin > m_cut.begin - 0.02 && supervision.span.end < m_cut.end + 0.02;
        const bool isWhole =
            places.size() == 1 && ((liesInCut && !output.changes.words) || isHeardInOrder(output.timeMap, span));
        for (const Span place : places) {
            Json entry = supervision.entry;
            entry["id"] = fmt::format("{}-{}", output.id, moved.size());
            entry["recording_id"] = output.id;
            setTimes(place, output.shape, entry["start"], entry["duration"]);
            entry["channel"] = output.changes.channels
                                   ? channel
                                   : channelFor(entry.value("channel", formerChannel), formerChannel, channel);
            std::optional<std::string> words;
            for (const Alignment& alignment : supervision.alignments) {
                const Json& items = entry["alignment"][alignment.kind] = movedItems(alignment, output, place);
                if (!isWhole && !alignment.items.empty() && (alignment.kind == "word" || alignment.kind == "words"))
                    words = textOfWords(items, textAt(entry, "text"));
            }
            if (!isWhole && !textAt(entry, "text").empty()) {
                report.leftOutTranscripts += words ? 0 : 1;
                if (words)
                    entry["text"] = *words;
                else
                    entry.erase("text");
            }
            asHeard.changes.words = !isWhole;
            // As an inner object, since a length in it may be the supervision's and not the cut's.
            if (const Json& custom = memberOf(entry, "custom"); custom.is_object())
                entry["custom"] = fields.newValue("custom", custom, asHeard).value_or(custom);
            // lhotse refuses a supervision with no length.
            if (entry["duration"] > 0 || supervision.span.seconds() == 0)
                moved.push_back(std::move(entry));
        }
    }
    return moved;
}

Json supervisionsOfClips(const ListedOutput& output, const Json& own, FieldRewriter& fields, ListReport& report) {
    if (!output.hasPartners() && !output.isConversation && !own.empty())
        return own;
    std::vector<Json> all;
    for (const ListedSource& clip : output.clips) {
        std::optional<Json> moved = !clip.isOwn ? supervisionsOfCut(clip, output, fields, report)
                                    : own.is_null() || (own.empty() && output.isConversation) ? std::nullopt
                                                                                              : std::optional(own);
        for (Json& entry : moved ? *moved : moved.emplace(supervisionsOfWhole(clip, output, report))) {
            if (output.isConversation && memberOf(entry, "speaker").is_null())
                entry["speaker"] = clip.speaker;
            all.push_back(std::move(entry));
        }
    }
    std::ranges::stable_sort(all, {}, [](const Json& entry) { return entry["start"].get<double>(); });
    for (std::size_t index = 0; index < all.size(); ++index)
        all[index]["id"] = fmt::format("{}-{}", output.id, index);
    return all;
}

} // namespace sonoloom
