// Resample, in one launch. A thread block takes one block of input through an FFT, low-passes it and transforms it back
// at twice the rate, into shared memory. Each thread then interpolates its own outputs from there.
//
// The blocks and the low-pass are the CPU's. The interpolator is a shorter one, which kaiser_bessel.h explains.
#include "gpu/block_fft.cuh"
#include "gpu/excerpt.cuh"
#include "gpu/kaiser_bessel.h"

namespace sonoloom::gpu {
namespace {

using Fft = BlockFft<Resample::fftSize>;

// Places count oversampled frames from the start of a block, in fixed point.
constexpr int fractionBits = 50;

struct ResampleJob {
    View input, output;
    Resample op;
    double outputsPerInput;
    Frames firstInputBlock;
    int inputBlocks; // In one row.
    int firstBlock;
};
static_assert(sizeof(ResampleJob) <= cudaLayout::jobBytes);

struct SharedMemory {
    float4 twiddles[Fft::tableSize()];
    float edge[Fft::threads]; // The low-pass from edgeBegin() on. It falls from 1 to 0 in fewer bins than this.
    union {
        float2 buffer[Fft::bufferSize()];
        float samples[2][Fft::size]; // Even and odd ones apart, which halves a warp's stride and its bank conflicts.
    };
};

__device__ int edgeBegin(const Resample& op) {
    return int(0.885F * float(Fft::size / 2) * op.bandwidth);
}

__device__ void lowPass(Fft::Values& values, const Fft& fft, int firstEdgeBin, const float* edge,
                        const KaiserBessel& interpolator) {
    SONOLOOM_UNROLL
    for (int index = 0; index < Fft::perThread; ++index) {
        const int bin = fft.elementOf(index) - (index < Fft::perThread / 2 ? 0 : Fft::size);
        const float frequency = float(bin) * (2.0F / Fft::size);
        float gain = interpolator.gain[KaiserBessel::gainTerms - 1];
        SONOLOOM_UNROLL
        for (int term = KaiserBessel::gainTerms - 2; term >= 0; --term)
            gain = gain * frequency + interpolator.gain[term];
        const int intoEdge = (index < Fft::perThread / 2 ? bin : -bin) - firstEdgeBin;
        values[index] = scaled(values[index], gain * edge[min(max(intoEdge, 0), Fft::threads - 1)]);
    }
}

// The first output at or after an input frame.
__device__ Frames firstOutputFrom(const ResampleJob& job, Frames input) {
    const auto nearest = Frames(double(input) * job.outputsPerInput + 0.5);
    return nearest + (job.op.positionOf(nearest).whole < input ? 1 : 0);
}

__device__ std::uint64_t placeOf(Position position) {
    return std::uint64_t(position.whole) << (fractionBits + 1) | position.fraction >> (63 - fractionBits);
}

__device__ float interpolate(const float (&samples)[2][Fft::size], std::uint64_t place,
                             const KaiserBessel& interpolator) {
    constexpr int pairs = KaiserBessel::taps / 2;
    const int first = int(place >> fractionBits) - (pairs - 1);
    const float* evenTaps = &samples[first & 1][first >> 1];
    const float* oddTaps = &samples[~first & 1][(first + 1) >> 1];
    float folded[2][pairs]; // Opposite taps, added for the even powers and subtracted for the odd ones.
    SONOLOOM_UNROLL
    for (int tap = 0; tap < pairs; ++tap) {
        const float early = (tap % 2 == 0 ? evenTaps : oddTaps)[tap / 2];
        const float late = (tap % 2 == 0 ? oddTaps : evenTaps)[pairs - 1 - tap / 2];
        folded[0][tap] = early + late;
        folded[1][tap] = early - late;
    }
    const float between = float(std::uint32_t(place >> (fractionBits - 32))) * 0x1p-31F - 1;
    float sum = 0;
    SONOLOOM_UNROLL
    for (int term = KaiserBessel::weightTerms - 1; term >= 0; --term) {
        sum *= between;
        SONOLOOM_UNROLL
        for (int tap = 0; tap < pairs; ++tap)
            sum += interpolator.weights[tap][term] * folded[term % 2][tap];
    }
    return sum;
}

__global__ void __launch_bounds__(Fft::threads, 3) resampleBlocks(Jobs<ResampleJob> jobs, KaiserBessel interpolator) {
    const ResampleJob& job = jobAt(jobs, &ResampleJob::firstBlock, int(blockIdx.x));
    const int number = int(blockIdx.x) - job.firstBlock;
    const int row = number / job.inputBlocks;
    const Frames block = job.firstInputBlock + number % job.inputBlocks;
    const Frames begin = job.op.blockBegin(block);
    const int thread = int(threadIdx.x);
    SharedMemory& memory = *shared<SharedMemory>();
    const Fft fft(memory.twiddles, memory.buffer, thread);

    const Excerpt input(job.input, row, {begin, begin + Fft::size});
    Fft::Values values;
    SONOLOOM_UNROLL
    for (int index = 0; index < Fft::perThread; ++index)
        values[index].x = values[index].y = input[fft.elementOf(index)];
    Fft::fillTable(memory.twiddles);
    memory.edge[thread] = job.op.gainAt(edgeBegin(job.op) + thread) / Fft::size;

    fft.forward(values);
    lowPass(values, fft, edgeBegin(job.op), memory.edge, interpolator);
    fft.inverse(values);
    __syncthreads();
    SONOLOOM_UNROLL
    for (int index = 0; index < Fft::perThread; ++index) {
        memory.samples[0][fft.elementOf(index)] = values[index].x;
        memory.samples[1][fft.elementOf(index)] = values[index].y;
    }
    __syncthreads();

    // Places are counted from the block's first output, not the task's, so that tiles give the same bits.
    const FrameRange served{firstOutputFrom(job, block * job.op.hop()),
                            firstOutputFrom(job, (block + 1) * job.op.hop())};
    const FrameRange wanted = served.within(job.output.range);
    const Position start = job.op.positionOf(served.begin);
    const std::uint64_t step = placeOf(job.op.step);
    constexpr std::uint64_t quarterFrame = std::uint64_t{1} << (fractionBits - 1); // samples[0][0] lies before frame 0.
    std::uint64_t place = placeOf({start.whole - begin, start.fraction}) + quarterFrame +
                          step * std::uint64_t(wanted.begin - served.begin + thread);
    float* output = job.output.at(row, wanted.begin);
    for (int index = thread, count = int(wanted.size()); index < count; index += Fft::threads) {
        output[index] = interpolate(memory.samples, place, interpolator);
        place += step * Fft::threads;
    }
}

} // namespace

void run(const Resample&, Wave& wave) {
    std::vector<ResampleJob> jobs;
    jobs.reserve(wave.tasks().size());
    Tally blocks;
    for (const Task* task : wave.tasks()) {
        const auto& op = std::get<Resample>(*task->op);
        const View& output = task->output;
        const Frames firstInputBlock = op.blockOf(output.range.begin);
        const Frames inputBlocks = op.blockOf(output.range.end - 1) - firstInputBlock + 1;
        jobs.push_back({.input = task->inputs[0],
                        .output = output,
                        .op = op,
                        .outputsPerInput = 1 / op.ratio(),
                        .firstInputBlock = firstInputBlock,
                        .inputBlocks = int(inputBlocks),
                        .firstBlock = blocks.take(output.rows * inputBlocks)});
    }
    wave.launch(resampleBlocks, {blocks.total(), Fft::threads, sizeof(SharedMemory)}, wave.uploadJobs(jobs),
                KaiserBessel::design());
}

} // namespace sonoloom::gpu
