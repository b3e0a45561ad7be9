#include "core/datasets/csv_table.h"

#include "core/audio/audio_folder.h"
#include "core/base/text.h"
#include "core/base/text_limits.h"
#include "core/datasets/file_names.h"
#include "core/datasets/label_lines.h"
#include "core/datasets/list_readers.h"

#include <fmt/core.h>

#include <algorithm>
#include <iomanip>
#include <sstream>

namespace sonoloom {
namespace {

bool isComment(std::string_view line) {
    return line == "#" || line.starts_with("# ");
}

// A row of a table with no header may hold a word such as "path" too, as its class or between a sentence's commas.
// `delimiter` is the one that would make it a header.
bool isRowOfClip(std::string_view line, char delimiter, bool isFirstLine, const GivenColumns& given) {
    const std::size_t end = line.find_first_of(",;\t|");
    const std::string first = unquotedCell(line.substr(0, end));
    if (isAudioExtension(extensionOf(first)))
        return !given.namesPath() || given.highestNumber() > 0;
    return !isFirstLine && end != line.npos && (line[end] == '\t' || line[end] == '|') && line[end] != delimiter;
}

} // namespace

CsvTable::CsvTable(const ListInput& input) : m_reader(input.lines()) {
    constexpr int mostLinesAboveHeader = 20;
    const GivenColumns given(input.options().columns);
    std::string firstRow;
    std::string line;
    for (int lines = 0; lines < mostLinesAboveHeader && takeLine(line); ++lines) {
        m_rowLine = m_linesTaken;
        if (!isComment(line) && adoptHeader(line, given) && !isRowOfClip(line, m_delimiter, firstRow.empty(), given))
            return;
        m_header = {};
        if (firstRow.empty() && !isComment(line) && !trimmed(line).empty())
            firstRow = line;
    }
    m_reader = input.lines();
    m_linesTaken = 0;
    if (!firstRow.empty())
        adoptPlainList(input, firstRow, given);
}

bool CsvTable::adoptHeader(const std::string& line, const GivenColumns& given) {
    for (const char delimiter : {',', ';', '\t', '|'}) {
        m_delimiter = delimiter;
        m_header = split(line, false);
        // pandas leaves its index unnamed, so a header of two columns may be a tab and "path".
        const bool hidesTab = m_header.values.size() == 1 && line.find('\t') != std::string::npos;
        if (!hidesTab && given.namesPathAmong(m_header.values))
            return true;
    }
    return false;
}

void CsvTable::adoptPlainList(const ListInput& input, const std::string& firstRow, const GivenColumns& given) {
    const auto isThere = [&](const std::string& name) {
        std::error_code unknown;
        return !name.empty() && name.size() <= longestPathBytes && name.find("://") == std::string::npos &&
               std::filesystem::exists(input.locateAudio(name), unknown);
    };
    const std::size_t highestNumber = given.highestNumber();
    for (const char delimiter : {'\t', '|', ',', ';'}) {
        m_delimiter = delimiter;
        const Cells cells = split(firstRow, false).values;
        // LJ Speech's table is known by its name, also where its audio is not found.
        if (delimiter == '|' && cells.size() > 1 && !given.placesClips() && input.path().filename() == "metadata.csv" &&
            !parseNumber(cells[1]))
            return;
        // A number beside the path could be a start or a duration, so such a list needs a header.
        if (highestNumber > 0
                ? cells.size() >= std::max<std::size_t>(highestNumber, 2)
                : !given.namesPath() && isThere(cells[0]) && (cells.size() == 1 || !parseNumber(cells[1])))
            return;
    }
    m_delimiter = '\t';
    if (!given.namesPath() && firstRow.find_first_of(",;\t|") == std::string::npos &&
        firstRow.find('.') != std::string::npos)
        return;
    throw FileError(Diagnostic{
        .code = Diagnostic::Code::UnclearColumns,
        .file = input.path(),
        .message = fmt::format(
            "no column is named {}, and the first line, {}, is not a file that exists followed by text",
            quotedName(given.namesPath() ? given.pathName() : "path"), quotedName(firstRow.substr(0, 200)))});
}

const std::string* CsvTable::lineAhead(std::size_t index) {
    for (std::string line; m_ahead.size() <= index && m_reader.next(line);)
        m_ahead.push_back(line);
    return index < m_ahead.size() ? &m_ahead[index] : nullptr;
}

bool CsvTable::takeLine(std::string& line) {
    if (lineAhead(0) == nullptr)
        return false;
    line = std::move(m_ahead.front());
    m_ahead.pop_front();
    ++m_linesTaken;
    return true;
}

CsvTable::Row CsvTable::split(std::string line, bool mayContinue) {
    const auto fail = [&](std::string_view cause) { throw FileError(diagnostic(cause)); };
    // The closing quote of the cell that opens at `opening`.
    const auto closingQuote = [&](std::size_t opening) {
        for (std::size_t place = opening + 1;;) {
            const std::size_t quote = line.find('"', place);
            if (quote != std::string::npos && line[quote + 1] != '"')
                return quote;
            place = quote == std::string::npos ? line.size() : quote + 2;
            if (quote != std::string::npos)
                continue;
            if (!mayContinue)
                return quote;
            std::string more;
            if (!takeLine(more))
                fail("a quote is never closed");
            if (line.size() + more.size() >= longestLineBytes)
                fail(fmt::format("a quote is not closed within {}", formatSize(longestLineBytes)));
            line += '\n' + more;
        }
    };
    Row row;
    for (std::size_t start = 0; start <= line.size();) {
        if (row.values.size() == mostColumns)
            fail(fmt::format("a row may have at most {} cells", mostColumns));
        const std::size_t opening = line.find_first_not_of(' ', start);
        std::size_t closing =
            opening != std::string::npos && line[opening] == '"' ? closingQuote(opening) : std::string::npos;
        std::size_t end = closing == std::string::npos ? closing : line.find_first_not_of(' ', closing + 1);
        // In tables that do not quote, a sentence may simply begin with a quotation.
        if (closing == std::string::npos || (end != std::string::npos && line[end] != m_delimiter)) {
            closing = std::string::npos;
            end = line.find(m_delimiter, start);
        }
        end = std::min(end, line.size());
        row.written.push_back(line.substr(start, end - start));
        std::string& value = row.values.emplace_back();
        if (closing == std::string::npos)
            value = trimmed(row.written.back());
        else
            for (std::size_t place = opening + 1; place < closing; place += line[place] == '"' ? 2 : 1)
                value += line[place];
        start = end + 1;
    }
    return row;
}

// Tables with tabs or bars often do not quote at all, so a quote that stays open may be a part of the sentence, as in
// Common Voice. It holds a line break only if the lines are no whole rows apart, and are one together.
CsvTable::Row CsvTable::splitWithQuotedLineBreaks(const std::string& line) {
    constexpr std::size_t mostLinesJoined = 200;
    const auto isOpen = [](const Row& row) {
        return std::ranges::any_of(row.written, [](const std::string& cell) {
            return cell.starts_with('"') && std::ranges::count(cell, '"') % 2 == 1;
        });
    };
    const std::size_t columns = m_header.values.size();
    const auto isWhole = [&](const std::string& text) {
        return std::size_t(std::ranges::count(text, m_delimiter)) + 1 >= columns;
    };
    Row alone = split(line, false);
    if (columns < 2 || !isOpen(alone))
        return alone;
    std::string joined = line;
    for (std::size_t lines = 1; lines <= mostLinesJoined && joined.size() < longestLineBytes; ++lines) {
        const std::string* next = lineAhead(lines - 1);
        if (next == nullptr || (isWhole(*next) && (isWhole(line) || next->find('"') == std::string::npos)))
            break;
        joined += '\n' + *next;
        if (std::ranges::count(*next, '"') % 2 == 0)
            continue;
        if (Row row = split(joined, false); !isOpen(row) && row.values.size() == columns) {
            m_ahead.erase(m_ahead.begin(), m_ahead.begin() + std::ptrdiff_t(lines));
            m_linesTaken += std::int64_t(lines);
            return row;
        }
        break;
    }
    return alone;
}

bool CsvTable::next(Row& row) {
    for (std::string line; takeLine(line);) {
        m_rowLine = m_linesTaken;
        if (isComment(line))
            continue;
        row = m_delimiter == ',' || m_delimiter == ';' ? split(line, true) : splitWithQuotedLineBreaks(line);
        noteQuotes(row);
        if (!std::ranges::all_of(row.values, &std::string::empty) && row.values != m_header.values)
            return true;
    }
    return false;
}

TableSample CsvTable::sample() {
    TableSample table{.names = m_header.values, .hasHeader = !m_header.values.empty(), .delimiter = m_delimiter};
    if (!table.hasHeader)
        table.names = {"column 1"};
    for (Row row; table.rows.size() < TableSample::mostRows && next(row);) {
        while (!table.hasHeader && table.names.size() < row.values.size())
            table.names.push_back(fmt::format("column {}", table.names.size() + 1));
        table.rows.push_back(std::move(row.values));
    }
    return table;
}

void CsvTable::requireFitsHeader(const Row& row) const {
    const std::size_t columns = m_header.values.size();
    if (columns > 0 && row.values.size() > columns &&
        !std::all_of(row.values.begin() + std::ptrdiff_t(columns), row.values.end(), std::mem_fn(&std::string::empty)))
        throw BadEntry(fmt::format("it has {} cells and the header {}; put quotes around a value that holds \"{}\"",
                                   row.values.size(), columns, printable(std::string(1, m_delimiter))));
}

Diagnostic CsvTable::diagnostic(std::string_view cause) const {
    Diagnostic failure = m_reader.diagnostic(cause);
    failure.line = m_rowLine;
    return failure;
}

void CsvTable::noteQuotes(const Row& row) {
    for (std::size_t column = 0; column < row.values.size(); ++column)
        if (row.values[column].find('"') != std::string::npos)
            (trimmed(row.written[column]) == row.values[column] ? m_hasBareQuotes : m_hasDoubledQuotes) = true;
}

void CsvTable::learnQuoting(const ListInput& input) {
    CsvTable ahead(input);
    ahead.sample();
    m_hasBareQuotes = ahead.m_hasBareQuotes;
    m_hasDoubledQuotes = ahead.m_hasDoubledQuotes;
}

std::string CsvTable::cellOf(const std::string& value) const {
    // Spreadsheets separate cells at commas in some countries and at semicolons in others.
    std::string marks = m_delimiter == ',' || m_delimiter == ';' ? ",;\"" : std::string(1, m_delimiter);
    // Tables with tabs or bars, such as LJ Speech's, are often read with no regard to quotes. Where the table does not
    // show its way, a quote within a cell stays bare, since both kinds of reader take that for text.
    if (m_hasDoubledQuotes && !m_hasBareQuotes)
        marks += '"';
    const bool mayStartWithQuote = m_hasBareQuotes && !m_hasDoubledQuotes;
    if (value.find_first_of("\r\n" + marks) == std::string::npos && trimmed(value) == value &&
        (mayStartWithQuote || !value.starts_with('"')))
        return value;
    return (std::ostringstream() << std::quoted(value, '"', '"')).str();
}

std::string CsvTable::lineOf(const Row& row, std::span<const std::optional<std::string>> newValues) const {
    std::string line;
    for (std::size_t column = 0; column < std::max({row.values.size(), m_header.values.size(), newValues.size()});
         ++column) {
        if (column > 0)
            line += m_delimiter;
        if (const auto value = column < newValues.size() ? newValues[column] : std::nullopt)
            line += cellOf(*value);
        else if (column < row.written.size())
            line += row.written[column];
    }
    return line + '\n';
}

} // namespace sonoloom
