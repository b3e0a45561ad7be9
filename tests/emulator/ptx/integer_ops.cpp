// PTX's arithmetic on integers, and its operations on bits and predicates.
#include "tests/emulator/ptx/builder.h"

#include <algorithm>

namespace emulator::ptx {
namespace {

using Word = std::uint32_t;

template <class Value>
constexpr Word bitsIn = 8 * sizeof(Value);

template <class Bits>
Bits lowBits(Word count) {
    return count >= bitsIn<Bits> ? ~Bits(0) : (Bits(1) << count) - 1;
}

template <class Value>
Value highHalf(Value left, Value right) {
    using Signed = std::conditional_t<sizeof(Value) == 8, __int128, std::int64_t>;
    using Unsigned = std::conditional_t<sizeof(Value) == 8, unsigned __int128, std::uint64_t>;
    using Twice = std::conditional_t<std::is_signed_v<Value>, Signed, Unsigned>;
    return Value(Twice(left) * Twice(right) >> bitsIn<Value>);
}

// Division by zero is unspecified on a card, and must not fault here.
template <class Value>
Value quotient(Value left, Value right) {
    if (std::is_signed_v<Value> && right == Value(-1))
        return Value(-BitsOf<Value>(left));
    return right == 0 ? Value(-1) : left / right;
}

template <class Value>
Value shiftedRight(Value value, Word count) {
    if (std::is_signed_v<Value>)
        return value >> std::min(count, bitsIn<Value> - 1);
    return count >= bitsIn<Value> ? 0 : value >> count;
}

template <class Value>
Value extractField(Value value, Word position, Word length) {
    length &= 0xFF;
    if (length == 0)
        return 0;
    const Word spare = bitsIn<Value> - std::min(length, bitsIn<Value>);
    return Value(BitsOf<Value>(shiftedRight(value, position & 0xFF)) << spare) >> spare;
}

template <class Bits>
Bits insertField(Bits field, Bits base, Word position, Word length) {
    position &= 0xFF;
    if (position >= bitsIn<Bits>)
        return base;
    const Bits mask = lowBits<Bits>(length & 0xFF) << position;
    return (base & ~mask) | (field << position & mask);
}

template <class Bits>
Bits reversed(Bits bits) {
    for (Word width = 1; width < bitsIn<Bits>; width *= 2) {
        const Bits mask = ~Bits(0) / ((Bits(1) << width) + 1);
        bits = (bits & mask) << width | (bits >> width & mask);
    }
    return bits;
}

Word permuteBytes(Word low, Word high, Word selectors) {
    Word result = 0;
    for (int index = 0; index < 4; ++index, selectors >>= 4) {
        const Word byte = (std::uint64_t(high) << 32 | low) >> 8 * (selectors & 7) & 0xFF;
        result |= ((selectors & 8) != 0 ? (byte >> 7) * 0xFF : byte) << 8 * index;
    }
    return result;
}

Word lookUpBits(Word first, Word second, Word third, Word table) {
    Word result = 0;
    for (int row = 0; row < 8; ++row)
        result |= truth((table >> row & 1) != 0) & ((row & 4) != 0 ? first : ~first) &
                  ((row & 2) != 0 ? second : ~second) & ((row & 1) != 0 ? third : ~third);
    return result;
}

// Those where a sign makes no difference.
template <class Bits>
Operation bitOperation(std::string_view opcode) {
    const std::map<std::string_view, Operation> operations{
        {"add", lanewise([](Bits left, Bits right) { return left + right; })},
        {"sub", lanewise([](Bits left, Bits right) { return left - right; })},
        {"mul", lanewise([](Bits left, Bits right) { return left * right; })},
        {"neg", lanewise([](Bits value) { return -value; })},
        {"abs", lanewise([](Bits value) { return std::make_signed_t<Bits>(value) < 0 ? -value : value; })},
        {"and", lanewise([](Bits left, Bits right) { return left & right; })},
        {"or", lanewise([](Bits left, Bits right) { return left | right; })},
        {"xor", lanewise([](Bits left, Bits right) { return left ^ right; })},
        {"not", lanewise([](Bits value) { return ~value; })},
        {"cnot", lanewise([](Bits value) { return Bits(value == 0); })},
        {"shl", lanewise([](Bits value, Word count) { return count >= bitsIn<Bits> ? 0 : value << count; })},
        {"popc", lanewise([](Bits value) { return std::popcount(value); })},
        {"clz", lanewise([](Bits value) { return std::countl_zero(value); })},
        {"brev", lanewise([](Bits value) { return reversed(value); })},
        {"bfi", lanewise([](Bits field, Bits base, Word at, Word size) { return insertField(field, base, at, size); })},
    };
    const auto found = operations.find(opcode);
    return found != operations.end() ? found->second : Operation();
}

template <class Value>
Operation signedOperation(std::string_view opcode) {
    using Bits = BitsOf<Value>;
    const std::map<std::string_view, Operation> operations{
        {"min", lanewise([](Value left, Value right) { return std::min(left, right); })},
        {"max", lanewise([](Value left, Value right) { return std::max(left, right); })},
        {"div", lanewise([](Value left, Value right) { return quotient(left, right); })},
        {"rem", lanewise([](Value left, Value right) { return Bits(left) - Bits(quotient(left, right)) * right; })},
        {"shr", lanewise([](Value value, Word count) { return shiftedRight(value, count); })},
        {"bfe", lanewise([](Value value, Word at, Word size) { return extractField(value, at, size); })},
        {"sad", lanewise([](Value left, Value right, Bits sum) {
             return sum + Bits(std::max(left, right)) - Bits(std::min(left, right));
         })},
    };
    const auto found = operations.find(opcode);
    return found != operations.end() ? found->second : bitOperation<Bits>(opcode);
}

Operation integerOperation(std::string_view opcode, Type type) {
    return forInteger(type, [&]<class Value>(Value) { return signedOperation<Value>(opcode); });
}

// Those that come only for 32 bits.
Operation wordOperation(const Statement& statement) {
    if (statement.opcode == "lop3" && statement.modifiers.empty())
        return lanewise([](Word x, Word y, Word z, Word table) { return lookUpBits(x, y, z, table); });
    if (statement.opcode == "prmt" && statement.modifiers.empty())
        return lanewise([](Word low, Word high, Word selectors) { return permuteBytes(low, high, selectors); });
    return {};
}

Register funnelShift(Builder& builder) {
    const Statement& statement = builder.statement();
    const Register count = builder.compute(integerOperation(statement.has("wrap") ? "and" : "min", u32),
                                           {builder.source(3, u32), builder.constant(statement.has("wrap") ? 31 : 32)});
    const Operation left =
        lanewise([](Word low, Word high, Word by) { return Word((std::uint64_t(high) << 32 | low) << by % 64 >> 32); });
    const Operation right =
        lanewise([](Word low, Word high, Word by) { return Word((std::uint64_t(high) << 32 | low) >> by % 64); });
    return builder.compute(statement.has("l") ? left : right, {builder.source(1, u32), builder.source(2, u32), count});
}

Register findHighestBit(Builder& builder, Type type) {
    const Operation find = forInteger(type, []<class Value>(Value) {
        return lanewise([](Value value, Word asShift) {
            const auto bits = BitsOf<Value>(std::is_signed_v<Value> && value >> (bitsIn<Value> - 1) ? ~value : value);
            const auto zeros = Word(std::countl_zero(bits));
            return bits == 0 ? ~0U : asShift != 0 ? zeros : bitsIn<Value> - 1 - zeros;
        });
    });
    return builder.compute(find, {builder.source(1, type), builder.constant(builder.statement().has("shiftamt"))});
}

Register product(Builder& builder, Type type) {
    const std::vector factors{builder.source(1, type), builder.source(2, type)};
    const bool high = builder.statement().has("hi");
    if (builder.statement().has("wide") && type.bytes == 4)
        return builder.compute(type.kind == Type::Signed
                                   ? lanewise([](std::int32_t x, std::int32_t y) { return std::int64_t(x) * y; })
                                   : lanewise([](Word x, Word y) { return std::uint64_t(x) * y; }),
                               factors);
    if (high && type.bytes >= 4)
        return builder.compute(
            forInteger(type,
                       []<class Value>(Value) { return lanewise([](Value x, Value y) { return highHalf(x, y); }); }),
            factors);
    const Register whole = builder.compute(integerOperation("mul", type), factors);
    return high ? builder.compute(integerOperation("shr", type), {whole, builder.constant(8 * type.bytes)}) : whole;
}

// For addc, subc and madc, which read the carry, and for the .cc forms, which write it.
Register sumWithCarry(Builder& builder, Type type, Register left, Register right) {
    const Statement& statement = builder.statement();
    const std::vector sources{left, right, statement.opcode.ends_with('c') ? builder.carry() : builder.constant(0)};
    const auto [sum, carry] = forBits(type, [&]<class Bits>(Bits) {
        if (statement.opcode.starts_with("sub"))
            return std::pair(lanewise([](Bits x, Bits y, Word in) { return x - y - in; }),
                             lanewise([](Bits x, Bits y, Word in) { return Word(x < y || x - y < in); }));
        return std::pair(lanewise([](Bits x, Bits y, Word in) { return x + y + in; }),
                         lanewise([](Bits x, Bits y, Word in) { return Word(x + y < x || x + y + in < in); }));
    });
    const Register result = builder.compute(sum, sources);
    if (statement.has("cc"))
        builder.emit(carry.run, {builder.carry()}, sources);
    return result;
}

// None for an opcode of another family.
Register integerResult(Builder& builder, Type type) {
    const Statement& statement = builder.statement();
    const std::string_view opcode = statement.opcode;
    if (opcode == "mul")
        return product(builder, type);
    if (opcode == "mad" || opcode == "madc") {
        const Type sumType{type.kind, type.bytes * (statement.has("wide") ? 2 : 1)};
        const Register multiple = product(builder, type);
        const Register addend = builder.source(3, sumType);
        return opcode == "madc" || statement.has("cc")
                   ? sumWithCarry(builder, sumType, multiple, addend)
                   : builder.compute(integerOperation("add", sumType), {multiple, addend});
    }
    if (opcode == "addc" || opcode == "subc" || statement.has("cc"))
        return sumWithCarry(builder, type, builder.source(1, type), builder.source(2, type));
    if (opcode == "shf")
        return funnelShift(builder);
    if (opcode == "bfind")
        return findHighestBit(builder, type);

    const Operation ofWords = wordOperation(statement);
    const Operation operation = ofWords.run != nullptr ? ofWords : integerOperation(opcode, type);
    if (operation.run == nullptr || !statement.modifiers.empty())
        return noRegister;
    // Counts and positions have 32 bits, whatever the type.
    const std::size_t firstCount = opcode == "shl" || opcode == "shr" || opcode == "bfe" ? 2 : opcode == "bfi" ? 3 : 9;
    std::vector<Register> sources;
    for (std::size_t index = 1; index < statement.operands.size(); ++index)
        sources.push_back(builder.source(index, index >= firstCount ? u32 : type));
    return builder.compute(operation, sources);
}

} // namespace

bool translateInteger(Builder& builder) {
    const Statement& statement = builder.statement();
    if (statement.types.size() != 1 || statement.types[0].kind == Type::Float || statement.has("sat"))
        return false;
    const Register result = integerResult(builder, statement.types[0]);
    if (result != noRegister)
        builder.write(result, statement.types[0]);
    return result != noRegister;
}

} // namespace emulator::ptx
