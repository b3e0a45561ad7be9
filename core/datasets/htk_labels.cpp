// HTK's label files, "START END NAME [SCORE] [NAME [SCORE]]..." in units of 100 ns, and its master label files, which
// hold one of those for each recording. Each further name is of a higher level, such as a phone's word, and stands only
// on the line where it begins. A line "///" starts another transcription of the same audio.
#include "core/base/text.h"
#include "core/datasets/label_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>

namespace sonoloom {
namespace {

constexpr double htkUnitsPerSecond = 1e7;
constexpr std::string_view mlfHeader = "#!MLF!#";

// Each name with its score.
std::vector<std::string> htkLevelsOf(std::string_view text) {
    std::vector<std::string> levels;
    bool takesScore = false;
    for (const std::string_view word : wordsOf(text)) {
        const bool isScore = takesScore && parseNumber(word);
        if (isScore)
            levels.back().append(" ").append(word);
        else
            levels.emplace_back(word);
        takesScore = !isScore;
    }
    return levels;
}

// Reads up to the end, or to the full stop that ends an entry of a master label file. A label's type has a line for the
// number of its transcription. Then, for each higher level, one has the index of the label on which that began, and
// one its name. So a word keeps its name when its first phone is cut.
LabelTrack readHtkTrack(LabelLines& lines, bool isEntry) {
    constexpr std::size_t longestLevelsBytes = 4096;
    LabelTrack track;
    std::vector<std::string> open;
    for (int alternative = 0; !lines.atEnd() && !(isEntry && lines.line() == "."); lines.next()) {
        std::string_view rest = lines.line();
        if (rest == "///") {
            ++alternative;
            open.clear();
            continue;
        }
        const Span units = lines.takeCounts(rest, "units of 100 ns");
        const std::vector<std::string> levels = htkLevelsOf(rest);
        if (levels.empty())
            lines.fail("the label has no name");
        open.resize(std::max(open.size(), levels.size() - 1));
        for (std::size_t level = 1; level < levels.size(); ++level)
            open[level - 1] = fmt::format("\n{}\n{}", track.labels.size(), levels[level]);
        Label label{.span = {units.begin / htkUnitsPerSecond, units.end / htkUnitsPerSecond},
                    .text = levels[0],
                    .type = fmt::format("{:010}", alternative)};
        for (const std::string& level : open)
            label.type += level;
        if (label.type.size() > longestLevelsBytes)
            lines.fail(fmt::format("a label's higher levels may have at most {}", formatSize(longestLevelsBytes)));
        track.labels.push_back(std::move(label));
    }
    return track;
}

std::string writeHtk(const LabelFile& labels, const LabelTarget& /*target*/) {
    std::vector<const Label*> all;
    for (const LabelTrack& track : labels.tracks)
        for (const Label& label : track.labels)
            all.push_back(&label);
    std::ranges::stable_sort(
        all, {}, [](const Label* label) { return std::string_view(label->type).substr(0, label->type.find('\n')); });
    std::string text;
    std::vector<std::string_view> last;
    for (const Label* label : all) {
        const std::vector<std::string_view> own = partsBetween('\n', label->type);
        if (!last.empty() && own[0] != last[0])
            text += "///\n";
        text += fmt::format("{} {} {}", std::llround(label->span.begin * htkUnitsPerSecond),
                            std::llround(label->span.end * htkUnitsPerSecond), label->text);
        std::size_t levels = own.size() / 2;
        while (levels > 0 && 2 * levels < last.size() && own[2 * levels - 1] == last[2 * levels - 1])
            --levels;
        for (std::size_t level = 1; level <= levels; ++level)
            text.append(" ").append(own[2 * level]);
        text += '\n';
        last = own;
    }
    return text;
}

// Files of this name also hold seconds, or a transcript. HTK's shortest label is a frame, or 50,000 units.
bool isHtk(LabelProbe& probe) {
    const auto hasCounts = [](const LabelProbe::Row& row) {
        return row.words.size() > 2 && isWholeNumber(row.words[0]) && isWholeNumber(row.words[1]);
    };
    return (probe.extension() == ".lab" || probe.extension() == ".rec") && isWholeNumber(probe.firstWord()) &&
           hasCounts(probe.rows()[0]) && std::ranges::any_of(probe.rows(), [&](const LabelProbe::Row& row) {
               return hasCounts(row) && parseNumber(row.words[1]) >= 50000;
           });
}

// Samples are ruled out if the audio has too few of them, also at a usual rate that it may have been resampled from.
std::string doubtAboutHtk(const LabelFile& labels, const LabelledAudio& audio) {
    const double mostSamples = 1.1 * audio.seconds * std::max(audio.rate, 48000);
    const bool isProven = !audio.mayBeLonger && labels.latestEnd * htkUnitsPerSecond > mostSamples;
    return isProven ? "" : "its times may count samples or HTK's units of 100 ns";
}

LabelFile readMlf(LabelLines& lines) {
    LabelFile file{.namesFiles = true};
    std::unordered_set<std::string> names;
    for (lines.next(); !lines.atEnd(); lines.next()) {
        if (!lines.line().starts_with('"') || !lines.line().ends_with('"'))
            lines.fail("an entry of a master label file starts with a line that has only a file's name in quotes");
        std::string name = std::filesystem::path(unquotedCell(lines.line())).stem();
        if (!names.insert(name).second)
            lines.fail(fmt::format("an earlier entry is called \"{}\" too", printable(name)));
        lines.next();
        file.tracks.emplace_back(readHtkTrack(lines, /*isEntry=*/true)).name = std::move(name);
        if (lines.atEnd())
            lines.fail("the last entry does not end with a full stop");
    }
    return file;
}

std::string writeMlf(const LabelFile& labels, const LabelTarget& target) {
    const std::string name =
        target.fileName.empty() ? target.recording : std::filesystem::path(target.fileName).stem().string();
    return fmt::format("{}\n\"*/{}.lab\"\n{}.\n", mlfHeader, name, writeHtk(labels, target));
}

} // namespace

const LabelLayout htkLayout{
    .recognise = isHtk,
    .read = [](LabelLines& lines) { return LabelFile{.tracks = {readHtkTrack(lines, /*isEntry=*/false)}}; },
    .write = writeHtk,
    .doubtAboutUnit = doubtAboutHtk,
    .extension = ".lab",
    .suffixes = ".rec",
    .overlaps = LabelLayout::Overlaps::Impossible};

const LabelLayout mlfLayout{.recognise = [](LabelProbe& probe) { return probe.firstLine() == mlfHeader; },
                            .read = readMlf,
                            .write = writeMlf,
                            .extension = ".mlf",
                            .suffixes = ".mlf",
                            .overlaps = LabelLayout::Overlaps::Impossible};

} // namespace sonoloom
