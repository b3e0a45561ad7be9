// Finds steps and their options by the words that people use for them.
#pragma once

#include "core/chain/schema.h"

#include <span>
#include <string_view>
#include <vector>

namespace sonoloom {

// Something to find. Case, spaces and punctuation do not count, and a match starts where a word does: "g711" finds
// "G.711 A-law", and "crop" does not find "microphone".
struct SearchEntry {
    std::vector<std::string_view> names;
    std::vector<std::string_view> keywords; // The most fitting first.
    std::vector<std::string_view> descriptions;
};

// The places of the entries that have every word of the search, best first: by name, by keyword, then by description.
std::vector<std::size_t> searchEntries(std::span<const SearchEntry> entries, std::string_view search);

std::vector<const Schema*> searchSchemas(std::span<const Schema* const> schemas, std::string_view search);

// The values of an Option through which a search finds its step: "mulaw" and "alaw" for "g711", and none for "codec".
std::vector<std::string_view> optionsFoundBy(const Schema& schema, const Parameter& parameter, std::string_view search);

// For "did you mean": one to three types, or values of an Option, that an unknown or misspelt name may stand for.
std::vector<std::string_view> suggestTypes(std::span<const Schema* const> schemas, std::string_view name);
std::vector<std::string_view> suggestOptions(const Parameter& parameter, std::string_view name);

} // namespace sonoloom
