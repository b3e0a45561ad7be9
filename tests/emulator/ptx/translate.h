// Turns a kernel's PTX into a program. Calls of device functions are inlined.
#pragma once

#include "tests/emulator/ptx/program.h"
#include "tests/emulator/ptx/syntax.h"

namespace emulator::ptx {

Program translate(const Module& module, const Function& kernel);

} // namespace emulator::ptx
