#include "core/datasets/json_lists.h"

#include "core/base/file_error.h"
#include "core/base/json_records.h"
#include "core/base/text.h"
#include "core/datasets/list_file.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace sonoloom {
namespace {

std::string asWritten(const Json& value) {
    return value.is_string() ? value.get<std::string>() : toJsonText(value);
}

std::optional<double> numberIn(const Json& value) {
    return value.is_number()   ? value.get<double>()
           : value.is_string() ? parseNumber(value.get<std::string>())
                               : std::nullopt;
}

} // namespace

std::optional<double> numberAt(const Json& entry, const char* key) {
    const auto found = entry.find(key);
    if (found == entry.end() || found->is_null())
        return std::nullopt;
    return requireNonNegative(numberIn(*found), key, asWritten(*found));
}

std::vector<int> channelsAt(const Json& entry, const char* key) {
    std::vector<int> channels;
    const auto found = entry.find(key);
    if (found == entry.end())
        return channels;
    if (found->size() > mostFileChannels)
        throw BadEntry(fmt::format("it names more than {} channels", mostFileChannels));
    for (const Json& channel : *found)
        channels.push_back(requireChannel(numberIn(channel), asWritten(channel)));
    return channels;
}

std::string idOf(const Json& entry) {
    const auto found = entry.find("id");
    return found != entry.end() && found->is_number() ? found->dump() : textAt(entry, "id");
}

void readJsonList(const std::filesystem::path& file, const ClipVisitor& visit,
                  void (*readEntry)(const Json&, ListedClip&, std::string&)) {
    JsonRecords records(file);
    for (Json entry; records.next(entry);) {
        ListedClip clip{.id = idOf(entry)};
        std::string path;
        readOrFail(clip, records.reader(), [&] {
            if (!entry.is_object())
                throw BadEntry("it is " + whatIsNotAnEntry());
            readEntry(entry, clip, path);
            clip.weight = numberAt(entry, "weight").value_or(1);
            clip.file = locateAudio(path, file.parent_path());
        });
        nameByPath(clip, path);
        visit(std::move(clip));
    }
}

void writeJsonList(const ListRewrite& rewrite,
                   const std::function<Json(const Json&, const ListedOutput&)>& rewriteEntry) {
    JsonRecords records(rewrite.input);
    ListFile file(rewrite);
    Json entry;
    std::int64_t index = -1;
    try {
        rewrite.forEachOutput([&](const ListedOutput& output) {
            const bool isFirst = index < 0;
            for (; index < output.entryIndex; ++index)
                records.next(entry);
            const std::string text = toJsonText(rewriteEntry(entry, output));
            file.write(records.isList() ? (isFirst ? "[\n" : ",\n") + text : text + '\n');
        });
    } catch (const Json::exception& error) {
        throw badFile(rewrite.input,
                      "the audio is written, but no list can be made from this one: " + printable(error.what()));
    }
    if (records.isList())
        file.write(index < 0 ? "[]\n" : "\n]\n");
    file.commit();
}

} // namespace sonoloom
