#include "core/chain/import/python.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/chain/chain_rules.h"
#include "core/chain/import/python_values.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

namespace sonoloom::python_source {
namespace {

using foreign::Library;

constexpr std::size_t largestSourceBytes = 2 * mebibyte;
constexpr std::size_t mostFoundChains = 200;

bool namesGroup(std::string_view className) {
    return className.ends_with(".Compose") || className.ends_with(".OneOf") || className.ends_with(".SomeOf");
}

bool holdsTransform(const Json& value) {
    if (value.contains("_target_") && !namesGroup(textAt(value, "_target_")))
        return true;
    return value.is_structured() && std::any_of(value.begin(), value.end(), holdsTransform);
}

Json listOfGroup(const Json& group) {
    const std::size_t position = textAt(group, "_target_").ends_with("SomeOf") ? 1 : 0;
    const bool isPositional = group.contains("_args_") && group["_args_"].size() > position;
    return isPositional ? group["_args_"][position] : group.value("transforms", Json());
}

class ChainFinder {
public:
    ChainFinder(std::string_view source, std::string_view origin)
        : m_tokens(source), m_names(m_tokens), m_values(m_tokens, m_names, origin) {}

    std::vector<FoundChain> run() && {
        for (std::size_t index = 0; index < m_tokens.size() && m_found.size() < mostFoundChains;) {
            const std::size_t at = index;
            const std::string name = m_tokens.dottedName(index);
            if (name.empty())
                ++index;
            else if (m_tokens[index].text == "(" && !m_tokens[at - 1].isOneOf({".", "def", "class"}))
                if (const std::string className = m_values.classNamed(name, at); !className.empty())
                    index = read({at, m_tokens.after(index)}, name, namesGroup(className));
        }
        std::vector<FoundChain> chains;
        std::erase_if(m_found, [this](const auto& found) { return m_nested.contains(found.first); });
        const bool hasGroup = std::ranges::any_of(m_found, [](const auto& found) { return found.second.isGroup; });
        const bool hasUnknownList =
            std::ranges::any_of(m_found, [](const auto& found) { return !found.second.unknownList.empty(); });
        for (auto& [at, chain] : m_found) {
            chain.isOffered =
                chain.isGroup == hasGroup && chain.unknownList.empty() && !(hasUnknownList && mayBeStep(at, chain));
            chains.push_back(std::move(chain));
        }
        return chains;
    }

private:
    bool standsInList(std::size_t at) const {
        const std::size_t bracket = m_tokens[at].bracket;
        return bracket != noToken &&
               (m_tokens[bracket].text == "[" || m_tokens[bracket - 1].isOneOf({"append", "insert"}));
    }

    // Whether a group may be one of the steps of a list that could not be read.
    bool mayBeStep(std::size_t at, const FoundChain& group) const {
        if (!group.steps.is_object() || !textAt(group.steps, "_target_").ends_with(".Compose") || standsInList(at))
            return true;
        for (std::size_t index = at; index < m_tokens.size(); ++index)
            if (m_tokens[index].text == group.name && standsInList(index))
                return true;
        return false;
    }

    // Returns the token where the search goes on.
    std::size_t read(TokenRange range, const std::string& name, bool isGroup) {
        const std::size_t at = range.begin;
        const std::size_t bracket = m_tokens[at].bracket;
        FoundChain chain{.line = m_tokens[at].line, .isGroup = isGroup};
        const bool isImported = m_names.fullName(name, at) || name.find("audiomentations.") != std::string::npos ||
                                std::ranges::any_of(m_names.starImports(), [](const std::string& module) {
                                    return module.ends_with("audiomentations");
                                });
        if (!isImported)
            chain.assumedLibrary =
                m_values.assumedLibrary() == Library::Audiomentations ? "audiomentations" : "torch-audiomentations";
        try {
            // A list that holds only groups is a list of chains.
            if (!isGroup && m_tokens[bracket].text == "[" && m_tokens[at - 1].isOneOf({"[", ","}) &&
                m_tokens.find({bracket + 1, m_tokens[bracket].closer}, {"for"}) == m_tokens[bracket].closer)
                range = {bracket, m_tokens.after(bracket)};
            chain.steps = m_values.of(range);
            if (bracket == noToken && m_tokens[range.end].text == ",")
                readLooseSteps(chain, range);
        } catch (const UsageError& error) {
            chain.error = error.diagnostic();
        }
        for (const std::size_t step : m_values.takeSteps())
            if (step != at)
                m_nested.insert(step);
        if (chain.steps.is_object() && isGroup) {
            const Json list = listOfGroup(chain.steps);
            chain.unknownList = textAt(list, sourceKey);
            // Libraries for images have groups of the same names.
            if (!isImported && chain.unknownList.empty() && !holdsTransform(list))
                return range.end;
        }
        chain.name = nameAt(range.begin);
        m_found.emplace(at, std::move(chain));
        return range.end;
    }

    // Lines that were copied from the middle of a list, without its brackets.
    void readLooseSteps(FoundChain& chain, TokenRange& range) {
        Json steps = Json::array({chain.steps});
        while (m_tokens[range.end].text == ",") {
            const std::size_t begin = range.end + 1;
            std::size_t bracket = begin;
            if (m_tokens.dottedName(bracket).empty() || m_tokens[bracket].text != "(")
                break;
            range.end = m_tokens.after(bracket);
            steps.push_back(m_values.of({begin, range.end}));
        }
        if (steps.size() > 1)
            chain.steps = std::move(steps);
    }

    std::string nameAt(std::size_t at) const {
        const Token& before = m_tokens[at - 2];
        if (m_tokens[at - 1].text == "=" && before.kind == Token::Kind::Name)
            return std::string(m_tokens[at - 3].text == ":" ? m_tokens[at - 4].text : before.text);
        if (m_tokens[at - 1].text == ":" && before.kind == Token::Kind::String)
            return stringOf(before);
        return std::string(m_names.scopeName(at));
    }

    Tokens m_tokens;
    Names m_names;
    Values m_values;
    std::map<std::size_t, FoundChain> m_found; // By the token of their first step.
    std::set<std::size_t> m_nested;
};

} // namespace

std::vector<FoundChain> findChains(std::string_view source, std::string_view origin) {
    if (source.size() > largestSourceBytes)
        ChainPlace{origin}.fail(fmt::format("Python may have at most {}", formatSize(largestSourceBytes)));
    if (source.find('\0') != std::string_view::npos)
        ChainPlace{origin}.fail("this is not text");
    return ChainFinder(source, origin).run();
}

bool mentionsSteps(std::string_view text) {
    const Tokens tokens(text.substr(0, largestSourceBytes));
    for (std::size_t index = 0; index < tokens.size(); ++index) {
        const std::string_view word = tokens[index].text;
        if (tokens[index + 1].text == "(" &&
            (hasClass(Library::Audiomentations, word) || hasClass(Library::TorchAudiomentations, word)))
            return true;
        if (word.ends_with("audiomentations") && tokens[index - 1].isOneOf({"import", "from"}))
            return true;
    }
    return false;
}

} // namespace sonoloom::python_source
