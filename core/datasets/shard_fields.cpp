#include "core/datasets/shard_fields.h"

#include "core/audio/audio_folder.h"
#include "core/base/error.h"
#include "core/base/json_records.h"
#include "core/base/text.h"
#include "core/base/text_file.h"
#include "core/datasets/entry_fields.h"
#include "core/datasets/label_file.h"
#include "core/datasets/timed_text.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace sonoloom {
namespace {

// "words" and "json" for the field "words.JSON".
struct FieldParts {
    explicit FieldParts(std::string_view field)
        : prefix(field.substr(0, field.rfind('.') == std::string_view::npos ? 0 : field.rfind('.'))),
          extension(lowerCase(field.substr(field.rfind('.') + 1))) {}

    // They stand between spaces.
    bool hasExtension(std::string_view extensions) const {
        return std::ranges::count(wordsOf(extensions), extension) > 0;
    }

    std::string prefix;
    std::string extension;
};

constexpr std::string_view textFieldExtensions = "txt text transcript lab";
constexpr std::string_view arrayFieldExtensions = "ark h5 hdf5 npy npz pt pth safetensors ten tenbin tb";
constexpr std::string_view numberFieldExtensions = "cls cls2 id index inx";
constexpr std::string_view imageFieldExtensions = "bmp gif jpeg jpg pbm pgm png ppm tif tiff webp";
constexpr std::int64_t longestNameBytes = 256; // Of a member of an unknown kind that may name a speaker or a class.
// What these hold is not looked into, and may be times.
constexpr std::string_view opaqueFieldExtensions =
    "ass cbor csv eaf gz jams jsonl lrc mid midi mp msg msgpack pickle pkl pyd sbv ssa stm tsv ttml uem xml yaml yml";

bool isLabelExtension(const std::string& extension) {
    return std::ranges::any_of(labelLayouts, [&](const LabelLayout* layout) {
        return std::ranges::any_of(wordsOf(layout->suffixes),
                                   [&](std::string_view suffix) { return lowerCase(suffix) == '.' + extension; });
    });
}

// For a member of an unknown kind, which is most often a class or an image.
bool isTextWithTimes(const TarShard& shard, const TarShard::Member& member) {
    constexpr int mostLinesRead = 50;
    try {
        LineReader reader(shard.pathOf(member));
        std::string line;
        for (int lines = 0; lines < mostLinesRead && reader.nextPart(line); ++lines)
            if (!parseNumber(line) && showsTime(line))
                return true;
    } catch (const FileError&) {
        // It is not text.
    }
    return false;
}

// "B.JSON" and "c.json" have the same field to WebDataset, but not to `datasets`.
std::string usualFieldName(std::string_view field) {
    const bool hasLowerCase = std::ranges::any_of(field, [](char letter) { return letter >= 'a' && letter <= 'z'; });
    return hasLowerCase ? std::string(field) : lowerCase(field);
}

// What a member of text is called as a field: "text" for "txt", "speaker" for "speaker.txt", and "cls" for "cls".
std::string nameOfTextMember(const std::string& field) {
    const FieldParts parts(field);
    return !parts.hasExtension(textFieldExtensions) ? field : parts.prefix.empty() ? "text" : parts.prefix;
}

} // namespace

EntryFields fieldsOfExample(const TarShard& shard, std::int64_t place, bool withTranscripts) {
    EntryFields fields;
    for (const TarShard::Member* member : shard.example(place).others) {
        const std::string field = usualFieldName(shard.fieldOf(*member));
        const FieldParts parts(field);
        const std::string name = nameOfTextMember(field);
        try {
            if (parts.extension == "json") {
                const Json value = recordFrom(readTextFile(shard.pathOf(*member), 64 * mebibyte, "a JSON file"));
                if (value.is_object() && meaningOf(parts.prefix).kind == FieldMeaning::Kind::Other)
                    fields.values.update(value);
                else if (!value.is_discarded())
                    fields.values[parts.prefix.empty() ? field : parts.prefix] = value;
            } else if ((withTranscripts || name != "text") &&
                       (parts.hasExtension(textFieldExtensions) || member->size <= longestNameBytes ||
                        meaningOf(name).kind == FieldMeaning::Kind::Text) &&
                       !holdsTimeLabels(shard, *member)) {
                fields.values[name] = trimmed(readTextFile(shard.pathOf(*member), 64 * mebibyte, "a text"));
            }
        } catch (const FileError&) {
            // It is not text.
        }
    }
    return fields;
}

bool holdsTimeLabels(const TarShard& shard, const TarShard::Member& member) {
    const FieldParts parts(shard.fieldOf(member));
    if (!parts.hasExtension(textFieldExtensions))
        return isLabelExtension(parts.extension);
    try {
        return readLabels(shard.pathOf(member)).has_value();
    } catch (const Error&) {
        return true;
    }
}

std::vector<ShardFields::Field> ShardFields::of(ListedOutput output, std::span<const std::string> made,
                                                std::size_t labelCount) {
    output.changes.timing = m_changes.timing;
    output.changes.pitch = m_changes.pitch;
    std::vector<Field> fields;
    for (const TarShard::Member* member : m_shard.example(output.entryIndex).others) {
        Field field{.name = usualFieldName(m_shard.fieldOf(*member)), .source = member};
        const auto isSame = [name = lowerCase(field.name)](std::string_view other) { return lowerCase(other) == name; };
        if (std::ranges::any_of(made.last(labelCount), isSame, fieldOfMember))
            continue;
        if (member->problem == TarShard::Member::Problem::None && addClasses(field, output, fields))
            continue;
        if (member->problem == TarShard::Member::Problem::None && std::ranges::none_of(made, isSame, fieldOfMember) &&
            std::ranges::none_of(fields, isSame, &Field::name) && keepTrue(field, output))
            fields.push_back(std::move(field));
        else
            m_report.leaveOut(field.name);
    }
    std::ranges::sort(fields, {}, &Field::name);
    return fields;
}

bool ShardFields::addClasses(const Field& field, const ListedOutput& output, std::vector<Field>& fields) {
    if (!output.takesPartners && output.events.empty())
        return false;
    const FieldParts parts(field.name);
    const bool isJson = parts.extension == "json";
    const std::string name = isJson ? parts.prefix : nameOfTextMember(field.name);
    const std::string suffix = weightsFieldOf("");
    const std::string owner = name.ends_with(suffix) ? name.substr(0, name.size() - suffix.size()) : name;
    if ((!output.takesPartners && !isJson) || !m_rewriter.isClass(owner))
        return false;
    Json entry = fieldsOfExample(m_shard, output.entryIndex, false).values;
    if (const Json number = fromJsonText(textAt(entry, owner)); !isJson && number.is_number_integer())
        entry[owner] = number;
    const std::optional<FieldRewriter::Classes> classes = m_rewriter.newClasses(entry, owner, output);
    if (!classes || name != owner)
        return classes.has_value();
    const auto add = [&](const std::string& stem, const Json& value) {
        if (std::ranges::count(fields, stem + ".json", &Field::name) == 0)
            fields.push_back({.name = stem + ".json", .source = field.source, .content = toJsonText(value)});
    };
    add(name, classes->value);
    if (output.takesPartners || !classes->weights.is_null())
        add(weightsFieldOf(name), classes->weights);
    return true;
}

bool ShardFields::keepTrue(Field& field, const ListedOutput& output) {
    const FieldParts parts(field.name);
    const bool isUnchanged =
        !m_changes.timing && !m_changes.pitch && !m_changes.words && output.shape.rate == output.sourceShape.rate;
    // An array is taken to be computed from the samples, unless its name says otherwise.
    if (parts.hasExtension(arrayFieldExtensions))
        return isUnchanged &&
               std::ranges::count(wordsOf("class cls label labels target targets"), lowerCase(parts.prefix)) > 0;
    if (isAudioExtension('.' + parts.extension) || parts.hasExtension(opaqueFieldExtensions) ||
        holdsTimeLabels(m_shard, *field.source))
        return isUnchanged && meaningOf(parts.prefix).kind != FieldMeaning::Kind::Measure;
    if (output.changes.timing && !parts.hasExtension("json") && !parts.hasExtension(textFieldExtensions) &&
        meaningOf(field.name).kind == FieldMeaning::Kind::Other && isTextWithTimes(m_shard, *field.source))
        return false;
    try {
        return parts.extension == "json" ? keepJsonTrue(field, output) : keepTextTrue(field, output);
    } catch (const FileError&) {
        return false;
    }
}

bool ShardFields::keepJsonTrue(Field& field, const ListedOutput& output) {
    const std::string text = readTextFile(m_shard.pathOf(*field.source), 64 * mebibyte, "a JSON file");
    const Json before = recordFrom(text);
    if (before.is_discarded())
        return false;
    const std::string name = FieldParts(field.name).prefix;
    Json after = before;
    if (before.is_object() && meaningOf(name).kind == FieldMeaning::Kind::Other) {
        m_rewriter.rewriteExample(after, output,
                                  std::string(m_shard.index().nameOf(*m_shard.example(output.entryIndex).audio)));
    } else {
        after = m_rewriter.newValue(name.empty() ? field.name : name, before, output).value_or(before);
    }
    if (after != before || std::ssize(text) != field.source->size)
        field.content = toJsonText(after);
    return true;
}

// A value that is left out leaves its member empty.
bool ShardFields::keepTextTrue(Field& field, const ListedOutput& output) {
    const FieldParts parts(field.name);
    const bool isText = parts.hasExtension(textFieldExtensions);
    std::string name = isText && !parts.prefix.empty() ? parts.prefix : field.name;
    const FieldMeaning::Kind kind = meaningOf(name).kind;
    if (!isText && kind == FieldMeaning::Kind::Other && !output.takesPartners)
        return true;
    // Only short text is compared with the partners'. WebDataset cannot decode a number's member that is empty.
    if (!isText && kind == FieldMeaning::Kind::Other &&
        (field.source->size > longestNameBytes || parts.hasExtension(numberFieldExtensions) ||
         parts.hasExtension(imageFieldExtensions)))
        return false;
    const std::string before(trimmed(readTextFile(m_shard.pathOf(*field.source), 64 * mebibyte, "a text")));
    // "original.txt" and "en.txt" are transcripts, and "speaker.txt" is not.
    const bool tellsNothing = kind == FieldMeaning::Kind::Other || kind == FieldMeaning::Kind::Origin;
    if (isText && tellsNothing && (parts.prefix.empty() || wordsOf(before).size() > 1)) {
        // A partner's text must be in the same language, so it is looked for under the member's own name.
        if (!output.hasPartners() || parts.prefix.empty())
            name = "text";
        else if (!m_rewriter.isSpeaker(name))
            m_rewriter.define(name, FieldMeaning::Kind::Text);
    }
    if (const std::optional<Json> after = m_rewriter.newValue(name, before, output))
        field.content = after->is_string() ? after->get<std::string>() : after->is_null() ? "" : toJsonText(*after);
    return true;
}

} // namespace sonoloom
