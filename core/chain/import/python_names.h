// What the names in Python source stand for, as far as that is certain without running it.
#pragma once

#include "core/chain/import/python_tokens.h"

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sonoloom::python_source {

// In each query, `at` is the token where the name is used.
class Names {
public:
    explicit Names(const Tokens& tokens);

    // The expression of a variable, "self.p" or "Config.p" that is assigned once and never changed.
    std::optional<TokenRange> valueOf(const std::string& name, std::size_t at) const;

    // "audiomentations.Gain" for "A.Gain". Empty for what the source defines itself, and nothing for a name that
    // it neither defines nor imports.
    std::optional<std::string> fullName(std::string name, std::size_t at) const;

    // The modules of "from M import *", the last first.
    const std::vector<std::string>& starImports() const { return m_starImports; }

    // The function or class that the token is in; empty at the top level.
    std::string_view scopeName(std::size_t at) const { return m_scopes[m_scopeOf[at]].name; }

private:
    struct Binding {
        int count = 0;
        std::optional<TokenRange> value;
        std::map<std::size_t, std::string> definitions; // By token: an import's full name, or "" for a def or class.
    };
    struct Scope {
        std::size_t parent = 0;
        std::string_view name;
        int indent = -1;
        bool isClass = false;
        std::map<std::string, Binding, std::less<>> bindings;
    };

    void readStatement(TokenRange statement);
    void readDefinition(std::size_t keyword, int indent);
    void readImport(TokenRange statement);
    void readAssignment(TokenRange statement);
    void readOtherBindings(TokenRange statement);
    void bind(const std::string& name, std::optional<TokenRange> value = {});

    // The scope that has the name, as seen from `scope`.
    std::optional<std::size_t> ownerOf(std::string_view name, std::size_t scope) const;
    const Binding* lookUp(std::string_view name, std::size_t at) const;

    const Tokens& m_tokens;
    std::vector<Scope> m_scopes;
    std::size_t m_scope = 0;
    std::vector<std::size_t> m_scopeOf;                         // For each token.
    std::vector<std::pair<std::string, std::size_t>> m_changes; // Names that are changed in place, with the scope.
    std::vector<std::string> m_starImports;
};

} // namespace sonoloom::python_source
