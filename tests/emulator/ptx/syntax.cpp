#include "tests/emulator/ptx/syntax.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdio>
#include <cstdlib>

namespace emulator::ptx {
namespace {

std::size_t wordLength(std::string_view text) {
    std::size_t length = text.starts_with('-') ? 1 : 0;
    while (length < text.size()) {
        const char next = text[length];
        if (std::isalnum(static_cast<unsigned char>(next)) != 0 || std::string_view("_$%.").find(next) != text.npos)
            ++length;
        else if (text.substr(length).starts_with("::"))
            length += 2;
        else
            break;
    }
    return length;
}

std::vector<std::string_view> tokenise(std::string_view text) {
    std::vector<std::string_view> tokens;
    while (!text.empty()) {
        std::size_t length = 1;
        // The three directives are the only ones that end without a semicolon.
        if (text.starts_with("//") || text.starts_with(".version") || text.starts_with(".target") ||
            text.starts_with(".address_size")) {
            length = std::min(text.find('\n'), text.size());
        } else if (std::isspace(static_cast<unsigned char>(text[0])) == 0) {
            length = std::max<std::size_t>(1, wordLength(text));
            tokens.push_back(text.substr(0, length));
        }
        text.remove_prefix(length);
    }
    return tokens;
}

Tokens take(Tokens& tokens, std::size_t count) {
    const Tokens taken = tokens.first(count);
    tokens = tokens.subspan(count);
    return taken;
}

// The tokens before the next `end`, which is dropped.
Tokens takeUntil(Tokens& tokens, std::string_view end) {
    const auto found = std::ranges::find(tokens, end);
    if (found == tokens.end())
        refuse("a statement does not end", tokens.empty() ? end : tokens[0]);
    const Tokens taken = take(tokens, found - tokens.begin());
    take(tokens, 1);
    return taken;
}

std::vector<Variable> takeParameters(Tokens& tokens) {
    std::vector<Variable> parameters;
    if (tokens[0] == "(")
        for (const Tokens parameter : splitList(takeUntil(tokens, ")").subspan(1)))
            parameters.push_back(parseVariable(parameter));
    return parameters;
}

std::vector<Tokens> takeBody(Tokens& tokens) {
    std::vector<Tokens> body;
    int depth = 0;
    do {
        if (tokens[0] == "{" || tokens[0] == "}") {
            depth += tokens[0] == "{" ? 1 : -1;
            body.push_back(take(tokens, 1));
        } else {
            body.push_back(tokens[1] == ":" ? take(tokens, 2) : takeUntil(tokens, ";"));
        }
    } while (depth > 0);
    return body;
}

void takeFunction(Tokens& tokens, Module& module) {
    Function function{.isKernel = take(tokens, 1)[0] == ".entry"};
    function.results = takeParameters(tokens);
    const std::string_view name = take(tokens, 1)[0];
    function.parameters = takeParameters(tokens);
    while (tokens[0] != "{" && tokens[0] != ";")
        if (take(tokens, 1)[0] == ".maxntid")
            function.mostThreads = unsigned(literalBits(tokens[0]).value_or(0));
    if (tokens[0] == ";") {
        take(tokens, 1);
        return;
    }
    function.body = takeBody(tokens);
    module.functions[name] = std::move(function);
}

} // namespace

void refuse(std::string_view problem, std::string_view text) {
    std::fprintf(stderr, "CUDA emulator: cannot run this PTX: %.*s: %.*s\n", int(problem.size()), problem.data(),
                 int(text.size()), text.data());
    std::abort();
}

std::optional<Type> typeNamed(std::string_view name) {
    if (name == "pred")
        return predicate;
    const std::size_t kind = std::string_view("busf").find(name.substr(0, 1));
    const std::string_view bits = name.substr(std::min<std::size_t>(1, name.size()));
    const int bytes = bits == "8" ? 1 : bits == "16" ? 2 : bits == "32" ? 4 : bits == "64" ? 8 : 0;
    if (kind == name.npos || bytes == 0 || (kind == Type::Float && bytes < 4))
        return std::nullopt;
    return Type{Type::Kind(kind), bytes};
}

std::optional<std::uint64_t> literalBits(std::string_view token) {
    const bool negative = token.starts_with('-');
    token.remove_prefix(negative ? 1 : 0);
    token.remove_suffix(token.ends_with('U') ? 1 : 0);
    const bool hex = token.size() > 2 && token[0] == '0' && std::string_view("xXfFdD").find(token[1]) != token.npos;
    std::uint64_t bits = 0;
    const auto [end, error] = std::from_chars(token.begin() + (hex ? 2 : 0), token.end(), bits, hex ? 16 : 10);
    if (error != std::errc() || end != token.end())
        return std::nullopt;
    return negative ? -bits : bits;
}

std::vector<Tokens> splitList(Tokens tokens) {
    std::vector<Tokens> items;
    std::size_t begin = 0;
    int depth = 0;
    for (std::size_t index = 0; index < tokens.size(); ++index) {
        const char first = tokens[index][0];
        depth += int(first == '{' || first == '[' || first == '(') - int(first == '}' || first == ']' || first == ')');
        if (first == ',' && depth == 0) {
            items.push_back(tokens.subspan(begin, index - begin));
            begin = index + 1;
        }
    }
    if (begin < tokens.size())
        items.push_back(tokens.subspan(begin));
    return items;
}

Variable parseVariable(Tokens tokens) {
    Variable variable{.space = take(tokens, 1)[0]};
    while (tokens[0].starts_with('.')) {
        const std::string_view word = take(tokens, 1)[0];
        // After the type, an alignment is that of what a pointer points to.
        if (word.ends_with(".align")) {
            const std::size_t alignment = literalBits(take(tokens, 1)[0]).value_or(1);
            variable.alignment = variable.type.bytes == 0 ? alignment : variable.alignment;
        } else if (const auto type = typeNamed(word.substr(1))) {
            variable.type = *type;
        }
    }
    variable.name = take(tokens, 1)[0];
    variable.bytes = variable.type.bytes;
    variable.alignment = std::max(variable.alignment, variable.bytes);
    if (!tokens.empty() && tokens[0] == "[")
        variable.bytes *= literalBits(takeUntil(tokens, "]").back()).value_or(0);
    if (!tokens.empty())
        variable.values = tokens[1] == "{" ? inside(tokens.subspan(1)) : tokens.subspan(1);
    return variable;
}

Statement::Statement(Tokens tokens) : text(tokens.front().begin(), tokens.back().end()) {
    if (tokens[0] == "@")
        guard = take(tokens, tokens[1] == "!" ? 3 : 2).subspan(1);
    std::string_view words = take(tokens, 1)[0];
    opcode = words.substr(0, words.find('.'));
    for (words.remove_prefix(opcode.size()); !words.empty();) {
        const std::string_view word = words.substr(1, words.find('.', 1) - 1);
        words.remove_prefix(word.size() + 1);
        if (const auto type = typeNamed(word))
            types.push_back(*type);
        else
            modifiers.push_back(word);
    }
    operands = splitList(tokens);
}

bool Statement::has(std::string_view modifier) const {
    return std::ranges::find(modifiers, modifier) != modifiers.end();
}

Module::Module(std::string_view text) : tokens(tokenise(text)) {
    for (Tokens rest = tokens; !rest.empty();) {
        if (rest[0] == ".visible" || rest[0] == ".extern" || rest[0] == ".weak") {
            take(rest, 1);
        } else if (rest[0] == ".entry" || rest[0] == ".func") {
            takeFunction(rest, *this);
        } else if (rest[0] == ".global" || rest[0] == ".const" || rest[0] == ".shared") {
            const Variable variable = parseVariable(takeUntil(rest, ";"));
            variables[variable.name] = variable;
        } else {
            refuse("unknown directive", rest[0]);
        }
    }
}

} // namespace emulator::ptx
