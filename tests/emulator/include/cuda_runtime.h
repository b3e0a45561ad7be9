// The part of the CUDA runtime that gpu/ uses, for a host compiler. nvcc checks gpu/ against the real one.
#pragma once

#include <cuda_language.h>

#include <array>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#define CUDART_VERSION 13000

enum cudaError_t {
    cudaSuccess = 0,
    cudaErrorInvalidValue = 1,
    cudaErrorMemoryAllocation = 2,
    cudaErrorInsufficientDriver = 35,
    cudaErrorNoDevice = 100,
    cudaErrorInvalidDevice = 101,
    cudaErrorUnsupportedPtxVersion = 222,
    cudaErrorNotReady = 600,
    cudaErrorLaunchFailure = 719,
};

enum cudaMemcpyKind { cudaMemcpyHostToDevice = 1, cudaMemcpyDeviceToHost = 2, cudaMemcpyDeviceToDevice = 3 };

enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize = 8 };
enum cudaStreamCaptureMode {
    cudaStreamCaptureModeGlobal = 0,
    cudaStreamCaptureModeThreadLocal = 1,
    cudaStreamCaptureModeRelaxed = 2,
};

inline constexpr unsigned cudaEventWaitDefault = 0;
inline constexpr unsigned cudaStreamNonBlocking = 1;
inline constexpr unsigned cudaHostAllocDefault = 0;
inline constexpr unsigned cudaEventDefault = 0;
inline constexpr unsigned cudaEventBlockingSync = 1;
inline constexpr unsigned cudaEventDisableTiming = 2;

using cudaStream_t = struct EmulatedStream*;
using cudaEvent_t = struct EmulatedEvent*;

// Only the tests queue work on it. gpu/ may wait for it, record events on it and make it wait.
#define cudaStreamLegacy (reinterpret_cast<cudaStream_t>(0x1))

struct cudaDeviceProp {
    char name[256];
    std::size_t totalGlobalMem;
    int major, minor;
};

struct cudaFuncAttributes {};

struct cudaLaunchConfig_t {
    dim3 gridDim, blockDim;
    std::size_t dynamicSmemBytes;
    cudaStream_t stream;
};

const char* cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetLastError();
cudaError_t cudaDriverGetVersion(int* version);
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode);

cudaError_t cudaMalloc(void** memory, std::size_t bytes);
cudaError_t cudaFree(void* memory);
cudaError_t cudaHostAlloc(void** memory, std::size_t bytes, unsigned flags);
cudaError_t cudaFreeHost(void* memory);
cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total);

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags = cudaEventWaitDefault);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventSynchronize(cudaEvent_t event);
// The first query of a recording finds it not ready. A later one finds that the card has caught up.
cudaError_t cudaEventQuery(cudaEvent_t event);
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t stop);

cudaError_t cudaMemsetAsync(void* target, int value, std::size_t bytes, cudaStream_t stream);
cudaError_t cudaMemcpyAsync(void* target, const void* source, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);
cudaError_t cudaMemcpy2DAsync(void* target, std::size_t targetPitch, const void* source, std::size_t sourcePitch,
                              std::size_t width, std::size_t height, cudaMemcpyKind kind, cudaStream_t stream);

namespace emulator {

struct ByteRange {
    const void* begin;
    std::size_t bytes;
};

// Launches queued on the stream from now on may write only these ranges of device memory. An empty list lifts that.
void confineWrites(cudaStream_t stream, std::vector<ByteRange> ranges);

// Whether kernels and copies are only counted, so that no audio comes out.
bool skipsKernels();

struct Kernel {
    const void* address;
    void (*runThread)(const void* address, const std::byte* arguments);
};

void checkKernelPointer(const void* pointer);
cudaError_t loadKernels();
cudaError_t allowSharedBytes(const void* kernel, int bytes);
cudaError_t launch(const cudaLaunchConfig_t& config, Kernel kernel, std::span<const std::byte> arguments);

// Where each argument lies among a launch's bytes, as on a card, and then where they end.
template <class... Parameters>
inline constexpr auto argumentOffsets = [] {
    std::size_t end = 0;
    [[maybe_unused]] const auto place = [&](std::size_t bytes, std::size_t alignment) {
        end = (end + alignment - 1) / alignment * alignment + bytes;
        return end - bytes;
    };
    return std::array{place(sizeof(Parameters), alignof(Parameters))..., end};
}();

template <class... Parameters>
void runThread(const void* address, const std::byte* arguments) {
    [&]<std::size_t... index>(std::index_sequence<index...>) {
        reinterpret_cast<void (*)(Parameters...)>(const_cast<void*>(address))(
            *reinterpret_cast<const Parameters*>(arguments + std::get<index>(argumentOffsets<Parameters...>))...);
    }
    (std::index_sequence_for<Parameters...>());
}

} // namespace emulator

template <class Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* /*attributes*/, Kernel* /*kernel*/) {
    return emulator::loadKernels();
}

template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel* kernel, cudaFuncAttribute /*attribute*/, int value) {
    return emulator::allowSharedBytes(reinterpret_cast<const void*>(kernel), value);
}

template <class... Parameters>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               std::type_identity_t<Parameters>... arguments) {
    constexpr auto& offsets = emulator::argumentOffsets<Parameters...>;
    static_assert((std::is_trivially_copyable_v<Parameters> && ...), "A kernel's arguments are copied as bytes.");
    static_assert(offsets.back() <= 4096, "A kernel takes at most 4 KiB of arguments.");
    std::array<std::byte, offsets.back()> bytes{};
    std::size_t index = 0;
    [[maybe_unused]] const auto pack = [&]<class Argument>(const Argument& argument) {
        if constexpr (std::is_pointer_v<Argument>)
            emulator::checkKernelPointer(argument);
        const auto own = std::as_bytes(std::span(&argument, 1));
        std::memcpy(bytes.data() + offsets[index++], own.data(), own.size());
    };
    (pack(arguments), ...);
    return emulator::launch(*config, {reinterpret_cast<const void*>(kernel), emulator::runThread<Parameters...>},
                            bytes);
}
