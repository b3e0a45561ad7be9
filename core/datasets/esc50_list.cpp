// ESC-50's meta/esc50.csv, which names the files in audio/. None of its other columns depends on the audio.
#include "core/datasets/table_lists.h"

namespace sonoloom {
namespace {

bool isEsc50(const ListInput& /*input*/, const ListStart& start) {
    return start.table != nullptr && start.table->hasAll("filename fold target category");
}

ListReading readEsc50(const ListInput& input, const ClipVisitor& visit) {
    Columns columns = findColumns(input, CsvTable(input).sample());
    columns.foldersOf = [](const Cells&) { return std::vector<std::filesystem::path>{"../audio", "audio"}; };
    return readTable(input, {.name = "an ESC-50 table", .columns = columns}, visit);
}

} // namespace

extern const ListLayout esc50Layout{.recognise = isEsc50, .read = readEsc50};

} // namespace sonoloom
