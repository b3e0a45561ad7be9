// UrbanSound8K's metadata/UrbanSound8K.csv, which names the files in audio/foldN/. They are cut already: "start" and
// "end" are times in the recordings that they came from.
#include "core/datasets/table_lists.h"

namespace sonoloom {
namespace {

bool isUrbanSound(const ListInput& /*input*/, const ListStart& start) {
    return start.table != nullptr && start.table->hasAll("slicefilename fsid fold");
}

ListReading readUrbanSound(const ListInput& input, const ClipVisitor& visit) {
    const TableSample table = CsvTable(input).sample();
    Columns columns{.names = table.names, .path = table.find("slicefilename")};
    columns.foldersOf = [fold = table.find("fold")](const Cells& row) {
        const std::string name = "fold" + std::string(fold.in(row));
        return std::vector<std::filesystem::path>{"../audio/" + name, "audio/" + name, name};
    };
    return readTable(input, {.name = "an UrbanSound8K table", .columns = columns}, visit);
}

} // namespace

extern const ListLayout urbanSoundLayout{.recognise = isUrbanSound, .read = readUrbanSound};

} // namespace sonoloom
