// Finds the chains of audiomentations and torch-audiomentations in Python source, which is read and never run.
#pragma once

#include "core/base/diagnostic.h"
#include "core/base/json_text.h"

#include <nlohmann/json.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sonoloom::python_source {

// A step has Hydra's "_target_" and "_args_", and these keys.
inline constexpr const char* lineKey = "_line_";
inline constexpr const char* linesKey = "_lines_"; // The line of each named argument.

// What is not a literal stands as an object with its source and its line.
inline constexpr const char* sourceKey = "_source_";

inline bool isExpression(const Json& value) {
    return value.contains(sourceKey);
}

// NOLINTNEXTLINE(bugprone-exception-escape): making a null Json never reaches the throw in its constructor.
struct FoundChain {
    Json steps; // One step, or a list of them.
    int line = 0;
    std::string name;                // Of its variable, key or function; may be empty.
    std::string_view assumedLibrary; // If no import says which it is.
    std::string unknownList;         // The source of a group's list of steps, if that is not a literal.
    std::optional<Diagnostic> error; // Why it could not be read.
    bool isGroup = false;
    bool isOffered = false; // Single steps and plain lists are offered only where there is no group.
};

// Those that are part of no other, in the order of the source. Throws UsageError with the code BadChain.
std::vector<FoundChain> findChains(std::string_view source, std::string_view origin);

// Whether the text calls a class of either library, or imports one of them.
bool mentionsSteps(std::string_view text);

} // namespace sonoloom::python_source
