// The bugs that the program emulator_planted_bugs can plant, each with what the program must then print.
#pragma once

#include <cuda_runtime.h>

#include <string_view>

// Whether this is the bug to plant.
bool bug(std::string_view name);

bool sumsWarpsCorrectly();
void launchWarpSums(const float* input, float* output, cudaStream_t stream);

// Each piece of evidence is for one way of running kernels. Null where that way is not asked to see the bug.
struct PlantedBug {
    const char* name;
    const char* evidence;
    const char* ptxEvidence = nullptr;
};

#ifdef __SANITIZE_THREAD__
inline constexpr const char* raceEvidence = "data race";
#else
inline constexpr const char* raceEvidence = "wrong result";
#endif

inline constexpr PlantedBug plantedBugs[] = {
    {"write just past the end", "writes only within"},
    {"write before the start", "writes only within"},
    {"read far past the end", "memory fault"},
    {"read just past the end", "wrong result"},
    {"host reads device memory", "memory fault"},
    {"host memory in a kernel", "given device memory"},
    {"free under queued work", "memory fault"},
    {"free twice", "freed once"},
    {"device memory never written", "wrong result"},
    {"shared memory never written", "wrong result"},
    {"too little shared memory", "only the shared memory"},
    {"too much shared memory", "48 KiB"},
    {"no barrier", raceEvidence},
    {"barrier in a branch", "same __syncthreads"},
    {"blocks that wait for each other", "wrong result"},
    {"empty grid", "a launch has"},
    {"no wait for the stream", "wrong result"},
    {"wrong stream", "wrong result"},
    {"default stream", "default stream"},
    {"staging reused too early", "wrong result"},
    {"pageable copy", "a copy stays within"},
    {"copy in the wrong direction", "a copy stays within"},
    {"overlapping copy", "do not overlap"},
    {"time read too early", "a time is read"},
    {"no current card", "cudaSetDevice"},
    {"small work area", "work area of the size"},
    {"work area outside the budget", "from the caller"},
    {"batch past the end", "whole batch"},
    {"no padding in place", "size / 2 + 1"},
    {"complex first bin", "are real"},
    {"plan destroyed too early", "a plan lives until"},
    {"no wait for the caller's stream", "wrong result"},
    {"launch on the legacy stream", "default stream"},
    {"query not repeated", "wrong result"},
    {"free during a capture", "relaxed mode"},
    {"allocation during a capture", "relaxed mode"},
    {"query during a capture", "relaxed mode"},
    {"wait for an event during a capture", "relaxed mode"},
    {"wait for a stream during a capture", "relaxed mode"},
    {"range never popped", "pops every"},
    {"range popped twice", "pops only"},
    {"limit raised for another kernel", "48 KiB"},
    {"limit raised too far", "64 KiB"},
    {"no warp barrier", raceEvidence},
    {"lane that skips a shuffle", "every lane in a warp call's mask", "every lane in a warp call's mask"},
    {"shuffle from outside the mask", "wrong result", "wrong result"},
    {"warp that skips a barrier", "same __syncthreads", "same __syncthreads"},
    {"shared memory overrun", "only the shared memory", "only the shared memory"},
    {"write into the next clip", "confined to", "confined to"},
    {"write into the clip before", "confined to", "confined to"},
    {"write into a far clip", nullptr, "confined to"},
    {"misaligned vector", nullptr, "a multiple of the size"},
    {"vector past the end", nullptr, "within a live allocation"},
    {"block over its bounds", nullptr, "__launch_bounds__"},
    {"unknown opcode", nullptr, "unknown opcode: nanosleep"},
#ifdef __SANITIZE_THREAD__
    {"race that changes no result", "data race"},
#endif
};
