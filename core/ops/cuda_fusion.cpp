// What each op's CUDA kernels can do for their neighbours.
#include "core/base/overloaded.h"
#include "core/ops/cuda_scratch.h"

namespace sonoloom {

Fusion cudaFusion(const Op& op) {
    static constexpr Fusion all{.gain = true, .energies = true, .nonFinite = true};
    return std::visit(Overloaded{
                          [](const Map&) { return all; },
                          [](const Noise&) { return all; },
                          [](const Splice&) { return Fusion{.energies = true}; },
                          [](const Biquads&) { return all; },
                          [](const Convolve&) { return Fusion{}; },
                          [](const Resample&) { return Fusion{.nonFinite = true}; },
                          [](const Stretch&) { return Fusion{}; },
                          [](const Reduce&) { return Fusion{}; },
                          [](const Envelope&) { return all; },
                          [](const PeakDecay&) { return Fusion{}; },
                          [](const Interpolate&) { return Fusion{}; },
                          [](const Remix&) { return Fusion{.energies = true}; },
                          [](const Mel&) { return Fusion{}; },
                          [](const Mask&) { return all; },
                      },
                      op);
}

} // namespace sonoloom
