#include "gpu/cuda_calls.h"

#include "core/base/error.h"

#include <string>

namespace sonoloom::gpu {
namespace {

[[noreturn]] void fail(bool outOfMemory, std::string_view action, const std::string& cause) {
    // The runtime keeps a thread's last error, where a later call into another library could find it.
    cudaGetLastError();
    if (outOfMemory)
        throw OutOfDeviceMemory("The GPU has too little free memory to " + std::string(action) + ".");
    throw DeviceError("The GPU failed to " + std::string(action) + ": " + cause + ".");
}

// cuFFT loads its kernels as plans need them, and may call it an internal error when the card has no room for them.
bool lacksRoomForKernels() {
    constexpr std::size_t roomBytes = std::size_t{64} << 20;
    std::size_t free = 0;
    std::size_t total = 0;
    return cudaMemGetInfo(&free, &total) == cudaSuccess && free < roomBytes;
}

// By number, because each release of cuFFT declares only some of them.
std::string nameOf(cufftResult status) {
    static constexpr const char* names[] = {"SUCCESS",
                                            "INVALID_PLAN",
                                            "ALLOC_FAILED",
                                            "INVALID_TYPE",
                                            "INVALID_VALUE",
                                            "INTERNAL_ERROR",
                                            "EXEC_FAILED",
                                            "SETUP_FAILED",
                                            "INVALID_SIZE",
                                            "UNALIGNED_DATA",
                                            "INCOMPLETE_PARAMETER_LIST",
                                            "INVALID_DEVICE",
                                            "PARSE_ERROR",
                                            "NO_WORKSPACE",
                                            "NOT_IMPLEMENTED",
                                            "LICENSE_ERROR",
                                            "NOT_SUPPORTED",
                                            "MISSING_DEPENDENCY",
                                            "NVRTC_FAILURE",
                                            "NVJITLINK_FAILURE",
                                            "NVSHMEM_FAILURE"};
    const auto number = std::size_t(status);
    return number < std::size(names) ? "CUFFT_" + std::string(names[number]) : "cuFFT error " + std::to_string(number);
}

} // namespace

void check(cudaError_t status, std::string_view action) {
    if (status != cudaSuccess)
        fail(status == cudaErrorMemoryAllocation, action, cudaGetErrorString(status));
}

void check(cufftResult status, std::string_view action) {
    if (status != CUFFT_SUCCESS)
        fail(status == CUFFT_ALLOC_FAILED || (status == CUFFT_INTERNAL_ERROR && lacksRoomForKernels()), action,
             nameOf(status));
}

void useCard(int index) {
    check(cudaSetDevice(index), "start");
}

cudaError_t synchronise(cudaStream_t stream) {
    const RelaxedCapture relaxed;
    return cudaStreamSynchronize(stream);
}

void freePinnedMemory(std::byte* memory) {
    const RelaxedCapture relaxed;
    cudaFreeHost(memory);
}

Stream makeStream() {
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "make a stream");
    return Stream(stream);
}

Event makeEvent(unsigned flags) {
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, flags), "make an event");
    return Event(event);
}

PinnedMemory makePinnedMemory(std::size_t bytes) {
    const RelaxedCapture relaxed;
    void* memory = nullptr;
    // Never OutOfDeviceMemory: smaller tiles would not help.
    if (const cudaError_t status = cudaHostAlloc(&memory, bytes, cudaHostAllocDefault); status != cudaSuccess)
        fail(false, "pin host memory for transfers", cudaGetErrorString(status));
    return PinnedMemory(static_cast<std::byte*>(memory));
}

} // namespace sonoloom::gpu
