// What each op's CUDA kernels can do for their neighbours.
#include "core/base/overloaded.h"
#include "core/ops/cuda_scratch.h"

namespace sonoloom {

Fusion cudaFusion(const Op& op) {
    return std::visit(Overloaded{
                          [](const Map&) { return Fusion{}; },
                          [](const Noise&) { return Fusion{}; },
                          [](const Splice&) { return Fusion{}; },
                          [](const Biquads&) { return Fusion{}; },
                          [](const Convolve&) { return Fusion{}; },
                          [](const Resample&) { return Fusion{}; },
                          [](const Stretch&) { return Fusion{}; },
                          [](const Reduce&) { return Fusion{}; },
                          [](const Envelope&) { return Fusion{}; },
                          [](const PeakDecay&) { return Fusion{}; },
                          [](const Interpolate&) { return Fusion{}; },
                          [](const Remix&) { return Fusion{}; },
                          [](const Mel&) { return Fusion{}; },
                          [](const Mask&) { return Fusion{}; },
                      },
                      op);
}

} // namespace sonoloom
