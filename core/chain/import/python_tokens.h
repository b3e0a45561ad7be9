// Splits Python into tokens. It never fails, since pasted code comes with prompts, output and prose around it.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sonoloom::python_source {

inline constexpr std::size_t noToken = std::string_view::npos;

struct Token {
    enum class Kind { Name, Number, String, Symbol, End };

    Kind kind = Kind::End;
    std::string_view text; // Within the source. A string has its prefix and its quotes.
    int line = 0;
    int indent = -1;               // For the first token of a line; else -1.
    std::size_t closer = noToken;  // For an opening bracket that is closed.
    std::size_t bracket = noToken; // The nearest such bracket around the token.

    bool isOneOf(std::initializer_list<std::string_view> words) const;
    bool isOpener() const { return isOneOf({"(", "[", "{"}); }
    bool isKeyword() const;
};

// The tokens from `begin` up to `end`.
struct TokenRange {
    std::size_t begin = 0;
    std::size_t end = 0;
};

class Tokens {
public:
    // The source must outlive the tokens.
    explicit Tokens(std::string_view source);

    std::size_t size() const { return m_tokens.size(); }

    // Of the kind End for any index outside, so that a caller may look both ways without a check.
    const Token& operator[](std::size_t index) const { return index < size() ? m_tokens[index] : m_end; }

    // The next token, or the one after the brackets that open here.
    std::size_t after(std::size_t index) const;

    // The first of those words outside any brackets within the range; else its end.
    std::size_t find(TokenRange range, std::initializer_list<std::string_view> words) const;

    // Reads "a.b.c" and moves `index` past it. Empty if no name starts there.
    std::string dottedName(std::size_t& index) const;

    // The start of the range's source, on one line.
    std::string excerpt(TokenRange range) const;

private:
    void pairBrackets();

    std::vector<Token> m_tokens;
    Token m_end;
};

// Nothing for a number that is not real, or not finite.
std::optional<double> numberOf(const Token& token);

// With its escapes resolved. The fields of an f-string stay as they are written.
std::string stringOf(const Token& token);
bool isFormatString(const Token& token);

} // namespace sonoloom::python_source
