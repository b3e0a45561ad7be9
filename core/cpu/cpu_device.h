// The CPU as a device: host memory, and kernels that run on the calling thread.
#pragma once

#include "core/ops/backend.h"

namespace sonoloom {

std::shared_ptr<Device> makeCpuDevice();

// Gives the whole pages within a part of the device's memory back to the system. They read as zeros afterwards.
void releaseHostPages(void* memory, std::size_t bytes);

// For one launch. Its tasks run one after another, so they share the scratch.
std::size_t cpuScratchBytes(std::span<const Task> tasks);

// Runs one task now, with `scratch` aligned to 64 bytes.
void runOnCpu(const Task& task, void* scratch);

// Whether the op's kernel can look for NaN and infinity in input 0 at no cost.
bool checksAsItReads(const Op& op);

// Runs a task of such an op. False means that a sample may be NaN or infinite, or that an energy overflowed.
bool runOnCpuChecking(const Task& task);

} // namespace sonoloom
