// Tasks of one op and one FFT size that run together, and the means to run them: scratch, uploads, kernels and FFTs.
#pragma once

#include "core/ops/cuda_layout.h"
#include "gpu/fft_plans.h"
#include "gpu/formulas.h"
#include "gpu/queue.h"
#include "gpu/row_measures.h"

#include <limits>
#include <utility>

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
    int take(Frames count) {
        if (count > std::numeric_limits<int>::max() / 2 - m_total)
            refuse();
        return std::exchange(m_total, m_total + int(count));
    }

    int total() const { return m_total; }

private:
    [[noreturn]] static void refuse();

    int m_total = 0;
};

// Finds a thread block's job in a step or two. A bucket is 2^bucketShift blocks, which is about one job's worth.
struct BlockIndex {
    const int* firstBlocks = nullptr; // Of each job.
    const int* bucketJobs = nullptr;  // The job of each bucket's first block.
    int bucketShift = 0;

    SONOLOOM_SHARED int jobOf(int block) const {
        int low = bucketJobs[block >> bucketShift];
        for (int high = bucketJobs[(block >> bucketShift) + 1]; low < high;) {
            const int middle = (low + high + 1) / 2;
            if (firstBlocks[middle] <= block)
                low = middle;
            else
                high = middle - 1;
        }
        return low;
    }
};

// A Tally of thread blocks, taken from once for each job, that makes their BlockIndex.
class BlockTally {
public:
    explicit BlockTally(std::size_t mostJobs) { m_table.reserve(3 * mostJobs + 1); }

    int take(Frames count) { return m_table.emplace_back(m_blocks.take(count)); }
    int total() const { return m_blocks.total(); }

    // There must be a job.
    BlockIndex upload(Wave& wave);

private:
    Tally m_blocks;
    std::vector<int> m_table;
};

// Uploads fill the scratch from its start and carved arrays from its end, so the uploads are one piece in any order.
class Wave {
public:
    // Takes as many of the leading tasks as can share a wave, and at least one.
    Wave(std::span<const Task* const> tasks, void* scratch, Queue& queue, FftPlans& plans);
    Wave(const Wave&) = delete;
    Wave& operator=(const Wave&) = delete;

    std::span<const Task* const> tasks() const { return m_tasks; }
    Formulas& formulas() { return m_formulas; }
    RowMeasures& measures() { return m_measures; }

    // Throws DeviceError rather than pass what cudaLayout allows these tasks.
    template <class Value>
    Value* carve(Frames count) {
        return static_cast<Value*>(carveBytes(std::size_t(count) * sizeof(Value), cudaLayout::alignment));
    }

    // Uploads go as one copy, before the next launch.
    template <class Value>
    const Value* upload(std::span<const Value> values) {
        static_assert(std::is_trivially_copyable_v<Value>);
        return static_cast<const Value*>(uploadBytes(std::as_bytes(values), cudaLayout::alignment));
    }

    // These two are for one task's small array, which gets only the alignment of its type.
    template <class Value>
    Value* carvePacked(Frames count) {
        return static_cast<Value*>(carveBytes(std::size_t(count) * sizeof(Value), alignof(Value)));
    }

    template <class Value>
    Value* uploadPacked(int copies, Value value) {
        const auto bytes = std::as_bytes(std::span(&value, 1));
        void* first = uploadBytes(bytes, alignof(Value));
        for (int copy = 1; copy < copies; ++copy)
            uploadBytes(bytes, alignof(Value));
        return static_cast<Value*>(first);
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
        prepareLaunch();
        launchOn(m_queue, kernel, grid, arguments...);
    }

private:
    std::span<std::byte> workArea() const;
    void requireRoom(std::size_t bytes) const;
    void* carveBytes(std::size_t bytes, std::size_t alignment);
    void* uploadBytes(std::span<const std::byte> bytes, std::size_t alignment);
    void prepareLaunch();

    std::span<const Task* const> m_tasks;
    std::byte* m_scratch;
    std::size_t m_sentBytes = 0;
    std::vector<std::byte> m_unsent; // What belongs in the scratch after those.
    std::size_t m_carvedFrom = 0;
    Formulas m_formulas;
    RowMeasures m_measures{*this};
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
void run(const Reduce& first, Wave& wave);
void run(const Envelope&, Wave& wave);
void run(const PeakDecay&, Wave& wave);
void run(const Interpolate&, Wave& wave);
void run(const Remix&, Wave& wave);
void run(const Mel& first, Wave& wave);
void run(const Mask&, Wave& wave);

// For a wave of Reduce tasks that count digits.
void countDigits(Wave& wave);

// Whether the current card can run this build's kernels.
cudaError_t probeKernels();

} // namespace sonoloom::gpu
