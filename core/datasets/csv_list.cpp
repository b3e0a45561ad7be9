// Any other table. Its columns are found by their names, or named by the user.
#include "core/datasets/table_lists.h"

namespace sonoloom {
namespace {

bool isCsv(const ListInput& /*input*/, const ListStart& start) {
    return start.table != nullptr;
}

ListReading readCsv(const ListInput& input, const ClipVisitor& visit) {
    const TableSample table = CsvTable(input).sample();
    Columns columns = findColumns(input, table);
    columns.foldersOf = [folders = audioFoldersBesideMetadata(input.path())](const Cells&) { return folders; };
    return readTable(input, {.name = table.hasHeader ? "a table" : "a table with no header", .columns = columns},
                     visit);
}

} // namespace

extern const ListLayout csvLayout{.recognise = isCsv, .read = readCsv, .takesColumns = true};

} // namespace sonoloom
