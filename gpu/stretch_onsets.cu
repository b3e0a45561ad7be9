// Finds the vocoder's onsets, and from them each slice's centre in the input.
//
// One kernel reads the input and keeps each cell's attack. In the next, a thread block tests all the cells near its
// slices side by side, and each slice then picks the nearest two of the few onsets. Energies are summed in another
// order than on the CPU, so an attack that is within rounding of its threshold, or of a rival, may be judged otherwise.
#include "gpu/stretch.cuh"

namespace sonoloom::gpu::vocoder {
namespace {

// Eight floats are one sector of the card's memory.
constexpr int threadsPerCell = 8;
constexpr int cellsAtOnce = blockThreads / threadsPerCell;
constexpr int partsStride = threadsPerCell + 1; // Odd, against bank conflicts.

// Adds this thread's part of one cell in each group of cellsAtOnce. Frames count from the thread block's first.
template <class Read>
__device__ void addEnergies(float (&energies)[threadsPerCell], int width, Read read) {
    const int begin = int(threadIdx.x) / threadsPerCell * width;
    for (int frame = begin + int(threadIdx.x) % threadsPerCell; frame < begin + width; frame += threadsPerCell) {
        SONOLOOM_UNROLL
        for (int group = 0; group < threadsPerCell; ++group) {
            const int place = frame + group * cellsAtOnce * width;
            const float rise = read(place) - read(place - 1);
            energies[group] += rise * rise;
        }
    }
}

// Each thread block measures one cell for each of its threads. The first few are only history.
__global__ void findAttacks(Jobs<Job> jobs, float* attacks) {
    const Job& job = jobAt(jobs, &Job::firstCellBlock, int(blockIdx.x));
    const View input = job.input;
    const int thread = int(threadIdx.x);
    const int width = job.op.cell();
    const int firstCell = (int(blockIdx.x) - job.firstCellBlock) * cellsPerBlock - Stretch::historyCells;
    const Frames begin = (job.cells.begin + firstCell) * width;
    const bool isInside = input.range.holds({begin - 1, begin + Frames(blockThreads) * width});
    float mine[threadsPerCell]{};
    for (int row = 0; row < job.output.rows; ++row) {
        if (isInside)
            addEnergies(mine, width, [samples = input.at(row, begin)](int frame) { return samples[frame]; });
        else
            addEnergies(mine, width, [&](int frame) { return input.sample(row, begin + frame); });
    }

    auto* energies = shared<float>();
    float* parts = energies + blockThreads;
    SONOLOOM_UNROLL
    for (int group = 0; group < threadsPerCell; ++group)
        parts[(group * cellsAtOnce + thread / threadsPerCell) * partsStride + thread % threadsPerCell] = mine[group];
    __syncthreads();
    float energy = 0;
    for (int part = 0; part < threadsPerCell; ++part)
        energy += parts[thread * partsStride + part];
    energies[thread] = energy;
    __syncthreads();
    if (thread >= Stretch::historyCells && firstCell + thread < job.cells.size())
        attacks[job.firstCell + firstCell + thread] = Stretch::attackOf({.values = energies}, thread);
}

// Onsets lie more than spacingCells() apart, so each run of that many cells holds at most one. At any rate, slices
// advance by less than a quarter of a run, and look less than two runs to each side.
constexpr int mostRuns = slicesPerBlock / 4 + 4;

__global__ void findCentres(Jobs<Job> jobs, const float* allAttacks, Stretch::Centre* centres) {
    const Job& job = jobAt(jobs, &Job::firstSliceBlock, int(blockIdx.x));
    const Stretch op = job.op;
    const int thread = int(threadIdx.x);
    const int first = (int(blockIdx.x) - job.firstSliceBlock) * slicesPerBlock - 1;
    const int count = min(slicesPerBlock, job.slices - first);

    auto* near = shared<FrameRange>();
    auto* onsets = reinterpret_cast<Frames*>(near + 1);
    if (thread < mostRuns)
        onsets[thread] = Stretch::noOnset;
    Frames slice = 0;
    Frames cell = 0;
    if (thread < count) {
        slice = op.firstSlice(job.output.range) + first + thread;
        cell = op.cellOf(slice);
        if (thread == 0)
            near->begin = cell - op.searchCells();
        if (thread == count - 1)
            near->end = cell + op.searchCells() + 1;
    }
    __syncthreads();

    const CellValues attacks{.values = allAttacks + job.firstCell, .first = job.cells.begin};
    for (int index = thread; index < near->size(); index += blockThreads)
        if (op.isOnset(attacks, near->begin + index))
            onsets[index / op.spacingCells()] = near->begin + index;
    __syncthreads();

    if (thread >= count)
        return;
    Frames before = Stretch::noOnset;
    Frames after = Stretch::noOnset;
    const FrameRange searched{cell - op.searchCells(), cell + op.searchCells() + 1};
    for (int run = 0; run < mostRuns && after == Stretch::noOnset; ++run) {
        if (const Frames onset = onsets[run]; searched.holds(onset)) {
            before = onset <= cell ? onset : before;
            after = onset > cell ? onset : after;
        }
    }
    centres[job.numberOf(first + thread)] = op.centreOf(slice, before, after);
}

} // namespace

void placeSlices(const Plan& plan, Wave& wave) {
    auto* attacks = wave.carve<float>(plan.counts.cells.total());
    wave.launch(findAttacks,
                {.blocks = plan.counts.cellBlocks.total(),
                 .threads = blockThreads,
                 .sharedBytes = sizeof(float) * blockThreads * (1 + partsStride)},
                plan.jobs, attacks);
    wave.launch(findCentres,
                {.blocks = plan.counts.sliceBlocks.total(),
                 .threads = blockThreads,
                 .sharedBytes = sizeof(FrameRange) + mostRuns * sizeof(Frames)},
                plan.jobs, attacks, plan.arrays.centres);
}

} // namespace sonoloom::gpu::vocoder
