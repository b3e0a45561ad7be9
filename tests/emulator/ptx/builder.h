// Builds a program statement by statement: knows what each name stands for, and turns operands into registers.
#pragma once

#include "tests/emulator/ptx/lanewise.h"

#include <string>

namespace emulator::ptx {

struct Address {
    Space space;
    std::uint64_t offset;
};

class Builder {
public:
    explicit Builder(const Module& module);

    Program& program() { return m_program; }
    const std::vector<bool>& wideRegisters() const { return m_wide; }

    // Names.
    void openScope() { m_scopes.emplace_back(); }
    void closeScope() { m_scopes.pop_back(); }
    void declareRegisters(Tokens declaration);
    void declareLocal(const Variable& variable);
    void declareParameter(const Variable& variable);
    void bind(std::string_view name, Address address) { m_scopes.back().addresses[name] = address; }
    std::optional<Address> addressOf(std::string_view name);

    // Blocks. Instructions go to the one that was entered last.
    int addBlock();
    void enter(int block) { m_block = block; }
    BasicBlock& block() { return m_program.blocks[m_block]; }

    // Goes on in a new block, which lanes enter together.
    void waitFor(BasicBlock::Wait wait, Register operand);

    // The statement that the calls below refer to.
    void begin(const Statement& statement);
    const Statement& statement() const { return *m_statement; }
    Register guard() const { return m_guard; }
    [[noreturn]] void refuseStatement(std::string_view problem) const { refuse(problem, m_statement->text); }

    Register constant(std::uint64_t bits, Type type = u32);
    Register special(Special which) const { return m_program.specials[which]; }
    Register carry() const { return m_carry; }
    Register addRegister(bool wide);
    bool isWide(Register value) const { return m_wide[value]; }

    // The register that a name was declared as, or none.
    Register named(std::string_view name);

    // A value narrower than 32 bits comes extended, as its type says.
    Register read(Tokens operand, Type type);
    Register source(std::size_t index, Type type) { return read(m_statement->operands.at(index), type); }

    Instruction& emit(Handler run, const std::vector<Register>& targets, const std::vector<Register>& sources);
    Register compute(Operation operation, const std::vector<Register>& sources);
    Register extended(Register value, Type type);
    Register negated(Register value);
    void copy(Register target, Register value);

    // Converts to the width of the named register. write() is for the statement's first operand.
    void assign(std::string_view name, Register value, Type type);
    void write(Register value, Type type) { assign(m_statement->operands.at(0)[0], value, type); }

    // Counts the latest instruction as an operation in double precision.
    void countDouble() { block().instructions.back().isDouble = true; }

private:
    struct Scope {
        std::map<std::string_view, bool> wideFamilies; // "%r" stands for %r0, %r1 and so on.
        std::map<std::string_view, Register> registers;
        std::map<std::string_view, Address> addresses;
    };

    Register readSpecial(std::string_view name);
    Register resized(Register value, Type type, bool wide);
    Address addTable(const Variable& variable);

    const Module& m_module;
    Program m_program;
    std::vector<Scope> m_scopes{1};
    std::vector<bool> m_wide{false}; // By register.
    std::map<std::pair<std::uint64_t, bool>, Register> m_constants;
    Register m_carry;
    int m_block = 0;
    const Statement* m_statement = nullptr;
    Register m_guard = noRegister;
    Register m_latestResult = noRegister; // Of compute(), until anything else is emitted.
};

// Each translates the builder's statement, and returns false if its opcode is not of that family.
bool translateInteger(Builder& builder);
bool translateFloat(Builder& builder);
bool translateMove(Builder& builder);
bool translateMemory(Builder& builder);
bool translateCollective(Builder& builder);

} // namespace emulator::ptx
