// Counts warnings by kind, so that people see each kind once however many clips have it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sonoloom {

// What messages of one kind have in common: each number becomes N, and each name in double quotes "...". So a message
// must quote the files that it names. Digits within a word, as in "MP3", stay.
std::string kindOfMessage(std::string_view message);

struct WarningCount {
    std::string kind;
    std::int64_t count = 0; // Of clips.
    std::string example;    // The whole warning of one of them.
    std::string clip;       // That clip's key or output.
};

// Adds one clip's warnings. The example is that of the clip whose name sorts first, so it does not depend on the order
// of calls. Past a few dozen kinds, the rest count as one, whose `kind` is empty.
void countWarnings(std::vector<WarningCount>& counts, std::span<const std::string> warnings, std::string_view clip);

} // namespace sonoloom
