#include "tests/emulator/ptx/translate.h"

#include "tests/emulator/ptx/builder.h"
#include "tests/emulator/ptx/layout.h"

namespace emulator::ptx {
namespace {

constexpr int deepestCall = 16;

void runTrap(const Instruction& instruction, Warp& /*warp*/, Mask /*active*/) {
    breakRule("a kernel does not trap", instruction.text);
}

// One function's body, at one place where it is called.
class BodyTranslator {
public:
    // `exit` is the block that ends a thread.
    BodyTranslator(const Module& module, Builder& builder, int exit, int depth)
        : m_module(module), m_builder(builder), m_exit(exit), m_depth(depth), m_return(builder.addBlock()) {}

    // Leaves the builder in the block that follows the function.
    void translate(const Function& function) {
        for (const Tokens line : function.body) {
            if (line[0] == "{")
                m_builder.openScope();
            else if (line[0] == "}")
                m_builder.closeScope();
            else if (line.back() == ":")
                continueIn(blockAt(m_latestLabel = line[0]));
            else if (line[0].starts_with('.'))
                declare(line);
            else
                translateStatement(Statement(line));
        }
        continueIn(m_return);
    }

private:
    int blockAt(std::string_view label) {
        const auto found = m_labels.find(label);
        return found != m_labels.end() ? found->second : m_labels[label] = m_builder.addBlock();
    }

    void continueIn(int block) {
        m_builder.block().successors = {block};
        m_builder.enter(block);
    }

    void declare(Tokens line) {
        if (line[0] == ".reg")
            m_builder.declareRegisters(line);
        else if (line[0] == ".local" || line[0] == ".param")
            m_builder.declareLocal(parseVariable(line));
        else if (line[0] == ".branchtargets")
            m_branchTables[m_latestLabel] = line.subspan(1);
        else if (line[0] != ".pragma")
            refuse(line[0] == ".shared" ? "only extern __shared__ memory is emulated" : "unknown directive", line[0]);
    }

    void branchTo(int target) {
        const int next = m_builder.addBlock();
        BasicBlock& block = m_builder.block();
        block.selector = m_builder.guard();
        block.successors = block.selector != noRegister ? std::vector{target, next} : std::vector{target};
        m_builder.enter(next);
    }

    void branchByIndex(const Statement& statement) {
        std::vector<int> targets;
        for (const Tokens label : splitList(m_branchTables.at(statement.operands[1][0])))
            targets.push_back(blockAt(label[0]));
        const Register index = m_builder.source(0, u32);
        BasicBlock& block = m_builder.block();
        block.selector = index;
        block.indexed = true;
        block.successors = std::move(targets);
        m_builder.enter(m_builder.addBlock());
    }

    void bindAll(const std::vector<Variable>& parameters, Tokens list) {
        const std::vector<Tokens> arguments = splitList(inside(list));
        for (std::size_t index = 0; index < arguments.size(); ++index) {
            const auto address = m_builder.addressOf(arguments[index][0]);
            if (!address)
                m_builder.refuseStatement("a call passes something other than a parameter");
            m_builder.bind(parameters.at(index).name, *address);
        }
    }

    // The operands are the results if there are any, the function, and the arguments if there are any.
    void call(const Statement& statement) {
        const std::size_t name = statement.operands[0][0] == "(" ? 1 : 0;
        const auto callee = m_module.functions.find(statement.operands[name][0]);
        if (callee == m_module.functions.end() || m_depth == deepestCall)
            m_builder.refuseStatement("a call is indirect, recursive or to a function of the driver");
        m_builder.openScope();
        if (name > 0)
            bindAll(callee->second.results, statement.operands[0]);
        if (name + 1 < statement.operands.size())
            bindAll(callee->second.parameters, statement.operands[name + 1]);
        BodyTranslator(m_module, m_builder, m_exit, m_depth + 1).translate(callee->second);
        m_builder.closeScope();
    }

    void translateStatement(const Statement& statement) {
        const std::string_view opcode = statement.opcode;
        m_builder.begin(statement);
        ++m_builder.block().statements;
        if (opcode == "bra")
            branchTo(blockAt(statement.operands[0][0]));
        else if (opcode == "ret" || opcode == "exit")
            branchTo(opcode == "ret" ? m_return : m_exit);
        else if (opcode == "brx" && statement.guard.empty())
            branchByIndex(statement);
        else if (opcode == "call" && statement.guard.empty())
            call(statement);
        else if (opcode == "trap")
            m_builder.emit(runTrap, {}, {});
        else if (!translateMove(m_builder) && !translateMemory(m_builder) && !translateCollective(m_builder) &&
                 !translateFloat(m_builder) && !translateInteger(m_builder))
            m_builder.refuseStatement("unknown opcode");
    }

    const Module& m_module;
    Builder& m_builder;
    int m_exit;
    int m_depth;
    int m_return;
    std::string_view m_latestLabel;
    std::map<std::string_view, int> m_labels;
    std::map<std::string_view, Tokens> m_branchTables;
};

} // namespace

Program translate(const Module& module, const Function& kernel) {
    Builder builder(module);
    for (const Variable& parameter : kernel.parameters)
        builder.declareParameter(parameter);
    BodyTranslator(module, builder, builder.addBlock(), 0).translate(kernel);
    Program& program = builder.program();
    program.mostThreads = kernel.mostThreads;
    program.localBytes = (program.localBytes + 15) / 16 * 16;
    orderBlocks(program);
    packRegisters(program, builder.wideRegisters());
    return std::move(program);
}

} // namespace emulator::ptx
