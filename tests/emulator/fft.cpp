// cuFFT, answered by FFTW in double with a card's rounding error added. The engine's FFTW is the float library, so the
// two planners never meet.
#include "tests/emulator/card.h"
#include "tests/emulator/streams.h"

#include <cufft.h>
#include <fftw3.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <numeric>

using emulator::Access;
using emulator::require;

namespace {

// Of a transform's root mean square.
constexpr double roundingError = 3e-7;

struct Plan {
    bool allocatesWorkArea = true;
    int size = 0; // 0 until it is made.
    int batch = 0;
    cufftType type = CUFFT_R2C;
    std::size_t workBytes = 0;
    void* workArea = nullptr;
    cudaStream_t stream = nullptr;
    std::unique_ptr<double, decltype(&fftw_free)> values{nullptr, fftw_free};
    std::unique_ptr<fftw_plan_s, decltype(&fftw_destroy_plan)> fftw{nullptr, fftw_destroy_plan};

    int slotFloats() const { return size + 2; }
    int inputFloats() const { return type == CUFFT_R2C ? size : slotFloats(); }
    std::size_t tableBytes() const { return size * sizeof(float2); }
};

std::map<cufftHandle, Plan>& plans() {
    static auto* const all = new std::map<cufftHandle, Plan>;
    return *all;
}

Plan& resolve(cufftHandle handle) {
    const auto found = plans().find(handle);
    require(found != plans().end(), "a plan lives until its queued FFTs are done");
    return found->second;
}

cufftResult statusOf(const Access& card) {
    return card->failed ? CUFFT_EXEC_FAILED : CUFFT_SUCCESS;
}

// Put off until the first transform, which never comes where kernels are skipped.
void planOnHost(Plan& plan) {
    plan.values.reset(fftw_alloc_real(plan.slotFloats()));
    auto* bins = reinterpret_cast<fftw_complex*>(plan.values.get());
    plan.fftw.reset(plan.type == CUFFT_R2C ? fftw_plan_dft_r2c_1d(plan.size, plan.values.get(), bins, FFTW_ESTIMATE)
                                           : fftw_plan_dft_c2r_1d(plan.size, bins, plan.values.get(), FFTW_ESTIMATE));
}

bool isSilent(const float* slot, int floats) {
    return slot[0] == 0 && std::memcmp(slot, slot + 1, (floats - 1) * sizeof(float)) == 0;
}

// The error follows from the plan, as on a card, and not from the slot's place in the batch. Where two slots are the
// real and imaginary part of one FFT, it follows from both: `partnerEnergy` is that of the other's input.
void transformSlot(const Plan& plan, float* slot, double gain, double partnerEnergy) {
    const bool forward = plan.type == CUFFT_R2C;
    const int outputs = forward ? plan.slotFloats() : plan.size;
    require(forward || (slot[1] == 0 && slot[plan.size + 1] == 0), "the first and last bin of a C2R are real");
    if (partnerEnergy == 0 && isSilent(slot, plan.inputFloats())) {
        std::memset(slot, 0, plan.slotFloats() * sizeof(float));
    } else {
        double* values = plan.values.get();
        std::copy_n(slot, plan.inputFloats(), values);
        fftw_execute(plan.fftw.get());
        // By Parseval's theorem, with half of the bins left out.
        const double partnerOutput = partnerEnergy * plan.size * (forward ? 0.5 : 2);
        const double energy = std::inner_product(values, values + outputs, values, partnerOutput);
        const double spread = roundingError * std::sqrt(3 * energy / outputs) * 0x1p-31;
        auto state = std::uint32_t(plan.size * 7919 + plan.batch * 31 + plan.type);
        state += std::bit_cast<std::uint32_t>(float(partnerEnergy));
        for (int index = 0; index < outputs; ++index) {
            state = state * 1664525 + 1013904223;
            slot[index] = float(gain * values[index] + spread * std::int32_t(state));
        }
    }
    if (!forward)
        slot[plan.size] = slot[plan.size + 1] = NAN;
}

void transformBatch(const Plan& plan, float* slots, double gain, bool paired) {
    const auto slotAt = [&](int index) { return slots + std::size_t(index) * plan.slotFloats(); };
    const auto energyAt = [&](int index) {
        if (!paired || index >= plan.batch)
            return 0.0;
        return std::accumulate(slotAt(index), slotAt(index) + plan.inputFloats(), 0.0,
                               [](double sum, double value) { return sum + value * value; });
    };
    for (int index = 0; index < plan.batch; index += 2) {
        const double firstEnergy = energyAt(index);
        transformSlot(plan, slotAt(index), gain, energyAt(index + 1));
        if (index + 1 < plan.batch)
            transformSlot(plan, slotAt(index + 1), gain, firstEnergy);
    }
}

cufftResult execute(cufftHandle handle, cufftType type, void* input, const void* output) {
    const Access card;
    const Plan& plan = resolve(handle);
    require(plan.size > 0 && plan.type == type, "a plan is made, for this direction, before it runs");
    require(input == output, "the emulator's FFTs run in place");
    require(reinterpret_cast<std::uintptr_t>(input) % sizeof(float2) == 0, "an FFT's data is aligned as cufftComplex");
    ++card->counters.fftCalls;
    card->counters.fftBytes += 2 * sizeof(float) * plan.batch * plan.slotFloats();
    const double gain = card->settings.spoil == emulator::Spoil::Ffts ? 1.01 : 1;
    emulator::Stream& stream = emulator::ownStream(plan.stream);
    if (card->skipsKernels())
        return statusOf(card);
    stream.work.emplace_back([handle, input, gain, paired = card->settings.pairsFftSlots, workArea = plan.workArea] {
        Plan& current = resolve(handle);
        if (!current.fftw)
            planOnHost(current);
        const emulator::MemorySpace& device = Access::card().device;
        require(device.holds(input, std::size_t(current.batch) * current.slotFloats() * sizeof(float)),
                "an FFT's whole batch lies in device memory");
        require(device.holds(workArea, current.workBytes), "a plan has a work area of the size that it asked for");
        std::memset(workArea, 0xFF, current.workBytes);
        transformBatch(current, static_cast<float*>(input), gain, paired);
    });
    return statusOf(card);
}

} // namespace

cufftResult cufftCreate(cufftHandle* plan) {
    static cufftHandle latest = 0;
    const Access card;
    if (!card->grant(0))
        return CUFFT_ALLOC_FAILED;
    plans().try_emplace(*plan = ++latest);
    ++card->counters.liveAllocations;
    card->counters.peakPlans = std::max(card->counters.peakPlans, ++card->counters.livePlans);
    return CUFFT_SUCCESS;
}

cufftResult cufftDestroy(cufftHandle plan) {
    const Access card;
    card->planBytes -= resolve(plan).tableBytes();
    plans().erase(plan);
    --card->counters.liveAllocations;
    --card->counters.livePlans;
    return CUFFT_SUCCESS;
}

cufftResult cufftSetAutoAllocation(cufftHandle plan, int autoAllocate) {
    const Access card;
    resolve(plan).allocatesWorkArea = autoAllocate != 0;
    return CUFFT_SUCCESS;
}

cufftResult cufftMakePlanMany(cufftHandle plan, int rank, int* sizes, int* inputEmbed, int inputStride,
                              int inputDistance, int* outputEmbed, int outputStride, int outputDistance, cufftType type,
                              int batch, std::size_t* workBytes) {
    const Access card;
    Plan& made = resolve(plan);
    require(made.size == 0, "a handle is planned once");
    require(!made.allocatesWorkArea, "a plan takes its work area from the caller, so that the budget counts it");
    require(rank == 1 && sizes[0] >= 2 && sizes[0] % 2 == 0 && batch >= 1 && inputStride == 1 && outputStride == 1,
            "the emulator's FFTs are one-dimensional, even and contiguous");
    const int size = sizes[0];
    const bool forward = type == CUFFT_R2C;
    // Without the two embeds cuFFT ignores the distances.
    require(inputEmbed != nullptr && outputEmbed != nullptr && *inputEmbed == inputDistance &&
                *outputEmbed == outputDistance && (forward ? inputDistance : outputDistance) == size + 2 &&
                (forward ? outputDistance : inputDistance) == size / 2 + 1,
            "an FFT in place has size / 2 + 1 complex values in each slot");
    if (const std::size_t tableBytes = size * sizeof(float2); !card->grant(tableBytes))
        return tableBytes > card->freeBytes() ? CUFFT_INTERNAL_ERROR : CUFFT_ALLOC_FAILED;
    made.size = size;
    made.batch = batch;
    made.type = type;
    *workBytes = made.workBytes = std::size_t(card->settings.fftWorkFactor) * batch * size * sizeof(float2);
    card->planBytes += made.tableBytes();
    ++card->counters.plansMade;
    return statusOf(card);
}

cufftResult cufftSetStream(cufftHandle plan, cudaStream_t stream) {
    const Access card;
    resolve(plan).stream = stream;
    return CUFFT_SUCCESS;
}

cufftResult cufftSetWorkArea(cufftHandle plan, void* workArea) {
    const Access card;
    require(resolve(plan).size > 0, "a work area is set after the plan is made");
    resolve(plan).workArea = workArea;
    return CUFFT_SUCCESS;
}

cufftResult cufftExecR2C(cufftHandle plan, float* input, float2* output) {
    return execute(plan, CUFFT_R2C, input, output);
}

cufftResult cufftExecC2R(cufftHandle plan, float2* input, float* output) {
    return execute(plan, CUFFT_C2R, input, output);
}
