#include "core/datasets/table_lists.h"

#include "core/datasets/entry_fields.h"
#include "core/datasets/list_file.h"
#include "core/datasets/list_readers.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <iterator>

namespace sonoloom {
namespace {

std::string cellOf(const Json& value) {
    return value.is_null()           ? ""
           : value.is_string()       ? value.get<std::string>()
           : value.is_number_float() ? formatSeconds(value.get<double>())
                                     : value.dump();
}

void writeTable(const ListInput& input, const TableLayout& layout, const ListRewrite& rewrite) {
    const Columns& columns = layout.columns;
    CsvTable table(input);
    table.learnQuoting(input);
    RowWriter writer(input, columns, rewrite.report, layout.keepsAbsolute);
    ListFile file(rewrite);
    std::vector<std::optional<std::string>> header(table.header().values.size());
    // Without a header, nothing would say what a new column holds.
    if (rewrite.takesPartners && !header.empty())
        std::ranges::copy(writer.addWeightColumns(), std::back_inserter(header));
    std::map<std::string, std::size_t> tapColumns;
    if (columns.nameOf(columns.path) == "file_name")
        for (const std::string& tap : tapNamesOf(rewrite)) {
            const auto found = std::ranges::find(columns.names, tap + "_file_name");
            tapColumns[tap] = found != columns.names.end() ? std::size_t(found - columns.names.begin()) : header.size();
            if (found == columns.names.end())
                header.emplace_back(tap + "_file_name");
        }
    if (!header.empty())
        file.write(table.lineOf(table.header(), header));
    CsvTable::Row row;
    std::int64_t index = -1;
    rewrite.forEachOutput([&](const ListedOutput& output) {
        for (; index < output.entryIndex; ++index)
            table.next(row);
        for (const auto& [tap, column] : tapColumns)
            if (column < row.values.size())
                row.values[column].clear();
        std::vector<std::optional<std::string>> values = writer.newValues(row.values, output);
        values.resize(std::max(values.size(), header.size()));
        for (const auto& [tap, column] : tapColumns)
            values[column] = output.taps.contains(tap) ? pathCell(output.taps.at(tap)) : "";
        file.write(table.lineOf(row, values));
    });
    file.commit();
}

} // namespace

RowWriter::RowWriter(const ListInput& input, Columns columns, ListReport& report, bool keepsAbsolute)
    : m_columns(std::move(columns)),
      m_fields(input, report, m_columns.nameOf(m_columns.path) == "file_name" ? ClassForm::TypedCell : ClassForm::Cell),
      m_keepsAbsolute(keepsAbsolute) {
    for (const auto& [index, kind] : m_columns.others)
        m_fields.define(m_columns.nameOf({.index = index}), kind);
    const std::vector<std::string>& names = m_columns.names;
    for (Column column{.index = 0}; column.index < std::ssize(names); ++column.index)
        if (column.index != m_columns.path.index && column.index != m_columns.id.index &&
            m_fields.isClass(m_columns.nameOf(column))) {
            const auto weights = std::ranges::find(names, weightsFieldOf(m_columns.nameOf(column)));
            m_classColumns[std::size_t(column.index)] =
                weights != names.end() ? std::optional(std::size_t(weights - names.begin())) : std::nullopt;
        }
    if (!m_classColumns.empty())
        for (const Cells& row : CsvTable(input).sample().rows)
            for (const auto& [column, weights] : m_classColumns)
                m_fields.learnClassStyle(names[column], Column{.index = int(column)}.in(row));
}

std::vector<std::string> RowWriter::addWeightColumns() {
    std::vector<std::string> names;
    for (auto& [column, weights] : m_classColumns)
        if (!weights) {
            weights = m_columns.names.size() + m_addedColumns++;
            names.push_back(weightsFieldOf(m_columns.names[column]));
        }
    return names;
}

void RowWriter::uniteClasses(const Cells& row, const ListedOutput& output,
                             std::vector<std::optional<std::string>>& values) {
    if (m_classColumns.empty() || (!output.takesPartners && output.events.empty()))
        return;
    const Json entry = m_columns.fieldsOf(row).values;
    for (const auto& [column, weights] : m_classColumns)
        if (const auto classes = m_fields.newClasses(entry, m_columns.names[column], output)) {
            values[column] = cellOf(classes->value);
            if (weights)
                values[*weights] = cellOf(classes->weights);
        }
}

std::vector<std::optional<std::string>> RowWriter::newValues(const Cells& row, const ListedOutput& output) {
    std::vector<std::optional<std::string>> values(m_columns.names.size());
    values.resize(values.size() + m_addedColumns, "");
    uniteClasses(row, output, values);
    for (Column column{.index = 0}; column.index < std::ssize(m_columns.names); ++column.index) {
        std::optional<std::string>& value = values[std::size_t(column.index)];
        if (value)
            continue;
        const std::string before(column.in(row));
        if (column.index == m_columns.path.index)
            value = m_keepsAbsolute && (before.starts_with('/') || startsWithPlaceholder(before))
                        ? output.absolutePath
                        : pathCell(output.relativePath);
        else if (const std::optional<Json> own = m_columns.newValue(column.index, before.empty(), output))
            value = cellOf(*own);
        else if (const std::optional<Json> other = m_fields.newValue(m_columns.nameOf(column), before, output))
            value = cellOf(*other);
    }
    return values;
}

std::vector<std::filesystem::path> audioFoldersBesideMetadata(const std::filesystem::path& list) {
    const std::filesystem::path folder = std::filesystem::absolute(list).lexically_normal().parent_path();
    const std::string stem = list.stem();
    std::vector<std::filesystem::path> folders{"audio", stem, stem.substr(0, stem.find('_')) + "_audio"};
    for (std::filesystem::path above = folder; above.has_relative_path(); above = above.parent_path())
        if (above.filename() == "metadata" || above.filename() == "meta") {
            const std::filesystem::path audio =
                (above.parent_path() / "audio" / folder.lexically_relative(above)).lexically_relative(folder);
            folders.insert(folders.end(), {audio / list.stem(), audio});
            break;
        }
    return folders;
}

std::string pathCell(const std::string& path) {
    return path.find_first_of("=+-@#~$ {") == 0 ? "./" + path : path;
}

ListReading readTable(const ListInput& input, const TableLayout& layout, const ClipVisitor& visit) {
    const Columns& columns = layout.columns;
    ListReading reading = columns.reading(layout.name, input);
    CsvTable table(input);
    FileShapes shapes;
    const ClipDescriber describer(input.options());
    for (CsvTable::Row row; table.next(row);) {
        ListedClip clip{.id = std::string(columns.id.in(row.values))};
        readOrFail(clip, table, [&] {
            table.requireFitsHeader(row);
            columns.fillClip(input, row.values, shapes, clip);
        });
        nameByPath(clip, columns.path.in(row.values));
        if (describer)
            describer.describe(clip, columns.fieldsOf(row.values));
        visit(std::move(clip));
    }
    reading.write = [input, layout](const ListRewrite& rewrite) { writeTable(input, layout, rewrite); };
    return reading;
}

std::set<std::string> tapNamesOf(const ListRewrite& rewrite) {
    std::set<std::string> names;
    rewrite.forEachOutput([&](const ListedOutput& output) {
        for (const auto& [name, file] : output.taps)
            names.insert(name);
    });
    return names;
}

} // namespace sonoloom
