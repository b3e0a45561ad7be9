// Turns a function of one thread's values into the handler of an instruction.
#pragma once

#include "tests/emulator/ptx/program.h"
#include "tests/emulator/ptx/syntax.h"

#include <cstring>
#include <type_traits>
#include <utility>

namespace emulator::ptx {

template <class Value>
using BitsOf = std::conditional_t<sizeof(Value) == 8, std::uint64_t, std::uint32_t>;

inline std::uint32_t truth(bool value) {
    return value ? ~0U : 0U;
}

template <class Bits>
[[gnu::noinline]] SONOLOOM_VECTORISED void blendLanes(Bits* __restrict target, const Bits* values, Mask active) {
    for (int lane = 0; lane < lanes; ++lane) {
        const Bits chosen = -Bits(active >> lane & 1);
        target[lane] = (values[lane] & chosen) | (target[lane] & ~chosen);
    }
}

template <class Value>
SONOLOOM_VECTORISED inline void writeLanes(Warp& warp, Register target, const Value (&values)[lanes], Mask active) {
    if (active == allLanes)
        for (int lane = 0; lane < lanes; ++lane)
            warp.values<Value>(target)[lane] = values[lane];
    else
        blendLanes(warp.values<BitsOf<Value>>(target), reinterpret_cast<const BitsOf<Value>*>(values), active);
}

// Idle lanes compute too, so the function must not fault on any value.
template <class Function, class Result, class Indices, class... Sources>
struct Lanewise;

template <class Function, class Result, std::size_t... index, class... Sources>
struct Lanewise<Function, Result, std::index_sequence<index...>, Sources...> {
    SONOLOOM_VECTORISED static void run(const Instruction& instruction, Warp& warp, Mask active) {
        Result results[lanes];
        for (int lane = 0; lane < lanes; ++lane)
            results[lane] = Function()(warp.values<Sources>(instruction.operands[index + 1])[lane]...);
        writeLanes(warp, instruction.operands[0], results, active);
    }
};

// What an instruction does, and whether its result is wide.
struct Operation {
    Handler run = nullptr;
    bool wide = false;
};

template <class Function, class Result, class... Sources>
Operation operationOf(Result (Function::* /*call*/)(Sources...) const) {
    static_assert(sizeof(Result) >= 4);
    return {Lanewise<Function, Result, std::index_sequence_for<Sources...>, Sources...>::run, sizeof(Result) == 8};
}

template <class Function>
Operation lanewise(Function /*function*/) {
    return operationOf(&Function::operator());
}

// Each of these calls `choose` with a value of the C++ type that stands for `type`. Narrow integers are widened.
template <class Choose>
auto forBits(Type type, Choose choose) {
    return type.wide() ? choose(std::uint64_t{1}) : choose(std::uint32_t{1});
}

template <class Choose>
auto forInteger(Type type, Choose choose) {
    if (type.kind == Type::Signed)
        return type.wide() ? choose(std::int64_t{1}) : choose(std::int32_t{1});
    return forBits(type, choose);
}

template <class Choose>
auto forFloat(Type type, Choose choose) {
    return type.wide() ? choose(1.0) : choose(1.0F);
}

template <class Choose>
auto forNumber(Type type, Choose choose) {
    return type.kind == Type::Float ? forFloat(type, choose) : forInteger(type, choose);
}

} // namespace emulator::ptx
