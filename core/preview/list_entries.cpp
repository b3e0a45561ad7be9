#include "core/preview/list_entries.h"

#include "core/base/error.h"
#include "core/datasets/audio_folder_list.h"
#include "core/datasets/entry_fields.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace sonoloom {

std::vector<SharedEntry> listEntriesOf(std::span<const ClipRef> clips, const std::stop_token& stop) {
    std::vector<SharedEntry> entries(clips.size());
    if (clips.empty() || clips.front().root.empty() || clips.front().root == clips.front().file)
        return entries;
    ListOptions options = clips.front().list;
    options.describesClips = options.keepsFields = true;
    const ListInput input(clips.front().root, options);
    const ListLayout* layout = listLayoutOf(input);
    if (layout == nullptr)
        return entries;
    if (layout->describesFolder) {
        const auto described = describedFilesOf(input);
        for (std::size_t index = 0; index < clips.size(); ++index)
            if (const auto found = described.find(clips[index].key); found != described.end())
                entries[index] = std::make_shared<const ListedClip>(found->second);
        return entries;
    }
    layout->read(input, [&](ListedClip&& entry) {
        if (stop.stop_requested())
            throw Cancelled();
        // Entries that share an id have other keys, so the audio decides, and then the id.
        for (std::size_t index = 0; index < clips.size(); ++index)
            if (const ClipRef& clip = clips[index];
                entry.file == clip.file.native() && entry.excerpt == clip.part &&
                (!entries[index] || (entry.id == clip.key && entries[index]->id != clip.key)))
                entries[index] = std::make_shared<const ListedClip>(entry);
    });
    return entries;
}

std::string transcriptOf(const ListedClip& entry) {
    return entry.fields ? entry.fields->text : "";
}

std::vector<std::pair<std::string, std::string>> otherFieldsOf(const ListedClip& entry) {
    std::vector<std::pair<std::string, std::string>> fields;
    if (!entry.fields)
        return fields;
    for (const auto& [name, value] : entry.fields->values.items()) {
        std::string text =
            value.is_string() ? value.get<std::string>() : value.dump(-1, ' ', false, Json::error_handler_t::replace);
        if (!value.is_null() && !text.empty() && text != entry.fields->text)
            fields.emplace_back(name, std::move(text));
    }
    return fields;
}

LabelTrack labelsInEntry(const ListedClip& entry) {
    LabelTrack track;
    if (!entry.fields)
        return track;
    if (const auto& events = entry.fields->events)
        for (const EntryFields::Event& event : *events)
            track.labels.push_back({.span = event.span, .text = event.label});
    const std::optional<Conversion::Padding>& padding = entry.excerpt.conversion.padding;
    const double cutStart = padding ? padding->offsetSeconds - entry.excerpt.startSeconds : 0;
    for (const Json& supervision : entry.fields->supervisions) {
        const Json& start = memberOf(supervision, "start");
        const Json& duration = memberOf(supervision, "duration");
        if (!start.is_number() || !duration.is_number())
            continue;
        const double begin = cutStart + start.get<double>();
        std::string words = scalarText(memberOf(supervision, "speaker"));
        const std::string text = scalarText(memberOf(supervision, "text"));
        words.append(words.empty() || text.empty() ? "" : ": ").append(text);
        track.labels.push_back({.span = {begin, begin + duration.get<double>()}, .text = words});
    }
    return track;
}

} // namespace sonoloom
