// Loads cuFFT when an FFT first needs it, so that one plug-in works beside CUDA 12, beside CUDA 13, and without cuFFT.
#pragma once

#include <cufft.h>

#include <string>

namespace sonoloom::gpu {

// These calls are alike in libcufft.so.11 (CUDA 12) and libcufft.so.12 (CUDA 13).
struct CufftLibrary {
    decltype(&cufftCreate) create;
    decltype(&cufftDestroy) destroy;
    decltype(&cufftSetAutoAllocation) setAutoAllocation;
    decltype(&cufftMakePlanMany) makePlanMany;
    decltype(&cufftSetStream) setStream;
    decltype(&cufftSetWorkArea) setWorkArea;
    decltype(&cufftExecR2C) execR2C;
    decltype(&cufftExecC2R) execC2R;
    std::string file;
};

// Any thread may call it. Throws MissingCufft, and then looks again at the next call.
const CufftLibrary& cufft();

} // namespace sonoloom::gpu
