#include "core/chain/import/python_tokens.h"

#include "core/base/characters.h"
#include "core/base/text.h"
#include "core/base/text_stream.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <utility>

namespace sonoloom::python_source {
namespace {

bool isDigit(char letter) {
    return letter >= '0' && letter <= '9';
}

// Web pages put no-break and zero-width spaces into code, and a file that was joined from two has a second mark.
std::size_t lengthOfSpace(std::string_view rest) {
    for (const std::string_view space : {{" "}, {"\t"}, {"\f"}, {"\xC2\xA0"}, {"\xE2\x80\x8B"}, byteOrderMark})
        if (rest.starts_with(space))
            return space.size();
    return 0;
}

std::size_t lengthOfLineEnd(std::string_view rest) {
    return rest.starts_with("\r\n") ? 2 : rest.starts_with('\n') || rest.starts_with('\r') ? 1 : 0;
}

std::size_t lengthOfWord(std::string_view rest) {
    const auto continues = [](char letter) {
        return isDigit(letter) || letter == '_' || (letter >= 'a' && letter <= 'z') ||
               (letter >= 'A' && letter <= 'Z') || static_cast<unsigned char>(letter) >= 0x80;
    };
    std::size_t length = 0;
    while (length < rest.size() && continues(rest[length]) && lengthOfSpace(rest.substr(length)) == 0)
        ++length;
    return length;
}

std::size_t lengthOfNumber(std::string_view rest) {
    std::size_t length = lengthOfWord(rest);
    if (rest.substr(length).starts_with('.'))
        length += 1 + lengthOfWord(rest.substr(length + 1));
    const bool awaitsExponent = (rest[length - 1] == 'e' || rest[length - 1] == 'E') && !rest.starts_with("0x");
    if (awaitsExponent && length < rest.size() && (rest[length] == '-' || rest[length] == '+'))
        length += 1 + lengthOfWord(rest.substr(length + 1));
    return length;
}

std::string_view quoteAt(std::string_view rest) {
    for (const std::string_view quote : {R"(""")", "'''", "\"", "'"})
        if (rest.starts_with(quote))
            return quote;
    return {};
}

// A string that is not closed, as after an apostrophe in prose, takes the rest of its line and is no string.
std::pair<Token::Kind, std::size_t> scanString(std::string_view rest, std::size_t prefixLength) {
    const std::string_view quote = quoteAt(rest.substr(prefixLength));
    std::size_t at = prefixLength + quote.size();
    while (at < rest.size() && (quote.size() == 3 || lengthOfLineEnd(rest.substr(at)) == 0)) {
        if (rest.substr(at).starts_with(quote))
            return {Token::Kind::String, at + quote.size()};
        at += rest.substr(at).starts_with("\\\r\n") ? 3 : rest[at] == '\\' ? 2 : 1;
    }
    return {Token::Kind::Symbol, std::min(at, rest.size())};
}

std::pair<Token::Kind, std::size_t> scanToken(std::string_view rest) {
    if (isDigit(rest[0]) || (rest.size() > 1 && rest[0] == '.' && isDigit(rest[1])))
        return {Token::Kind::Number, lengthOfNumber(rest)};
    const std::size_t word = lengthOfWord(rest);
    const bool isPrefix = word <= 2 && rest.substr(0, word).find_first_not_of("rRbBuUfF") == std::string_view::npos;
    if (isPrefix && !quoteAt(rest.substr(word)).empty())
        return scanString(rest, word);
    if (word > 0)
        return {Token::Kind::Name, word};
    for (const std::string_view symbol :
         {"**=", "//=", "**", "//", "==", "!=", "<=", ">=", ":=", "+=", "-=", "*=", "/=", "%=", "|=", "&=", "^=", "->"})
        if (rest.starts_with(symbol))
            return {Token::Kind::Symbol, symbol.size()};
    return {Token::Kind::Symbol, 1};
}

// The prompts of Python and IPython. Three dots are a prompt only after a first one, since they are also a value.
std::size_t lengthOfPrompt(std::string_view rest, bool afterPrompt) {
    if (rest.starts_with(">>>") || (afterPrompt && rest.starts_with("...")))
        return rest.starts_with("...:") ? 4 : 3;
    const std::size_t end = rest.starts_with("In [") ? rest.substr(0, 12).find("]:") : std::string_view::npos;
    return end != std::string_view::npos ? end + 2 : 0;
}

int countLineEnds(std::string_view text) {
    return int(std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r')));
}

// Appends what the escape at the start of `rest` stands for, and returns its length.
std::size_t appendEscape(std::string_view rest, std::string& text) {
    constexpr std::string_view written = "\\'\"abfnrtv";
    constexpr std::string_view meant = "\\'\"\a\b\f\n\r\t\v";
    if (const std::size_t lineEnd = lengthOfLineEnd(rest.substr(1)); lineEnd > 0)
        return 1 + lineEnd;
    if (const std::size_t index = written.find(rest[1]); index != std::string_view::npos) {
        text += meant[index];
        return 2;
    }
    const std::size_t hexDigits = rest[1] == 'x' ? 2 : rest[1] == 'u' ? 4 : rest[1] == 'U' ? 8 : 0;
    const std::string_view digits = hexDigits > 0 ? rest.substr(2, hexDigits) : rest.substr(1, 3);
    std::uint32_t code = 0;
    const auto [end, failure] =
        std::from_chars(digits.data(), digits.data() + digits.size(), code, hexDigits > 0 ? 16 : 8);
    const bool isCharacter = code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
    if (failure != std::errc() || !isCharacter || std::size_t(end - digits.data()) < hexDigits) {
        text += '\\';
        return 1;
    }
    text += utf8Of(code);
    return std::size_t(end - rest.data());
}

std::string prefixOf(const Token& token) {
    return lowerCase(token.text.substr(0, token.text.find_first_of("\"'")));
}

} // namespace

bool Token::isOneOf(std::initializer_list<std::string_view> words) const {
    return std::ranges::find(words, text) != words.end();
}

bool Token::isKeyword() const {
    return kind == Kind::Name &&
           isOneOf({"and", "as", "async", "await", "class", "def",    "elif", "else",   "except", "finally", "for",
                    "if",  "in", "is",    "not",   "or",    "lambda", "try",  "return", "while",  "with",    "yield"});
}

Tokens::Tokens(std::string_view source) {
    int line = 1;
    int indent = 0; // -1 once the line has a token.
    bool afterPrompt = false;
    for (std::size_t length = 0; !source.empty(); source.remove_prefix(length)) {
        if (length = lengthOfLineEnd(source); length > 0) {
            ++line;
            indent = 0;
        } else if (length = lengthOfSpace(source); length > 0) {
            indent += indent < 0 || source.starts_with(byteOrderMark) ? 0 : source[0] == '\t' ? 8 : 1;
        } else if (length = indent < 0 ? 0 : lengthOfPrompt(source, afterPrompt); length > 0) {
            afterPrompt = true;
            indent = 0;
        } else if (source[0] == '#') {
            length = std::min(source.find_first_of("\r\n"), source.size());
        } else if (source[0] == '\\' && lengthOfLineEnd(source.substr(1)) > 0) {
            length = 1 + lengthOfLineEnd(source.substr(1));
            ++line;
        } else {
            const auto [kind, scanned] = scanToken(source);
            length = scanned;
            m_tokens.push_back({kind, source.substr(0, length), line, std::exchange(indent, -1)});
            line += countLineEnds(m_tokens.back().text);
        }
    }
    pairBrackets();
}

void Tokens::pairBrackets() {
    std::vector<std::size_t> open;
    for (std::size_t index = 0; index < size(); ++index) {
        const std::string_view text = m_tokens[index].text;
        const std::string_view opener = text == ")" ? "(" : text == "]" ? "[" : text == "}" ? "{" : "";
        if (m_tokens[index].isOpener()) {
            open.push_back(index);
        } else if (!open.empty() && m_tokens[open.back()].text == opener) {
            m_tokens[open.back()].closer = index;
            open.pop_back();
        }
    }
    // Only now is it known which are closed. One that is not must not swallow the lines after it.
    std::size_t around = noToken;
    for (std::size_t index = 0; index < size(); ++index) {
        m_tokens[index].bracket = around;
        if (m_tokens[index].closer != noToken)
            around = index;
        else if (around != noToken && m_tokens[around].closer == index)
            around = m_tokens[around].bracket;
    }
}

std::size_t Tokens::after(std::size_t index) const {
    return ((*this)[index].closer != noToken ? (*this)[index].closer : index) + 1;
}

std::size_t Tokens::find(TokenRange range, std::initializer_list<std::string_view> words) const {
    std::size_t index = range.begin;
    while (index < range.end && !(*this)[index].isOneOf(words))
        index = after(index);
    return std::min(index, range.end);
}

std::string Tokens::dottedName(std::size_t& index) const {
    const Tokens& tokens = *this;
    if (tokens[index].kind != Token::Kind::Name || tokens[index].isKeyword())
        return {};
    std::string name(tokens[index++].text);
    for (; tokens[index].text == "." && tokens[index + 1].kind == Token::Kind::Name; index += 2)
        name.append(".").append(tokens[index + 1].text);
    return name;
}

std::string Tokens::excerpt(TokenRange range) const {
    constexpr std::size_t enough = 200;
    std::string text;
    for (std::size_t index = range.begin; index < std::min(range.end, size()) && text.size() < enough; ++index) {
        if (index > range.begin && m_tokens[index - 1].text.end() != m_tokens[index].text.begin())
            text += ' ';
        text += m_tokens[index].text.substr(0, enough);
    }
    return text;
}

std::optional<double> numberOf(const Token& token) {
    std::string digits = lowerCase(token.text);
    std::erase(digits, '_');
    const char* const end = digits.data() + digits.size();
    const int base = digits.starts_with("0x") ? 16 : digits.starts_with("0o") ? 8 : digits.starts_with("0b") ? 2 : 10;
    std::uint64_t whole = 0;
    double number = 0;
    const std::from_chars_result result =
        base == 10 ? std::from_chars(digits.data(), end, number) : std::from_chars(digits.data() + 2, end, whole, base);
    if (result.ec != std::errc() || result.ptr != end || !std::isfinite(number))
        return std::nullopt;
    return base == 10 ? number : double(whole);
}

std::string stringOf(const Token& token) {
    const std::string prefix = prefixOf(token);
    const std::size_t quote = quoteAt(token.text.substr(prefix.size())).size();
    std::string_view rest = token.text.substr(prefix.size() + quote, token.text.size() - prefix.size() - 2 * quote);
    if (prefix.find('r') != std::string::npos)
        return std::string(rest);
    std::string text;
    while (!rest.empty()) {
        if (rest[0] == '\\' && rest.size() > 1) {
            rest.remove_prefix(appendEscape(rest, text));
        } else {
            text += rest[0];
            rest.remove_prefix(1);
        }
    }
    return text;
}

bool isFormatString(const Token& token) {
    return prefixOf(token).find('f') != std::string::npos;
}

} // namespace sonoloom::python_source
