// PTX's arithmetic in floating point, and its comparisons and conversions of every type.
#include "tests/emulator/ptx/approximations.h"
#include "tests/emulator/ptx/builder.h"

#include <cfenv>
#include <cmath>
#include <limits>

namespace emulator::ptx {
namespace {

void runRounded(const Instruction& instruction, Warp& warp, Mask active) {
    std::fesetround(int(instruction.immediate));
    instruction.inner(instruction, warp, active);
    std::fesetround(FE_TONEAREST);
}

// In the statement's rounding mode.
Register computeRounded(Builder& builder, Operation operation, const std::vector<Register>& sources) {
    const Statement& statement = builder.statement();
    const Register result = builder.compute(operation, sources);
    if (statement.has("rz") || statement.has("rm") || statement.has("rp")) {
        Instruction& instruction = builder.block().instructions.back();
        instruction.inner = std::exchange(instruction.run, runRounded);
        instruction.immediate = statement.has("rz") ? FE_TOWARDZERO : statement.has("rm") ? FE_DOWNWARD : FE_UPWARD;
    }
    return result;
}

Register flushed(Builder& builder, Register value, Type type) {
    if (type != f32 || !builder.statement().has("ftz"))
        return value;
    return builder.compute(
        lanewise([](std::uint32_t bits) { return (bits & 0x7F800000U) == 0 ? bits & 0x80000000U : bits; }), {value});
}

Register numberSource(Builder& builder, std::size_t index, Type type) {
    return flushed(builder, builder.source(index, type), type);
}

void writeFloat(Builder& builder, Register value, Type type) {
    if (builder.statement().has("sat")) {
        const Operation saturate = forFloat(type, []<class Real>(Real) {
            return lanewise([](Real x) { return x > 1 ? 1 : x > 0 ? x : 0; });
        });
        value = builder.compute(saturate, {value});
    }
    builder.write(flushed(builder, value, type), type);
}

template <class Real>
Operation exactOperation(std::string_view opcode) {
    const Operation fused = lanewise([](Real x, Real y, Real z) { return std::fma(x, y, z); });
    const std::map<std::string_view, Operation> operations{
        {"add", lanewise([](Real x, Real y) { return x + y; })},
        {"sub", lanewise([](Real x, Real y) { return x - y; })},
        {"mul", lanewise([](Real x, Real y) { return x * y; })},
        {"div", lanewise([](Real x, Real y) { return x / y; })},
        {"fma", fused},
        {"mad", fused},
        {"rcp", lanewise([](Real x) { return 1 / x; })},
        {"sqrt", lanewise([](Real x) { return std::sqrt(x); })},
        {"neg", lanewise([](Real x) { return -x; })},
        {"abs", lanewise([](Real x) { return std::abs(x); })},
        {"min", lanewise([](Real x, Real y) { return x < y || std::isnan(y) ? x : y; })},
        {"max", lanewise([](Real x, Real y) { return x > y || std::isnan(y) ? x : y; })},
        {"copysign", lanewise([](Real sign, Real x) { return std::copysign(x, sign); })},
    };
    const auto found = operations.find(opcode);
    return found != operations.end() ? found->second : Operation();
}

Operation approximateOperation(const Statement& statement) {
    if (statement.types[0] == f64 && statement.opcode == "rcp")
        return lanewise([](double x) { return approximate::reciprocal(x); });
    if (statement.types[0] == f64)
        return statement.has("ftz") ? lanewise([](double x) { return approximate::reciprocalRoot(x); })
                                    : lanewise([](double x) { return 1 / std::sqrt(x); });
    const std::map<std::string_view, Operation> operations{
        {"sin", lanewise([](float x) { return approximate::sine(x); })},
        {"cos", lanewise([](float x) { return approximate::cosine(x); })},
        {"lg2", lanewise([](float x) { return approximate::log2(x); })},
        {"ex2", lanewise([](float x) { return approximate::exp2(x); })},
        {"tanh", lanewise([](float x) { return approximate::tanh(x); })},
        {"sqrt", lanewise([](float x) { return approximate::root(x); })},
        {"rcp", lanewise([](float x) { return approximate::reciprocal(x); })},
        {"rsqrt", lanewise([](float x) { return approximate::reciprocalRoot(x); })},
        {"div", lanewise([](float x, float y) { return approximate::quotient(x, y); })},
    };
    const auto found = operations.find(statement.opcode);
    return found != operations.end() ? found->second : Operation();
}

bool translateArithmetic(Builder& builder, Type type) {
    const Statement& statement = builder.statement();
    const Operation operation =
        statement.has("approx") || statement.has("full")
            ? approximateOperation(statement)
            : forFloat(type, [&]<class Real>(Real) { return exactOperation<Real>(statement.opcode); });
    if (operation.run == nullptr || statement.has("NaN") || statement.has("xorsign"))
        return false;
    std::vector<Register> sources;
    for (std::size_t index = 1; index < statement.operands.size(); ++index)
        sources.push_back(numberSource(builder, index, type));
    const Register result = computeRounded(builder, operation, sources);
    // A change of sign is free, as part of the instruction that reads it.
    if (type == f64 && statement.opcode != "neg" && statement.opcode != "abs" && statement.opcode != "copysign")
        builder.countDouble();
    writeFloat(builder, result, type);
    return true;
}

enum Relation : std::uint32_t { Less = 1, Equal = 2, Greater = 4, Unordered = 8 };

std::uint32_t relationsNamed(std::string_view name) {
    const std::map<std::string_view, std::uint32_t> relations{
        {"eq", Equal},   {"ne", Less | Greater},  {"lt", Less},       {"le", Less | Equal},
        {"gt", Greater}, {"ge", Greater | Equal}, {"lo", Less},       {"ls", Less | Equal},
        {"hi", Greater}, {"hs", Greater | Equal}, {"nan", Unordered}, {"num", Less | Equal | Greater}};
    return name.ends_with('u') ? relations.at(name.substr(0, 2)) | Unordered : relations.at(name);
}

// A comparison may be joined with a third operand.
Register joined(Builder& builder, Register outcome) {
    using Word = std::uint32_t;
    const Statement& statement = builder.statement();
    if (statement.operands.size() < 4)
        return outcome;
    return builder.compute(statement.has("and")  ? lanewise([](Word x, Word y) { return x & y; })
                           : statement.has("or") ? lanewise([](Word x, Word y) { return x | y; })
                                                 : lanewise([](Word x, Word y) { return x ^ y; }),
                           {outcome, builder.source(3, predicate)});
}

void translateComparison(Builder& builder) {
    const Statement& statement = builder.statement();
    const Type type = statement.types.back();
    const Operation compare = forNumber(type, []<class Value>(Value) {
        return lanewise([](Value x, Value y, std::uint32_t wanted) {
            const std::uint32_t order = (truth(x < y) & Less) | (truth(x == y) & Equal) | (truth(x > y) & Greater);
            return truth(((order == 0 ? Unordered : order) & wanted) != 0);
        });
    });
    const Register outcome = builder.compute(compare, {numberSource(builder, 1, type), numberSource(builder, 2, type),
                                                       builder.constant(relationsNamed(statement.modifiers.at(0)))});
    if (type == f64)
        builder.countDouble();
    Register result = joined(builder, outcome);
    if (statement.operands[0].size() > 1)
        builder.assign(statement.operands[0].back(), joined(builder, builder.negated(outcome)), predicate);
    if (statement.opcode == "set" && statement.types[0] == f32)
        result = builder.compute(lanewise([](std::uint32_t holds) { return holds != 0 ? 1.0F : 0.0F; }), {result});
    builder.write(result, predicate);
}

void translateClassTest(Builder& builder, Type type) {
    constexpr auto bit = [](int kind) { return 1U << kind; };
    const std::uint32_t normal = bit(FP_NORMAL) | bit(FP_ZERO);
    const std::map<std::string_view, std::uint32_t> classes{{"finite", normal | bit(FP_SUBNORMAL)},
                                                            {"infinite", bit(FP_INFINITE)},
                                                            {"number", ~bit(FP_NAN)},
                                                            {"notanumber", bit(FP_NAN)},
                                                            {"normal", normal},
                                                            {"subnormal", bit(FP_SUBNORMAL)}};
    const Operation test = forFloat(type, []<class Real>(Real) {
        return lanewise([](Real x, std::uint32_t wanted) { return truth((wanted >> std::fpclassify(x) & 1) != 0); });
    });
    const Register wanted = builder.constant(classes.at(builder.statement().modifiers.at(0)));
    builder.write(builder.compute(test, {builder.source(1, type), wanted}), predicate);
}

// A float saturates on its way to an integer, and NaN becomes zero.
template <class To, class From>
To converted(From value) {
    if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
        using Limits = std::numeric_limits<To>;
        if (std::isnan(value))
            return 0;
        return value <= From(Limits::min()) ? Limits::min() : value >= From(Limits::max()) ? Limits::max() : To(value);
    } else {
        return To(value);
    }
}

// None if the statement does not round to a whole number.
template <class Real>
Operation wholeNumberRounding(const Statement& statement) {
    return statement.has("rni")   ? lanewise([](Real x) { return std::nearbyint(x); })
           : statement.has("rzi") ? lanewise([](Real x) { return std::trunc(x); })
           : statement.has("rmi") ? lanewise([](Real x) { return std::floor(x); })
           : statement.has("rpi") ? lanewise([](Real x) { return std::ceil(x); })
                                  : Operation();
}

Register clampedToNarrow(Builder& builder, Register value, Type type) {
    const int top = (1 << (8 * type.bytes - (type.kind == Type::Signed ? 1 : 0))) - 1;
    const Operation clamp = forInteger(type, []<class Value>(Value) {
        return lanewise([](Value x, Value low, Value high) { return x < low ? low : x > high ? high : x; });
    });
    return builder.compute(clamp,
                           {value, builder.constant(type.kind == Type::Signed ? ~top : 0), builder.constant(top)});
}

void translateConversion(Builder& builder, Type to, Type from) {
    const Statement& statement = builder.statement();
    if (statement.has("sat") && to.kind != Type::Float && from.kind != Type::Float)
        builder.refuseStatement("unknown opcode");
    Register value = numberSource(builder, 1, from);
    const Operation rounding = forFloat(from, [&]<class Real>(Real) { return wholeNumberRounding<Real>(statement); });
    if (rounding.run != nullptr)
        value = builder.compute(rounding, {value});
    const Operation convert = forNumber(to, [&]<class To>(To) {
        return forNumber(from, []<class From>(From) { return lanewise([](From x) { return converted<To>(x); }); });
    });
    value = computeRounded(builder, convert, {value});
    if (to == f64 || from == f64)
        builder.countDouble();
    if (to.kind == Type::Float)
        writeFloat(builder, value, to);
    else if (from.kind == Type::Float && to.bytes < 4)
        builder.write(clampedToNarrow(builder, value, to), to);
    else
        builder.write(builder.extended(value, to), to);
}

} // namespace

bool translateFloat(Builder& builder) {
    const Statement& statement = builder.statement();
    const std::vector<Type>& types = statement.types;
    if ((statement.opcode == "setp" && types.size() == 1) || (statement.opcode == "set" && types.size() == 2))
        translateComparison(builder);
    else if (statement.opcode == "cvt" && types.size() == 2)
        translateConversion(builder, types[0], types[1]);
    else if (statement.opcode == "testp")
        translateClassTest(builder, types.at(0));
    else
        return types.size() == 1 && types[0].kind == Type::Float && translateArithmetic(builder, types[0]);
    return true;
}

} // namespace emulator::ptx
