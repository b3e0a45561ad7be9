// Reduce: a thread block for each grain or window. RowMeasures then combines the grains of each row.
#include "gpu/share.cuh"

namespace sonoloom::gpu {
namespace {

using Measure = Reduce::Measure;
static_assert(Reduce::grain == Share::stripeFrames);

// It has one of the three kinds of target.
struct ReduceJob {
    View input; // Just the task's range.
    float* partials = nullptr;
    NonFiniteFrames nonFinite;
    double* windowEnergies = nullptr; // Row 0's first window in this task.
    Frames windowsInSignal = 0;
    Measure measure = Measure::Energy;
    int stripeFrames = Reduce::grain;
    int stripesInRow = 0;
    int firstBlock = 0;
};
static_assert(sizeof(ReduceJob) <= cudaLayout::jobBytes);

__global__ void __launch_bounds__(blockThreads) measureStripes(const ReduceJob* jobs, BlockIndex index) {
    const ReduceJob job = jobs[index.jobOf(int(blockIdx.x))];
    const int number = int(blockIdx.x) - job.firstBlock;
    const int row = job.input.rows == 1 ? 0 : number / job.stripesInRow;
    const int along = number - row * job.stripesInRow;
    const Frames begin = job.input.range.begin + Frames(along) * job.stripeFrames;
    const int size = int(min(job.input.range.end - begin, Frames{job.stripeFrames}));

    // A running value is over few samples, which float sums well enough.
    StripeFold fold;
    bool inVectors = false;
    forEachShare(job.input, {row, begin, size}, [&](const Share& share, const Share::Samples& samples, Frames first) {
        inVectors = share.inVectors();
        if (job.measure == Measure::NonFinite)
            share.checkFinite(job.nonFinite, row, first, samples);
        else if (job.measure == Measure::Peak)
            fold.take(samples, [](float peak, float sample) { return fmaxf(peak, fabsf(sample)); });
        else if (job.measure == Measure::Sum)
            fold.take(samples, Add{});
        else
            fold.addSquares(samples);
    });
    if (job.measure == Measure::NonFinite)
        return;
    const float whole = job.measure == Measure::Peak ? fold.finish(inVectors, Larger{}) : fold.finish(inVectors, Add{});
    if (threadIdx.x != 0)
        return;
    if (job.measure == Measure::Windows)
        job.windowEnergies[row * job.windowsInSignal + along] = whole;
    else
        job.partials[number] = whole;
}

} // namespace

void run(const Reduce& first, Wave& wave) {
    if (first.measure == Measure::Digits)
        return countDigits(wave);
    std::vector<ReduceJob> jobs;
    jobs.reserve(wave.tasks().size());
    BlockTally blocks(wave.tasks().size());
    for (const Task* task : wave.tasks()) {
        const auto& op = std::get<Reduce>(*task->op);
        auto* results = static_cast<double*>(task->carry);
        ReduceJob& job =
            jobs.emplace_back(ReduceJob{.input = task->inputs[0].part(task->output.range), .measure = op.measure});
        if (op.measure == Measure::Windows) {
            job.stripeFrames = int(op.window);
            job.windowEnergies = results + job.input.range.begin / op.window;
            job.windowsInSignal = op.windows;
        }
        const Frames inRow = stripesInRow(job.input, job.stripeFrames);
        job.firstBlock = blocks.take(job.input.rows * inRow);
        job.stripesInRow = int(inRow);
        if (op.measure == Measure::NonFinite)
            job.nonFinite = wave.measures().nonFinite(results, job.input);
        else if (op.measure != Measure::Windows)
            job.partials = wave.measures().partials(results, op.measure, job.input, inRow);
    }
    const ReduceJob* table = wave.upload<ReduceJob>(jobs);
    wave.launch(measureStripes, {blocks.total(), blockThreads, StripeFold::sharedBytes}, table, blocks.upload(wave));
    wave.measures().finish();
}

} // namespace sonoloom::gpu
