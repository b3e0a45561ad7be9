// Runs a kernel's threads on the host, as fibers that take turns between barriers and warp calls.
#pragma once

#include "tests/emulator/launch.h"

namespace emulator {

// Blocks and threads run in an order that changes from one launch and barrier to the next. One call at a time.
void runGrid(const Launch& launch);

} // namespace emulator
