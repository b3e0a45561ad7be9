// Lists that are tables, with commas, semicolons, tabs or bars between their cells.
#include "core/base/file_error.h"
#include "core/base/text.h"
#include "core/base/text_file.h"
#include "core/base/text_limits.h"
#include "core/datasets/file_names.h"
#include "core/datasets/list_file.h"
#include "core/datasets/list_readers.h"

#include <fmt/core.h>

#include <array>
#include <iomanip>
#include <sstream>

namespace sonoloom {
namespace {

// What a column holds.
enum class Role { Other, Path, Id, Start, Duration, End, Channel, Weight, Text };

// The headers that give a column its role: between spaces, in lower case and without punctuation. If a table has
// several, the one that comes first here wins.
constexpr std::array<std::pair<Role, std::string_view>, 8> columnNames{{
    {Role::Path, "path audiofilepath audiopath filepath wavpath wavfilename wav audiofile audio file filename fname"},
    {Role::Id, "id uttid utteranceid"},
    {Role::Start, "start starts startsec startseconds starttime offset offsets begin"},
    {Role::Duration, "duration durations durationsec durationseconds"},
    {Role::End, "end ends endsec endseconds endtime stop"},
    {Role::Channel, "channel"},
    {Role::Weight, "weight"},
    {Role::Text, "text transcript transcription sentence wrd"},
}};

// The fields that depend on the audio. Gives nothing for a cell that stays as it was written.
std::optional<std::string> csvAudioField(Role role, const std::string& before, const ListedOutput& output) {
    const std::string& name = output.relativePath;
    switch (role) {
    case Role::Path:
        // A spreadsheet would take some first letters for a formula.
        return std::string_view("=+-@#~ ").find(name[0]) != std::string_view::npos ? "./" + name : name;
    case Role::Id:
        return output.entry.hasOwnId ? output.id : "";
    case Role::Start:
        return "0";
    case Role::Duration:
    case Role::End:
        return formatSeconds(output.shape.seconds());
    case Role::Channel:
        return before.empty() || output.shape.rows > 1 ? "" : "0";
    case Role::Text:
        return output.isSegment ? std::optional("") : std::nullopt;
    default:
        return std::nullopt;
    }
}

// Cuts a file into rows and cells.
class CsvTable {
public:
    struct Cell {
        std::string written; // With its quotes.
        std::string value;
    };
    using Row = std::vector<Cell>;

    // Finds the header among the first lines. A table without one has its paths in the first column. Throws Error.
    explicit CsvTable(const std::filesystem::path& file);

    // Skips empty rows and repeats of the header. False at the end.
    bool next(Row& row);

    char delimiter() const { return m_delimiter; }
    const Row& header() const { return m_header; } // Empty if there is none.
    const std::vector<Role>& roles() const { return m_roles; }

    // Empty if the table has no such column.
    std::string_view valueOf(const Row& row, Role role) const;

    // Names the line that was read last.
    Diagnostic diagnostic(std::string_view cause) const { return m_reader->diagnostic(cause); }

private:
    bool adoptHeader(const std::string& line);
    void adoptPlainList(const std::filesystem::path& file, const std::string& firstRow);
    Row split(std::string line, bool mayContinue);

    std::unique_ptr<LineReader> m_reader;
    char m_delimiter = ',';
    Row m_header;
    std::vector<Role> m_roles;
};

std::vector<Role> rolesOf(const CsvTable::Row& header) {
    std::vector<std::string> headings;
    for (const CsvTable::Cell& cell : header)
        std::erase_if(headings.emplace_back(lowerCase(cell.value)),
                      [](char letter) { return (letter < 'a' || letter > 'z') && (letter < '.' || letter > '9'); });
    std::vector<Role> roles(header.size(), Role::Other);
    for (const auto& [role, names] : columnNames)
        for (const std::string_view name : wordsOf(names))
            if (const auto found = std::ranges::find(headings, name); found != headings.end()) {
                roles[std::size_t(found - headings.begin())] = role;
                break;
            }
    return roles;
}

bool isComment(std::string_view line) {
    return line == "#" || line.starts_with("# ");
}

CsvTable::CsvTable(const std::filesystem::path& file) : m_reader(std::make_unique<LineReader>(file)) {
    constexpr int mostLinesAboveHeader = 20;
    std::string firstRow;
    std::string line;
    for (int lines = 0; lines < mostLinesAboveHeader && m_reader->next(line); ++lines) {
        if (!isComment(line) && adoptHeader(line))
            return;
        if (firstRow.empty() && !isComment(line) && !trimmed(line).empty())
            firstRow = line;
    }
    m_reader = std::make_unique<LineReader>(file);
    m_roles = {Role::Path};
    if (!firstRow.empty())
        adoptPlainList(file, firstRow);
}

bool CsvTable::adoptHeader(const std::string& line) {
    for (const char delimiter : {',', ';', '\t', '|'}) {
        m_delimiter = delimiter;
        m_header = split(line, false);
        m_roles = rolesOf(m_header);
        if (std::ranges::count(m_roles, Role::Path) > 0)
            return true;
    }
    m_header.clear();
    return false;
}

void CsvTable::adoptPlainList(const std::filesystem::path& file, const std::string& firstRow) {
    const auto isThere = [&](const std::string& name) {
        std::error_code unknown;
        return !name.empty() && name.size() <= longestPathBytes && name.find("://") == std::string::npos &&
               std::filesystem::exists(locateAudio(name, file.parent_path()), unknown);
    };
    for (const char delimiter : {'\t', '|', ',', ';'}) {
        m_delimiter = delimiter;
        const Row row = split(firstRow, false);
        // A number beside the path could be a start or a duration, so such a list needs a header.
        if (isThere(row[0].value) && (row.size() == 1 || !parseNumber(row[1].value)))
            return;
    }
    m_delimiter = '\t';
    if (firstRow.find_first_of(",;\t|") != std::string::npos || firstRow.find('.') == std::string::npos)
        throw badFile(file, "no column is named \"path\", and the first line does not start with a file that exists; "
                            "give the list a header such as \"path,start,duration\"");
}

CsvTable::Row CsvTable::split(std::string line, bool mayContinue) {
    std::int64_t linesJoined = 0;
    // A failure names the row's first line.
    const auto fail = [&](std::string_view cause) {
        Diagnostic failure = diagnostic(cause);
        failure.line -= linesJoined;
        throw FileError(failure);
    };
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
            if (!m_reader->next(more))
                fail("a quote is never closed");
            ++linesJoined;
            if (line.size() + more.size() >= longestLineBytes)
                fail(fmt::format("a quote is not closed within {}", formatSize(longestLineBytes)));
            line += '\n' + more;
        }
    };
    Row row;
    for (std::size_t start = 0; start <= line.size();) {
        if (row.size() == mostColumns)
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
        Cell& cell = row.emplace_back(Cell{line.substr(start, end - start), {}});
        if (closing == std::string::npos)
            cell.value = trimmed(cell.written);
        else
            for (std::size_t place = opening + 1; place < closing; place += line[place] == '"' ? 2 : 1)
                cell.value += line[place];
        start = end + 1;
    }
    return row;
}

bool CsvTable::next(Row& row) {
    for (std::string line; m_reader->next(line);) {
        if (isComment(line))
            continue;
        row = split(line, m_delimiter == ',' || m_delimiter == ';');
        if (!std::ranges::all_of(row, [](const Cell& cell) { return cell.value.empty(); }) &&
            !std::ranges::equal(row, m_header, {}, &Cell::value, &Cell::value))
            return true;
    }
    return false;
}

std::string_view CsvTable::valueOf(const Row& row, Role role) const {
    const auto column = std::size_t(std::ranges::find(m_roles, role) - m_roles.begin());
    return column < std::min(m_roles.size(), row.size()) ? row[column].value : std::string_view();
}

void readCsvEntry(const CsvTable& table, const CsvTable::Row& row, const std::filesystem::path& folder,
                  ListedClip& clip) {
    const auto secondsOf = [&](Role role, std::string_view what) -> std::optional<double> {
        const std::string_view text = table.valueOf(row, role);
        return text.empty() ? std::nullopt : std::optional(requireNonNegative(parseSeconds(text), what, text));
    };
    const auto filled = std::find_if(row.rbegin(), row.rend(), [](const auto& cell) { return !cell.value.empty(); });
    if (!table.header().empty() && std::size_t(row.rend() - filled) > table.header().size())
        throw BadEntry(fmt::format("it has {} cells and the header {}; put quotes around a value that holds \"{}\"",
                                   row.size(), table.header().size(), printable(std::string(1, table.delimiter()))));
    Excerpt& excerpt = clip.excerpt;
    excerpt.startSeconds = secondsOf(Role::Start, "start").value_or(0);
    excerpt.seconds = secondsOf(Role::Duration, "duration");
    if (const auto end = secondsOf(Role::End, "end")) {
        const double span = requireNonNegative(*end - excerpt.startSeconds, "end less its start",
                                               formatSeconds(*end - excerpt.startSeconds));
        // SpeechBrain counts start and stop in samples, beside a duration in seconds.
        if (excerpt.seconds && *excerpt.seconds > 0 && span / *excerpt.seconds > 0.9 * lowestFileRate)
            excerpt.startSeconds *= *excerpt.seconds / span;
        excerpt.seconds = excerpt.seconds.value_or(span);
    }
    if (const std::string_view channel = table.valueOf(row, Role::Channel); !channel.empty())
        excerpt.channels = {requireChannel(parseNumber(channel), channel)};
    if (const std::string_view weight = table.valueOf(row, Role::Weight); !weight.empty())
        clip.weight = requireNonNegative(parseNumber(weight), "weight", weight);
    clip.file = locateAudio(table.valueOf(row, Role::Path), folder);
}

void readCsvList(const std::filesystem::path& file, const ClipVisitor& visit) {
    CsvTable table(file);
    for (CsvTable::Row row; table.next(row);) {
        ListedClip clip{.id = std::string(table.valueOf(row, Role::Id))};
        readOrFail(clip, table, [&] { readCsvEntry(table, row, file.parent_path(), clip); });
        nameByPath(clip, table.valueOf(row, Role::Path));
        visit(std::move(clip));
    }
}

std::string csvCell(const std::string& value, char delimiter) {
    // Spreadsheets separate cells at commas in some countries and at semicolons in others.
    const std::string delimiters = delimiter == ',' || delimiter == ';' ? ",;" : std::string(1, delimiter);
    if (value.find_first_of("\"\r\n" + delimiters) == std::string::npos && trimmed(value) == value)
        return value;
    return (std::ostringstream() << std::quoted(value, '"', '"')).str();
}

void writeCsvList(const ListRewrite& rewrite) {
    CsvTable table(rewrite.input);
    ListFile file(rewrite);
    const auto writeRow = [&](const CsvTable::Row& row, const ListedOutput* output) {
        for (std::size_t column = 0; column < std::max(row.size(), table.header().size()); ++column) {
            const CsvTable::Cell cell = column < row.size() ? row[column] : CsvTable::Cell();
            const Role role = column < table.roles().size() ? table.roles()[column] : Role::Other;
            const auto value = output != nullptr ? csvAudioField(role, cell.value, *output) : std::nullopt;
            file.write((column > 0 ? std::string(1, table.delimiter()) : "") +
                       (value ? csvCell(*value, table.delimiter()) : cell.written));
        }
        file.write("\n");
    };
    if (!table.header().empty())
        writeRow(table.header(), nullptr);
    CsvTable::Row row;
    std::int64_t index = -1;
    rewrite.forEachOutput([&](const ListedOutput& output) {
        for (; index < output.entryIndex; ++index)
            table.next(row);
        writeRow(row, &output);
    });
    file.commit();
}

bool isCsvList(const std::filesystem::path& path, const Json& /*entry*/) {
    constexpr std::array extensions{".csv", ".tsv", ".txt", ".lst", ".list"};
    return std::ranges::count(extensions, extensionOf(path)) > 0 && isFile(path);
}

} // namespace

extern const ListLayout csvLayout{
    .recognise = isCsvList, .read = readCsvList, .write = writeCsvList, .canListFeatures = true};

} // namespace sonoloom
