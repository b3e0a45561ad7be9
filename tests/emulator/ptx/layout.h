// The last two steps of a translation: the order of the blocks, and the places of the registers.
#pragma once

#include "tests/emulator/ptx/program.h"

namespace emulator::ptx {

// Puts every block after those that lead to it, and a whole loop before what follows it. Lanes that have parted then
// meet again as early as they can, if those at the first block always run next. Unreachable blocks are dropped.
void orderBlocks(Program& program);

// nvcc names thousands of registers. Those that live within one block share places, so that a warp stays in the cache.
void packRegisters(Program& program, const std::vector<bool>& wide);

} // namespace emulator::ptx
