// The times of captions, as SRT, WebVTT and Whisper write them: "01:02:03.450 --> 01:02:04.000".
#pragma once

#include "core/datasets/label_lines.h"

#include <optional>
#include <string>
#include <string_view>

namespace sonoloom {

inline constexpr std::string_view cueArrow = "-->";

// It has minutes and seconds, and perhaps hours and a fraction.
std::optional<double> parseCueTime(std::string_view text);

// Takes "START --> END" off `rest`, and leaves what follows. Fails at the current line of `lines`, which is a
// LineReader or LabelLines.
Span takeCueTimes(std::string_view& rest, const auto& lines) {
    const std::size_t arrow = rest.find(cueArrow);
    if (arrow == std::string_view::npos)
        lines.fail("a cue's times should stand here, with \"-->\" between them");
    const auto begin = parseCueTime(rest.substr(0, arrow));
    rest.remove_prefix(arrow + cueArrow.size());
    const auto end = parseCueTime(takeWord(rest));
    if (!begin || !end)
        lines.fail(std::string("the cue's ") + (begin ? "end" : "start") + " is not a time such as 00:01:02.500");
    if (*end < *begin)
        lines.fail("the cue ends before it starts");
    return {*begin, *end};
}

// Whether a line that starts with a cue's times leaves out the hours.
bool omitsHours(std::string_view line);

struct CueTimeStyle {
    bool omitsHours = false; // As long as there are none.
    char decimalMark = '.';

    // To a millisecond.
    std::string format(double seconds) const;
    std::string format(Span span) const { return format(span.begin) + " --> " + format(span.end); }
};

} // namespace sonoloom
