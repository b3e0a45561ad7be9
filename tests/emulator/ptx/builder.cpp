#include "tests/emulator/ptx/builder.h"

#include <algorithm>

namespace emulator::ptx {
namespace {

// Returns the variable's offset.
std::size_t append(std::size_t& usedBytes, const Variable& variable) {
    usedBytes = (usedBytes + variable.alignment - 1) / variable.alignment * variable.alignment + variable.bytes;
    return usedBytes - variable.bytes;
}

} // namespace

Builder::Builder(const Module& module) : m_module(module), m_carry(addRegister(false)) {
    for (Register& value : m_program.specials)
        value = addRegister(false);
    addBlock();
}

void Builder::declareRegisters(Tokens declaration) {
    const auto type = typeNamed(declaration[1].substr(1));
    if (!type)
        refuse("unknown type of register", declaration[1]);
    for (const Tokens item : splitList(declaration.subspan(2))) {
        if (item.size() > 1)
            m_scopes.back().wideFamilies[item[0]] = type->wide();
        else
            m_scopes.back().registers[item[0]] = addRegister(type->wide());
    }
}

void Builder::declareLocal(const Variable& variable) {
    bind(variable.name, {Space::Local, append(m_program.localBytes, variable)});
}

void Builder::declareParameter(const Variable& variable) {
    bind(variable.name, {Space::Parameter, append(m_program.parameterBytes, variable)});
}

std::optional<Address> Builder::addressOf(std::string_view name) {
    for (auto scope = m_scopes.rbegin(); scope != m_scopes.rend(); ++scope)
        if (const auto found = scope->addresses.find(name); found != scope->addresses.end())
            return found->second;
    const auto found = m_module.variables.find(name);
    if (found == m_module.variables.end())
        return std::nullopt;
    const Variable& variable = found->second;
    if (variable.space == ".shared" && variable.bytes > 0)
        refuse("only extern __shared__ memory is emulated", name);
    return m_scopes.front().addresses[name] =
               variable.space == ".shared" ? Address{Space::Shared, 0} : addTable(variable);
}

Address Builder::addTable(const Variable& variable) {
    constexpr std::size_t alignment = 256;
    Table& table = m_program.tables.emplace_back();
    table.storage.resize(variable.bytes + alignment);
    const std::size_t padding = -reinterpret_cast<std::uintptr_t>(table.storage.data()) % alignment;
    table.bytes = std::span(table.storage).subspan(padding, variable.bytes);
    std::byte* next = table.bytes.data();
    for (const Tokens value : splitList(variable.values)) {
        const auto bits = literalBits(value[0]);
        if (!bits)
            refuse("a table holds something other than numbers", variable.name);
        std::memcpy(next, &*bits, variable.type.bytes);
        next += variable.type.bytes;
    }
    return {Space::Global, reinterpret_cast<std::uintptr_t>(table.bytes.data())};
}

int Builder::addBlock() {
    m_program.blocks.emplace_back();
    return int(m_program.blocks.size()) - 1;
}

void Builder::waitFor(BasicBlock::Wait wait, Register operand) {
    if (m_guard != noRegister)
        refuseStatement("a barrier or a warp call has a guard");
    const int next = addBlock();
    block().successors = {next};
    enter(next);
    block().wait = wait;
    block().waitOperand = operand;
    m_latestResult = noRegister;
}

void Builder::begin(const Statement& statement) {
    m_statement = &statement;
    m_guard = m_latestResult = noRegister;
    if (!statement.guard.empty())
        m_guard = read(statement.guard, predicate);
}

Register Builder::constant(std::uint64_t bits, Type type) {
    const auto [entry, isNew] = m_constants.try_emplace({bits, type.wide()});
    if (isNew) {
        entry->second = addRegister(type.wide());
        m_program.constants.push_back({.target = entry->second, .wide = type.wide(), .bits = bits});
    }
    return entry->second;
}

Register Builder::addRegister(bool wide) {
    m_wide.push_back(wide);
    return Register(m_wide.size() - 1);
}

Register Builder::named(std::string_view name) {
    const std::string_view family = name.substr(0, name.find_last_not_of("0123456789") + 1);
    for (auto scope = m_scopes.rbegin(); scope != m_scopes.rend(); ++scope) {
        if (const auto found = scope->registers.find(name); found != scope->registers.end())
            return found->second;
        if (const auto found = scope->wideFamilies.find(family); found != scope->wideFamilies.end() && family != name)
            return scope->registers[name] = addRegister(found->second);
    }
    return noRegister;
}

Register Builder::readSpecial(std::string_view name) {
    constexpr std::string_view names[] = {"%tid.x", "%ctaid.x", "%ntid.x", "%nctaid.x", "%dynamic_smem_size"};
    if (const auto* found = std::ranges::find(names, name); found != std::end(names))
        return special(Special(found - names));
    if (name.ends_with(".y") || name.ends_with(".z"))
        return constant(name.starts_with("%n") ? 1 : 0);
    if (name == "WARP_SZ")
        return constant(lanes);
    if (name == "%laneid")
        return compute(lanewise([](std::uint32_t thread) { return thread % lanes; }), {special(ThreadIndex)});
    if (name == "%lanemask_lt")
        return compute(lanewise([](std::uint32_t thread) { return (1U << thread % lanes) - 1; }),
                       {special(ThreadIndex)});
    refuseStatement("unknown operand " + std::string(name));
}

Register Builder::read(Tokens operand, Type type) {
    const std::string_view name = operand[0];
    if (name == "!")
        return negated(read(operand.subspan(1), type));
    if (const auto bits = literalBits(name))
        return extended(constant(type == predicate ? truth(*bits != 0) : *bits, type), type);
    if (const Register value = named(name); value != noRegister)
        return extended(resized(value, type, type.wide()), type);
    if (const auto address = addressOf(name))
        return constant(address->offset + literalBits(operand.back()).value_or(0), type);
    return resized(readSpecial(name), u32, type.wide());
}

Instruction& Builder::emit(Handler run, const std::vector<Register>& targets, const std::vector<Register>& sources) {
    Instruction instruction{
        .run = run, .guard = m_guard, .targets = std::uint8_t(targets.size()), .text = m_statement->text};
    std::ranges::copy(sources, std::ranges::copy(targets, instruction.operands.begin()).out);
    m_latestResult = noRegister;
    return block().instructions.emplace_back(instruction);
}

Register Builder::compute(Operation operation, const std::vector<Register>& sources) {
    const Register result = addRegister(operation.wide);
    emit(operation.run, {result}, sources);
    return m_latestResult = result;
}

Register Builder::extended(Register value, Type type) {
    if (type.bytes >= 4)
        return value;
    const Operation extend = forInteger({type.kind, 4}, []<class Value>(Value) {
        return lanewise([](std::uint32_t bits, std::uint32_t spare) { return Value(bits << spare) >> spare; });
    });
    return compute(extend, {value, constant(32 - 8 * type.bytes)});
}

Register Builder::negated(Register value) {
    return compute(lanewise([](std::uint32_t bits) { return ~bits; }), {value});
}

Register Builder::resized(Register value, Type type, bool wide) {
    if (isWide(value) == wide)
        return value;
    if (!wide)
        return compute(lanewise([](std::uint64_t bits) { return std::uint32_t(bits); }), {value});
    return compute(type.kind == Type::Signed ? lanewise([](std::int32_t bits) { return std::int64_t(bits); })
                                             : lanewise([](std::uint32_t bits) { return std::uint64_t(bits); }),
                   {value});
}

void Builder::copy(Register target, Register value) {
    const Operation move =
        forBits(isWide(value) ? u64 : u32, []<class Bits>(Bits) { return lanewise([](Bits bits) { return bits; }); });
    emit(move.run, {target}, {value});
}

void Builder::assign(std::string_view name, Register value, Type type) {
    if (name == "_")
        return;
    const Register target = named(name);
    if (target == noRegister)
        refuseStatement("unknown register " + std::string(name));
    value = resized(value, type, isWide(target));
    // A result that was only just computed goes straight to its target.
    if (value == std::exchange(m_latestResult, noRegister))
        block().instructions.back().operands[0] = target;
    else
        copy(target, value);
}

} // namespace emulator::ptx
