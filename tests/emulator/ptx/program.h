// A kernel in the form that the interpreter runs: basic blocks of instructions, each acting on a whole warp.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

// On the loops over lanes, which are many times slower without these instructions.
#ifdef __x86_64__
#define SONOLOOM_VECTORISED __attribute__((target("avx2,fma,bmi,popcnt,lzcnt")))
#else
#define SONOLOOM_VECTORISED
#endif

namespace emulator::ptx {

inline constexpr int lanes = 32;

// One bit for each lane.
using Mask = std::uint32_t;
inline constexpr Mask allLanes = ~Mask{0};

// A register: 32 values of 8 bytes if it is wide, and otherwise of 4. A true predicate has every bit set. Registers are
// numbered while a program is built, and packRegisters() turns the numbers into offsets in a warp's bytes.
using Register = std::uint32_t;
inline constexpr Register noRegister = 0;

// A generic address has its space in the top byte. Constants count as global memory, and the parameters of a device
// function as local.
enum class Space : std::uint8_t { Global, Shared, Local, Parameter, Generic };
inline constexpr int spaceShift = 56;

class Memory;

struct Warp {
    std::byte* registers;
    std::byte* local; // Each lane's in turn.
    Memory* memory;
    std::uint32_t blockVotes; // At the latest barrier.

    template <class Value>
    Value* values(Register offset) const {
        return reinterpret_cast<Value*>(registers + offset);
    }
};

struct Instruction;
using Handler = void (*)(const Instruction& instruction, Warp& warp, Mask active);

struct Instruction {
    Handler run = nullptr;
    std::array<Register, 6> operands{}; // The targets, then the sources.
    Register guard = noRegister;
    std::uint8_t targets = 0;
    bool isDouble = false;
    Space space = Space::Generic;
    bool wideAddress = false;
    std::int64_t immediate = 0; // Added to an address, or else a choice that the handler reads.
    Handler inner = nullptr;    // For a handler that wraps another.
    std::string_view text;
};

struct BasicBlock {
    enum class Wait { Nothing, Barrier, WarpCall };

    Wait wait = Wait::Nothing;         // Before its first instruction.
    Register waitOperand = noRegister; // The barrier's vote, or the warp call's mask.
    std::vector<Instruction> instructions;
    int statements = 0; // Of the PTX. One may take several instructions here, or none.

    // None ends the thread. Among several, the selector is an index, or a predicate that chooses the first of two.
    std::vector<int> successors;
    Register selector = noRegister;
    bool indexed = false;
};

struct Constant {
    Register target;
    bool wide;
    std::uint64_t bits;
};

// What %tid.x and its kin read.
enum Special { ThreadIndex, BlockIndex, BlockSize, GridSize, SharedBytes, SpecialCount };

// A variable of the module, in global memory.
struct Table {
    std::vector<std::byte> storage;
    std::span<std::byte> bytes;
};

struct Program {
    std::vector<BasicBlock> blocks; // It starts at the first.
    std::vector<Constant> constants;
    std::array<Register, SpecialCount> specials{};
    std::vector<Table> tables;
    std::size_t registerBytes = 0; // For each warp.
    std::size_t localBytes = 0;    // For each thread.
    std::size_t parameterBytes = 0;
    unsigned mostThreads = 0;
};

// Ends the process over a rule that the running kernel broke.
[[noreturn]] void breakRule(std::string_view rule, std::string_view where);

template <class Visit>
[[gnu::always_inline]] inline void forEachLane(Mask mask, Visit visit) {
    for (; mask != 0; mask &= mask - 1)
        visit(std::countr_zero(mask));
}

Mask trueLanes(const Warp& warp, Register condition);

} // namespace emulator::ptx
