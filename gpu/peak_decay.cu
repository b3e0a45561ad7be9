// PeakDecay: what each grain leaves behind, then the level at which each starts, then a scan within each.
#include "gpu/runs.cuh"

namespace sonoloom::gpu {
namespace {

constexpr int runFrames = RunMemory::runFrames;
constexpr int warpFrames = warpThreads * runFrames;
static_assert(PeakDecay::grain == Share::stripeFrames);

struct DecayJob {
    View input, output;
    double* carry;
    double acrossGrain;
    float octavesPerFrame;
    int firstBlock;
    int firstRow;

    __device__ float after(int frames) const { return exp2f(octavesPerFrame * float(frames)); }
};
static_assert(sizeof(DecayJob) <= cudaLayout::jobBytes);

struct GrainMemory {
    RunMemory runs;
    float warpTails[blockThreads / warpThreads];
};

__global__ void __launch_bounds__(blockThreads) measureTails(const DecayJob* jobs, BlockIndex index, float* tails) {
    const DecayJob job = jobs[index.jobOf(int(blockIdx.x))];
    const Stripe stripe = stripeOf(job.output, Share::stripeFrames, job.firstBlock);
    float tail = 0;
    forEachShare(job.input, stripe, [&](const Share& share, const Share::Samples& samples, Frames) {
        SONOLOOM_UNROLL
        for (int place = 0; place < Share::places; ++place)
            tail = fmaxf(tail, fabsf(samples[place]) * job.after(Share::stripeFrames - 1 - share.indexOf(place)));
    });
    shared<float>()[threadIdx.x] = tail;
    tail = foldShared<blockThreads>(shared<float>(), Larger{});
    if (threadIdx.x == 0)
        tails[blockIdx.x] = tail;
}

// Replaces each grain's tail with the level just before that grain.
__global__ void chainGrains(Jobs<DecayJob> jobs, float* levels, int rows) {
    const int number = int(blockIdx.x * warpThreads + threadIdx.x);
    if (number >= rows)
        return;
    const DecayJob job = jobAt(jobs, &DecayJob::firstRow, number);
    const int row = number - job.firstRow;
    const int grains = int(stripesInRow(job.output, PeakDecay::grain));
    double level = job.output.range.begin == 0 ? 0 : job.carry[row];
    for (int grain = 0; grain < grains; ++grain) {
        float& entry = levels[job.firstBlock + row * grains + grain];
        const double tail = entry;
        entry = float(level);
        level = fmax(level * job.acrossGrain, tail);
    }
    job.carry[row] = level;
}

// The level before this thread's run, from what each run leaves after silence and the level before the grain.
__device__ float scanRuns(const DecayJob& job, float tail, float level, float* warpTails) {
    const int lane = int(threadIdx.x % warpThreads);
    const int warp = int(threadIdx.x / warpThreads);
    // A lane with none that far below gets its own value, which cannot win once it has decayed.
    SONOLOOM_UNROLL
    for (int distance = 1; distance < warpThreads; distance *= 2)
        tail = fmaxf(tail, __shfl_up_sync(wholeWarp, tail, distance) * job.after(distance * runFrames));
    if (lane == warpThreads - 1)
        warpTails[warp] = tail;
    const float fromWarp = __shfl_up_sync(wholeWarp, tail, 1);
    __syncthreads();
    const int frame = int(threadIdx.x) * runFrames;
    level *= job.after(frame);
    for (int earlier = 0; earlier < warp; ++earlier)
        level = fmaxf(level, warpTails[earlier] * job.after(frame - (earlier + 1) * warpFrames));
    return lane > 0 ? fmaxf(level, fromWarp) : level;
}

__global__ void __launch_bounds__(blockThreads)
    scanGrains(const DecayJob* jobs, BlockIndex index, const float* levels) {
    const DecayJob job = jobs[index.jobOf(int(blockIdx.x))];
    const Stripe stripe = stripeOf(job.output, Share::stripeFrames, job.firstBlock);
    const float* input = job.input.at(stripe.row, stripe.begin);
    float* output = job.output.at(stripe.row, stripe.begin);
    const Share share(stripe.size, holdVectors(input, output));
    GrainMemory& memory = *shared<GrainMemory>();
    Share::Samples values;
    share.load(input, values);
    memory.runs.writeShare(share, values);
    __syncthreads();
    memory.runs.readRun(values);

    const float decay = job.after(1);
    float tail = 0;
    SONOLOOM_UNROLL
    for (float& value : values)
        value = tail = fmaxf(fabsf(value), tail * decay);
    const float level = scanRuns(job, tail, levels[blockIdx.x], memory.warpTails);
    SONOLOOM_UNROLL
    for (int frame = 0; frame < runFrames; ++frame)
        values[frame] = fmaxf(values[frame], level * job.after(frame + 1));

    memory.runs.writeRun(values);
    __syncthreads();
    memory.runs.readShare(share, values);
    share.store(output, values);
}

} // namespace

void run(const PeakDecay&, Wave& wave) {
    std::vector<DecayJob> jobs;
    jobs.reserve(wave.tasks().size());
    BlockTally grains(wave.tasks().size());
    Tally rows;
    for (const Task* task : wave.tasks()) {
        const double decay = std::get<PeakDecay>(*task->op).decay;
        jobs.push_back({.input = task->inputs[0],
                        .output = task->output,
                        .carry = static_cast<double*>(task->carry),
                        .acrossGrain = std::pow(decay, double(PeakDecay::grain)),
                        .octavesPerFrame = float(std::log2(decay)),
                        .firstBlock = grains.take(stripesIn(task->output, PeakDecay::grain)),
                        .firstRow = rows.take(task->output.rows)});
    }
    const auto table = wave.uploadJobs(jobs);
    const BlockIndex index = grains.upload(wave);
    auto* levels = wave.carve<float>(grains.total());
    wave.launch(measureTails, {grains.total(), blockThreads, blockThreads * sizeof(float)}, table.data, index, levels);
    wave.launch(chainGrains, {int(ceilDivide(rows.total(), warpThreads)), warpThreads}, table, levels, rows.total());
    wave.launch(scanGrains, {grains.total(), blockThreads, sizeof(GrainMemory)}, table.data, index, levels);
}

} // namespace sonoloom::gpu
