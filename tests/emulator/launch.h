// A launch as it waits in its stream.
#pragma once

#include "tests/emulator/confinement.h"

#include <memory>

namespace emulator {

inline constexpr unsigned mostBlockThreads = 1024;
inline constexpr std::size_t mostSharedBytes = std::size_t{64} * 1024;

struct Launch {
    cudaLaunchConfig_t config;
    Kernel kernel;
    std::vector<std::byte> arguments;
    std::shared_ptr<const Confinement> confinement; // Null if it may write anywhere.
};

} // namespace emulator
