// lhotse's manifests of cuts and of recordings, also after perturb_speed(), perturb_volume(), resample() and pad().
#include "core/base/text.h"
#include "core/datasets/entry_fields.h"
#include "core/datasets/field_values.h"
#include "core/datasets/file_names.h"
#include "core/datasets/json_lists.h"
#include "core/datasets/lhotse_manifests.h"
#include "core/datasets/lhotse_supervisions.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>

namespace sonoloom {
namespace {

constexpr const char* targetKey = "target_recording";

bool isLhotseList(const ListInput& /*input*/, const ListStart& start) {
    const Json& entry = start.entry;
    // Other lists have keys of these names too, which hold text.
    const Json& sources = memberOf(entry, "sources");
    return (sources.is_array() && (sources.empty() || sources.front().is_object())) ||
           memberOf(entry, "recording").is_object() || textAt(entry, "type").ends_with("Cut");
}

// Of a padded cut: its one track that is not silence. Throws BadEntry for any other mix.
const Json& audibleTrackOf(const Json& mixed) {
    const Json* audible = nullptr;
    for (const Json& track : mixed["tracks"])
        if (textAt(track, "type") != "PaddingCut" && textAt(memberOf(track, "cut"), "type") != "PaddingCut" &&
            std::exchange(audible, &track) != nullptr)
            throw BadEntry(
                "it is a MixedCut of several recordings, and only padded cuts are read; save its audio first");
    if (audible == nullptr || !memberOf(*audible, "snr").is_null() || memberOf(*audible, "mute") == true ||
        !memberOf(mixed, "transforms").empty())
        throw BadEntry("it is a MixedCut that is more than a padded cut; save its audio first");
    return *audible;
}

// The entry itself, or the cut that it pads.
const Json* cutIn(const Json& entry) {
    return entry.contains("tracks") ? &memberOf(audibleTrackOf(entry), "cut") : &entry;
}

Conversion conversionOf(const Json& recording) {
    Conversion conversion;
    for (const Json& transform : memberOf(recording, "transforms")) {
        const std::string name = textAt(transform, "name");
        const Json& arguments = memberOf(transform, "kwargs");
        if (name == "Speed")
            conversion.speed *= numberAt(arguments, "factor").value_or(0);
        else if (name == "Volume")
            conversion.gain *= numberAt(arguments, "factor").value_or(1);
        else if (name == "Resample")
            conversion.rate = int(std::clamp(numberAt(arguments, "target_sampling_rate").value_or(1), 1.0, 1e9));
        else
            throw BadEntry(
                fmt::format("its recording has lhotse's transform {}, and only Speed, Volume and Resample are "
                            "applied here; save its audio first",
                            quotedName(name)));
    }
    if (!conversion.isValid())
        throw BadEntry("the speed, volume or rate of its recording's transforms is out of range");
    return conversion;
}

// The source that holds all the wanted channels.
DecodedFile audioOf(const Json& recording, const std::vector<int>& wanted) {
    const Json& sources = memberOf(recording, "sources");
    if (!sources.is_array() || sources.empty())
        throw BadEntry("its recording has no sources");
    for (const Json& source : sources) {
        const std::vector<int> held = channelsAt(source, "channels");
        std::vector<int> places;
        for (const int channel : wanted)
            if (const auto found = std::ranges::find(held, channel); found != held.end())
                places.push_back(int(found - held.begin()));
        if (places.size() < wanted.size() || (wanted.empty() && sources.size() > 1))
            continue;
        const std::string type = textAt(source, "type");
        if (type != "file" && type != "command")
            throw BadEntry(fmt::format("its source is of type \"{}\", and only files are read", printable(type)));
        const std::string written = textAt(source, "source");
        DecodedFile decoded = type == "file" ? DecodedFile{written, {}} : understandCommand(written);
        if (decoded.excerpt.channels.empty() && wanted != held)
            decoded.excerpt.channels = places;
        decoded.excerpt.conversion = conversionOf(recording);
        return decoded;
    }
    throw BadEntry("no one file holds all of its channels");
}

// A target that is one file just like the recording can go through the chain as its pair. Else this is empty.
std::string pairFileOf(const Json& cut, const ListInput& input) {
    const Json& custom = memberOf(cut, "custom");
    const Json& target = memberOf(custom, targetKey);
    const Json& sources = memberOf(target, "sources");
    if (!sources.is_array() || sources.size() != 1 || textAt(sources[0], "type") != "file" ||
        custom.contains(std::string(targetKey) + "_channel_selector") ||
        custom.contains(std::string(targetKey) + "_unaligned") ||
        memberOf(cut, "channel").size() != memberOf(sources[0], "channels").size())
        return {};
    for (const char* key : {"sampling_rate", "num_samples", "transforms", "channel_ids"})
        if (memberOf(target, key) != memberOf(cut["recording"], key))
            return {};
    const std::string file = input.locateAudio(textAt(sources[0], "source"));
    return isFile(file) ? file : "";
}

void readLhotseEntry(const Json& entry, const ListInput& input, ListedClip& clip, std::string& path) {
    const Json& cut = *cutIn(entry);
    const bool isCut = !entry.contains("sources");
    if (isCut && !cut.contains("recording"))
        throw BadEntry("the cut has no recording");
    const Json& recording = isCut ? cut["recording"] : entry;
    const DecodedFile decoded = audioOf(recording, channelsAt(cut, isCut ? "channel" : "channel_ids"));
    path = decoded.path;
    clip.excerpt = decoded.excerpt;
    if (!isCut)
        return;
    clip.recording = idOf(recording);
    clip.pairFile = pairFileOf(cut, input);
    const double start = numberAt(cut, "start").value_or(0);
    const std::optional<double> seconds = numberAt(cut, "duration");
    if (!entry.contains("tracks")) {
        clip.excerpt.startSeconds = start;
        clip.excerpt.seconds = seconds;
        return;
    }
    Conversion::Padding& padding = clip.excerpt.conversion.padding.emplace(
        Conversion::Padding{.startSeconds = start,
                            .seconds = seconds.value_or(0),
                            .offsetSeconds = numberAt(audibleTrackOf(entry), "offset").value_or(0)});
    for (const Json& track : entry["tracks"])
        padding.totalSeconds =
            std::max(padding.totalSeconds,
                     numberAt(track, "offset").value_or(0) + numberAt(memberOf(track, "cut"), "duration").value_or(0));
    if (!clip.excerpt.conversion.isValid())
        throw BadEntry("its padding is too long");
}

// Its custom fields, and what all its supervisions agree on. Its text is theirs, if they all have one and lie in the
// cut.
EntryFields fieldsOfCut(const Json& cut) {
    EntryFields fields{.supervisions = memberOf(cut, "supervisions")};
    std::multimap<double, std::string> texts;
    bool hasAllText = true;
    for (bool isFirst = true; const Json& supervision : fields.supervisions) {
        Json own = memberOf(supervision, "custom").is_object() ? supervision["custom"] : Json::object();
        for (const char* key : {"speaker", "language", "gender"})
            if (supervision.contains(key))
                own[key] = supervision[key];
        if (std::exchange(isFirst, false))
            fields.values = own;
        for (auto&& [name, value] : fields.values.items())
            if (memberOf(own, name) != value)
                value = nullptr;
        const double start = quantityIn(memberOf(supervision, "start")).value_or(0);
        const double end = start + quantityIn(memberOf(supervision, "duration")).value_or(0);
        hasAllText = hasAllText && !texts.emplace(start, textAt(supervision, "text"))->second.empty() &&
                     start > -0.02 && end < quantityIn(memberOf(cut, "duration")).value_or(end) + 0.02;
    }
    if (memberOf(cut, "custom").is_object())
        fields.values.update(cut["custom"]);
    for (const auto& [start, text] : texts)
        if (hasAllText)
            fields.text += (fields.text.empty() ? "" : " ") + text;
    return fields;
}

class LhotseWriter {
public:
    LhotseWriter(const ListInput& input, const ListRewrite& rewrite)
        : m_rewrite(rewrite), m_fields(input, rewrite.report, ClassForm::ListIfSeveral) {}

    // The fields that depend on the audio: all of a recording, and those of a cut that are set here.
    Json entryFor(const Json& former, const ListedOutput& output) {
        Json recording = lhotseRecordingOf(output.id, output.absolutePath, output.shape);
        const bool isCut = !former.contains("sources");
        if (!isCut && !output.features)
            return recording;
        if (std::exchange(m_cutIndex, output.entryIndex) != output.entryIndex || !m_supervisions) {
            m_cut = isCut ? *cutIn(former) : Json::object();
            m_supervisions.emplace(std::exchange(m_cut["supervisions"], nullptr), output.entry->excerpt);
        }
        Json entry = m_cut;
        const Json channel = lhotseChannelsOf(output.shape);
        if (entry.erase("features") > 0)
            m_rewrite.report.leaveOut("features");
        entry["supervisions"] = m_supervisions->movedTo(output.withOnly(nullptr), entry.value("channel", channel),
                                                        channel, m_fields, m_rewrite.report);
        if (output.takesPartners)
            entry["supervisions"] = supervisionsOfClips(output, entry["supervisions"], m_fields, m_rewrite.report);
        entry["id"] = output.id;
        entry["start"] = 0;
        entry["duration"] = output.shape.seconds();
        entry["channel"] = channel;
        entry["recording"] = recording;
        if (memberOf(entry, "custom").is_object())
            rewriteCustom(entry["custom"], output);
        if (output.features)
            nameArray(entry, output.absolutePath, *output.features);
        entry["type"] = output.shape.rows == 1 ? "MonoCut" : "MultiCut";
        return entry;
    }

private:
    // lhotse cuts another recording or an array by the cut's own times, which have changed.
    void rewriteCustom(Json& custom, const ListedOutput& output) {
        const Json former = custom;
        std::vector<std::string_view> known;
        for (const auto& [name, value] : former.items()) {
            const bool isAudio = value.contains("sources") || value.contains("recording");
            if (name == targetKey && !output.entry->pairFile.empty() && output.taps.contains("pair")) {
                const std::filesystem::path file =
                    std::filesystem::canonical(m_rewrite.destination.parent_path()) / output.taps.at("pair");
                custom[name] = lhotseRecordingOf(output.id + "-target", file, output.shape);
            } else if (isAudio ? output.changes.timing || output.changes.pitch ||
                                     output.shape.rate != output.sourceShape.rate
                               : value.contains("storage_type") || value.contains("array")) {
                custom.erase(name);
                custom.erase(name + "_channel_selector");
                m_rewrite.report.leaveOut(name);
            }
            if (isAudio)
                known.emplace_back(name);
        }
        m_fields.rewrite(custom, output, known);
    }

    // lhotse's own "features" have a row for each frame, and ours one for each band, so they are a custom array.
    static void nameArray(Json& entry, const std::filesystem::path& file, const Shape& features) {
        entry.erase("recording");
        entry["custom"]["feats"] = {{"storage_type", "numpy_files"},
                                    {"storage_path", file.parent_path()},
                                    {"storage_key", file.filename()},
                                    {"shape", {features.rows, features.frames}}};
    }

    const ListRewrite& m_rewrite;
    FieldRewriter m_fields;
    std::int64_t m_cutIndex = -1;
    Json m_cut; // Without its supervisions.
    std::optional<CutSupervisions> m_supervisions;
};

ListReading readLhotse(const ListInput& input, const ClipVisitor& visit) {
    ListReading reading{.layout = "a lhotse manifest of cuts", .path = quotedName("sources")};
    const ClipDescriber describer(input.options());
    readJsonList(input, visit, [&](const Json& entry, ListedClip& clip, std::string& path) {
        reading.hasSupervisions = !entry.contains("sources");
        if (entry.contains("sources"))
            reading.layout = "a lhotse manifest of recordings";
        readLhotseEntry(entry, input, clip, path);
        if (describer)
            describer.describe(clip, fieldsOfCut(*cutIn(entry)));
        if (entry.contains("sources") || !reading.text.empty())
            return;
        reading.times = R"("start" and "duration", in seconds)";
        if (std::ranges::any_of(memberOf(*cutIn(entry), "supervisions"),
                                [](const Json& one) { return one.contains("text"); }))
            reading.text = quotedName("supervisions");
    });
    reading.write = [input](const ListRewrite& rewrite) {
        LhotseWriter writer(input, rewrite);
        writeJsonList(input, rewrite,
                      [&](const Json& entry, const ListedOutput& output) { return writer.entryFor(entry, output); });
    };
    return reading;
}

} // namespace

extern const ListLayout lhotseLayout{.recognise = isLhotseList, .read = readLhotse, .holdsTimes = true};

} // namespace sonoloom
