// Convolve with a very long response. cuFFT transforms every partition and input window, a kernel sums the products
// for each output block, and cuFFT transforms the sums back.
#include "gpu/convolve_cufft.h"

#include "gpu/kernel_tools.cuh"

#include <algorithm>

namespace sonoloom::gpu {
namespace {

constexpr int stripeFrames = 8 * blockThreads;

// A task's sources are the partitions of each response row, then the windows of each input row.
struct ConvolveJob {
    View input, response, output;
    Convolve op;
    Frames firstWindow;
    int partitions;
    int outputBlocks; // In one row.
    int firstSource;
    int firstProduct;
    int firstStripe;

    SONOLOOM_SHARED int windows() const { return outputBlocks + partitions - 1; }
    SONOLOOM_SHARED int responseSlots() const { return response.rows * partitions; }
};
static_assert(sizeof(ConvolveJob) <= cudaLayout::jobBytes);

__global__ void gatherSources(Jobs<ConvolveJob> jobs, FftSlots sources) {
    const ConvolveJob job = jobAt(jobs, &ConvolveJob::firstSource, int(blockIdx.x));
    const int number = int(blockIdx.x) - job.firstSource;
    const int block = sources.size / 2;
    float* slot = sources.samples(int(blockIdx.x));
    if (const int window = number - job.responseSlots(); window >= 0) {
        fillSlot(slot, sources.size, job.input, window / job.windows(),
                 job.op.windowBegin(job.firstWindow + window % job.windows()));
        return;
    }
    const Frames firstTap = Frames(number % job.partitions) * block;
    for (int index = int(threadIdx.x); index < sources.size + 2; index += blockThreads) {
        const bool isTap = index < block && firstTap + index < job.op.taps;
        slot[index] = isTap ? job.response.sample(number / job.partitions, firstTap + index) : 0.0F;
    }
}

// Several thread blocks share a slot. The bin past the last whole block, Nyquist's, goes to the thread that has bin 0.
__global__ void sumProducts(Jobs<ConvolveJob> jobs, FftSlots sources, FftSlots products) {
    const int nyquist = products.size / 2;
    const int blocksPerSlot = nyquist / blockThreads;
    const int slot = int(blockIdx.x) / blocksPerSlot;
    const ConvolveJob& job = jobAt(jobs, &ConvolveJob::firstProduct, slot);
    const int partitions = job.partitions;
    const int row = (slot - job.firstProduct) / job.outputBlocks;
    const int block = (slot - job.firstProduct) % job.outputBlocks;
    const int response = job.firstSource + row % job.response.rows * partitions;
    const int newest = job.firstSource + job.responseSlots() + row * job.windows() + block + partitions - 1;
    const float scale = 1.0F / float(products.size);
    for (int bin = int(blockIdx.x) % blocksPerSlot * blockThreads + int(threadIdx.x); bin <= nyquist; bin += nyquist) {
        float2 sum{0, 0};
        for (int partition = 0; partition < partitions; ++partition) {
            const float2 term =
                times(sources.spectrum(response + partition)[bin], sources.spectrum(newest - partition)[bin]);
            sum = {sum.x + term.x, sum.y + term.y};
        }
        products.spectrum(slot)[bin] = {sum.x * scale, bin == 0 || bin == nyquist ? 0.0F : sum.y * scale};
    }
}

// The first half of each block has wrapped round.
__global__ void keepSecondHalves(Jobs<ConvolveJob> jobs, FftSlots products) {
    const ConvolveJob job = jobAt(jobs, &ConvolveJob::firstStripe, int(blockIdx.x));
    const Stripe stripe = stripeOf(job.output, stripeFrames, job.firstStripe);
    const int block = products.size / 2;
    const Frames offset = stripe.begin - job.output.range.begin;
    const int firstSlot = job.firstProduct + stripe.row * job.outputBlocks + int(offset / block);
    const int start = int(offset % block);
    float* output = job.output.at(stripe.row, stripe.begin);
    for (int index = int(threadIdx.x); index < stripe.size; index += blockThreads)
        output[index] = products.samples(firstSlot + (start + index) / block)[block + (start + index) % block];
}

} // namespace

void convolveThroughCuFft(const Convolve& first, Wave& wave) {
    static_assert(Convolve::smallestBlock % blockThreads == 0);
    const int block = int(first.block());
    std::vector<ConvolveJob> jobs;
    Tally sourceSlots;
    Tally productSlots;
    Tally stripes;
    for (const Task* task : wave.tasks()) {
        const auto& op = std::get<Convolve>(*task->op);
        const View& output = task->output;
        ConvolveJob job{.input = task->inputs[0],
                        .response = task->inputs[1],
                        .output = output,
                        .op = op,
                        .firstWindow = output.range.begin / block - op.partitions() + 1,
                        .partitions = int(op.partitions()),
                        .outputBlocks = int(stripesInRow(output, block))};
        job.response.rows = std::clamp(job.response.rows, 1, output.rows);
        job.firstSource = sourceSlots.take(job.responseSlots() + Frames(output.rows) * job.windows());
        job.firstProduct = productSlots.take(stripesIn(output, block));
        job.firstStripe = stripes.take(stripesIn(output, stripeFrames));
        jobs.push_back(job);
    }
    const auto table = wave.uploadJobs(jobs);
    const FftSlots sources{wave.carveSlots(Frames(sourceSlots.total() + productSlots.total()) * (block + 1)), 2 * block,
                           sourceSlots.total()};
    const FftSlots products = sources.part(sources.count, productSlots.total());
    wave.launch(gatherSources, {sources.count, blockThreads}, table, sources);
    wave.forward(sources);
    wave.launch(sumProducts, {products.count * (block / blockThreads), blockThreads}, table, sources, products);
    wave.inverse(products);
    wave.launch(keepSecondHalves, {stripes.total(), blockThreads}, table, products);
}

} // namespace sonoloom::gpu
