// What the readers of label files share: their lines, and the cells and numbers in a line.
#pragma once

#include "core/base/error.h"
#include "core/base/text_file.h"
#include "core/time/time_map.h"

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sonoloom {

// A file holds times, but neither its name nor its content proves what they mean. It is left out, and its clip goes on.
struct UnclearLabels : FileError {
    using FileError::FileError;
};

// Steps through the lines of a file that are neither blank nor comments. Failures are FileError, with the line.
class LabelLines {
public:
    explicit LabelLines(const std::filesystem::path& file) : m_file(file), m_reader(file) { next(); }

    void next();
    bool atEnd() const { return m_line.empty(); }
    std::string_view line() const { return trimmed(m_line); }
    std::string_view untrimmedLine() const { return m_line; }
    const std::filesystem::path& file() const { return m_file; }
    Diagnostic diagnostic(std::string_view cause) const { return m_reader.diagnostic(cause); }
    [[noreturn]] void fail(std::string_view cause) const { m_reader.fail(cause); }

    // Whether next() passed over a line that is only "#", which ends an xlabel file's header.
    bool followsHash() const { return m_followsHash; }

    // `text` must be a time. A failure calls it `what`.
    double seconds(std::string_view text, std::string_view what) const;

    // The same for the first word of `rest`, which is taken off.
    double takeSeconds(std::string_view& rest, std::string_view what) const { return seconds(takeWord(rest), what); }

    // Takes a start and an end off `rest`, which must be whole numbers of `unit`.
    Span takeCounts(std::string_view& rest, std::string_view unit) const;

    // Fails unless the times are finite and in order.
    Span checkedSpan(double beginSeconds, double endSeconds) const;

private:
    std::filesystem::path m_file;
    LineReader m_reader;
    std::string m_line;
    bool m_followsHash = false;
};

// The name and the beginning of a file, by which its layout is recognised. Blank lines and comments do not count.
class LabelProbe {
public:
    struct Row {
        std::string line;               // As withoutCellQuotes() gives it.
        std::vector<std::string> words; // The first few, and at least one.
    };

    // `lines` must stay at its first line while this is used.
    explicit LabelProbe(const LabelLines& lines);

    const std::string& extension() const { return m_extension; } // In lower case.
    std::string_view firstLine() const { return m_lines.line(); }
    std::string_view firstWord() const;

    // With or without a further ".txt", in any case.
    bool nameEndsIn(std::string_view suffix) const;

    // The first hundred lines, of which long ones are cut short. The first call reads them.
    const std::vector<Row>& rows();

    // How many of those come before a line that is only "#", if there is one.
    std::optional<std::size_t> rowsBeforeHash();

    [[noreturn]] void failAsUnclear(std::string_view cause) const;

private:
    const LabelLines& m_lines;
    std::string m_extension;
    std::vector<Row> m_rows;
    std::optional<std::size_t> m_rowsBeforeHash;
};

// Digits and nothing else.
bool isWholeNumber(std::string_view word);

// A time with digits after its decimal point or comma, which no count of samples or beats has.
bool isFractionalTime(std::string_view word);

// The parts of `text` between separators, empty ones too.
std::vector<std::string_view> partsBetween(char separator, std::string_view text);

// A cell without the spaces around it, and without the quotes that a spreadsheet adds.
std::string unquotedCell(std::string_view cell);

// A line with tabs between its cells, all of which a spreadsheet may have quoted. Unless the first is, quotes are text.
std::string withoutCellQuotes(std::string_view line);

} // namespace sonoloom
