// Stretch. A slice's rotations depend on the slice before, which would leave a long clip to one thread block. So the
// slices are cut into segments, and a wave goes through four stages:
//
// 1. Onsets give each slice its centre (stretch_onsets.cu).
// 2. Each segment finds the steps that lead from its own start to each of its slices (stretch_peaks.cuh).
// 3. One thread block for each task follows those from segment to segment (here).
// 4. The slices are rotated and overlapped.
//
// Stages 2 and 4 need FFTs: see stretch_in_block.cu and stretch_cufft.cu. Segments count from a task's first slice and
// stored steps are rounded, so tiling changes the last bits. Other tasks in the launch change none.
#include "gpu/stretch.cuh"

#include <algorithm>

namespace sonoloom::gpu {
namespace vocoder {
namespace {

// The chain is serial, so it fetches `batch` segments at once and follows them in shared memory.
__global__ void followSegments(Jobs<Job> jobs, Arrays arrays, StepFormat format, int batch) {
    const Job job = jobs.data[blockIdx.x];
    const int thread = int(threadIdx.x);
    const int threads = int(blockDim.x);
    const int bins = format.bins();
    Angle* start = arrays.startFor(job, 0, bins);
    for (int bin = thread; bin < bins; bin += threads)
        start[bin] = job.output.range.begin == 0 ? 0 : job.carry[bin];
    __syncthreads();

    for (int left = (job.slices - 1) / segmentSlices; left > 0; left -= batch) {
        const int count = min(left, batch);
        auto* fetched = shared<StepWord>();
        for (int index = thread; index < count * bins; index += threads)
            fetched[index] = start[bins + index];
        __syncthreads();
        const Angle* before = start;
        for (int segment = 0; segment < count; ++segment) {
            start += bins;
            for (int bin = thread; bin < bins; bin += threads)
                start[bin] = fetched[bin] = format.follow(fetched[bin], before);
            before = fetched;
            fetched += bins;
            __syncthreads();
        }
    }

    // The next tile begins with the slice after this one.
    if (const int slice = int(job.output.range.size() / format.hop) - 1; slice >= 0) {
        const SliceWords words = arrays.wordsOf(job, slice, format.hop);
        for (int bin = thread; bin < bins; bin += threads)
            job.carry[bin] = format.follow(words.ofBin(bin, format.hop), arrays.startFor(job, slice, bins));
    }
}

Job describe(const Task& task, Counts& counts) {
    const auto& op = std::get<Stretch>(*task.op);
    const View& output = task.output;
    const FrameRange cells = op.attackCells(output.range);
    const Frames slices = op.endSlice(output.range) - op.firstSlice(output.range);
    const Frames segments = ceilDivide(slices, segmentSlices);
    return {.input = task.inputs[0],
            .output = output,
            .op = op,
            .carry = static_cast<Angle*>(task.carry),
            .cells = cells,
            .slices = int(slices),
            .firstCell = counts.cells.take(cells.size()),
            .firstCellBlock = counts.cellBlocks.take(ceilDivide(cells.size(), cellsPerBlock)),
            .firstSlice = counts.slices.take(slices + 1),
            .firstSliceBlock = counts.sliceBlocks.take(ceilDivide(slices + 1, slicesPerBlock)),
            .firstSegment = counts.segments.take(segments),
            .firstSpareHop = counts.spareHops.take(1 + segments * lagSlices),
            .firstSlot = counts.slots.take((slices + 1) * output.rows),
            .firstStripe = counts.stripes.take(stripesIn(output, stripeFrames))};
}

} // namespace

void chainSegments(const Plan& plan, Wave& wave) {
    constexpr std::size_t mostSharedBytes = std::size_t{48} << 10;
    constexpr int mostThreads = 1024;
    const StepFormat format = StepFormat::forWindow(plan.window);
    const std::size_t segmentBytes = format.bins() * sizeof(StepWord);
    const std::size_t batch = std::max<std::size_t>(mostSharedBytes / segmentBytes, 1);
    const int threads = std::min(int(roundUp(format.bins(), 32)), mostThreads);
    wave.launch(followSegments, {.blocks = plan.jobs.count, .threads = threads, .sharedBytes = batch * segmentBytes},
                plan.jobs, plan.arrays, format, int(batch));
}

} // namespace vocoder

void run(const Stretch& first, Wave& wave) {
    using namespace vocoder;
    Counts counts;
    std::vector<Job> jobs;
    jobs.reserve(wave.tasks().size());
    for (const Task* task : wave.tasks())
        jobs.push_back(describe(*task, counts));
    const Plan plan{.window = first.window,
                    .jobs = wave.uploadJobs(jobs),
                    .arrays = {.centres = wave.carve<Stretch::Centre>(counts.slices.total()),
                               .lastWords = wave.carve<StepWord>(counts.slices.total()),
                               .spareHops = wave.carve<StepWord>(Frames(counts.spareHops.total()) * first.hop()),
                               .starts = wave.carve<Angle>(Frames(counts.segments.total()) * first.bins())},
                    .counts = counts};
    placeSlices(plan, wave);
    if (!runInBlocks(plan, wave))
        runThroughCufft(plan, wave);
}

} // namespace sonoloom::gpu
