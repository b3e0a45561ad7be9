// A small CUDA program that reverses blocks of samples and sends them through an FFT and back. Its argument names one
// bug to plant in it, or in the program of planted_streams.cpp, which runs next.
#include "tests/emulator/planted_bugs.h"

#include "tests/emulator/emulator_control.h"

#include <cufft.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <string_view>
#include <unistd.h>
#include <vector>

extern __shared__ double blockSharedMemory[];

namespace {

constexpr int threads = 64;
constexpr int blocks = 16;
constexpr int slotFloats = threads + 2;
constexpr int floats = blocks * slotFloats;
constexpr std::size_t bytes = floats * sizeof(float);

std::string_view planted;

__global__ void reverseBlocks(const float* input, float* output) {
    auto* tile = reinterpret_cast<float*>(blockSharedMemory);
    const int thread = int(threadIdx.x);
    const int index = int(blockIdx.x) * slotFloats + thread;
    if (!bug("shared memory never written") || thread != 5)
        tile[thread] = input[index];
    if (bug("race that changes no result"))
        tile[threads] = 1;
    if (!bug("no barrier") && !(bug("barrier in a branch") && thread == 3))
        __syncthreads();
    if (!bug("device memory never written") || index != 7)
        output[index] = tile[threads - 1 - thread];
    if (bug("blocks that wait for each other") && blockIdx.x > 0)
        output[index] += 0 * output[index - slotFloats];
    if (index != 0)
        return;
    if (bug("write just past the end") || bug("write before the start"))
        output[bug("write before the start") ? -1 : floats] = 0;
    if (bug("read just past the end") || bug("read far past the end"))
        output[0] += 0 * input[floats + (bug("read far past the end") ? 100 : 0)];
}

__global__ void makeEndsReal(float2* bins) {
    float2* slot = bins + threadIdx.x * (slotFloats / 2);
    slot[0].y = slot[threads / 2].y = 0;
}

float* deviceFloats(std::size_t size) {
    void* memory = nullptr;
    cudaMalloc(&memory, size);
    return static_cast<float*>(memory);
}

cufftHandle makePlan(cufftType type, cudaStream_t stream) {
    cufftHandle plan = 0;
    cufftCreate(&plan);
    cufftSetAutoAllocation(plan, bug("work area outside the budget") ? 1 : 0);
    int size = threads;
    int real = bug("no padding in place") ? threads : slotFloats;
    int complex = slotFloats / 2;
    int& input = type == CUFFT_R2C ? real : complex;
    int& output = type == CUFFT_R2C ? complex : real;
    std::size_t workBytes = 0;
    cufftMakePlanMany(plan, 1, &size, &input, 1, input, &output, 1, output, type,
                      blocks + (bug("batch past the end") ? 1 : 0), &workBytes);
    cufftSetStream(plan, stream);
    cufftSetWorkArea(plan, deviceFloats(workBytes - (bug("small work area") ? 8 : 0)));
    return plan;
}

void reverse(const float* input, float* output, cudaStream_t stream) {
    std::size_t sharedBytes = (threads + 1) * sizeof(float);
    if (bug("too little shared memory") || bug("too much shared memory"))
        sharedBytes = bug("too little shared memory") ? sharedBytes / 2 : 50000;
    const cudaLaunchConfig_t config{dim3(bug("empty grid") ? 0 : blocks), dim3(threads), sharedBytes, stream};
    cudaLaunchKernelEx(&config, reverseBlocks, input, output);
}

void transformAndBack(float* samples, cudaStream_t stream) {
    const cufftHandle forward = makePlan(CUFFT_R2C, stream);
    auto* bins = reinterpret_cast<float2*>(samples);
    cufftExecR2C(forward, samples, bins);
    if (bug("plan destroyed too early"))
        cufftDestroy(forward);
    if (const cudaLaunchConfig_t eachSlot{dim3(1), dim3(blocks), 0, stream}; !bug("complex first bin"))
        cudaLaunchKernelEx(&eachSlot, makeEndsReal, bins);
    cufftExecC2R(makePlan(CUFFT_C2R, stream), bins, samples);
}

bool computesCorrectly() {
    // These kernels ask bug() themselves, so they have no PTX.
    sonoloomEmulatorControl()->configure({.kernels = emulator::Kernels::Host});
    if (!bug("no current card"))
        cudaSetDevice(0);
    cudaStream_t stream = nullptr;
    cudaStream_t otherStream = nullptr;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&otherStream, cudaStreamNonBlocking);
    cudaEvent_t event = nullptr;
    cudaEventCreateWithFlags(&event, cudaEventDefault);
    void* pinned = nullptr;
    cudaHostAlloc(&pinned, bytes, cudaHostAllocDefault);
    auto* staging = static_cast<float*>(pinned);
    float* input = deviceFloats(bytes);
    float* output = deviceFloats(bytes);

    std::vector<float> samples(floats);
    for (int index = 0; index < floats; ++index)
        samples[index] = staging[index] = std::sin(float(index));
    cudaMemcpyAsync(input, bug("pageable copy") ? samples.data() : staging, bytes,
                    bug("copy in the wrong direction") ? cudaMemcpyDeviceToHost : cudaMemcpyHostToDevice, stream);
    cudaEventRecord(event, stream);
    if (float milliseconds = 0; bug("time read too early"))
        cudaEventElapsedTime(&milliseconds, event, event);
    if (!bug("staging reused too early"))
        cudaEventSynchronize(event);
    std::fill_n(staging, floats, 0.0F);

    if (bug("overlapping copy"))
        cudaMemcpyAsync(input, input + 1, bytes / 2, cudaMemcpyDeviceToDevice, stream);
    reverse(bug("host memory in a kernel") ? samples.data() : input, output,
            bug("wrong stream")     ? otherStream
            : bug("default stream") ? nullptr
                                    : stream);
    if (bug("free under queued work")) {
        cudaFree(input);
        cudaStreamSynchronize(stream);
    }
    const auto matches = [&](float scale) {
        cudaMemcpyAsync(staging, output, bytes, cudaMemcpyDeviceToHost, stream);
        if (!bug("no wait for the stream"))
            cudaStreamSynchronize(stream);
        const float* results = bug("host reads device memory") ? output : staging;
        for (int block = 0; block < blocks; ++block)
            for (int thread = 0, first = block * slotFloats; thread < threads; ++thread)
                if (!(std::abs(results[first + thread] / scale - samples[first + threads - 1 - thread]) < 1e-5F))
                    return false;
        return true;
    };
    if (!matches(1))
        return false;
    transformAndBack(output, stream);
    cudaFree(input);
    if (bug("free twice"))
        cudaFree(input);
    return matches(threads);
}

// The child ends last, with other counts than its parent's.
int outliveParent() {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0 || fork() != 0)
        return 0;
    close(ends[1]);
    char nothing = 0;
    sonoloomEmulatorControl()->configure({});
    return int(read(ends[0], &nothing, 1));
}

} // namespace

bool bug(std::string_view name) {
    return planted == name;
}

int main(int argumentCount, char** arguments) {
    planted = argumentCount > 1 ? arguments[1] : "none";
    // Ending quietly leaves no core dump behind.
    std::signal(SIGABRT, [](int) { _exit(3); });
    std::signal(SIGSEGV, [](int) { _exit(write(STDERR_FILENO, "memory fault\n", 13) > 0 ? 2 : 4); });
    if (computesCorrectly() && sumsWarpsCorrectly())
        return bug("fork") ? outliveParent() : 0;
    std::fputs("wrong result\n", stderr);
    return 1;
}
