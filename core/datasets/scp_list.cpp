// A Kaldi script file by itself: a key and a path, or a command, on each line.
#include "core/datasets/file_names.h"
#include "core/datasets/list_file.h"
#include "core/datasets/list_readers.h"

#include <fmt/core.h>

#include <algorithm>

namespace sonoloom {
namespace {

void writeScp(const ListRewrite& rewrite) {
    std::vector<std::string> lines;
    rewrite.forEachOutput(
        [&](const ListedOutput& output) { lines.push_back(fmt::format("{} {}\n", output.id, output.absolutePath)); });
    std::ranges::sort(lines);
    ListFile file(rewrite);
    for (const std::string& line : lines)
        file.write(line);
    file.commit();
}

ListReading readScp(const ListInput& input, const ClipVisitor& visit) {
    LineReader reader = input.lines();
    for (std::string line; reader.next(line);) {
        std::string_view value = line;
        ListedClip clip{.id = std::string(takeWord(value)), .hasOwnId = true};
        if (clip.id.empty())
            continue;
        readOrFail(clip, reader, [&] { readKaldiAudio(value, input, clip); });
        visit(std::move(clip));
    }
    return {.layout = "a Kaldi script file",
            .path = "what follows each key",
            .idStyle = {.copyComesLast = input.options().keepSpeakers},
            .write = writeScp};
}

} // namespace

extern const ListLayout scpLayout{
    .recognise = [](const ListInput& input,
                    const ListStart&) { return extensionOf(input.path()) == ".scp" && isFile(input.path()); },
    .read = readScp,
    .needs16BitWav = true};

} // namespace sonoloom
