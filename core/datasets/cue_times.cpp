#include "core/datasets/cue_times.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace sonoloom {

std::optional<double> parseCueTime(std::string_view text) {
    text = trimmed(text);
    const bool isClock = text.find(':') != std::string_view::npos &&
                         text.find_first_not_of("0123456789:.,") == std::string_view::npos &&
                         text.find_first_of(".,") > text.rfind(':');
    return isClock ? parseSeconds(text) : std::nullopt;
}

bool omitsHours(std::string_view line) {
    return std::ranges::count(line.substr(0, line.find(cueArrow)), ':') < 2;
}

std::string CueTimeStyle::format(double seconds) const {
    const long long milliseconds = std::llround(seconds * 1000);
    const long long hours = milliseconds / 3600000;
    return fmt::format("{}{:02}:{:02}{}{:03}", omitsHours && hours == 0 ? "" : fmt::format("{:02}:", hours),
                       milliseconds / 60000 % 60, milliseconds / 1000 % 60, decimalMark, milliseconds % 1000);
}

} // namespace sonoloom
