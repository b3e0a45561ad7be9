// The rir_list and noise_list files of Kaldi's reverberation scripts: options, then a path or a quoted command, as in
// "--rir-id small-1 --room-id small rirs/1.wav".
#include "core/datasets/field_rewriter.h"
#include "core/datasets/file_names.h"
#include "core/datasets/list_file.h"
#include "core/datasets/list_readers.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <iomanip>
#include <sstream>

namespace sonoloom {
namespace {

struct RirLine {
    std::vector<std::pair<std::string, std::string>> options; // Without their dashes.
    std::string location;

    explicit RirLine(std::string_view text) {
        for (text = trimmed(text); text.starts_with("--");) {
            const std::string_view word = takeWord(text).substr(2);
            const std::size_t sign = word.find('=');
            options.emplace_back(word.substr(0, sign),
                                 sign == std::string_view::npos ? takeWord(text) : word.substr(sign + 1));
        }
        location = text;
        if (text.starts_with('"') || text.starts_with('\''))
            std::istringstream(std::string(text)) >> std::quoted(location, text[0]);
    }

    static bool isId(std::string_view option) { return option == "rir-id" || option == "noise-id"; }

    std::string valueOf(bool (*isWanted)(std::string_view)) const {
        const auto found = std::ranges::find_if(options, [&](const auto& option) { return isWanted(option.first); });
        return found != options.end() ? found->second : "";
    }
};

bool isRirList(const ListInput& input, const ListStart& /*start*/) {
    const std::string extension = extensionOf(input.path());
    if (!isFile(input.path()) || (!extension.empty() && extension != ".txt" && extension != ".list"))
        return false;
    // A file with no extension may be hours of audio, of which this reads only the start.
    try {
        LineReader reader(input.path());
        std::string line;
        while (reader.nextPart(line) && trimmed(line).empty()) {
        }
        return !RirLine(line).valueOf(RirLine::isId).empty();
    } catch (const FileError&) {
        return false;
    }
}

void writeRirList(const ListInput& input, const std::vector<RirLine>& lines, const ListRewrite& rewrite) {
    FieldRewriter others(input, rewrite.report, ClassForm::Cell);
    ListFile file(rewrite);
    rewrite.forEachOutput([&](const ListedOutput& output) {
        std::ostringstream line;
        for (const auto& [name, value] : lines[std::size_t(output.entryIndex)].options)
            if (RirLine::isId(name) || !others.newValue(name, value, output))
                line << "--" << name << ' ' << (RirLine::isId(name) ? output.id : value) << ' ';
        if (output.absolutePath.find_first_of(" \t\"'\\") == std::string::npos)
            line << output.absolutePath;
        else
            line << std::quoted(output.absolutePath);
        file.write(line.str() + '\n');
    });
    file.commit();
}

ListReading readRirList(const ListInput& input, const ClipVisitor& visit) {
    auto lines = std::make_shared<std::vector<RirLine>>();
    std::vector<ListedClip> clips;
    std::vector<std::size_t> unweighted;
    double givenShare = 0;
    LineReader reader = input.lines();
    for (std::string text; reader.next(text);) {
        if (trimmed(text).empty())
            continue;
        const RirLine& line = lines->emplace_back(text);
        ListedClip& clip = clips.emplace_back(ListedClip{.id = line.valueOf(RirLine::isId), .hasOwnId = true});
        readOrFail(clip, reader, [&] {
            if (clip.id.empty())
                throw BadEntry("it has no --rir-id or --noise-id");
            readKaldiAudio(trimmed(line.location), input, clip);
            const std::string share = line.valueOf([](std::string_view option) { return option == "probability"; });
            if (share.empty())
                unweighted.push_back(clips.size() - 1);
            else
                givenShare += clip.weight = requireNonNegative(parseNumber(share), "probability", share);
        });
    }
    // As in Kaldi, the lines with no probability share what the others leave.
    for (const std::size_t index : unweighted)
        clips[index].weight = std::max(1 - givenShare, 0.0) / double(unweighted.size());
    for (ListedClip& clip : clips)
        visit(std::move(clip));
    return {.layout = "a Kaldi list of responses or noises",
            .path = "what follows the options",
            .write = [input, lines](const ListRewrite& rewrite) { writeRirList(input, *lines, rewrite); }};
}

} // namespace

extern const ListLayout rirListLayout{.recognise = isRirList, .read = readRirList, .needs16BitWav = true};

} // namespace sonoloom
