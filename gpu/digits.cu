// Reduce's histograms: each thread block counts a stripe in shared memory, and the stripes are then added up.
#include "gpu/share.cuh"

namespace sonoloom::gpu {
namespace {

constexpr int counters = 2 * Reduce::digitValues;
constexpr int blocksToAdd = counters / blockThreads;

struct DigitsJob {
    View input; // Just the task's range.
    double* results;
    Reduce op;
    std::uint32_t firstPrefix, secondPrefix;
    int firstBlock, endBlock;
};
static_assert(sizeof(DigitsJob) <= cudaLayout::jobBytes);

__global__ void countStripes(Jobs<DigitsJob> jobs, unsigned* partials) {
    const DigitsJob job = jobAt(jobs, &DigitsJob::firstBlock, int(blockIdx.x));
    const Stripe stripe = stripeOf(job.input, cudaLayout::digitStripeFrames, job.firstBlock);
    auto* counts = shared<unsigned>();
    for (int index = int(threadIdx.x); index < counters; index += blockThreads)
        counts[index] = 0;
    __syncthreads();
    forEachShare(job.input, stripe, [&](const Share& share, const Share::Samples& samples, Frames) {
        share.forEach([&](int place) {
            const std::uint32_t key = job.op.keyOf(samples[place]);
            if (job.op.pass == 0 || job.op.prefixOf(key) == job.firstPrefix)
                atomicAdd(counts + job.op.digitOf(key), 1U);
            if (job.op.pass > 0 && job.op.prefixOf(key) == job.secondPrefix)
                atomicAdd(counts + Reduce::digitValues + job.op.digitOf(key), 1U);
        });
    });
    __syncthreads();
    for (int index = int(threadIdx.x); index < counters; index += blockThreads)
        partials[Frames{blockIdx.x} * counters + index] = counts[index];
}

__global__ void addStripes(Jobs<DigitsJob> jobs, const unsigned* partials) {
    const DigitsJob& job = jobs.data[blockIdx.x / blocksToAdd];
    const int index = int(blockIdx.x % blocksToAdd * blockThreads + threadIdx.x);
    std::uint64_t count = 0;
    for (Frames block = job.firstBlock; block < job.endBlock; ++block)
        count += partials[block * counters + index];
    job.results[index] = (job.input.range.begin == 0 ? 0 : job.results[index]) + double(count);
}

} // namespace

void countDigits(Wave& wave) {
    std::vector<DigitsJob> jobs;
    jobs.reserve(wave.tasks().size());
    Tally stripes;
    for (const Task* task : wave.tasks()) {
        const auto& op = std::get<Reduce>(*task->op);
        const View input = task->inputs[0].part(task->output.range);
        const int firstBlock = stripes.take(stripesIn(input, cudaLayout::digitStripeFrames));
        jobs.push_back({input, static_cast<double*>(task->carry), op, std::uint32_t(task->scalars[0]),
                        std::uint32_t(task->scalars[1]), firstBlock, stripes.total()});
    }
    const auto table = wave.uploadJobs(jobs);
    for (int index = 0; index < table.count; ++index) {
        wave.formulas().add(*wave.tasks()[index], Scalar::First, &table.data[index].firstPrefix);
        wave.formulas().add(*wave.tasks()[index], Scalar::Second, &table.data[index].secondPrefix);
    }
    auto* partials = wave.carve<unsigned>(Frames{stripes.total()} * counters);
    wave.launch(countStripes, {stripes.total(), blockThreads, counters * sizeof(unsigned)}, table, partials);
    wave.launch(addStripes, {table.count * blocksToAdd, blockThreads}, table, partials);
}

} // namespace sonoloom::gpu
