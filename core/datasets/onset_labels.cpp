// Lists of onsets or beats: a time in seconds on each line, perhaps followed by a name or by the beat's number.
#include "core/datasets/label_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

namespace sonoloom {
namespace {

enum class SecondColumn : std::uint8_t { Other, Beats, BeatsOrEnds };

// A spreadsheet may write beat 2 as "2.0".
bool isBeatNumber(std::string_view word) {
    return isWholeNumber(word.substr(0, word.size() - (word.ends_with(".0") ? 2 : 0)));
}

// Beats count up by one, and start again with each bar. An end could do that too, but never lies before its start.
SecondColumn secondColumnOf(const std::vector<LabelProbe::Row>& rows) {
    bool precedesStart = false;
    std::optional<double> last;
    for (const LabelProbe::Row& row : rows) {
        const auto time = parseSeconds(row.words[0]);
        if (!time || row.words.size() < 2 || !std::all_of(row.words.begin() + 1, row.words.end(), isBeatNumber))
            return SecondColumn::Other;
        const double number = parseNumber(row.words[1]).value_or(0);
        if (last && number != *last + 1 && number != 1)
            return SecondColumn::Other;
        last = number;
        precedesStart = precedesStart || number < *time;
    }
    if (rows.size() < 2)
        return SecondColumn::Other;
    if (precedesStart)
        return SecondColumn::Beats;
    return isWholeNumber(rows[0].words[1]) ? SecondColumn::BeatsOrEnds : SecondColumn::Other;
}

// A time alone, or with a tab and a name. "1.5 million" is a transcript.
bool isOnset(const LabelProbe::Row& row) {
    const std::string& time = row.words[0];
    return parseSeconds(time) &&
           (row.words.size() == 1 || (row.line[time.size()] == '\t' && !parseSeconds(row.words[1])));
}

bool isOnsetList(LabelProbe& probe) {
    if (!parseSeconds(unquotedCell(probe.firstWord())))
        return false;
    const std::vector<LabelProbe::Row>& rows = probe.rows();
    const bool isNamed = probe.nameEndsIn(".beats") || probe.nameEndsIn(".onsets");
    // Whole numbers may count anything, and a line "1,2" may be two cells.
    if (std::ranges::none_of(rows, [&](const LabelProbe::Row& row) {
            return isFractionalTime(row.words[0]) &&
                   (isNamed || row.words.size() > 1 || row.words[0].find(',') == std::string::npos);
        }))
        return false;
    if (isNamed)
        return rows[0].words.size() == 1 || !isFractionalTime(rows[0].words[1]) || isBeatNumber(rows[0].words[1]);
    const SecondColumn second = secondColumnOf(rows);
    if (second == SecondColumn::BeatsOrEnds)
        probe.failAsUnclear("its second column may count beats or hold the labels' ends. Beats are read from a file "
                            "whose name ends in .beats, and ends if they have decimals");
    // One number may be what was said, and Audacity's labels may have a bad first line.
    return second == SecondColumn::Beats ||
           (isOnset(rows[0]) && (rows.size() > 1 ? isOnset(rows[1]) : rows[0].words.size() > 1));
}

LabelFile readOnsets(LabelLines& lines) {
    LabelFile file{.tracks = {{.points = true}}};
    for (; !lines.atEnd(); lines.next()) {
        const std::string line = withoutCellQuotes(lines.line());
        std::string_view rest = line;
        const std::string_view time = takeWord(rest);
        const double seconds = lines.seconds(time, "time");
        if (const std::string_view next = takeWord(rest); isFractionalTime(next) && !isBeatNumber(next))
            lines.fail("this line has two times, and an onset or a beat has one");
        file.tracks[0].labels.push_back({.span = {seconds, seconds}, .text = line.substr(time.size())});
    }
    return file;
}

std::string writeOnsets(const LabelFile& labels, const LabelTarget& /*target*/) {
    std::string text;
    for (const LabelTrack& track : labels.tracks)
        for (const Label& label : track.labels)
            text += fmt::format("{:.6f}{}\n", label.span.begin, label.text);
    return text;
}

} // namespace

const LabelLayout onsetLayout{.recognise = isOnsetList,
                              .read = readOnsets,
                              .write = writeOnsets,
                              .suffixes = ".beats .onsets .beats.txt .onsets.txt"};

} // namespace sonoloom
