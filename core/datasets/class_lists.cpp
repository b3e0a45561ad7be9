#include "core/datasets/class_lists.h"

#include "core/base/text_file.h"
#include "core/datasets/entry_fields.h"
#include "core/datasets/field_values.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace sonoloom {
namespace {

bool isInBrackets(std::string_view text) {
    return text.starts_with('[') && text.ends_with(']');
}

// The first comma that ends a class. AudioSet's names hold others, and start with a capital but go on in lower case:
// "Male speech, man speaking".
std::size_t commaAfterClass(std::string_view text, bool partsAtSpacedComma) {
    const auto isBetween = [&](std::size_t place, char first, char last) {
        return place < text.size() && text[place] >= first && text[place] <= last;
    };
    const bool isCapitalised = isBetween(text.find_first_not_of(' '), 'A', 'Z');
    std::size_t comma = text.find(',');
    while (comma != text.npos && text.substr(comma, 2) == ", " &&
           (!partsAtSpacedComma || (isCapitalised && isBetween(comma + 2, 'a', 'z'))))
        comma = text.find(',', comma + 1);
    return comma;
}

// Empty if the text is one class.
std::string classSeparatorIn(std::string_view text, bool isPlural) {
    std::size_t place = text.find_first_of(";|");
    if (place == text.npos)
        place = commaAfterClass(text, false);
    if (place == text.npos && isPlural)
        place = commaAfterClass(text, true);
    return place == text.npos ? "" : std::string(text.substr(place, text.substr(place + 1, 1) == " " ? 2 : 1));
}

// As Python, JSON and NumPy write a list. Nothing if a quote is not closed, or lists are nested.
std::optional<std::vector<Json>> itemsInBrackets(std::string_view text) {
    std::vector<Json> items;
    const std::string_view ends = text.find(',') != text.npos ? "," : " \n";
    for (text = text.substr(1, text.size() - 2); !(text = trimmed(text)).empty();) {
        const bool isQuoted = text[0] == '\'' || text[0] == '"';
        const std::size_t end = isQuoted ? text.find(text[0], 1) : text.find_first_of(ends);
        if (text.find_first_of("[{(") == 0 || (isQuoted && end == text.npos))
            return std::nullopt;
        const std::string word(isQuoted ? text.substr(1, end - 1) : trimmed(text.substr(0, end)));
        const Json number = isQuoted ? Json() : fromJsonText(word.ends_with('.') ? word + '0' : word);
        items.push_back(number.is_number() ? number : Json(word));
        text.remove_prefix(std::min(end, text.size() - 1) + 1);
    }
    return items;
}

} // namespace

std::vector<Json> classesBetweenSeparators(std::string_view text, bool isPlural) {
    const std::string separator = classSeparatorIn(text, isPlural);
    std::vector<Json> items;
    while (!separator.empty()) {
        const std::size_t end = separator[0] == ',' ? commaAfterClass(text, separator == ", ") : text.find(separator);
        if (end == text.npos)
            break;
        items.emplace_back(trimmed(text.substr(0, end)));
        text.remove_prefix(end + 1);
    }
    items.emplace_back(trimmed(text));
    return items;
}

void ClassStyle::learnFrom(const Json& value, bool isPlural) {
    const std::string text(trimmed(scalarText(value)));
    if (!isInBrackets(text)) {
        if (separator.empty() && !hasBrackets)
            separator = classSeparatorIn(text, isPlural);
        for (const Json& item : classesBetweenSeparators(text, isPlural))
            hasCommaInName = hasCommaInName || scalarText(item).find(',') != std::string::npos;
        return;
    }
    hasBrackets = true;
    if (text.starts_with("[\""))
        quote = '"';
}

std::string ClassStyle::separatorFor(const std::vector<Json>& items) const {
    if (hasBrackets)
        return ", ";
    if (guessesAtCommas())
        return ";";
    const std::string between = separator.empty() ? "," : separator;
    const auto holdsSeparator = [&](const Json& item) {
        const std::string name = scalarText(item);
        return (separator == "," ? commaAfterClass(name, false) : name.find(between[0])) != name.npos;
    };
    const auto wouldReadAsOne = [&](const Json& first, const Json& second) {
        return classSeparatorIn(scalarText(first) + between + scalarText(second), true).empty();
    };
    const bool isUnclear =
        std::ranges::any_of(items, holdsSeparator) || std::ranges::adjacent_find(items, wouldReadAsOne) != items.end();
    return isUnclear ? ";" : between;
}

std::string ClassStyle::textOf(const std::vector<Json>& items) const {
    const std::string between = separatorFor(items);
    std::string text;
    for (const Json& item : items) {
        const std::string word = item.is_number_float() ? formatSeconds(item.get<double>()) : scalarText(item);
        const char mark = word.find(quote) == word.npos ? quote : quote == '"' ? '\'' : '"';
        text += (text.empty() ? "" : between) + (hasBrackets && item.is_string() ? mark + word + mark : word);
    }
    return hasBrackets ? '[' + text + ']' : text;
}

std::optional<std::vector<Json>> classItemsIn(const Json& value, bool isPlural) {
    std::optional<std::vector<Json>> items;
    if (value.is_array() || value.is_number())
        items.emplace(value.begin(), value.end());
    else if (value.is_string() && !looksTimed(value) && extensionOfDependentFile(value).empty()) {
        const std::string_view text = trimmed(value.get_ref<const std::string&>());
        items = isInBrackets(text) ? itemsInBrackets(text) : classesBetweenSeparators(text, isPlural);
    }
    if (!items || !std::ranges::all_of(*items, [](const Json& item) { return item.is_string() || item.is_number(); }))
        return std::nullopt;
    std::erase(*items, Json(""));
    return items;
}

bool isClassVector(const std::vector<Json>& items) {
    // Two values could be the classes 0 and 1.
    return items.size() > 2 && std::ranges::all_of(items, [](const Json& item) {
               const std::optional<double> value = parseNumber(scalarText(item));
               return value >= 0.0 && value <= 1.0;
           });
}

bool isClassName(const Json& item) {
    const std::string text = scalarText(item);
    return !text.empty() && !parseNumber(text) && !text.starts_with('/');
}

} // namespace sonoloom
