#include "core/datasets/label_lines.h"

#include "core/base/text.h"
#include "core/datasets/file_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace sonoloom {

void LabelLines::next() {
    m_followsHash = false;
    while (m_reader.next(m_line)) {
        const std::string_view text = line();
        if (text == "#")
            m_followsHash = true;
        else if (!text.empty() && !text.starts_with(";;") && !text.starts_with("# "))
            return;
    }
    m_line.clear();
}

double LabelLines::seconds(std::string_view text, std::string_view what) const {
    const auto time = parseSeconds(text);
    if (!time)
        fail(fmt::format("the label's {} is \"{}\", which is not a time in seconds", what, printable(text)));
    return *time;
}

Span LabelLines::takeCounts(std::string_view& rest, std::string_view unit) const {
    const auto take = [&](std::string_view what) {
        const std::string_view word = takeWord(rest);
        const auto count = isWholeNumber(word) ? parseNumber(word) : std::nullopt;
        if (!count)
            fail(fmt::format("the label's {} is \"{}\", which is not a whole number of {}", what, printable(word),
                             unit));
        return *count;
    };
    const double begin = take("start");
    return checkedSpan(begin, take("end"));
}

Span LabelLines::checkedSpan(double beginSeconds, double endSeconds) const {
    if (endSeconds < beginSeconds)
        fail("the label ends before it starts");
    if (!std::isfinite(endSeconds))
        fail("the label's times are too large to add");
    return {beginSeconds, endSeconds};
}

LabelProbe::LabelProbe(const LabelLines& lines) : m_lines(lines), m_extension(extensionOf(lines.file())) {}

std::string_view LabelProbe::firstWord() const {
    std::string_view line = firstLine();
    return takeWord(line);
}

bool LabelProbe::nameEndsIn(std::string_view suffix) const {
    return m_extension == suffix || (m_extension == ".txt" && extensionOf(m_lines.file().stem()) == suffix);
}

const std::vector<LabelProbe::Row>& LabelProbe::rows() {
    constexpr std::size_t mostRows = 100;
    constexpr std::size_t mostBytes = 256;
    constexpr std::size_t mostWords = 4;
    if (!m_rows.empty())
        return m_rows;
    for (LabelLines lines(m_lines.file()); m_rows.size() < mostRows; lines.next()) {
        if (lines.followsHash() && !m_rowsBeforeHash)
            m_rowsBeforeHash = m_rows.size();
        if (lines.atEnd())
            break;
        Row& row = m_rows.emplace_back(Row{.line = withoutCellQuotes(lines.line().substr(0, mostBytes))});
        for (std::string_view rest = row.line; row.words.empty() || (!rest.empty() && row.words.size() < mostWords);)
            row.words.emplace_back(takeWord(rest));
    }
    return m_rows;
}

std::optional<std::size_t> LabelProbe::rowsBeforeHash() {
    rows();
    return m_rowsBeforeHash;
}

void LabelProbe::failAsUnclear(std::string_view cause) const {
    throw UnclearLabels(Diagnostic{.file = m_lines.file(), .message = std::string(cause)});
}

bool isWholeNumber(std::string_view word) {
    return !word.empty() && word.find_first_not_of("0123456789") == std::string_view::npos;
}

bool isFractionalTime(std::string_view word) {
    return parseSeconds(word) && word.find_first_of(".,") < word.size() - 1;
}

std::vector<std::string_view> partsBetween(char separator, std::string_view text) {
    std::vector<std::string_view> parts;
    for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
        end = text.find(separator);
        parts.push_back(text.substr(0, end));
    }
    return parts;
}

std::string unquotedCell(std::string_view cell) {
    cell = trimmed(cell);
    if (cell.size() < 2 || !cell.starts_with('"') || !cell.ends_with('"'))
        return std::string(cell);
    std::string text;
    for (std::size_t index = 1; index + 1 < cell.size(); ++index) {
        text += cell[index];
        index += cell.substr(index).starts_with("\"\"") ? 1 : 0;
    }
    return text;
}

std::string withoutCellQuotes(std::string_view line) {
    if (!line.starts_with('"'))
        return std::string(line);
    std::string plain;
    for (const std::string_view cell : partsBetween('\t', line))
        plain.append(unquotedCell(cell)).push_back('\t');
    return std::string(trimmed(plain));
}

} // namespace sonoloom
