#include "core/datasets/json_lines_list.h"

#include "core/base/text_limits.h"
#include "core/datasets/entry_fields.h"
#include "core/datasets/field_rewriter.h"
#include "core/datasets/json_lists.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace sonoloom {
namespace {

Cells cellsOf(const Json& entry, const std::vector<std::string>& names) {
    Cells cells;
    cells.reserve(names.size());
    for (const std::string& name : names) {
        const auto value = entry.find(name);
        cells.push_back(value == entry.end() || value->is_null() ? ""
                        : value->is_string()                     ? value->get<std::string>()
                                                                 : toJsonText(*value));
    }
    return cells;
}

void writeJsonLines(const ListInput& input, const Columns& columns, const ListRewrite& rewrite) {
    FieldRewriter others(input, rewrite.report);
    for (const auto& [index, kind] : columns.others)
        others.define(columns.nameOf({.index = index}), kind);
    const std::string& pathKey = columns.nameOf(columns.path);
    std::vector<Column> own{columns.id, columns.start, columns.duration, columns.end, columns.channel};
    std::erase_if(own, [](Column column) { return !column; });
    std::vector<std::string_view> known{pathKey};
    for (const Column column : own)
        known.emplace_back(columns.nameOf(column));
    writeJsonList(input, rewrite, [&](Json entry, const ListedOutput& output) {
        const bool isAudioFolder = pathKey == "file_name";
        for (const auto& [tap, file] : output.taps)
            if (isAudioFolder)
                entry.erase(tap + "_file_name");
        others.rewrite(entry, output, known);
        entry[pathKey] = isAudioFolder ? output.relativePath : output.absolutePath;
        for (const Column column : own)
            if (const auto value = entry.find(columns.nameOf(column)); value != entry.end())
                *value = columns.newValue(column.index, value->is_null(), output).value_or(*value);
        for (const auto& [tap, file] : output.taps)
            if (isAudioFolder)
                entry[tap + "_file_name"] = file;
        return entry;
    });
}

bool isJsonLines(const ListInput& input, const ListStart& start) {
    Cells keys;
    for (auto member = start.entry.begin(); start.entry.is_object() && member != start.entry.end(); ++member)
        if (member->is_string())
            keys.push_back(member.key());
    const GivenColumns given(input.options().columns);
    return start.entry.is_object() && (given.namesPath() || given.namesPathAmong(keys));
}

} // namespace

TableSample sampleOfJsonLines(const ListInput& input) {
    TableSample table;
    JsonRecords records = input.records();
    std::set<std::string> known;
    for (Json entry; records.next(entry);) {
        const std::size_t namesBefore = table.names.size();
        for (auto member = entry.begin(); entry.is_object() && member != entry.end(); ++member)
            if (known.size() < mostColumns && known.insert(member.key()).second)
                table.names.push_back(member.key());
        if (table.rows.size() < TableSample::mostRows || table.names.size() > namesBefore)
            table.rows.push_back(cellsOf(entry, table.names));
    }
    return table;
}

ListReading readJsonLines(const ListInput& input, std::string layout, const Columns& columns,
                          const ClipVisitor& visit) {
    JsonRecords records = input.records();
    FileShapes shapes;
    const ClipDescriber describer(input.options());
    for (Json entry; records.next(entry);) {
        const Cells cells = cellsOf(entry, columns.names);
        ListedClip clip{.id = std::string(columns.id.in(cells))};
        readOrFail(clip, records.reader(), [&] {
            if (!entry.is_object())
                throw BadEntry("it is " + whatIsNotAnEntry());
            columns.fillClip(input, cells, shapes, clip);
        });
        nameByPath(clip, columns.path.in(cells));
        if (describer && !clip.failure)
            describer.describe(clip, {.values = std::move(entry)});
        visit(std::move(clip));
    }
    ListReading reading = columns.reading(std::move(layout), input);
    reading.write = [input, columns](const ListRewrite& rewrite) { writeJsonLines(input, columns, rewrite); };
    return reading;
}

extern const ListLayout jsonLinesLayout{
    .recognise = isJsonLines,
    .read =
        [](const ListInput& input, const ClipVisitor& visit) {
            return readJsonLines(input, "a list of JSON objects", findColumns(input, sampleOfJsonLines(input)), visit);
        },
    .takesColumns = true};

} // namespace sonoloom
