// Convolve with a very long response. cuFFT transforms every partition and input window, a kernel sums the products
// for each output block, and cuFFT transforms the sums back.
#include "gpu/kernel_tools.cuh"

#include <algorithm>

namespace sonoloom::gpu {
namespace {

constexpr int keptChunkFrames = 8 * blockThreads;

// A task's sources are the partitions of each response row, then the windows of each input row.
struct ConvolveDescriptor {
    View input, response, output;
    Convolve op;
    Frames firstWindow;
    int partitions;
    int outputBlocks; // In one row.
    int firstSource;
    int firstProduct;
    int firstChunk;

    SONOLOOM_SHARED int windows() const { return outputBlocks + partitions - 1; }
    SONOLOOM_SHARED int responseSlots() const { return response.rows * partitions; }
};
static_assert(sizeof(ConvolveDescriptor) <= cudaLayout::descriptorBytes);

__global__ void gatherSources(Descriptors<ConvolveDescriptor> descs, FftSlots sources) {
    const ConvolveDescriptor desc = descriptorAt(descs, &ConvolveDescriptor::firstSource, int(blockIdx.x));
    const int number = int(blockIdx.x) - desc.firstSource;
    const int block = sources.size / 2;
    float* slot = sources.samples(int(blockIdx.x));
    if (const int window = number - desc.responseSlots(); window >= 0) {
        fillSlot(slot, sources.size, desc.input, window / desc.windows(),
                 desc.op.windowBegin(desc.firstWindow + window % desc.windows()));
        return;
    }
    const Frames firstFrame = Frames(number % desc.partitions) * block;
    for (int index = int(threadIdx.x); index < sources.size + 2; index += blockThreads) {
        const bool isInResponse = index < block && firstFrame + index < desc.op.responseFrames;
        slot[index] = isInResponse ? desc.response.sample(number / desc.partitions, firstFrame + index) : 0.0F;
    }
}

// Several thread blocks share a slot. The bin past the last whole block, Nyquist's, goes to the thread that has bin 0.
__global__ void sumProducts(Descriptors<ConvolveDescriptor> descs, FftSlots sources, FftSlots products) {
    const int nyquist = products.size / 2;
    const int blocksPerSlot = nyquist / blockThreads;
    const int slot = int(blockIdx.x) / blocksPerSlot;
    const ConvolveDescriptor& desc = descriptorAt(descs, &ConvolveDescriptor::firstProduct, slot);
    const int partitions = desc.partitions;
    const int row = (slot - desc.firstProduct) / desc.outputBlocks;
    const int block = (slot - desc.firstProduct) % desc.outputBlocks;
    const int response = desc.firstSource + row % desc.response.rows * partitions;
    const int newest = desc.firstSource + desc.responseSlots() + row * desc.windows() + block + partitions - 1;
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
__global__ void keepSecondHalves(Descriptors<ConvolveDescriptor> descs, FftSlots products) {
    const ConvolveDescriptor desc = descriptorAt(descs, &ConvolveDescriptor::firstChunk, int(blockIdx.x));
    const Chunk chunk = chunkOf(desc.output, keptChunkFrames, desc.firstChunk);
    const int block = products.size / 2;
    const Frames offset = chunk.begin - desc.output.range.begin;
    const int firstSlot = desc.firstProduct + chunk.row * desc.outputBlocks + int(offset / block);
    const int start = int(offset % block);
    float* output = desc.output.at(chunk.row, chunk.begin);
    for (int index = int(threadIdx.x); index < chunk.size; index += blockThreads)
        output[index] = products.samples(firstSlot + (start + index) / block)[block + (start + index) % block];
}

} // namespace

void convolveThroughCufft(const Convolve& first, SubLaunch& subLaunch) {
    static_assert(Convolve::smallestBlock % blockThreads == 0);
    const int block = int(first.block());
    std::vector<ConvolveDescriptor> descs;
    IndexAllocator sourceSlots;
    IndexAllocator productSlots;
    IndexAllocator chunks;
    for (const Task* task : subLaunch.tasks()) {
        const auto& op = std::get<Convolve>(*task->op);
        const View& output = task->output;
        ConvolveDescriptor desc{.input = task->inputs[0],
                                .response = task->inputs[1],
                                .output = output,
                                .op = op,
                                .firstWindow = output.range.begin / block - op.partitions() + 1,
                                .partitions = int(op.partitions()),
                                .outputBlocks = int(chunksInRow(output, block))};
        desc.response.rows = std::clamp(desc.response.rows, 1, output.rows);
        desc.firstSource = sourceSlots.take(desc.responseSlots() + Frames(output.rows) * desc.windows());
        desc.firstProduct = productSlots.take(chunksIn(output, block));
        desc.firstChunk = chunks.take(chunksIn(output, keptChunkFrames));
        descs.push_back(desc);
    }
    const auto table = subLaunch.uploadDescriptors(descs);
    const FftSlots sources{subLaunch.allocateSlots(Frames(sourceSlots.total() + productSlots.total()) * (block + 1)),
                           2 * block, sourceSlots.total()};
    const FftSlots products = sources.part(sources.count, productSlots.total());
    subLaunch.launch(gatherSources, {sources.count, blockThreads}, table, sources);
    subLaunch.forward(sources);
    subLaunch.launch(sumProducts, {products.count * (block / blockThreads), blockThreads}, table, sources, products);
    subLaunch.inverse(products);
    subLaunch.launch(keepSecondHalves, {chunks.total(), blockThreads}, table, products);
}

} // namespace sonoloom::gpu
