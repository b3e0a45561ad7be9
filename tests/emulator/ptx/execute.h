// Runs a program over a launch's grid, one warp at a time.
#pragma once

#include "tests/emulator/emulator_control.h"
#include "tests/emulator/launch.h"
#include "tests/emulator/ptx/program.h"

namespace emulator::ptx {

// Adds to the counts. Blocks and warps run in an order that changes from one launch and barrier to the next.
void execute(const Program& program, const Launch& launch, KernelCounts& counts);

} // namespace emulator::ptx
