// Tasks of one op and one FFT size that run together, and the means to run them: scratch, uploads, kernels and FFTs.
#pragma once

#include "core/ops/cuda_layout.h"
#include "gpu/fft_plans.h"
#include "gpu/queue.h"

namespace sonoloom::gpu {

// One descriptor for each task, in device memory.
template <class Job>
struct Jobs {
    const Job* data = nullptr;
    int count = 0;
};

struct Grid {
    int blocks = 0;
    int threads = 0;
    std::size_t sharedBytes = 0;
};

template <class... Parameters>
void launchOn(Queue& queue, void (*kernel)(Parameters...), Grid grid, std::type_identity_t<Parameters>... arguments) {
    cudaLaunchConfig_t config{};
    config.gridDim = dim3(grid.blocks);
    config.blockDim = dim3(grid.threads);
    config.dynamicSmemBytes = grid.sharedBytes;
    config.stream = queue.stream();
    check(cudaLaunchKernelEx(&config, kernel, arguments...), "launch a kernel");
}

// Hands out consecutive numbers, of thread blocks or FFT slots, to the tasks of a wave.
class Tally {
public:
    // Returns the first. Throws DeviceError past what a launch can hold.
    int take(Frames count);

    int total() const { return m_total; }

private:
    int m_total = 0;
};

class Wave {
public:
    Wave(std::span<const Task* const> tasks, void* scratch, Queue& queue, FftPlans& plans);

    std::span<const Task* const> tasks() const { return m_tasks; }

    // Throws DeviceError rather than pass what cudaLayout allows these tasks.
    template <class Value>
    Value* carve(Frames count) {
        return static_cast<Value*>(carveBytes(std::size_t(count) * sizeof(Value)));
    }

    // Uploads in a row go as one copy, before the next launch.
    template <class Value>
    const Value* upload(std::span<const Value> values) {
        static_assert(std::is_trivially_copyable_v<Value>);
        return static_cast<const Value*>(uploadBytes(std::as_bytes(values)));
    }

    template <class Job>
    Jobs<Job> uploadJobs(const std::vector<Job>& jobs) {
        return {upload(std::span(jobs)), int(jobs.size())};
    }

    // Once a wave: room for FFT slots of that many bins in all, with cuFFT's padding and work area.
    float2* carveSlots(Frames bins);

    // A transform spoils what lies after its slots, so order them by when they are first needed.
    void forward(const FftSlots& slots) { m_plans.transform(slots, CUFFT_R2C, workArea()); }
    void inverse(const FftSlots& slots) { m_plans.transform(slots, CUFFT_C2R, workArea()); }

    template <class... Parameters>
    void launch(void (*kernel)(Parameters...), Grid grid, std::type_identity_t<Parameters>... arguments) {
        sendUploads();
        launchOn(m_queue, kernel, grid, arguments...);
    }

private:
    std::span<std::byte> workArea() const;
    void* carveBytes(std::size_t bytes);
    const void* uploadBytes(std::span<const std::byte> bytes);
    void sendUploads();

    std::span<const Task* const> m_tasks;
    std::byte* m_scratch;
    std::size_t m_scratchBytes;
    std::size_t m_usedBytes = 0;
    std::vector<std::byte> m_unsent; // What belongs in the scratch from m_unsentOffset on.
    std::size_t m_unsentOffset = 0;
    void* m_workArea = nullptr;
    Queue& m_queue;
    FftPlans& m_plans;
};

// One in each .cu file. The op is the first task's.
void run(const Map&, Wave& wave);
void run(const Noise&, Wave& wave);
void run(const Splice&, Wave& wave);
void run(const Biquads&, Wave& wave);
void run(const Convolve& first, Wave& wave);
void run(const Resample& first, Wave& wave);
void run(const Stretch& first, Wave& wave);
void run(const Reduce&, Wave& wave);
void run(const Envelope&, Wave& wave);
void run(const PeakDecay&, Wave& wave);
void run(const Interpolate&, Wave& wave);
void run(const Remix&, Wave& wave);
void run(const Mel& first, Wave& wave);
void run(const Mask&, Wave& wave);

// The wave's Reduce tasks that count digits.
void countDigits(Wave& wave);

// Whether the current card can run this build's kernels.
cudaError_t probeKernels();

} // namespace sonoloom::gpu
