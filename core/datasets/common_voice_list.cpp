// Common Voice's tables, such as train.tsv. They name the files in clips/.
#include "core/datasets/table_lists.h"

namespace sonoloom {
namespace {

bool isCommonVoice(const ListInput& /*input*/, const ListStart& start) {
    return start.table != nullptr && start.table->hasAll("clientid path sentence");
}

ListReading readCommonVoice(const ListInput& input, const ClipVisitor& visit) {
    Columns columns = findColumns(input, CsvTable(input).sample());
    columns.foldersOf = [](const Cells&) { return std::vector<std::filesystem::path>{"clips"}; };
    return readTable(input, {.name = "a Common Voice table", .columns = columns}, visit);
}

} // namespace

extern const ListLayout commonVoiceLayout{.recognise = isCommonVoice, .read = readCommonVoice};

} // namespace sonoloom
