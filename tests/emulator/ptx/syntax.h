// Cuts PTX text into variables, functions and statements. Everything here points into that text.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace emulator::ptx {

using Tokens = std::span<const std::string_view>;

// Ends the process over PTX that cannot be run.
[[noreturn]] void refuse(std::string_view problem, std::string_view text);

struct Type {
    enum Kind { Bits, Unsigned, Signed, Float, Predicate };

    Kind kind;
    int bytes;

    bool wide() const { return bytes == 8; }
    bool operator==(const Type&) const = default;
};

inline constexpr Type u32{Type::Unsigned, 4};
inline constexpr Type u64{Type::Unsigned, 8};
inline constexpr Type f32{Type::Float, 4};
inline constexpr Type f64{Type::Float, 8};
inline constexpr Type predicate{Type::Predicate, 4};

// From a word such as "u32".
std::optional<Type> typeNamed(std::string_view name);

// The bits of a literal, if that is what the token is.
std::optional<std::uint64_t> literalBits(std::string_view token);

// Splits at the commas outside any brackets.
std::vector<Tokens> splitList(Tokens tokens);

// Without the brackets at each end.
inline Tokens inside(Tokens tokens) {
    return tokens.subspan(1, tokens.size() - 2);
}

struct Variable {
    std::string_view space; // Such as ".global".
    std::string_view name;
    Type type;
    std::size_t alignment;
    std::size_t bytes; // 0 for an array that a launch sizes.
    Tokens values;
};

Variable parseVariable(Tokens tokens);

// An instruction, such as `@%p1 ld.global.f32 %f1, [%rd2+4]`.
struct Statement {
    explicit Statement(Tokens tokens);

    bool has(std::string_view modifier) const;

    std::string_view text;
    Tokens guard;
    std::string_view opcode;
    std::vector<std::string_view> modifiers;
    std::vector<Type> types;
    std::vector<Tokens> operands;
};

struct Function {
    bool isKernel = false;
    std::vector<Variable> results;
    std::vector<Variable> parameters;
    unsigned mostThreads = 0; // From __launch_bounds__, or 0.
    std::vector<Tokens> body; // Each is a brace, a label with its colon, a declaration or an instruction.
};

struct Module {
    explicit Module(std::string_view text);
    Module(const Module&) = delete;

    std::vector<std::string_view> tokens;
    std::map<std::string_view, Variable> variables;
    std::map<std::string_view, Function> functions;
};

} // namespace emulator::ptx
