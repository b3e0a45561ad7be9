#include "tests/emulator/ptx/layout.h"

#include <algorithm>
#include <climits>

namespace emulator::ptx {
namespace {

// A weak topological order, by F. Bourdoncle, "Efficient chaotic iteration strategies with widenings" (1993).
class BlockSorter {
public:
    explicit BlockSorter(const std::vector<BasicBlock>& blocks) : m_blocks(blocks), m_numbers(blocks.size()) {}

    std::vector<int> order() {
        visit(0);
        return {m_reversed.rbegin(), m_reversed.rend()};
    }

private:
    // Returns the lowest number on the stack that the block leads to.
    int visit(int block) {
        m_stack.push_back(block);
        const int number = m_numbers[block] = ++m_visited;
        int head = INT_MAX;
        for (const int next : m_blocks[block].successors)
            head = std::min(head, m_numbers[next] == 0 ? visit(next) : m_numbers[next]);
        if (head < number)
            return head;
        // The blocks above it on the stack are its loop's body, which is sorted anew without it.
        m_numbers[block] = INT_MAX;
        for (; m_stack.back() != block; m_stack.pop_back())
            m_numbers[m_stack.back()] = 0;
        m_stack.pop_back();
        for (const int next : m_blocks[block].successors)
            if (m_numbers[next] == 0)
                visit(next);
        m_reversed.push_back(block);
        return INT_MAX;
    }

    const std::vector<BasicBlock>& m_blocks;
    std::vector<int> m_numbers; // 0 before a block is visited, and INT_MAX once it has its place.
    std::vector<int> m_stack;
    std::vector<int> m_reversed;
    int m_visited = 0;
};

struct Life {
    const BasicBlock* block = nullptr;
    const Instruction* last = nullptr;
    bool brief = false; // Written before it is read, and mentioned in one block only.
    Register offset = noRegister;
};

std::vector<Life> livesOf(const Program& program, std::size_t registers) {
    std::vector<Life> lives(registers);
    for (const BasicBlock& block : program.blocks) {
        const auto mention = [&](Register value, const Instruction* instruction, bool overwrites) {
            Life& life = lives[value];
            life.brief = life.block == nullptr ? overwrites : life.brief && life.block == &block;
            life.block = &block;
            life.last = instruction;
        };
        mention(block.waitOperand, nullptr, false);
        for (const Instruction& instruction : block.instructions) {
            mention(instruction.guard, &instruction, false);
            for (int index = int(instruction.operands.size()) - 1; index >= 0; --index)
                mention(instruction.operands[index], &instruction,
                        index < instruction.targets && instruction.guard == noRegister);
        }
        mention(block.selector, nullptr, false);
    }
    return lives;
}

} // namespace

void orderBlocks(Program& program) {
    const std::vector<int> order = BlockSorter(program.blocks).order();
    std::vector<int> places(program.blocks.size());
    std::vector<BasicBlock> sorted;
    for (const int block : order) {
        places[block] = int(sorted.size());
        sorted.push_back(std::move(program.blocks[block]));
    }
    for (BasicBlock& block : sorted)
        for (int& next : block.successors)
            next = places[next];
    program.blocks = std::move(sorted);
}

void packRegisters(Program& program, const std::vector<bool>& wide) {
    constexpr std::size_t narrowBytes = lanes * sizeof(std::uint32_t);
    std::vector<Life> lives = livesOf(program, wide.size());
    std::vector<Register> spare[2];      // Narrow and wide.
    program.registerBytes = narrowBytes; // Offset 0 stays noRegister.
    const auto place = [&](Register& value) {
        Life& life = lives[value];
        std::vector<Register>& free = spare[int(wide[value])];
        if (value != noRegister && life.offset == noRegister) {
            if (life.brief && !free.empty()) {
                life.offset = free.back();
                free.pop_back();
            } else {
                life.offset = Register(program.registerBytes);
                program.registerBytes += narrowBytes * (wide[value] ? 2 : 1);
            }
        }
        value = life.offset;
    };
    const auto retire = [&](Register value, const Instruction* after) {
        if (Life& life = lives[value]; life.brief && life.last == after) {
            life.brief = false;
            spare[int(wide[value])].push_back(life.offset);
        }
    };
    for (Register& value : program.specials)
        place(value);
    for (Constant& constant : program.constants)
        place(constant.target);
    for (BasicBlock& block : program.blocks) {
        place(block.waitOperand);
        for (Instruction& instruction : block.instructions) {
            const Instruction numbered = instruction;
            place(instruction.guard);
            std::ranges::for_each(instruction.operands, place);
            retire(numbered.guard, &instruction);
            for (const Register value : numbered.operands)
                retire(value, &instruction);
        }
        const Register selector = block.selector;
        place(block.selector);
        retire(selector, nullptr);
    }
}

} // namespace emulator::ptx
