// SpeechBrain's manifests: a table with the columns "ID", "duration" and "wav", or one JSON object with a member for
// each clip. "start" and "stop" count samples, and a duration beside them may be the whole file's.
#include "core/audio/audio_folder.h"
#include "core/datasets/entry_fields.h"
#include "core/datasets/file_names.h"
#include "core/datasets/json_lists.h"
#include "core/datasets/list_file.h"
#include "core/datasets/table_lists.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cmath>

namespace sonoloom {
namespace {

// A table of this form whose start and stop are seconds, or milliseconds that fit its durations, is an ordinary one.
bool countsSamples(const TableSample& table) {
    const auto numberIn = [&](const Cells& row, std::string_view name) {
        return parseNumber(table.find(name).in(row)).value_or(0);
    };
    const auto hasDecimals = [&](const Cells& row) {
        return numberIn(row, "start") != std::floor(numberIn(row, "start")) ||
               numberIn(row, "stop") != std::floor(numberIn(row, "stop"));
    };
    return std::ranges::none_of(table.rows, hasDecimals) && std::ranges::any_of(table.rows, [&](const Cells& row) {
               const double span = numberIn(row, "stop") - numberIn(row, "start");
               return span > std::max(numberIn(row, "duration") + 1, 100.0) &&
                      (table.find("id").in(table.names) == "ID" ||
                       std::abs(span / 1000 - numberIn(row, "duration")) > 0.011);
           });
}

bool isSpeechBrainCsv(const ListInput& /*input*/, const ListStart& start) {
    const TableSample* table = start.table;
    return table != nullptr && table->hasAll("id wav duration") &&
           (table->hasAll("start stop") ? countsSamples(*table) : table->find("id").in(table->names) == "ID");
}

ListReading readSpeechBrainCsv(const ListInput& input, const ClipVisitor& visit) {
    const TableSample table = CsvTable(input).sample();
    Columns columns;
    if (table.hasAll("start stop")) {
        columns = {.names = table.names,
                   .path = table.find("wav"),
                   .id = table.find("id"),
                   .start = {table.find("start").index, TimeUnit::Samples},
                   .end = {table.find("stop").index, TimeUnit::Samples},
                   .channel = table.find("channel"),
                   .weight = table.find("weight"),
                   .emptySpanMeansRest = true};
        columns.others[table.find("duration").index] = FieldMeaning::Kind::OutputSeconds;
    } else {
        columns = findColumns(input, table);
    }
    // SpeechBrain opens a relative path from the working folder, so only absolute ones work anywhere.
    return readTable(input, {.name = "a SpeechBrain table", .columns = columns, .keepsAbsolute = true}, visit);
}

// A path, or an object with "file", "start" and "stop".
std::string audioPathIn(const Json& value) {
    return value.is_string() ? value.get<std::string>() : textAt(value, "file");
}

// The key that the user names, else a usual one, else the only one that names an audio file. Empty if there is none.
std::string audioKeyOf(const Json& entry, const GivenColumns& given) {
    if (!entry.is_object() || given.namesPath())
        return entry.is_object() && entry.contains(given.pathName()) ? given.pathName() : "";
    std::vector<std::string> keys;
    for (const auto& [key, value] : entry.items())
        if (isAudioExtension(extensionOf(audioPathIn(value))))
            keys.push_back(key);
    const auto usual = std::ranges::find_first_of(keys, std::array{"wav", "path", "file_path", "audio"});
    return usual != keys.end() ? *usual : keys.size() == 1 ? keys[0] : "";
}

bool isSpeechBrainJson(const ListInput& input, const ListStart& start) {
    if (!start.entry.is_null() || extensionOf(input.path()) != ".json" || !isFile(input.path()))
        return false;
    // An entry of another layout may start with an object too, but does not go on so.
    constexpr int mostTried = 4;
    JsonRecords records = input.records();
    bool namesAudio = false;
    Json member;
    try {
        for (int tries = 0; tries < mostTried && records.nextMember(member); ++tries) {
            if (!member.is_object() || !member.front().is_object())
                return false;
            namesAudio = namesAudio || std::ranges::any_of(member.front(), [](const Json& value) {
                             return isAudioExtension(extensionOf(audioPathIn(value)));
                         });
        }
    } catch (const FileError&) {
        // Reading the list reports it.
    }
    return namesAudio;
}

void readSpeechBrainEntry(const Json& audio, const ListInput& input, FileShapes& shapes, ListedClip& clip) {
    clip.file = input.locateAudio(audioPathIn(audio));
    if (!audio.is_object())
        return;
    const double start = numberAt(audio, "start").value_or(0);
    const double stop = numberAt(audio, "stop").value_or(start);
    if (stop < start)
        throw BadEntry("it stops before it starts");
    const int rate = shapes.of(clip.file).rate;
    clip.excerpt.startSeconds = start / rate;
    // SpeechBrain reads to the end if the two are equal.
    if (stop > start)
        clip.excerpt.seconds = (stop - start) / rate;
}

void writeSpeechBrainJson(const ListInput& input, const ListRewrite& rewrite) {
    const GivenColumns given(input.options().columns);
    JsonRecords records = input.records();
    FieldRewriter others(input, rewrite.report, ClassForm::ListIfSeveral);
    others.define("duration", FieldMeaning::Kind::OutputSeconds);
    ListFile file(rewrite);
    Json member;
    std::int64_t index = -1;
    rewrite.forEachOutput([&](const ListedOutput& output) {
        const bool isFirst = index < 0;
        for (; index < output.entryIndex; ++index)
            records.nextMember(member);
        Json entry = member.front();
        const std::string key = audioKeyOf(entry, given);
        others.rewrite(entry, output, std::array<std::string_view, 1>{key});
        entry[key] = entry[key].is_object()
                         ? Json{{"file", output.absolutePath}, {"start", 0}, {"stop", output.shape.frames}}
                         : Json(output.absolutePath);
        file.write(fmt::format("{}\n  {}: {}", isFirst ? "{" : ",", toJsonText(output.id), toJsonText(entry)));
    });
    file.write(index < 0 ? "{}\n" : "\n}\n");
    file.commit();
}

ListReading readSpeechBrainJson(const ListInput& input, const ClipVisitor& visit) {
    const GivenColumns given(input.options().columns);
    ListReading reading{.layout = "a SpeechBrain manifest"};
    JsonRecords records = input.records();
    FileShapes shapes;
    const ClipDescriber describer(input.options());
    for (Json member; records.nextMember(member);) {
        ListedClip clip{.id = member.is_object() ? member.begin().key() : "", .hasOwnId = true};
        readOrFail(clip, records.reader(), [&] {
            if (!member.is_object() || !member.front().is_object())
                throw BadEntry("it is " + whatIsNotAnEntry());
            const Json& entry = member.front();
            const std::string key = audioKeyOf(entry, given);
            if (key.empty()) {
                Diagnostic failure = records.reader().diagnostic("it names several audio files, or none");
                failure.code = Diagnostic::Code::UnclearColumns;
                throw FileError(failure);
            }
            if (reading.path.empty()) {
                std::vector<std::string> textKeys;
                addTextKeys(entry, textKeys);
                reading.path = quotedName(key);
                reading.text = quotedNames(textKeys);
            }
            if (entry[key].is_object())
                reading.times = R"("start" and "stop", in samples)";
            readSpeechBrainEntry(entry[key], input, shapes, clip);
            if (describer)
                describer.describe(clip, {.values = entry});
        });
        visit(std::move(clip));
    }
    reading.write = [input](const ListRewrite& rewrite) { writeSpeechBrainJson(input, rewrite); };
    return reading;
}

} // namespace

extern const ListLayout speechBrainCsvLayout{.recognise = isSpeechBrainCsv, .read = readSpeechBrainCsv};
extern const ListLayout speechBrainJsonLayout{
    .recognise = isSpeechBrainJson, .read = readSpeechBrainJson, .takesColumns = true};

} // namespace sonoloom
