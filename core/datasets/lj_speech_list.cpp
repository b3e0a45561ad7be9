// LJ Speech's metadata.csv: no header, and "STEM|TEXT|NORMALISED TEXT" for each file in wavs/.
#include "core/datasets/table_lists.h"

namespace sonoloom {
namespace {

bool isLjSpeech(const ListInput& input, const ListStart& start) {
    const TableSample* table = start.table;
    return table != nullptr && !table->hasHeader && table->delimiter == '|' && table->names.size() > 1 &&
           table->names.size() <= 3 && input.path().filename().string().starts_with("metadata");
}

ListReading readLjSpeech(const ListInput& input, const ClipVisitor& visit) {
    const TableSample table = CsvTable(input).sample();
    Columns columns = findColumns(input, table);
    // Sets of several voices put the speaker before the text. The last column is text in all.
    columns.others[int(table.names.size()) - 1] = FieldMeaning::Kind::Text;
    if (const Cells& first = table.rows.front(); first.size() == 3 && first[1] == first[2])
        columns.others[1] = FieldMeaning::Kind::Text;
    return readTable(input, {.name = "an LJ Speech table", .columns = columns}, visit);
}

} // namespace

extern const ListLayout ljSpeechLayout{.recognise = isLjSpeech, .read = readLjSpeech};

} // namespace sonoloom
