// PTX's moves between registers: copies, choices, and packing and unpacking.
#include "tests/emulator/ptx/builder.h"

namespace emulator::ptx {
namespace {

void pack(Builder& builder, Type type) {
    const std::vector<Tokens> parts = splitList(inside(builder.statement().operands[1]));
    const Type partType{Type::Bits, type.bytes / int(parts.size())};
    const Operation insert = forBits(type, []<class Bits>(Bits) {
        return lanewise([](Bits whole, std::uint32_t part, std::uint32_t at) { return whole | Bits(part) << at; });
    });
    Register whole = builder.constant(0, type);
    for (std::size_t index = 0; index < parts.size(); ++index)
        whole = builder.compute(
            insert, {whole, builder.read(parts[index], partType), builder.constant(8 * partType.bytes * index)});
    builder.write(whole, type);
}

// A narrow part keeps bits above its own, which whatever reads it drops.
void unpack(Builder& builder, Type type) {
    const std::vector<Tokens> parts = splitList(inside(builder.statement().operands[0]));
    const Register whole = builder.source(1, type);
    const Operation extract = forBits(type, []<class Bits>(Bits) {
        return lanewise([](Bits bits, std::uint32_t at) { return std::uint32_t(bits >> at); });
    });
    for (std::size_t index = 0; index < parts.size(); ++index)
        builder.assign(parts[index][0],
                       builder.compute(extract, {whole, builder.constant(8 * type.bytes / parts.size() * index)}), u32);
}

void select(Builder& builder, Type type) {
    const Operation choose = forBits(type, []<class Bits>(Bits) {
        return lanewise([](Bits first, Bits second, std::uint32_t holds) { return holds != 0 ? first : second; });
    });
    builder.write(
        builder.compute(choose, {builder.source(1, type), builder.source(2, type), builder.source(3, predicate)}),
        type);
}

} // namespace

bool translateMove(Builder& builder) {
    const Statement& statement = builder.statement();
    if ((statement.opcode != "mov" && statement.opcode != "selp") || statement.types.size() != 1 ||
        !statement.modifiers.empty())
        return false;
    const Type type = statement.types[0];
    if (statement.opcode == "selp")
        select(builder, type);
    else if (statement.operands[0][0] == "{")
        unpack(builder, type);
    else if (statement.operands[1][0] == "{")
        pack(builder, type);
    else
        builder.write(builder.source(1, type), type);
    return true;
}

} // namespace emulator::ptx
