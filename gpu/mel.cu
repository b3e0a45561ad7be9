// Mel. At the usual FFT sizes one launch does it all: a thread block takes several frames side by side, each through a
// complex FFT of half its size, and sums their bands from shared memory. Frames never share an FFT, as a loud one's
// rounding would show in the logarithm of a silent one.
//
// At other sizes a thread block shapes each frame into a slot for cuFFT, and a second launch sums the bands.
#include "gpu/block_fft.cuh"

#include <algorithm>

namespace sonoloom::gpu {
namespace {

struct MelJob {
    View input, output;
    Mel::Cut cut;
    bool removesMean;
    bool ofMagnitude;
    float preemphasis;
    int window; // These two are places in the table of floats.
    int weights;
    int firstBand;
    int firstSlot;
    int firstStripe;
};
static_assert(sizeof(MelJob) <= cudaLayout::jobBytes);

struct Tables {
    const float* floats;
    const Mel::Band* bands;
};

// A thread block makes every band of a stripe of frames. Neighbouring threads take neighbouring frames, so that they
// read the same weight and write to the same row.
template <int stripeFrames, class Level>
__device__ void sumBands(const MelJob& job, Tables tables, Level levelOf) {
    const int frame = int(threadIdx.x) % stripeFrames;
    const int column = (int(blockIdx.x) - job.firstStripe) * stripeFrames + frame;
    const View output = job.output;
    if (column >= output.range.size())
        return;
    const Mel::Band* bands = tables.bands + job.firstBand;
    const float* weights = tables.floats + job.weights;
    for (int row = int(threadIdx.x) / stripeFrames; row < output.rows; row += int(blockDim.x) / stripeFrames) {
        const Mel::Band band = bands[row];
        float sum = 0;
        for (int index = 0; index < band.count; ++index)
            sum += weights[band.firstWeight + index] * levelOf(frame, band.firstBin + index);
        output.row(row)[column] = sum;
    }
}

__device__ float levelOf(float2 bin, bool ofMagnitude) {
    const float power = bin.x * bin.x + bin.y * bin.y;
    return ofMagnitude ? sqrtf(power) : power;
}

// The shared memory of a block that takes a stripe of frames of one FFT size.
template <int fftSize>
struct Stripes {
    using Fft = BlockFft<fftSize / 2>;
    static constexpr int frames = blockThreads / Fft::threads < 16 ? blockThreads / Fft::threads : 16;
    static constexpr int threads = frames * Fft::threads;

    float4 twiddles[Fft::tableSize()];
    float sums[frames][Fft::threads];
    union {
        float2 buffers[frames][Fft::bufferSize()];
        float levels[frames][fftSize / 2 + 1]; // An odd width puts a bin of each frame in a bank of its own.
    };
};

// Copies a frame to `samples`, and returns the sum of this thread's share.
template <int threads>
__device__ float gatherFrame(const MelJob& job, Frames frame, int thread, float* samples) {
    const Mel::Cut cut = job.cut;
    const Frames begin = cut.beginOf(frame);
    float sum = 0;
    if (job.input.range.holds(FrameRange{begin, begin + cut.length})) {
        const float* input = job.input.at(0, begin);
        for (int index = thread; index < cut.length; index += threads)
            sum += samples[index] = input[index];
    } else {
        for (int index = thread; index < cut.length; index += threads)
            sum += samples[index] = cut.sampleAt(job.input, begin + index);
    }
    return sum;
}

// Pairs of samples, with the mean removed, emphasised and windowed.
template <class Fft>
__device__ void shapeFrame(const MelJob& job, const float* window, float mean, const float2* pairs, const Fft& fft,
                           typename Fft::Values& values) {
    const int length = job.cut.length;
    const float preemphasis = job.preemphasis;
    SONOLOOM_UNROLL
    for (int index = 0; index < Fft::perThread; ++index) {
        const int pair = fft.elementOf(index);
        values[index] = {0, 0};
        if (2 * pair >= length)
            continue;
        const float2 samples = minus(pairs[pair], {mean, mean});
        const float before = preemphasis == 0 || pair == 0 ? samples.x : pairs[pair - 1].y - mean;
        values[index].x = fmaf(-preemphasis, before, samples.x) * window[2 * pair];
        if (2 * pair + 1 < length)
            values[index].y = fmaf(-preemphasis, samples.x, samples.y) * window[2 * pair + 1];
    }
}

template <int fftSize>
__global__ void __launch_bounds__(Stripes<fftSize>::threads) melStripes(Jobs<MelJob> jobs, Tables tables) {
    using Memory = Stripes<fftSize>;
    using Fft = typename Memory::Fft;
    const MelJob& job = jobAt(jobs, &MelJob::firstStripe, int(blockIdx.x));
    Memory& memory = *shared<Memory>();
    const int frame = int(threadIdx.x) / Fft::threads;
    const int thread = int(threadIdx.x) % Fft::threads;
    const Fft fft(memory.twiddles, memory.buffers[frame], thread);
    Fft::fillTable(memory.twiddles);

    // Threads past the last frame repeat it, since all must reach the barriers.
    const Frames column = job.output.range.begin + (int(blockIdx.x) - job.firstStripe) * Memory::frames + frame;
    memory.sums[frame][thread] = gatherFrame<Fft::threads>(job, min(column, job.output.range.end - 1), thread,
                                                           reinterpret_cast<float*>(memory.buffers[frame]));
    __syncthreads();
    float mean = 0;
    if (job.removesMean) {
        for (const float sum : memory.sums[frame])
            mean += sum;
        mean /= float(job.cut.length);
    }
    typename Fft::Values values;
    shapeFrame(job, tables.floats + job.window, mean, memory.buffers[frame], fft, values);
    fft.forward(values);

    fft.publish(values);
    constexpr int pairs = Fft::perThread / 2;
    constexpr RootsOfUnity<2 * Fft::perThread> roots;
    const float2 root = rootOfUnity(thread, fftSize);
    const bool ofMagnitude = job.ofMagnitude;
    float2 levels[pairs]; // Of a bin in the lower half, and of its mirror.
    SONOLOOM_UNROLL
    for (int index = 0; index < pairs; ++index) {
        const MirroredBins bins = unpackRealBins({values[index], fft.mirrorOf(index)}, roots.turn(root, index));
        levels[index] = {levelOf(bins.value, ofMagnitude), levelOf(bins.mirror, ofMagnitude)};
    }
    __syncthreads();
    SONOLOOM_UNROLL
    for (int index = 0; index < pairs; ++index) {
        memory.levels[frame][fft.elementOf(index)] = levels[index].x;
        memory.levels[frame][Fft::size - fft.elementOf(index)] = levels[index].y;
    }
    if (thread == 0) // The middle bin is its own mirror, and unpacking only conjugates it.
        memory.levels[frame][Fft::size / 2] = levelOf(values[pairs], ofMagnitude);
    __syncthreads();
    sumBands<Memory::frames>(job, tables, [&](int inStripe, int bin) { return memory.levels[inStripe][bin]; });
}

// So many frames fill one memory transaction of an output row.
constexpr int slotStripeFrames = 8;

__global__ void shapeSlots(Jobs<MelJob> jobs, FftSlots slots, const float* table) {
    const int slot = int(blockIdx.x);
    const MelJob job = jobAt(jobs, &MelJob::firstSlot, slot);
    const Frames begin = job.cut.beginOf(job.output.range.begin + slot - job.firstSlot);
    float mean = 0;
    if (job.removesMean) {
        for (int index = int(threadIdx.x); index < job.cut.length; index += blockThreads)
            mean += job.cut.sampleAt(job.input, begin + index);
        mean = foldBlock(mean, shared<float>(), Add{}) / float(job.cut.length);
    }
    for (int index = int(threadIdx.x); index < slots.size + 2; index += blockThreads) {
        float shaped = 0;
        if (index < job.cut.length) {
            const float sample = job.cut.sampleAt(job.input, begin + index) - mean;
            const float before = index == 0 ? sample : job.cut.sampleAt(job.input, begin + index - 1) - mean;
            shaped = fmaf(-job.preemphasis, before, sample) * table[job.window + index];
        }
        slots.samples(slot)[index] = shaped;
    }
}

__global__ void sumSlots(Jobs<MelJob> jobs, FftSlots slots, Tables tables) {
    const MelJob& job = jobAt(jobs, &MelJob::firstStripe, int(blockIdx.x));
    const int firstSlot = job.firstSlot + (int(blockIdx.x) - job.firstStripe) * slotStripeFrames;
    const bool ofMagnitude = job.ofMagnitude;
    sumBands<slotStripeFrames>(job, tables, [&](int inStripe, int bin) {
        return levelOf(slots.spectrum(firstSlot + inStripe)[bin], ofMagnitude);
    });
}

// The clips of a batch nearly always have the same tables, so values that lie at `earlier` already are not added again.
template <class Value>
int placeIn(std::vector<Value>& table, const std::vector<Value>& values, int earlier) {
    const auto held = std::as_bytes(std::span(table).subspan(std::size_t(earlier)));
    const auto wanted = std::as_bytes(std::span(values));
    if (held.size() >= wanted.size() && std::equal(wanted.begin(), wanted.end(), held.begin()))
        return earlier;
    table.insert(table.end(), values.begin(), values.end());
    return int(table.size() - values.size());
}

struct Uploaded {
    Jobs<MelJob> jobs;
    Tables tables;
    int frames;
    int stripes;
};

Uploaded upload(Wave& wave, int stripeFrames) {
    std::vector<MelJob> jobs;
    std::vector<float> floats;
    std::vector<Mel::Band> bands;
    Tally slots;
    Tally stripes;
    for (const Task* task : wave.tasks()) {
        const auto& op = std::get<Mel>(*task->op);
        const MelJob last = jobs.empty() ? MelJob{} : jobs.back();
        jobs.push_back({.input = task->inputs[0],
                        .output = task->output,
                        .cut = op.cut,
                        .removesMean = op.removesMean,
                        .ofMagnitude = op.ofMagnitude,
                        .preemphasis = op.preemphasis,
                        .window = placeIn(floats, op.window, last.window),
                        .weights = placeIn(floats, op.weights, last.weights),
                        .firstBand = placeIn(bands, op.bands, last.firstBand),
                        .firstSlot = slots.take(task->output.range.size()),
                        .firstStripe = stripes.take(stripesInRow(task->output, stripeFrames))});
    }
    return {.jobs = wave.uploadJobs(jobs),
            .tables = {wave.upload<float>(floats), wave.upload<Mel::Band>(bands)},
            .frames = slots.total(),
            .stripes = stripes.total()};
}

template <int fftSize>
void runInKernel(Wave& wave) {
    const Uploaded work = upload(wave, Stripes<fftSize>::frames);
    wave.launch(melStripes<fftSize>, {work.stripes, Stripes<fftSize>::threads, sizeof(Stripes<fftSize>)}, work.jobs,
                work.tables);
}

void runThroughCuFft(int fftSize, Wave& wave) {
    const Uploaded work = upload(wave, slotStripeFrames);
    FftSlots frames{nullptr, fftSize, work.frames};
    frames.data = wave.carveSlots(Frames(frames.count) * frames.bins());
    wave.launch(shapeSlots, {frames.count, blockThreads, blockThreads * sizeof(float)}, work.jobs, frames,
                work.tables.floats);
    wave.forward(frames);
    wave.launch(sumSlots, {work.stripes, blockThreads}, work.jobs, frames, work.tables);
}

template <int... sizes>
void runAtOneOf(std::integer_sequence<int, sizes...>, int fftSize, Wave& wave) {
    ((fftSize == sizes ? runInKernel<sizes>(wave) : void()), ...);
}

} // namespace

void run(const Mel& first, Wave& wave) {
    if (cudaLayout::usesCuFft(first))
        runThroughCuFft(first.fftSize, wave);
    else
        runAtOneOf(cudaLayout::MelKernelSizes{}, first.fftSize, wave);
}

} // namespace sonoloom::gpu
