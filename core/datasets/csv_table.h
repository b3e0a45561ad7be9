// Cuts a file into rows and cells, with commas, semicolons, tabs or bars between them, and writes such rows.
#pragma once

#include "core/datasets/columns.h"

#include <deque>

namespace sonoloom {

class CsvTable {
public:
    struct Row {
        std::vector<std::string> written; // With their quotes.
        Cells values;
    };

    // Finds the header among the first lines: the one that names the column of paths. A table without one has its paths
    // in the first column, unless the user gives another's number. Throws FileError.
    explicit CsvTable(const ListInput& input);

    // Skips empty rows and repeats of the header. False at the end.
    bool next(Row& row);

    // Reads the next rows, up to a few hundred.
    TableSample sample();

    const Row& header() const { return m_header; } // Empty if there is none.

    // Throws BadEntry if the row has more cells than the header.
    void requireFitsHeader(const Row& row) const;

    // Names the first line of the row that was read last.
    Diagnostic diagnostic(std::string_view cause) const;

    // Looks at the first rows of `input`, which is this table's, so that lineOf() quotes as they do.
    void learnQuoting(const ListInput& input);

    // The line of a row, with its ending. `newValues` replace the cells for which they are not empty.
    std::string lineOf(const Row& row, std::span<const std::optional<std::string>> newValues = {}) const;

private:
    bool adoptHeader(const std::string& line, const GivenColumns& given);
    void adoptPlainList(const ListInput& input, const std::string& firstRow, const GivenColumns& given);
    bool takeLine(std::string& line);
    const std::string* lineAhead(std::size_t index);
    Row split(std::string line, bool mayContinue);
    Row splitWithQuotedLineBreaks(const std::string& line);
    void noteQuotes(const Row& row);
    std::string cellOf(const std::string& value) const;

    LineReader m_reader;
    std::deque<std::string> m_ahead; // Read, but not yet taken.
    std::int64_t m_linesTaken = 0;
    std::int64_t m_rowLine = 0;
    char m_delimiter = ',';
    Row m_header;
    // These two are of the rows that have been seen.
    bool m_hasBareQuotes = false;
    bool m_hasDoubledQuotes = false;
};

} // namespace sonoloom
