// The rules that every chain obeys, however it was made.
#pragma once

#include "core/base/diagnostic.h"
#include "core/chain/chain.h"

#include <string>
#include <string_view>

namespace sonoloom {

inline constexpr int mostSteps = 1000;
inline constexpr int deepestGroup = 32;
inline constexpr std::size_t longestId = 200;

// Where in a chain an error lies. It refers to its origin, step and parameter, and does not own them.
struct ChainPlace {
    std::string_view origin; // The file, or a name for text that came from none.
    std::string path;        // "transforms[1].cutoff_freq"; empty at the top level.
    std::string_view step;   // The id, if it is known.
    std::string_view parameter;

    ChainPlace ofKey(std::string_view key) const;
    ChainPlace ofParameter(std::string_view name) const;
    ChainPlace ofChild(const Schema& parent, std::size_t index) const;

    // Throws UsageError with the code BadChain.
    [[noreturn]] void fail(std::string_view cause) const;
};

// Throws the same for a failure that a lower layer found.
[[noreturn]] void failAsBadChain(Diagnostic diagnostic);

// "transforms[1]" and "cutoff_freq" make "transforms[1].cutoff_freq".
std::string pathOfKey(std::string_view path, std::string_view key);

// User text in quotes, shortened and made safe for a terminal.
std::string inQuotes(std::string_view text);

// A name with no default may be left empty. A file may also write null for that.
inline bool mayBeEmpty(const Parameter& parameter) {
    return parameter.kind == Parameter::Kind::Text && parameter.options.front().empty();
}

// Whether a file may write null for an end of the interval, which then is the parameter's limit.
inline bool hasOpenEnds(const Parameter& parameter) {
    return parameter.kind == Parameter::Kind::Bounds || parameter.name == "num_transforms";
}

// False for a parameter that counts only with an option that the step never draws.
bool hasEffect(const Step& step, const Parameter& parameter);

// Why the parameter refuses the setting; empty if it accepts it.
std::string settingError(const Parameter& parameter, const Setting& setting);

// Says where in a chain a step of this type belongs, for one that stands elsewhere.
std::string whereItBelongs(const Schema& schema);

// Fails at the first rule that the chain breaks.
void enforceRules(const Chain& chain, std::string_view origin);

} // namespace sonoloom
