// PeakDecay: what each grain leaves behind, then the level at which each starts, then a scan within each.
#include "gpu/block_exchange.cuh"

namespace sonoloom::gpu {
namespace {

constexpr int decayRunFrames = BlockExchange::runFrames;
constexpr int warpFrames = warpThreads * decayRunFrames;
static_assert(PeakDecay::grain == Fragment::chunkFrames);

struct DecayDescriptor {
    View input, output;
    double* carry;
    double acrossGrain;
    float octavesPerFrame;
    int firstBlock;
    int firstRow;

    __device__ float after(int frames) const { return exp2f(octavesPerFrame * float(frames)); }
};
static_assert(sizeof(DecayDescriptor) <= cudaLayout::descriptorBytes);

struct DecayMemory {
    BlockExchange runs;
    float warpTails[blockThreads / warpThreads];
};

__global__ void __launch_bounds__(blockThreads)
    measureTails(const DecayDescriptor* descs, BlockIndex index, float* tails) {
    const DecayDescriptor desc = descs[index.descriptorOf(int(blockIdx.x))];
    const Chunk chunk = chunkOf(desc.output, Fragment::chunkFrames, desc.firstBlock);
    float tail = 0;
    forEachFragment(desc.input, chunk, [&](const Fragment& fragment, const Fragment::Samples& samples, Frames) {
        SONOLOOM_UNROLL
        for (int place = 0; place < Fragment::places; ++place)
            tail = fmaxf(tail, fabsf(samples[place]) * desc.after(Fragment::chunkFrames - 1 - fragment.indexOf(place)));
    });
    shared<float>()[threadIdx.x] = tail;
    tail = foldShared<blockThreads>(shared<float>(), Larger{});
    if (threadIdx.x == 0)
        tails[blockIdx.x] = tail;
}

// Replaces each grain's tail with the level just before that grain.
__global__ void chainGrains(Descriptors<DecayDescriptor> descs, float* levels, int rows) {
    const int number = int(blockIdx.x * warpThreads + threadIdx.x);
    if (number >= rows)
        return;
    const DecayDescriptor desc = descriptorAt(descs, &DecayDescriptor::firstRow, number);
    const int row = number - desc.firstRow;
    const int grains = int(chunksInRow(desc.output, PeakDecay::grain));
    double level = desc.output.range.begin == 0 ? 0 : desc.carry[row];
    for (int grain = 0; grain < grains; ++grain) {
        float& entry = levels[desc.firstBlock + row * grains + grain];
        const double tail = entry;
        entry = float(level);
        level = fmax(level * desc.acrossGrain, tail);
    }
    desc.carry[row] = level;
}

// The level before this thread's run, from what each run leaves after silence and the level before the grain.
__device__ float scanRuns(const DecayDescriptor& desc, float tail, float level, float* warpTails) {
    const int lane = int(threadIdx.x % warpThreads);
    const int warp = int(threadIdx.x / warpThreads);
    // A lane with none that far below gets its own value, which cannot win once it has decayed.
    SONOLOOM_UNROLL
    for (int distance = 1; distance < warpThreads; distance *= 2)
        tail = fmaxf(tail, __shfl_up_sync(wholeWarp, tail, distance) * desc.after(distance * decayRunFrames));
    if (lane == warpThreads - 1)
        warpTails[warp] = tail;
    const float fromWarp = __shfl_up_sync(wholeWarp, tail, 1);
    __syncthreads();
    const int frame = int(threadIdx.x) * decayRunFrames;
    level *= desc.after(frame);
    for (int earlier = 0; earlier < warp; ++earlier)
        level = fmaxf(level, warpTails[earlier] * desc.after(frame - (earlier + 1) * warpFrames));
    return lane > 0 ? fmaxf(level, fromWarp) : level;
}

__global__ void __launch_bounds__(blockThreads)
    scanGrains(const DecayDescriptor* descs, BlockIndex index, const float* levels) {
    const DecayDescriptor desc = descs[index.descriptorOf(int(blockIdx.x))];
    const Chunk chunk = chunkOf(desc.output, Fragment::chunkFrames, desc.firstBlock);
    const float* input = desc.input.at(chunk.row, chunk.begin);
    float* output = desc.output.at(chunk.row, chunk.begin);
    const Fragment fragment(chunk.size, areVectorAligned(input, output));
    DecayMemory& memory = *shared<DecayMemory>();
    Fragment::Samples values;
    fragment.load(input, values);
    memory.runs.writeFragment(fragment, values);
    __syncthreads();
    memory.runs.readRun(values);

    const float decay = desc.after(1);
    float tail = 0;
    SONOLOOM_UNROLL
    for (float& value : values)
        value = tail = fmaxf(fabsf(value), tail * decay);
    const float level = scanRuns(desc, tail, levels[blockIdx.x], memory.warpTails);
    SONOLOOM_UNROLL
    for (int frame = 0; frame < decayRunFrames; ++frame)
        values[frame] = fmaxf(values[frame], level * desc.after(frame + 1));

    memory.runs.writeRun(values);
    __syncthreads();
    memory.runs.readFragment(fragment, values);
    fragment.store(output, values);
}

} // namespace

void run(const PeakDecay&, SubLaunch& subLaunch) {
    std::vector<DecayDescriptor> descs;
    descs.reserve(subLaunch.tasks().size());
    BlockIndexBuilder grains(subLaunch.tasks().size());
    IndexAllocator rows;
    for (const Task* task : subLaunch.tasks()) {
        const double decay = std::get<PeakDecay>(*task->op).decay;
        descs.push_back({.input = task->inputs[0],
                         .output = task->output,
                         .carry = static_cast<double*>(task->carry),
                         .acrossGrain = std::pow(decay, double(PeakDecay::grain)),
                         .octavesPerFrame = float(std::log2(decay)),
                         .firstBlock = grains.take(chunksIn(task->output, PeakDecay::grain)),
                         .firstRow = rows.take(task->output.rows)});
    }
    const auto table = subLaunch.uploadDescriptors(descs);
    const BlockIndex index = grains.upload(subLaunch);
    auto* levels = subLaunch.allocate<float>(grains.total());
    subLaunch.launch(measureTails, {grains.total(), blockThreads, blockThreads * sizeof(float)}, table.data, index,
                     levels);
    subLaunch.launch(chainGrains, {int(ceilDivide(rows.total(), warpThreads)), warpThreads}, table, levels,
                     rows.total());
    subLaunch.launch(scanGrains, {grains.total(), blockThreads, sizeof(DecayMemory)}, table.data, index, levels);
}

} // namespace sonoloom::gpu
