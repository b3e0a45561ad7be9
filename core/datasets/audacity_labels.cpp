// Audacity's label files: a start, an end and a text on each line, with tabs between them. A label's frequencies follow
// on a line that starts with a backslash.
#include "core/datasets/label_file.h"

#include <fmt/core.h>

#include <algorithm>

namespace sonoloom {
namespace {

// A pitch track has a time and a value on each line. As labels, they would all reach past the last start, and no pitch
// is under 20 Hz.
bool looksLikeMeasurements(const std::vector<LabelProbe::Row>& rows) {
    const double lastStart = parseSeconds(rows.back().words[0]).value_or(0);
    std::size_t reachPast = 0;
    for (const LabelProbe::Row& row : rows) {
        if (row.words.size() < 2 ||
            !std::ranges::all_of(row.words, [](const std::string& word) { return parseNumber(word).has_value(); }))
            return false;
        reachPast += parseNumber(row.words[1]).value_or(0) > std::max(10 * lastStart, 20.0) ? 1 : 0;
    }
    return reachPast >= 3;
}

// A transcript may start with two numbers too, so Audacity's own tab or decimals must be there.
bool isAudacity(LabelProbe& probe) {
    const std::string line = withoutCellQuotes(probe.firstLine());
    std::string_view rest = line;
    const std::string_view start = takeWord(rest);
    const std::string_view end = takeWord(rest);
    if (!parseSeconds(start) || !parseSeconds(end) || (line[start.size()] != '\t' && !isFractionalTime(end)))
        return false;
    if ((rest.empty() || parseNumber(takeWord(rest))) && looksLikeMeasurements(probe.rows()))
        probe.failAsUnclear("its second column may hold measurements or the labels' ends");
    return true;
}

// From the line that starts with a backslash.
std::optional<FrequencyBounds> audacityBoundsIn(std::string_view line) {
    line.remove_prefix(1);
    const auto low = parseNumber(takeWord(line));
    const auto high = parseNumber(takeWord(line));
    return low && high ? std::optional(FrequencyBounds{*low, *high}) : std::nullopt;
}

LabelFile readAudacity(LabelLines& lines) {
    LabelFile file;
    std::vector<Label>& labels = file.tracks.emplace_back().labels;
    for (; !lines.atEnd(); lines.next()) {
        const std::string line = withoutCellQuotes(lines.line());
        std::string_view rest = line;
        if (rest.starts_with('\\') && !labels.empty()) {
            const std::optional<FrequencyBounds> bounds = audacityBoundsIn(rest);
            if (!bounds || labels.back().text.find('\n') != std::string::npos)
                lines.fail("a label may be followed by one line of a backslash, a low frequency and a high one");
            labels.back().bounds = *bounds;
            labels.back().text.append("\n").append(rest);
        } else if (!rest.empty()) {
            const double begin = lines.takeSeconds(rest, "start");
            const Span span = lines.checkedSpan(begin, lines.takeSeconds(rest, "end"));
            labels.push_back({.span = span, .text = std::string(rest)});
        }
    }
    return file;
}

std::string writeAudacity(const LabelFile& labels, const LabelTarget& /*target*/) {
    std::string text;
    for (const LabelTrack& track : labels.tracks)
        for (const Label& label : track.labels) {
            const std::size_t newline = label.text.find('\n');
            text += fmt::format("{:.6f}\t{:.6f}\t", label.span.begin, label.span.end);
            if (newline == std::string::npos || audacityBoundsIn(label.text.substr(newline + 1)) == label.bounds)
                text += label.text + '\n';
            else
                text += fmt::format("{}\n\\\t{:.6f}\t{:.6f}\n", label.text.substr(0, newline), label.bounds.lowHz,
                                    label.bounds.highHz);
        }
    return text;
}

} // namespace

const LabelLayout audacityLayout{.recognise = isAudacity,
                                 .read = readAudacity,
                                 .write = writeAudacity,
                                 .extension = ".txt",
                                 .suffixes = ".labels.txt .audacity.txt .events.txt .txt"};

} // namespace sonoloom
