// The xlabel files of ESPS, Festival and the Buckeye corpus: a header up to a line "#", then "END COLOUR NAME" on each
// line. A label starts where the one before it ends.
#include "core/datasets/label_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

namespace sonoloom {
namespace {

// "#" may be a comment above Audacity's labels too. So there must be a header, or a colour that cannot be an end.
bool isXlabel(LabelProbe& probe) {
    constexpr std::array<std::string_view, 7> keys{"signal", "type",      "color",  "comment",
                                                   "font",   "separator", "nfields"};
    const bool hasHeader = std::ranges::count(keys, probe.firstWord()) > 0;
    if (!hasHeader && !parseNumber(probe.firstWord()))
        return false;
    const std::optional<std::size_t> headerRows = probe.rowsBeforeHash();
    if (!headerRows || hasHeader != (*headerRows > 0))
        return false;
    const auto rows = std::span(probe.rows()).subspan(*headerRows);
    if (hasHeader)
        return rows.empty() || parseNumber(rows[0].words[0]);
    const auto hasSameColour = [&](const LabelProbe::Row& row) {
        return row.words.size() > 1 && isWholeNumber(row.words[1]) && row.words[1] == rows[0].words[1];
    };
    const bool hasTabs = rows[0].line.find('\t') == rows[0].words[0].size();
    return hasSameColour(rows[0]) && (!hasTabs || (rows.size() > 1 && hasSameColour(rows[1])));
}

LabelFile readXlabel(LabelLines& lines) {
    LabelFile file{.tracks = {{}}};
    for (; !lines.atEnd() && !lines.followsHash(); lines.next())
        file.header.append(lines.line()).push_back('\n');
    for (double reached = 0; !lines.atEnd(); lines.next()) {
        std::string_view rest = lines.line();
        const Span span = lines.checkedSpan(reached, lines.takeSeconds(rest, "end"));
        const std::string_view colour = takeWord(rest);
        if (!isWholeNumber(colour.substr(colour.starts_with('-') ? 1 : 0)))
            lines.fail("in an xlabel file, a label's end is followed by the number of a colour");
        // Labels with no name only fill the gaps, which are filled anew.
        if (!rest.empty())
            file.tracks[0].labels.push_back({.span = span, .text = std::string(rest), .type = std::string(colour)});
        reached = span.end;
    }
    return file;
}

std::string writeXlabel(const LabelFile& labels, const LabelTarget& target) {
    constexpr double shortestGapSeconds = 2e-4;
    std::string text;
    for (const std::string_view line : partsBetween('\n', labels.header))
        if (std::string_view rest = line; !line.empty())
            text += (takeWord(rest) == "signal" ? "signal " + target.recording : std::string(line)) + '\n';
    text += "#\n";
    double reached = 0;
    for (const LabelTrack& track : labels.tracks)
        for (const Label& label : track.labels) {
            if (label.span.begin - reached > shortestGapSeconds)
                text += fmt::format("{:.6f} {}\n", label.span.begin, label.type);
            reached = std::max(reached, label.span.end);
            text += fmt::format("{:.6f} {} {}\n", reached, label.type, label.text);
        }
    return text;
}

} // namespace

const LabelLayout xlabelLayout{.recognise = isXlabel,
                               .read = readXlabel,
                               .write = writeXlabel,
                               .suffixes = ".words .phones",
                               .overlaps = LabelLayout::Overlaps::Impossible};

} // namespace sonoloom
