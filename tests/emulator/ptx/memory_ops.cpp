// PTX's loads, stores and atomic operations, and its conversions between address spaces.
#include "tests/emulator/ptx/builder.h"
#include "tests/emulator/ptx/memory.h"

#include <algorithm>

namespace emulator::ptx {
namespace {

// The operands are the values, then the address.
template <class Value, int count>
SONOLOOM_VECTORISED void loadLanes(const Instruction& instruction, Warp& warp, Mask active) {
    Memory::Pointers pointers;
    warp.memory->locate(instruction, warp, instruction.operands[count], active, count * sizeof(Value), Reads, pointers);
    for (int part = 0; part < count; ++part) {
        auto* __restrict target = warp.values<BitsOf<Value>>(instruction.operands[part]);
        const auto load = [&](int lane) { target[lane] = reinterpret_cast<const Value*>(pointers[lane])[part]; };
        if (active == allLanes)
            for (int lane = 0; lane < lanes; ++lane)
                load(lane);
        else
            forEachLane(active, load);
    }
}

template <class Value, int count>
SONOLOOM_VECTORISED void storeLanes(const Instruction& instruction, Warp& warp, Mask active) {
    Memory::Pointers pointers;
    warp.memory->locate(instruction, warp, instruction.operands[count], active, count * sizeof(Value), Writes,
                        pointers);
    for (int part = 0; part < count; ++part) {
        const auto* values = warp.values<BitsOf<Value>>(instruction.operands[part]);
        forEachLane(active, [&](int lane) { reinterpret_cast<Value*>(pointers[lane])[part] = Value(values[lane]); });
    }
}

template <class Value>
Handler transferOf(bool loads, std::size_t count) {
    return count == 1   ? (loads ? loadLanes<Value, 1> : storeLanes<Value, 1>)
           : count == 2 ? (loads ? loadLanes<Value, 2> : storeLanes<Value, 2>)
                        : (loads ? loadLanes<Value, 4> : storeLanes<Value, 4>);
}

Handler transferOf(Type type, bool loads, std::size_t count) {
    return type.bytes == 1   ? transferOf<std::uint8_t>(loads, count)
           : type.bytes == 2 ? transferOf<std::uint16_t>(loads, count)
           : type.bytes == 4 ? transferOf<std::uint32_t>(loads, count)
                             : transferOf<std::uint64_t>(loads, count);
}

// The operands are the old value, two given values and the address.
template <class Value, class Update>
void updateLanes(const Instruction& instruction, Warp& warp, Mask active) {
    Memory::Pointers pointers;
    warp.memory->locate(instruction, warp, instruction.operands[3], active, sizeof(Value), Reads | Writes, pointers);
    forEachLane(active, [&](int lane) {
        const auto operand = [&](int index) -> Value& { return warp.values<Value>(instruction.operands[index])[lane]; };
        auto& stored = *reinterpret_cast<Value*>(pointers[lane]);
        operand(0) = std::exchange(stored, Update()(stored, operand(1), operand(2)));
    });
}

template <class Value>
Handler updateNamed(const Statement& statement) {
    Handler chosen = nullptr;
    const auto offer = [&]<class Update>(std::string_view name, Update) {
        if (statement.has(name))
            chosen = updateLanes<Value, Update>;
    };
    using Sum = std::conditional_t<std::is_integral_v<Value>, BitsOf<Value>, Value>;
    offer("add", [](Sum old, Sum given, Value) { return Value(old + given); });
    if constexpr (std::is_integral_v<Value>) {
        offer("min", [](Value old, Value given, Value) { return std::min(old, given); });
        offer("max", [](Value old, Value given, Value) { return std::max(old, given); });
    }
    if constexpr (std::is_unsigned_v<Value>) {
        offer("and", [](Value old, Value given, Value) { return old & given; });
        offer("or", [](Value old, Value given, Value) { return old | given; });
        offer("xor", [](Value old, Value given, Value) { return old ^ given; });
        offer("exch", [](Value, Value given, Value) { return given; });
        offer("cas", [](Value old, Value expected, Value given) { return old == expected ? given : old; });
        offer("inc", [](Value old, Value top, Value) { return old >= top ? 0 : old + 1; });
        offer("dec", [](Value old, Value top, Value) { return old == 0 || old > top ? top : old - 1; });
    }
    return chosen;
}

Space spaceOf(const Statement& statement) {
    for (const std::string_view modifier : statement.modifiers) {
        const std::string_view name = modifier.substr(0, modifier.find(':'));
        if (name == "global" || name == "const")
            return Space::Global;
        if (name == "shared" || name == "local" || name == "param")
            return name == "shared" ? Space::Shared : name == "local" ? Space::Local : Space::Parameter;
    }
    return Space::Generic;
}

// Adds the address, such as [%rd1+8] or [name], after the other operands.
void emitAccess(Builder& builder, Handler run, const std::vector<Register>& targets, std::vector<Register> sources,
                Tokens address) {
    address = inside(address);
    Space space = spaceOf(builder.statement());
    std::uint64_t offset = literalBits(address.back()).value_or(0);
    Register base = builder.named(address[0]);
    if (base == noRegister) {
        if (const auto variable = builder.addressOf(address[0])) {
            space = variable->space;
            offset += variable->offset;
        } else if (address.size() > 1 || !literalBits(address[0])) {
            builder.refuseStatement("unknown address");
        }
        base = builder.constant(0, u64);
    }
    sources.push_back(base);
    Instruction& instruction = builder.emit(run, targets, sources);
    instruction.space = space;
    instruction.wideAddress = builder.isWide(base);
    instruction.immediate = std::int64_t(offset);
}

std::vector<Tokens> elementsOf(Tokens operand) {
    return operand[0] == "{" ? splitList(inside(operand)) : std::vector{operand};
}

void translateLoad(Builder& builder, Type type) {
    const Statement& statement = builder.statement();
    const std::vector<Tokens> elements = elementsOf(statement.operands[0]);
    std::vector<Register> targets;
    for (const Tokens element : elements) {
        const Register target = builder.named(element[0]);
        const bool fits = target != noRegister && type.bytes >= 4 && builder.isWide(target) == type.wide();
        targets.push_back(fits ? target : builder.addRegister(type.wide()));
    }
    emitAccess(builder, transferOf(type, true, elements.size()), targets, {}, statement.operands[1]);
    for (std::size_t index = 0; index < elements.size(); ++index)
        if (targets[index] != builder.named(elements[index][0]))
            builder.assign(elements[index][0], builder.extended(targets[index], type), type);
}

void translateStore(Builder& builder, Type type) {
    const Statement& statement = builder.statement();
    std::vector<Register> values;
    for (const Tokens element : elementsOf(statement.operands[1]))
        values.push_back(builder.read(element, type));
    emitAccess(builder, transferOf(type, false, values.size()), {}, values, statement.operands[0]);
}

// `red` is `atom` without the result.
bool translateAtomic(Builder& builder, Type type) {
    const Statement& statement = builder.statement();
    const Handler update = forNumber(type, [&]<class Value>(Value) { return updateNamed<Value>(statement); });
    if (update == nullptr || type.bytes < 4)
        return false;
    const std::size_t address = statement.opcode == "atom" ? 1 : 0;
    const Register old = builder.addRegister(type.wide());
    emitAccess(builder, update, {old},
               {builder.source(address + 1, type), builder.read(statement.operands.back(), type)},
               statement.operands[address]);
    if (statement.opcode == "atom")
        builder.write(old, type);
    return true;
}

void translateSpaceChange(Builder& builder) {
    const Statement& statement = builder.statement();
    const std::uint64_t window = std::uint64_t(spaceOf(statement)) << spaceShift;
    builder.write(
        builder.compute(lanewise([](std::uint64_t address, std::uint64_t step) { return address + step; }),
                        {builder.source(1, u64), builder.constant(statement.has("to") ? -window : window, u64)}),
        u64);
}

void translateSpaceTest(Builder& builder) {
    const Operation test =
        lanewise([](std::uint64_t address, std::uint32_t space) { return truth(address >> spaceShift == space); });
    builder.write(
        builder.compute(test, {builder.source(1, u64), builder.constant(std::uint64_t(spaceOf(builder.statement())))}),
        predicate);
}

} // namespace

bool translateMemory(Builder& builder) {
    const Statement& statement = builder.statement();
    const std::string_view opcode = statement.opcode;
    const bool typed = statement.types.size() == 1 && !statement.has("v8");
    if ((opcode == "ld" || opcode == "ldu") && typed)
        translateLoad(builder, statement.types[0]);
    else if (opcode == "st" && typed)
        translateStore(builder, statement.types[0]);
    else if ((opcode == "atom" || opcode == "red") && typed)
        return translateAtomic(builder, statement.types[0]);
    else if (opcode == "cvta")
        translateSpaceChange(builder);
    else if (opcode == "isspacep")
        translateSpaceTest(builder);
    else // These have nothing to do where one warp runs at a time, with no cache.
        return opcode == "membar" || opcode == "fence" || opcode == "prefetch";
    return true;
}

} // namespace emulator::ptx
