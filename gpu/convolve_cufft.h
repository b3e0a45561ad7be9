// Convolve through cuFFT, for the responses that cudaLayout::usesCuFft() names.
#pragma once

#include "gpu/wave.h"

namespace sonoloom::gpu {

void convolveThroughCuFft(const Convolve& first, Wave& wave);

} // namespace sonoloom::gpu
