// Lists of onsets or beats: a time in seconds on each line, perhaps followed by a name or by the beat's number.
#include "core/datasets/label_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

namespace sonoloom {
namespace {

enum class SecondColumn : std::uint8_t { Other, Beats, BeatsOrEnds };

// Beats count up by one, and start again with each bar. An end could do that too, but never lies before its start.
SecondColumn secondColumnOf(const std::vector<LabelProbe::Row>& rows) {
    bool precedesStart = false;
    std::optional<double> last;
    for (const LabelProbe::Row& row : rows) {
        const auto time = parseSeconds(row.words[0]);
        if (!time || row.words.size() < 2 || !std::all_of(row.words.begin() + 1, row.words.end(), isWholeNumber))
            return SecondColumn::Other;
        const double number = parseNumber(row.words[1]).value_or(0);
        if (last && number != *last + 1 && number != 1)
            return SecondColumn::Other;
        last = number;
        precedesStart = precedesStart || number < *time;
    }
    return rows.size() < 2 ? SecondColumn::Other : precedesStart ? SecondColumn::Beats : SecondColumn::BeatsOrEnds;
}

// A time alone, or with a tab and a name. "1.5 million" is a transcript.
bool isOnset(const LabelProbe::Row& row) {
    const std::string& time = row.words[0];
    return parseSeconds(time) &&
           (row.words.size() == 1 || (row.line[time.size()] == '\t' && !parseSeconds(row.words[1])));
}

bool isOnsetList(LabelProbe& probe) {
    if (!parseSeconds(probe.firstWord()))
        return false;
    const std::vector<LabelProbe::Row>& rows = probe.rows();
    // "1,2" may be two cells, and whole numbers may count anything.
    const bool isInSeconds = std::ranges::any_of(rows, [](const LabelProbe::Row& row) {
        return isFractionalTime(row.words[0]) && row.words[0].find('.') != std::string::npos;
    });
    if (probe.nameEndsIn(".beats") || probe.nameEndsIn(".onsets"))
        return std::ranges::any_of(rows, isFractionalTime, [](const LabelProbe::Row& row) { return row.words[0]; }) &&
               (rows[0].words.size() == 1 || !isFractionalTime(rows[0].words[1]) || rows[0].words[1].ends_with(".0"));
    const SecondColumn second = secondColumnOf(rows);
    if (second == SecondColumn::BeatsOrEnds &&
        std::ranges::any_of(rows, [](const LabelProbe::Row& row) { return !isWholeNumber(row.words[0]); }))
        probe.failAsUnclear("its second column may count beats or hold the labels' ends. Beats are read from a file "
                            "whose name ends in .beats, and ends if they have decimals");
    // One number may be what was said, and Audacity's labels may have a bad first line.
    const bool startsWithOnsets = isOnset(rows[0]) && (rows.size() > 1 ? isOnset(rows[1]) : rows[0].words.size() > 1);
    return isInSeconds && (second == SecondColumn::Beats || startsWithOnsets);
}

LabelFile readOnsets(LabelLines& lines) {
    LabelFile file{.tracks = {{.points = true}}};
    std::optional<bool> hasNumbers;
    for (; !lines.atEnd(); lines.next()) {
        std::string_view rest = lines.line();
        const std::string_view time = takeWord(rest);
        const double seconds = lines.seconds(time, "time");
        const bool hasNumber = isFractionalTime(takeWord(rest));
        if (hasNumber && !hasNumbers.value_or(true))
            lines.fail("this line has two times, and those before it have one");
        hasNumbers = hasNumbers.value_or(hasNumber);
        file.tracks[0].labels.push_back(
            {.span = {seconds, seconds}, .text = std::string(lines.line().substr(time.size()))});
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
