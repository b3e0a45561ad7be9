#include "core/preview/label_rows.h"

#include "core/base/text.h"
#include "core/base/text_file.h"

#include <algorithm>
#include <array>
#include <limits>

namespace sonoloom {
namespace {

// The column that usually names the sound, else the last one that holds a word.
std::string annotationOf(std::string_view row, std::string_view header) {
    constexpr std::array<std::string_view, 7> usual{"common name", "species",      "annotation", "label",
                                                    "class",       "species code", "tags"};
    const std::vector<std::string_view> cells = partsBetween('\t', row);
    const std::vector<std::string_view> names = partsBetween('\t', header);
    std::string best;
    auto bestRank = std::ssize(usual);
    for (std::size_t index = 0; index < std::min(cells.size(), names.size()); ++index) {
        const std::string name = lowerCase(unquotedCell(names[index]));
        const auto rank = std::ranges::find(usual, name) - usual.begin();
        std::string cell = unquotedCell(cells[index]);
        const bool isWord = !parseNumber(cell) && name != "view" && !name.ends_with(" file");
        if (!cell.empty() && (rank < bestRank || (rank == bestRank && isWord))) {
            best = std::move(cell);
            bestRank = rank;
        }
    }
    return best;
}

} // namespace

std::string wordsOfLabel(const Label& label, const LabelFile& file) {
    if (label.isTranscript) {
        std::string words = label.text;
        for (const Label& member : label.members)
            words += member.text;
        std::ranges::replace(words, '\n', ' ');
        return std::string(trimmed(words));
    }
    const std::string_view line = std::string_view(label.text).substr(0, label.text.find('\n'));
    if (file.layout == &ravenLayout)
        return annotationOf(line, file.header);
    if (file.layout == &rttmLayout || file.layout == &ctmLayout) {
        // RTTM has a word and a subtype before the speaker.
        const std::vector<std::string_view> words = wordsOf(line);
        const std::size_t place = file.layout == &rttmLayout && label.type == "SPEAKER" ? 2 : 0;
        return place < words.size() ? std::string(words[place]) : "";
    }
    return std::string(trimmed(line));
}

void arrange(LabelRow& row) {
    constexpr double roundingSeconds = 2e-3;
    const auto beginOf = [](const ShownLabel& label) { return label.span.begin; };
    if (!std::ranges::is_sorted(row.labels, {}, beginOf))
        std::ranges::stable_sort(row.labels, {}, beginOf);
    std::array<double, 3> ends{};
    ends.fill(std::numeric_limits<double>::lowest());
    for (ShownLabel& label : row.labels) {
        auto* line = std::ranges::find_if(ends, [&](double end) { return end <= label.span.begin + roundingSeconds; });
        if (line == ends.end())
            line = std::ranges::min_element(ends);
        *line = std::max(*line, label.span.end);
        label.latestEnd = std::ranges::max(ends);
        label.line = int(line - ends.begin());
        row.lines = std::max(row.lines, label.line + 1);
    }
}

} // namespace sonoloom
