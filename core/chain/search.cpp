#include "core/chain/search.h"

#include "core/base/text.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>

namespace sonoloom {
namespace searching {
namespace {

// From the best match to the worst.
enum class Match { Name, FirstWordsOfName, Keyword, InName, InKeyword, Scattered, InDescription };

// Matches of one kind are ordered by the place of their keyword.
using Rank = std::pair<Match, std::size_t>;

// Text as its letters and digits alone, in lower case. A capital after a small letter starts a word too.
struct Letters {
    explicit Letters(std::string_view text) {
        const auto isSmall = [](char letter) { return letter >= 'a' && letter <= 'z'; };
        const auto isCapital = [](char letter) { return letter >= 'A' && letter <= 'Z'; };
        const auto counts = [&](char letter) {
            return isSmall(letter) || isCapital(letter) || (letter >= '0' && letter <= '9') || (letter & 0x80) != 0;
        };
        for (char before = ' '; const char letter : text) {
            if (counts(letter) && (!counts(before) || (isSmall(before) && isCapital(letter))))
                wordStarts.push_back(all.size());
            if (counts(letter))
                all += letter;
            before = letter;
        }
        all = lowerCase(all);
    }

    bool startsWithWords(const std::string& wanted) const {
        return all.starts_with(wanted) && std::ranges::binary_search(wordStarts, wanted.size());
    }

    // A plural finds its singular.
    bool has(std::string_view wanted) const {
        if (wanted.size() > 4 && wanted.ends_with('s') && !wanted.ends_with("ss"))
            wanted.remove_suffix(1);
        return std::ranges::any_of(wordStarts,
                                   [&](std::size_t start) { return all.compare(start, wanted.size(), wanted) == 0; });
    }

    std::string all;
    std::vector<std::size_t> wordStarts;
};

std::vector<std::string_view> partsOf(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    while (!text.empty()) {
        const std::size_t end = std::min(text.find(separator), text.size());
        if (end > 0)
            parts.push_back(text.substr(0, end));
        text.remove_prefix(std::min(end + 1, text.size()));
    }
    return parts;
}

std::optional<Rank> rankOf(const SearchEntry& entry, std::string_view search) {
    const std::string whole = Letters(search).all;
    if (whole.empty())
        return std::nullopt;
    std::vector<Rank> ranks;
    for (const std::string_view name : entry.names) {
        if (const Letters letters(name); letters.has(whole))
            ranks.emplace_back(letters.all == whole             ? Match::Name
                               : letters.startsWithWords(whole) ? Match::FirstWordsOfName
                                                                : Match::InName,
                               letters.all.starts_with(whole) ? 0 : 1);
    }
    for (std::size_t place = 0; place < entry.keywords.size(); ++place) {
        if (const Letters letters(entry.keywords[place]); letters.has(whole))
            ranks.emplace_back(letters.all == whole ? Match::Keyword : Match::InKeyword, place);
    }
    if (!ranks.empty())
        return std::ranges::min(ranks);
    Match match = Match::Scattered;
    for (const std::string_view word : partsOf(search, ' ')) {
        const auto hasWord = [wanted = Letters(word).all](std::string_view text) { return Letters(text).has(wanted); };
        if (std::ranges::any_of(entry.names, hasWord) || std::ranges::any_of(entry.keywords, hasWord))
            continue;
        if (std::ranges::none_of(entry.descriptions, hasWord))
            return std::nullopt;
        match = Match::InDescription;
    }
    return Rank{match, 0};
}

std::multimap<Rank, std::size_t> ranked(std::span<const SearchEntry> entries, std::string_view search) {
    std::multimap<Rank, std::size_t> found;
    for (std::size_t index = 0; index < entries.size(); ++index)
        if (const std::optional<Rank> rank = rankOf(entries[index], search))
            found.emplace(*rank, index);
    return found;
}

void addKeywords(SearchEntry& entry, std::string_view keywords) {
    for (const std::string_view keyword : partsOf(keywords, ','))
        entry.keywords.push_back(keyword.substr(keyword.starts_with(' ') ? 1 : 0));
}

// An option that has keywords, such as a codec, is something that people look for, so it finds its step. A
// parameter's label counts only as a description, since many steps have a "Gain" or a "Level".
std::vector<SearchEntry> entriesOf(std::span<const Schema* const> schemas) {
    std::vector<SearchEntry> entries;
    for (const Schema* schema : schemas) {
        SearchEntry entry{.names = {schema->type, schema->label},
                          .descriptions = {schema->summary, nameOf(schema->category)}};
        addKeywords(entry, schema->keywords);
        for (const Parameter* parameter : schema->parameters) {
            entry.descriptions.push_back(parameter->label);
            for (const OptionLabel& option : parameter->optionLabels) {
                if (!option.keywords.empty())
                    entry.keywords.insert(entry.keywords.end(), {option.value, option.label});
                addKeywords(entry, option.keywords);
            }
        }
        entries.push_back(std::move(entry));
    }
    return entries;
}

std::vector<SearchEntry> entriesOf(const Parameter& parameter) {
    std::vector<SearchEntry> entries;
    for (const std::string_view value : parameter.options) {
        SearchEntry& entry = entries.emplace_back(SearchEntry{.names = {value}});
        const auto option = std::ranges::find(parameter.optionLabels, value, &OptionLabel::value);
        if (option != parameter.optionLabels.end()) {
            entry.names.push_back(option->label);
            addKeywords(entry, option->keywords);
        }
    }
    return entries;
}

// The first names of the entries that match equally well, or else that of the entry with the nearest spelling.
std::vector<std::string_view> suggest(std::span<const SearchEntry> entries, std::string_view name) {
    constexpr std::size_t mostSuggested = 3;
    constexpr std::size_t longestCompared = 64;
    std::vector<std::string_view> suggested;
    const auto found = ranked(entries, name.substr(0, longestCompared));
    for (const auto& [rank, index] : found)
        if (rank.first == found.begin()->first.first && rank.first != Match::InDescription &&
            suggested.size() < mostSuggested)
            suggested.push_back(entries[index].names.front());
    if (!suggested.empty() || entries.empty())
        return suggested;
    // The names come before all keywords, so that they win a tie.
    std::vector<std::string_view> words;
    std::vector<std::string_view> owners;
    for (const SearchEntry& entry : entries)
        words.push_back(owners.emplace_back(entry.names.front()));
    for (const SearchEntry& entry : entries) {
        words.insert(words.end(), entry.keywords.begin(), entry.keywords.end());
        owners.resize(words.size(), entry.names.front());
    }
    return {owners.at(std::size_t(std::ranges::find(words, nearestName(name, words)) - words.begin()))};
}

} // namespace
} // namespace searching

std::vector<std::size_t> searchEntries(std::span<const SearchEntry> entries, std::string_view search) {
    std::vector<std::size_t> places;
    for (const auto& [rank, index] : searching::ranked(entries, search))
        places.push_back(index);
    return places;
}

std::vector<const Schema*> searchSchemas(std::span<const Schema* const> schemas, std::string_view search) {
    std::vector<const Schema*> found;
    for (const std::size_t index : searchEntries(searching::entriesOf(schemas), search))
        found.push_back(schemas[index]);
    return found;
}

std::vector<std::string_view> optionsFoundBy(const Schema& schema, const Parameter& parameter,
                                             std::string_view search) {
    std::vector<std::string_view> values;
    if (searching::rankOf({.names = {schema.type, schema.label}}, search))
        return values;
    const std::vector<SearchEntry> entries = searching::entriesOf(parameter);
    const auto found = searching::ranked(entries, search);
    for (const auto& [rank, index] : found)
        if (rank.first == found.begin()->first.first && !entries[index].keywords.empty())
            values.push_back(parameter.options[index]);
    return values;
}

std::vector<std::string_view> suggestTypes(std::span<const Schema* const> schemas, std::string_view name) {
    return searching::suggest(searching::entriesOf(schemas), name);
}

std::vector<std::string_view> suggestOptions(const Parameter& parameter, std::string_view name) {
    return searching::suggest(searching::entriesOf(parameter), name);
}

} // namespace sonoloom
