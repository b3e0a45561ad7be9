// Reads and writes a field that holds classes: one, a JSON list, or text such as "Guitar,Music" or "['a', 'b']".
#pragma once

#include "core/base/json_text.h"

#include <optional>
#include <vector>

namespace sonoloom {

// How text holds several classes.
struct ClassStyle {
    std::string separator; // Empty if no value has shown one.
    bool hasBrackets = false;
    bool hasCommaInName = false;
    char quote = '\'';

    // Takes what `value` shows of its style, unless that is known already.
    void learnFrom(const Json& value, bool isPlural);

    // A name holds ", ", and no other separator shows that it is one name.
    bool guessesAtCommas() const { return !hasBrackets && hasCommaInName && (separator.empty() || separator == ", "); }

    // A semicolon where the style's own would not tell these names apart.
    std::string separatorFor(const std::vector<Json>& items) const;

    std::string textOf(const std::vector<Json>& items) const;
};

// Names and numbers. `isPlural` says that the field's name is, as "tags" is, so that "dog, cat" is two classes and not
// one. Nothing for a value that is no such list, such as a path, times or a score.
std::optional<std::vector<Json>> classItemsIn(const Json& value, bool isPlural);

// The same for text that is known to hold classes, and has no brackets.
std::vector<Json> classesBetweenSeparators(std::string_view text, bool isPlural);

// A value from 0 to 1 for each class, as a one-hot vector has, and not the numbers of classes.
bool isClassVector(const std::vector<Json>& items);

// False for a number, and for an id of AudioSet's, such as "/m/09x0r".
bool isClassName(const Json& item);

} // namespace sonoloom
