// Tiny kernels whose results and counts are known. Each launch has one thread for each item.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

namespace sample {

// output[index] = input[index * stride].
void gather(const cudaLaunchConfig_t& config, const float* input, float* output, int stride);

// Each thread writes its item to shared memory at thread * stride, and after a barrier reads the next thread's.
void rotate(const cudaLaunchConfig_t& config, float* items, int stride);
void rotate(const cudaLaunchConfig_t& config, float4* items, int stride);

// Halves an item and adds one, as many times as the thread's number, then stores it.
void iterate(const cudaLaunchConfig_t& config, double* items);

struct WarpResults {
    int broadcast;      // The number of lane 3 in each group of 8.
    int fromBelow;      // From 2 lanes below, in groups of 16.
    double fromAbove;   // Half the number from 5 lanes above.
    long long mirrored; // From lane ^ 31, shifted left by 33.
    unsigned thirds;    // The ballot of thread % 3 == 0.
    int evenNeighbour;  // From lane ^ 2, among the even lanes only. -1 in the odd ones.
    int anyIsForty;     // In the warp.
    int fifthsInBlock;  // How many have thread % 5 == 0.
    int anyIsFortyInBlock;
};

// `extremes` gets the least and the greatest of thread ^ 21, and all their bits.
void callWarp(const cudaLaunchConfig_t& config, WarpResults* results, unsigned long long* extremes);

// Many operations on an item and the next, to compare nvcc's code with the host compiler's.
inline constexpr int integerOperations = 32;
inline constexpr int realOperations = 16;
void mixIntegers(const cudaLaunchConfig_t& config, const std::uint64_t* input, std::uint64_t* output);
void mixReals(const cudaLaunchConfig_t& config, const float* input, double* output);

void fastSine(const cudaLaunchConfig_t& config, float* items);

} // namespace sample
