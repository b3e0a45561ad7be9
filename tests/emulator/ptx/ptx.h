// Runs nvcc's own PTX for a kernel on the host. Without nvcc, absent.cpp stands in for all of this folder.
#pragma once

#include "tests/emulator/launch.h"

#include <string_view>

namespace emulator::ptx {

// Why PTX cannot run here, or empty if it can.
std::string_view problem();

// Adds to the card's counts. The caller holds the card, with device memory open.
void run(const Launch& launch);

struct Source {
    const char* file;
    std::string_view text;
};

// The build generates this for each library or program that has kernels.
std::span<const Source> sources();

} // namespace emulator::ptx
