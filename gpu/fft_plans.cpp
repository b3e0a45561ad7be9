#include "gpu/fft_plans.h"

#include "core/base/error.h"
#include "core/ops/cuda_layout.h"
#include "gpu/cufft_library.h"

#include <algorithm>

namespace sonoloom::gpu {

FftPlans::Plan::Plan(int fftSize, cufftType fftType, int fftBatch) : size(fftSize), type(fftType), batch(fftBatch) {
    check(cufft().create(&handle), "plan an FFT");
}

FftPlans::Plan::~Plan() {
    cufft().destroy(handle);
}

std::size_t FftPlans::Plan::make(cudaStream_t stream) const {
    check(cufft().setAutoAllocation(handle, 0), "plan an FFT");
    int length = size;
    const int bins = size / 2 + 1;
    int input = type == CUFFT_R2C ? 2 * bins : bins;
    int output = type == CUFFT_R2C ? bins : 2 * bins;
    std::size_t workBytes = 0;
    check(cufft().makePlanMany(handle, 1, &length, &input, 1, input, &output, 1, output, type, batch, &workBytes),
          "plan an FFT");
    check(cufft().setStream(handle, stream), "plan an FFT");
    return workBytes;
}

const FftPlans::Plan& FftPlans::planFor(int size, cufftType type) {
    const auto found =
        std::ranges::find_if(m_plans, [&](const Plan& plan) { return plan.size == size && plan.type == type; });
    if (found != m_plans.end()) {
        m_plans.splice(m_plans.begin(), m_plans, found);
        return m_plans.front();
    }
    if (m_plans.size() == capacity) {
        // Queued FFTs may still read the old plan's tables.
        check(cudaStreamSynchronize(m_stream), "finish its work");
        m_plans.pop_back();
    }
    for (int batch = int(cudaLayout::fftBatchSamples) / size; batch > 0; batch /= 2) {
        std::list<Plan> candidate;
        if (candidate.emplace_front(size, type, batch).make(m_stream) <= cudaLayout::fftWorkBytes) {
            m_plans.splice(m_plans.begin(), candidate);
            return m_plans.front();
        }
    }
    throw DeviceError("cuFFT asks for a larger work area than its manual allows for.");
}

void FftPlans::transform(const FftSlots& slots, cufftType type, void* workArea) {
    const Plan& plan = planFor(slots.size, type);
    check(cufft().setWorkArea(plan.handle, workArea), "run an FFT");
    if (const Frames spare = roundUp(slots.count, plan.batch) - slots.count; spare > 0)
        check(cudaMemsetAsync(slots.spectrum(slots.count), 0, spare * slots.bins() * sizeof(float2), m_stream),
              "run an FFT");
    for (int first = 0; first < slots.count; first += plan.batch)
        check(type == CUFFT_R2C ? cufft().execR2C(plan.handle, slots.samples(first), slots.spectrum(first))
                                : cufft().execC2R(plan.handle, slots.spectrum(first), slots.samples(first)),
              "run an FFT");
}

} // namespace sonoloom::gpu
