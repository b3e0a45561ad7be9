// Turns CUDA's status codes into exceptions, and gives its handles owners.
#pragma once

#include "core/base/owned.h"

#include <cuda_runtime.h>
#include <cufft.h>

#include <cstddef>
#include <string_view>
#include <type_traits>

namespace sonoloom::gpu {

// Throws OutOfDeviceMemory or DeviceError. `action` completes "The GPU failed to ...".
void check(cudaError_t status, std::string_view action);
void check(cufftResult status, std::string_view action);

// The current card belongs to the calling thread, so every entry point chooses it anew.
void useCard(int index);

// While a trainer captures a CUDA graph, an allocation, a free, a query or a wait on any other thread would end the
// capture with an error. This lifts that rule for the calling thread.
class RelaxedCapture {
public:
    RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&m_mode); }
    RelaxedCapture(const RelaxedCapture&) = delete;
    RelaxedCapture& operator=(const RelaxedCapture&) = delete;
    ~RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&m_mode); }

private:
    cudaStreamCaptureMode m_mode = cudaStreamCaptureModeRelaxed;
};

// Waits for the stream's work, in relaxed mode.
cudaError_t synchronise(cudaStream_t stream);

void freePinnedMemory(std::byte* memory);

using Stream = Owned<std::remove_pointer_t<cudaStream_t>, cudaStreamDestroy>;
using Event = Owned<std::remove_pointer_t<cudaEvent_t>, cudaEventDestroy>;
using PinnedMemory = Owned<std::byte, freePinnedMemory>;

// The stream does not wait for the default stream, which other libraries in the process may use.
Stream makeStream();
Event makeEvent(unsigned flags);
PinnedMemory makePinnedMemory(std::size_t bytes);

} // namespace sonoloom::gpu
