// What another library on the card would do, for tests that hand over its memory. No counter sees these calls.
#pragma once

#include <cuda_runtime.h>

extern "C" {

void* sonoloomEmulatorAllocate(std::size_t bytes);
void sonoloomEmulatorRelease(void* memory);

// Like PyTorch's streams, it does not wait for the default stream.
cudaStream_t sonoloomEmulatorMakeStream();
void sonoloomEmulatorDestroyStream(cudaStream_t stream);

// These two also take the default stream, which is 1. Either side of a copy may be the host's.
void sonoloomEmulatorCopyOn(cudaStream_t stream, void* target, const void* source, std::size_t bytes);
void sonoloomEmulatorWait(cudaStream_t stream);

// On the default stream.
void sonoloomEmulatorCopy(void* target, const void* source, std::size_t bytes, bool wait);
}
