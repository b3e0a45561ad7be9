// What a build without nvcc has in place of the PTX interpreter.
#include "tests/emulator/card.h"
#include "tests/emulator/ptx/ptx.h"

namespace emulator::ptx {

std::string_view problem() {
    return "ptx needs a build that found nvcc, and this one did not";
}

void run(const Launch& /*launch*/) {
    require(false, problem());
}

} // namespace emulator::ptx
