// What the layouts share that are tables with a row for each clip.
#pragma once

#include "core/datasets/csv_table.h"
#include "core/datasets/field_rewriter.h"

namespace sonoloom {

// Makes the rows of outputs from those of their inputs.
class RowWriter {
public:
    // With `keepsAbsolute`, a path that was absolute, or had a placeholder, is written as an absolute one.
    RowWriter(const ListInput& input, Columns columns, ListReport& report, bool keepsAbsolute = false);

    // For CsvTable::lineOf(): a value for each cell that does not stay as it was written.
    std::vector<std::optional<std::string>> newValues(const Cells& row, const ListedOutput& output);

    // Gives each column of classes one for its weights, and returns the names of those that follow the table's own.
    std::vector<std::string> addWeightColumns();

private:
    void uniteClasses(const Cells& row, const ListedOutput& output, std::vector<std::optional<std::string>>& values);

    Columns m_columns;
    FieldRewriter m_fields;
    bool m_keepsAbsolute;
    std::map<std::size_t, std::optional<std::size_t>> m_classColumns; // With those of their weights.
    std::size_t m_addedColumns = 0;
};

// From the list's folder. DCASE's sets keep the audio of metadata/SET/NAME.tsv in audio/SET/NAME/ or audio/SET/,
// and BirdCLEF that of train_metadata.csv in train_audio/.
std::vector<std::filesystem::path> audioFoldersBesideMetadata(const std::filesystem::path& list);

// A relative path as a cell. A spreadsheet would take some first letters for a formula.
std::string pathCell(const std::string& path);

struct TableLayout {
    std::string name; // As ListReading::layout.
    Columns columns;
    bool keepsAbsolute = false; // As RowWriter's.
};

// Where the paths stand under "file_name", as in an audiofolder, each tap gets a column "NAME_file_name".
ListReading readTable(const ListInput& input, const TableLayout& layout, const ClipVisitor& visit);

// The names of the taps that any output has.
std::set<std::string> tapNamesOf(const ListRewrite& rewrite);

} // namespace sonoloom
