// The planted bugs that need a kernel both built for the host and as PTX. It sums each warp's values.
#include "tests/emulator/planted_bugs.h"

#include <cuda_runtime.h>

extern __shared__ double blockSharedMemory[];

namespace {

constexpr int threads = 64;

struct Faults {
    bool laneSkipsShuffle;
    bool shuffleOutsideMask;
    bool noWarpBarrier;
    bool warpSkipsBarrier;
    int loadShift;
    int sharedShift;
    int outputShift;
};

__global__ void __launch_bounds__(threads) sumWarps(const float* input, float* output, Faults faults) {
    const int thread = int(threadIdx.x);
    auto* tile = reinterpret_cast<float*>(blockSharedMemory) + faults.sharedShift;
    const float2 pair = reinterpret_cast<const float2*>(input + faults.loadShift)[thread];
    tile[thread] = pair.x + pair.y;
    if (!faults.noWarpBarrier)
        __syncwarp();
    float sum = tile[thread ^ 1];
    for (int distance = 16; distance > 0; distance /= 2)
        if (!faults.laneSkipsShuffle || thread != 3)
            sum += __shfl_xor_sync(faults.shuffleOutsideMask ? 0xFFFFU << (thread & 16) : ~0U, sum, distance);
    if (!faults.warpSkipsBarrier || thread < warpSize)
        __syncthreads();
    output[thread + faults.outputShift] = sum;
}

// The PTX interpreter lacks this opcode.
__global__ void sleepBriefly() {
#ifdef __CUDA_ARCH__
    __nanosleep(1);
#endif
}

} // namespace

void launchWarpSums(const float* input, float* output, cudaStream_t stream) {
    constexpr int raisedBytes = 60000;
    constexpr auto limit = cudaFuncAttributeMaxDynamicSharedMemorySize;
    if (bug("limit raised for another kernel"))
        cudaFuncSetAttribute(sleepBriefly, limit, raisedBytes);
    else
        cudaFuncSetAttribute(sumWarps, limit, bug("limit raised too far") ? 65537 : raisedBytes);
    const Faults faults{.laneSkipsShuffle = bug("lane that skips a shuffle"),
                        .shuffleOutsideMask = bug("shuffle from outside the mask"),
                        .noWarpBarrier = bug("no warp barrier"),
                        .warpSkipsBarrier = bug("warp that skips a barrier"),
                        .loadShift = bug("misaligned vector")     ? 1
                                     : bug("vector past the end") ? 2
                                                                  : 0,
                        .sharedShift =
                            raisedBytes / int(sizeof(float)) - threads + (bug("shared memory overrun") ? 1 : 0),
                        .outputShift = bug("write into the next clip")     ? 1
                                       : bug("write into the clip before") ? -1
                                       : bug("write into a far clip")      ? 4 * threads
                                                                           : 0};
    const cudaLaunchConfig_t config{dim3(1), dim3(bug("block over its bounds") ? 2 * threads : threads), raisedBytes,
                                    stream};
    if (const cudaLaunchConfig_t one{dim3(1), dim3(1), 0, stream}; bug("unknown opcode"))
        cudaLaunchKernelEx(&one, sleepBriefly);
    cudaLaunchKernelEx(&config, sumWarps, input, output, faults);
}
