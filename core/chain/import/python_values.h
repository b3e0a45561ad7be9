// Turns Python expressions into plain data: literals, sums and paths made of them, and the two libraries' steps.
#pragma once

#include "core/chain/import/call.h"
#include "core/chain/import/python_names.h"

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sonoloom::python_source {

// A step comes out in Hydra's form, and all else that is not a literal as isExpression() knows it (see python.h).
// Failures are UsageError with the code BadChain.
class Values {
public:
    Values(const Tokens& tokens, const Names& names, std::string_view origin);

    Json of(TokenRange range);

    // "audiomentations.Gain", if the name at token `at` stands for a class of either library; else empty.
    std::string classNamed(const std::string& name, std::size_t at) const;

    // The library of classes that are used without an import.
    foreign::Library assumedLibrary() const { return m_assumed; }

    // The first token of each step that has been read since the last call.
    std::vector<std::size_t> takeSteps();

private:
    using Value = std::optional<Json>; // Nothing if it is not a literal.

    // Each of these reads from the front of `rest`.
    Value sum(TokenRange& rest);
    Value product(TokenRange& rest);
    Value signedPower(TokenRange& rest);
    Value atom(TokenRange& rest);
    Value strings(TokenRange& rest);
    Value named(TokenRange& rest);

    Value variable(const std::string& name, std::size_t at);
    Value formatted(std::string_view pattern, std::size_t at);
    Value function(const std::string& name, std::size_t bracket);
    Value dictionary(std::size_t bracket);
    Json list(std::size_t bracket);
    Json call(std::size_t bracket);
    Json expression(TokenRange range) const;

    // What stands between the commas.
    std::vector<TokenRange> itemsIn(std::size_t bracket);
    void count(std::size_t bytes, std::size_t at);
    [[noreturn]] void fail(std::size_t at, std::string_view cause) const;

    const Tokens& m_tokens;
    const Names& m_names;
    std::string_view m_origin;
    foreign::Library m_assumed;
    std::vector<std::size_t> m_steps;
    std::vector<std::size_t> m_open; // The first token of each expression that is being read.
    std::size_t m_bytes = 0;
};

} // namespace sonoloom::python_source
