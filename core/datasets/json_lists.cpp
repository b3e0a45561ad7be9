#include "core/datasets/json_lists.h"

#include "core/base/file_error.h"
#include "core/base/json_records.h"
#include "core/base/text.h"
#include "core/datasets/field_names.h"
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

void addTextKeys(const Json& entry, std::vector<std::string>& keys) {
    constexpr std::size_t mostKeys = 8;
    for (auto member = entry.begin(); entry.is_object() && member != entry.end() && keys.size() < mostKeys; ++member)
        if (member->is_string() && std::ranges::count(keys, member.key()) == 0 &&
            meaningOf(member.key()).kind == FieldMeaning::Kind::Text)
            keys.push_back(member.key());
}

std::string readJsonList(const ListInput& input, const ClipVisitor& visit,
                         const std::function<void(const Json&, ListedClip&, std::string&)>& readEntry) {
    std::int64_t entriesToLookAt = 20;
    std::vector<std::string> textKeys;
    JsonRecords records = input.records();
    for (Json entry; records.next(entry);) {
        if (entriesToLookAt-- > 0)
            addTextKeys(entry, textKeys);
        ListedClip clip{.id = idOf(entry)};
        std::string path;
        readOrFail(clip, records.reader(), [&] {
            if (!entry.is_object())
                throw BadEntry("it is " + whatIsNotAnEntry());
            readEntry(entry, clip, path);
            clip.weight = numberAt(entry, "weight").value_or(1);
            clip.file = input.locateAudio(path);
        });
        nameByPath(clip, path);
        visit(std::move(clip));
    }
    return quotedNames(textKeys);
}

void writeJsonList(const ListInput& input, const ListRewrite& rewrite,
                   const std::function<Json(const Json&, const ListedOutput&)>& rewriteEntry) {
    JsonRecords records = input.records();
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
        throw badFile(input.path(),
                      "the audio is written, but no list can be made from this one: " + printable(error.what()));
    }
    if (records.isList())
        file.write(index < 0 ? "[]\n" : "\n]\n");
    file.commit();
}

} // namespace sonoloom
