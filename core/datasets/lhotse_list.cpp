// lhotse's manifests of cuts and of recordings. A cut's supervisions and their alignments move with its audio.
#include "core/base/text.h"
#include "core/datasets/json_lists.h"
#include "core/time/span_index.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <utility>

namespace sonoloom {
namespace {

bool isLhotseList(const std::filesystem::path& /*path*/, const Json& entry) {
    return entry.contains("sources") || entry.contains("recording") || textAt(entry, "type").ends_with("Cut");
}

void readLhotseEntry(const Json& entry, ListedClip& clip, std::string& path) {
    const bool isCut = !entry.contains("sources");
    if (isCut && !entry.contains("recording"))
        throw BadEntry(entry.contains("tracks") ? "it is a MixedCut, and only cuts of one recording are read"
                                                : "the cut has no recording");
    const Json& recording = isCut ? entry["recording"] : entry;
    if (!recording.contains("sources") || !recording["sources"].is_array() || recording["sources"].empty())
        throw BadEntry("its recording has no sources");
    if (recording.contains("transforms") && !recording["transforms"].empty())
        throw BadEntry("its recording has lhotse transforms, which are not applied here; save its audio first");
    const std::vector<int> wanted = channelsAt(entry, isCut ? "channel" : "channel_ids");
    for (const Json& source : recording["sources"]) {
        const std::vector<int> held = channelsAt(source, "channels");
        std::vector<int> places;
        for (const int channel : wanted)
            if (const auto found = std::ranges::find(held, channel); found != held.end())
                places.push_back(int(found - held.begin()));
        if (places.size() < wanted.size() || (wanted.empty() && recording["sources"].size() > 1))
            continue;
        const std::string type = textAt(source, "type");
        if (type != "file" && type != "command")
            throw BadEntry(fmt::format("its source is of type \"{}\", and only files are read", printable(type)));
        const std::string written = textAt(source, "source");
        const DecodedFile decoded = type == "file" ? DecodedFile{written, {}} : understandCommand(written);
        path = decoded.path;
        clip.excerpt = decoded.excerpt;
        if (clip.excerpt.channels.empty() && wanted != held)
            clip.excerpt.channels = places;
        if (isCut) {
            clip.recording = idOf(recording);
            clip.excerpt.startSeconds = numberAt(entry, "start").value_or(0);
            clip.excerpt.seconds = numberAt(entry, "duration");
        }
        return;
    }
    throw BadEntry("no one file holds all of its channels");
}

// Moves the supervisions of one cut to where they are heard in its output.
class SupervisionMover {
public:
    SupervisionMover(const ListedOutput& output, Json formerChannel, Json channel)
        : m_output(output), m_formerChannel(std::move(formerChannel)), m_channel(std::move(channel)),
          m_offsetSeconds(output.sourcePart.startSeconds) {}

    // Adds an entry to `moved` for each place where the supervision is heard. Its times count from its cut's start.
    void add(const Json& supervision, Json& moved, LabelCounts& counts) const {
        const double begin =
            supervision.at("start").get<double>() + m_output.entry.excerpt.startSeconds - m_offsetSeconds;
        const Span span{begin, begin + supervision.at("duration").get<double>()};
        const bool inOtherSegment =
            m_output.isSegment && (span.end <= 0 || span.begin >= m_output.sourcePart.seconds.value_or(0));
        if (inOtherSegment)
            return;
        const std::vector<Span> places = moveSpan(m_output.timeMap, span, counts);
        for (const Span place : places) {
            Json entry = supervision;
            entry["id"] = fmt::format("{}-{}", m_output.id, moved.size());
            entry["recording_id"] = m_output.id;
            setTimes(place, entry["start"], entry["duration"]);
            entry["channel"] = channelFor(supervision.value("channel", m_formerChannel));
            if (entry.contains("alignment"))
                for (Json& items : entry["alignment"])
                    items = movedAlignment(items, place);
            moved.push_back(std::move(entry));
        }
    }

private:
    // The output numbers the cut's channels from 0. If the chain changed their number, all of them may hold the
    // speaker.
    Json channelFor(const Json& former) const {
        if (!m_channel.is_array() || m_channel.size() != m_formerChannel.size())
            return m_channel;
        Json places = Json::array();
        for (std::size_t place = 0; place < m_formerChannel.size(); ++place)
            if (std::find(former.begin(), former.end(), m_formerChannel.at(place)) != former.end())
                places.push_back(place);
        return places.empty() ? m_channel : former.is_array() ? places : places[0];
    }

    // Rounds the times to whole frames, and keeps them within the output.
    void setTimes(Span span, Json& start, Json& duration) const {
        const Shape& shape = m_output.shape;
        const FrameRange frames =
            FrameRange{std::llround(span.begin * shape.rate), std::llround(span.end * shape.rate)}.within(
                shape.range());
        start = double(frames.begin) / shape.rate;
        duration = double(frames.size()) / shape.rate;
    }

    // An item is a list of symbol, start, duration and score, or an object. Its times count from the recording's
    // start.
    Json movedAlignment(const Json& items, Span within) const {
        std::multimap<double, Json> moved;
        LabelCounts uncounted;
        for (Json item : items) {
            Json& start = item.is_array() ? item.at(1) : item.at("start");
            Json& duration = item.is_array() ? item.at(2) : item.at("duration");
            const double begin = start.get<double>() - m_offsetSeconds;
            for (const Span place : moveSpan(m_output.timeMap, {begin, begin + duration.get<double>()}, uncounted)) {
                const double middle = (place.begin + place.end) / 2;
                setTimes(place, start, duration);
                if (middle >= within.begin && middle <= within.end)
                    moved.emplace(place.begin, item);
            }
        }
        Json ordered = Json::array();
        for (auto& [begin, item] : moved)
            ordered.push_back(std::move(item));
        return ordered;
    }

    const ListedOutput& m_output;
    Json m_formerChannel;
    Json m_channel;
    double m_offsetSeconds; // Where the clip starts in its recording.
};

// A cut, with its supervisions set apart, so that a segment of a long cut pays only for its own.
class IndexedCut {
public:
    explicit IndexedCut(Json entry) : m_entry(std::move(entry)) {
        if (!m_entry.contains("sources") && m_entry.contains("supervisions"))
            m_supervisions = std::exchange(m_entry["supervisions"], nullptr);
        std::vector<Span> spans;
        for (const Json& supervision : m_supervisions) {
            const double begin = supervision.at("start");
            spans.push_back({begin, begin + supervision.at("duration").get<double>()});
        }
        m_index = SpanIndex(spans);
    }

    const Json& withoutSupervisions() const { return m_entry; }

    void forEachSupervisionOf(const ListedOutput& output, const std::function<void(const Json&)>& visit) const {
        // The mover decides exactly, so this need only miss none.
        const double margin = output.isSegment ? 1e-3 : std::numeric_limits<double>::infinity();
        const double begin = output.sourcePart.startSeconds - output.entry.excerpt.startSeconds;
        for (const std::size_t index :
             m_index.touching({begin - margin, begin + output.sourcePart.seconds.value_or(0) + margin}))
            visit(m_supervisions.at(index));
    }

private:
    Json m_entry;
    Json m_supervisions;
    SpanIndex m_index;
};

// The fields that depend on the audio: all of a recording, and those of a cut that are set here.
Json withLhotseAudioFields(const IndexedCut& cut, const ListedOutput& output, LabelCounts& supervisions) {
    Json entry = cut.withoutSupervisions();
    const Shape& shape = output.shape;
    std::vector<int> channels(std::size_t(shape.rows));
    std::iota(channels.begin(), channels.end(), 0);
    Json recording = {
        {"id", output.id},
        {"sources", Json::array({{{"type", "file"}, {"channels", channels}, {"source", output.absolutePath}}})},
        {"sampling_rate", shape.rate},
        {"num_samples", shape.frames},
        {"duration", shape.seconds()},
        {"channel_ids", channels}};
    if (entry.contains("sources"))
        return recording;

    const Json channel = shape.rows == 1 ? Json(0) : Json(channels);
    const SupervisionMover mover(output, entry.value("channel", channel), channel);
    Json moved = Json::array();
    cut.forEachSupervisionOf(output, [&](const Json& supervision) { mover.add(supervision, moved, supervisions); });
    entry.erase("features");
    entry["id"] = output.id;
    entry["start"] = 0;
    entry["duration"] = shape.seconds();
    entry["channel"] = channel;
    entry["supervisions"] = std::move(moved);
    entry["recording"] = std::move(recording);
    entry["type"] = shape.rows == 1 ? "MonoCut" : "MultiCut";
    return entry;
}

void writeLhotseList(const ListRewrite& rewrite) {
    std::optional<IndexedCut> cut;
    std::int64_t cutIndex = -1;
    writeJsonList(rewrite, [&](const Json& entry, const ListedOutput& output) {
        if (std::exchange(cutIndex, output.entryIndex) != output.entryIndex || !cut)
            cut.emplace(entry);
        return withLhotseAudioFields(*cut, output, rewrite.labelCounts);
    });
}

} // namespace

extern const ListLayout lhotseLayout{
    .recognise = isLhotseList,
    .read = [](const std::filesystem::path& file,
               const ClipVisitor& visit) { readJsonList(file, visit, readLhotseEntry); },
    .write = writeLhotseList,
    .holdsTimes = true};

} // namespace sonoloom
