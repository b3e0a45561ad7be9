#include "core/base/warning_counts.h"

#include <algorithm>

namespace sonoloom {

namespace {

// "1 sample was cut" becomes "1 samples were cut". Others that start with "1 " stay as they are.
std::string inPlural(std::string_view message) {
    constexpr std::string_view was = " was ";
    std::string plural(message);
    const std::size_t verb = plural.find(was);
    if (verb == plural.npos || plural.find(' ', 2) != verb)
        return plural;
    for (std::size_t place = verb; place != plural.npos; place = plural.find(was, place))
        plural.replace(place, was.size(), " were ");
    return plural.insert(verb, "s");
}

} // namespace

std::string kindOfMessage(std::string_view message) {
    const std::string plural = message.starts_with("1 ") ? inPlural(message) : std::string();
    if (!plural.empty())
        message = plural;
    std::string kind;
    for (std::size_t index = 0; index < message.size();) {
        const char letter = message[index];
        const bool startsWord = index == 0 || message[index - 1] == ' ' || message[index - 1] == '-';
        const std::size_t closingQuote = startsWord && letter == '"' ? message.find('"', index + 1) : message.npos;
        if (closingQuote != message.npos) {
            kind += "\"...\"";
            index = closingQuote + 1;
        } else if (startsWord && letter >= '0' && letter <= '9') {
            kind += 'N';
            index = message.find_first_not_of("0123456789.", index);
        } else {
            kind += letter;
            ++index;
        }
    }
    return kind;
}

void countWarnings(std::vector<WarningCount>& counts, std::span<const std::string> warnings, std::string_view clip) {
    constexpr std::size_t mostKinds = 40;
    std::vector<std::string> counted;
    for (const std::string& warning : warnings) {
        std::string kind = kindOfMessage(warning);
        if (counts.size() >= mostKinds && std::ranges::find(counts, kind, &WarningCount::kind) == counts.end())
            kind.clear();
        if (std::ranges::find(counted, kind) != counted.end())
            continue;
        auto entry = std::ranges::find(counts, kind, &WarningCount::kind);
        if (entry == counts.end())
            entry = counts.insert(entry, {.kind = kind});
        if (++entry->count == 1 || clip < entry->clip) {
            entry->example = warning;
            entry->clip = clip;
        }
        counted.push_back(std::move(kind));
    }
}

} // namespace sonoloom
