#include "gpu/fft_plans.h"

#include "core/base/error.h"
#include "core/ops/cuda_layout.h"
#include "gpu/cufft_library.h"

#include <algorithm>

namespace sonoloom::gpu {

FftPlans::Plan::Plan(int fftSize, cufftType fftType, int fftBatch) : size(fftSize), type(fftType), batch(fftBatch) {
    check(cufft().create(&handle), "plan an FFT");
}

// NOLINTNEXTLINE(bugprone-exception-escape): cufft() throws only when it loads, and the constructor has loaded it.
FftPlans::Plan::~Plan() {
    const RelaxedCapture relaxed;
    cufft().destroy(handle);
}

void FftPlans::Plan::make(cudaStream_t stream) {
    check(cufft().setAutoAllocation(handle, 0), "plan an FFT");
    int length = size;
    const int bins = size / 2 + 1;
    int input = type == CUFFT_R2C ? 2 * bins : bins;
    int output = type == CUFFT_R2C ? bins : 2 * bins;
    check(cufft().makePlanMany(handle, 1, &length, &input, 1, input, &output, 1, output, type, batch, &workBytes),
          "plan an FFT");
    check(cufft().setStream(handle, stream), "plan an FFT");
}

void FftPlans::Plan::run(const FftSlots& slots, int first, void* workArea) const {
    check(cufft().setWorkArea(handle, workArea), "run an FFT");
    check(type == CUFFT_R2C ? cufft().execR2C(handle, slots.samples(first), slots.spectrum(first))
                            : cufft().execC2R(handle, slots.spectrum(first), slots.samples(first)),
          "run an FFT");
}

// A plan whose work area proves too large is kept like any other, so that finding out costs only once.
const FftPlans::Plan& FftPlans::planFor(int size, cufftType type, int batch) {
    const auto found = std::ranges::find_if(
        m_plans, [&](const Plan& plan) { return plan.size == size && plan.type == type && plan.batch == batch; });
    if (found != m_plans.end()) {
        m_plans.splice(m_plans.begin(), m_plans, found);
        return m_plans.front();
    }
    if (m_plans.size() == capacity) {
        // Queued FFTs may still read the old plan's tables.
        check(synchronise(m_stream), "finish its work");
        m_plans.pop_back();
    }
    const RelaxedCapture relaxed; // cuFFT allocates the plan's tables.
    std::list<Plan> made;
    made.emplace_front(size, type, batch).make(m_stream);
    m_plans.splice(m_plans.begin(), made);
    return m_plans.front();
}

// Each batch size needs a plan, so few are used: 64, 16 and 4 times the usual size while the slots fill them, and then
// the usual size, halved until its work area fits.
void FftPlans::transform(const FftSlots& slots, cufftType type, std::span<std::byte> workArea) {
    const int usualBatch = int(cudaLayout::fftBatchSamples) / slots.size;
    int done = 0;
    for (int batch = 64 * usualBatch; batch > usualBatch; batch /= 4) {
        if (slots.count - done < batch)
            continue;
        const Plan& plan = planFor(slots.size, type, batch);
        for (; slots.count - done >= batch && plan.workBytes <= workArea.size(); done += batch)
            plan.run(slots, done, workArea.data());
    }
    for (int batch = usualBatch; done < slots.count; batch /= 2) {
        if (batch == 0)
            throw DeviceError("cuFFT asks for a larger work area than its manual allows for.");
        const Plan& plan = planFor(slots.size, type, batch);
        if (plan.workBytes > workArea.size())
            continue;
        if (const Frames spare = roundUp(slots.count - done, batch) - (slots.count - done); spare > 0)
            check(cudaMemsetAsync(slots.spectrum(slots.count), 0, spare * slots.bins() * sizeof(float2), m_stream),
                  "run an FFT");
        for (; done < slots.count; done += batch)
            plan.run(slots, done, workArea.data());
    }
}

} // namespace sonoloom::gpu
