// Writes users' text into a CSV file that people open in a spreadsheet.
#pragma once

#include <string>
#include <string_view>

namespace sonoloom {

// In quotes. A spreadsheet would evaluate a cell that starts like a formula, so that gets an apostrophe before it.
inline std::string spreadsheetCell(std::string_view text) {
    std::string cell = text.find_first_of("=+-@ \t\r\n") == 0 ? "\"'" : "\"";
    for (const char letter : text)
        cell.append(letter == '"' ? 2 : 1, letter);
    return cell + '"';
}

} // namespace sonoloom
