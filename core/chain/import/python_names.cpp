#include "core/chain/import/python_names.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace sonoloom::python_source {
namespace {

// Whether the subscripts, attributes and calls from `index` on, after a name, call a method that changes its object.
bool callsChangingMethod(const Tokens& tokens, std::size_t index) {
    while (tokens[index].indent < 0 && tokens[index].isOneOf({"(", "[", "."})) {
        if (tokens[index].text == "(" &&
            tokens[index - 1].isOneOf({"append", "extend", "insert", "pop", "popitem", "remove", "clear", "sort",
                                       "reverse", "update", "setdefault"}))
            return true;
        index = tokens[index].text == "." ? index + 2 : tokens.after(index);
    }
    return false;
}

} // namespace

Names::Names(const Tokens& tokens) : m_tokens(tokens), m_scopes(1), m_scopeOf(tokens.size()) {
    for (std::size_t begin = 0, end = 0; begin < tokens.size(); begin = tokens[end].text == ";" ? end + 1 : end) {
        end = tokens.after(begin);
        while (end < tokens.size() && tokens[end].indent < 0 && tokens[end].text != ";")
            end = tokens.after(end);
        readStatement({begin, end});
        std::fill(m_scopeOf.begin() + std::ptrdiff_t(begin), m_scopeOf.begin() + std::ptrdiff_t(end), m_scope);
    }
    while (!m_changes.empty()) {
        const auto [name, scope] = m_changes.back();
        m_changes.pop_back();
        const std::optional<std::size_t> owner = ownerOf(name, scope);
        const std::optional<TokenRange> value =
            owner ? std::exchange(m_scopes[*owner].bindings[name].value, std::nullopt) : std::nullopt;
        if (!value)
            continue;
        // After "a = b" or "a = b[0]", a change of a is one of b too.
        std::size_t index = value->begin;
        const std::string source = tokens.dottedName(index);
        while (index < value->end && tokens[index].text == "[")
            index = tokens.after(index);
        if (!source.empty() && index == value->end)
            m_changes.emplace_back(source, m_scopeOf[value->begin]);
    }
    std::ranges::reverse(m_starImports);
}

void Names::readStatement(TokenRange statement) {
    const int indent = m_tokens[statement.begin].indent;
    while (indent >= 0 && indent <= m_scopes[m_scope].indent)
        m_scope = m_scopes[m_scope].parent;
    // What follows the colon of "if x: y = 1" is a statement too.
    if (m_tokens[statement.begin].isOneOf({"if", "elif", "else", "try", "except", "finally", "for", "while", "with"})) {
        const std::size_t body = std::min(m_tokens.find(statement, {":"}) + 1, statement.end);
        readOtherBindings({statement.begin, body});
        statement.begin = body;
    }
    if (statement.begin == statement.end)
        return;
    const std::size_t first = statement.begin + (m_tokens[statement.begin].text == "async" ? 1 : 0);
    if (m_tokens[first].isOneOf({"import", "from"}))
        return readImport(statement);
    if (m_tokens[first].isOneOf({"def", "class"}) && indent >= 0)
        readDefinition(first, indent);
    else
        readAssignment(statement);
    readOtherBindings(statement);
}

void Names::readDefinition(std::size_t keyword, int indent) {
    const std::string_view name = m_tokens[keyword + 1].text;
    const bool isClass = m_tokens[keyword].text == "class";
    m_scopes[m_scope].bindings[std::string(name)].definitions[keyword] = "";
    m_scopes.push_back({.parent = m_scope, .name = name, .indent = indent, .isClass = isClass});
    m_scope = m_scopes.size() - 1;
    const std::size_t closer = m_tokens[keyword + 2].closer;
    for (std::size_t index = keyword + 3; !isClass && closer != noToken && index < closer;
         index = m_tokens.after(index))
        if (m_tokens[index - 1].isOneOf({"(", ",", "*", "**"}))
            bind(std::string(m_tokens[index].text));
}

void Names::readImport(TokenRange statement) {
    const std::size_t keyword = m_tokens.find(statement, {"import"});
    std::string module;
    for (std::size_t index = statement.begin + 1; index < keyword; ++index)
        module += m_tokens[index].text;
    const std::string prefix = module.empty() ? module : module + '.';
    for (std::size_t index = keyword + 1; index < statement.end; ++index) {
        if (m_tokens[index].text == "*")
            m_starImports.push_back(module);
        std::string name = m_tokens.dottedName(index);
        if (name.empty())
            continue;
        std::string local;
        if (m_tokens[index].text == "as")
            local = m_tokens[++index].text;
        else
            local = name = name.substr(0, name.find('.')); // "import a.b" defines a.
        m_scopes[m_scope].bindings[local].definitions[keyword] = prefix + name;
        if (index >= statement.end)
            break;
    }
}

void Names::readAssignment(TokenRange statement) {
    const TokenRange beforeLambda{statement.begin, m_tokens.find(statement, {"lambda"})};
    std::size_t index = statement.begin;
    const std::string name = m_tokens.dottedName(index);
    std::size_t sign = m_tokens.find(beforeLambda, {"=", "+=", "-=", "*=", "/=", "//=", "**=", "%=", "|=", "&=", "^="});
    if (sign == beforeLambda.end)
        return;
    const auto nextSign = [&] { return m_tokens.find({sign + 1, beforeLambda.end}, {"="}); };
    if (!name.empty() && m_tokens[sign].text == "=" && m_tokens[index].isOneOf({"=", ":"}) &&
        nextSign() == beforeLambda.end)
        return bind(name, TokenRange{sign + 1, statement.end});

    // Several targets, an element of one, or "+=".
    while (nextSign() != beforeLambda.end)
        sign = nextSign();
    for (index = statement.begin; index < sign;) {
        const std::string target = m_tokens.dottedName(index);
        if (target.empty()) {
            ++index;
        } else if (m_tokens[index].isOpener()) {
            m_changes.emplace_back(target, m_scope);
            index = m_tokens.after(index);
        } else {
            bind(target);
        }
    }
}

void Names::readOtherBindings(TokenRange statement) {
    std::string_view until; // What ends the names after "for" or "lambda".
    const bool isDeclaration = m_tokens[statement.begin].isOneOf({"global", "nonlocal", "del"});
    for (std::size_t index = statement.begin; index < statement.end;) {
        const Token& token = m_tokens[index];
        const bool followsAs = m_tokens[index - 1].text == "as";
        const bool isAttribute = m_tokens[index - 1].text == ".";
        const std::string name = m_tokens.dottedName(index);
        if (name.empty()) {
            until = token.text == "for" ? "in" : token.text == "lambda" ? ":" : token.text == until ? "" : until;
            ++index;
        } else if (isDeclaration) {
            m_changes.emplace_back(name, m_scope);
            m_changes.emplace_back(name, m_scopes[m_scope].parent);
        } else if (!until.empty() || followsAs || m_tokens[index].text == ":=") {
            bind(name);
        } else if (!isAttribute && callsChangingMethod(m_tokens, index)) {
            m_changes.emplace_back(m_tokens[index].text == "(" ? name.substr(0, name.rfind('.')) : name, m_scope);
        }
    }
}

void Names::bind(const std::string& name, std::optional<TokenRange> value) {
    const auto bindIn = [&](std::size_t scope, const std::string& key) {
        Binding& binding = m_scopes[scope].bindings[key];
        binding.value = ++binding.count == 1 ? value : std::nullopt;
    };
    const Scope& scope = m_scopes[m_scope];
    if (name.starts_with("self.")) {
        bindIn(scope.parent, name);
    } else if (name.find('.') != std::string::npos) {
        m_changes.emplace_back(name, m_scope);
    } else {
        bindIn(m_scope, name);
        if (scope.isClass)
            bindIn(scope.parent, std::string(scope.name) + '.' + name);
    }
}

std::optional<std::size_t> Names::ownerOf(std::string_view name, std::size_t scope) const {
    for (bool isInnermost = true;; scope = m_scopes[scope].parent, isInnermost = false) {
        // A method does not see its class's variables by their bare names.
        const bool isVisible = isInnermost || !m_scopes[scope].isClass || name.starts_with("self.");
        if (isVisible && m_scopes[scope].bindings.contains(name))
            return scope;
        if (scope == 0)
            return std::nullopt;
    }
}

const Names::Binding* Names::lookUp(std::string_view name, std::size_t at) const {
    const std::optional<std::size_t> owner = ownerOf(name, m_scopeOf[at]);
    return owner ? &m_scopes[*owner].bindings.find(name)->second : nullptr;
}

std::optional<TokenRange> Names::valueOf(const std::string& name, std::size_t at) const {
    // An argument named "config" hides a class of that name, and so its variables.
    const std::string root = name.substr(0, name.find('.'));
    if (root != "self" && ownerOf(root, m_scopeOf[at]) != ownerOf(name, m_scopeOf[at]))
        return std::nullopt;
    const Binding* binding = lookUp(name, at);
    return binding != nullptr && binding->definitions.empty() ? binding->value : std::nullopt;
}

std::optional<std::string> Names::fullName(std::string name, std::size_t at) const {
    constexpr int mostAliases = 8;
    for (int aliases = 0; aliases < mostAliases; ++aliases) {
        const std::string root = name.substr(0, name.find('.'));
        const std::string rest = name.substr(root.size());
        const Binding* binding = lookUp(root, at);
        if (binding == nullptr)
            return std::nullopt;
        if (const auto& definitions = binding->definitions; !definitions.empty()) {
            const auto later = definitions.upper_bound(at);
            const std::string& imported = (later == definitions.begin() ? later : std::prev(later))->second;
            return imported.empty() ? imported : imported + rest;
        }
        if (!binding->value)
            break;
        std::size_t index = at = binding->value->begin;
        name = m_tokens.dottedName(index);
        if (name.empty() || index != binding->value->end)
            break;
        name += rest;
    }
    return std::string();
}

} // namespace sonoloom::python_source
