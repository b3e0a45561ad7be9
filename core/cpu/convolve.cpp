// Convolve. The spectra of recent input blocks are kept in a ring, one for each partition of the response.
#include "core/cpu/kernel_arrays.h"
#include "core/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/cpu/convolve.cpp"
#include <hwy/foreach_target.h>

#include "core/cpu/vectors_inl.h"

HWY_BEFORE_NAMESPACE();
namespace sonoloom::cpu::HWY_NAMESPACE {
namespace {

// The inverse FFT's gain is taken out here, once, rather than from every block.
void transformResponse(const Convolve& op, const View& response, int row, const RealFft& fft,
                       const KernelArrays<Convolve>& arrays) {
    const Frames block = op.block();
    const FloatVector scale = splat(1.0F / float(arrays.fftSize));
    std::fill_n(arrays.samples + block, block, 0.0F);
    for (Frames partition = 0; partition < op.partitions(); ++partition) {
        const FrameRange part{partition * block, (partition + 1) * block};
        transform(
            arrays.samples, block, [&](FloatVector x) HWY_ATTR { return x * scale; },
            paddedRow(response, row, part, arrays.samples));
        fft.forward(arrays.samples, Spectrum::in(arrays.response, arrays.fftSize, partition), arrays.work);
    }
}

template <bool Adds>
void multiplyInto(const Spectrum& sum, const Spectrum& left, const Spectrum& right, Frames bins) {
    for (Frames bin = 0; bin < bins; bin += lanes) {
        ComplexVector product = times(loadBins(left, bin), loadBins(right, bin));
        if constexpr (Adds)
            product = {product.real + load(sum.real + bin), product.imaginary + load(sum.imaginary + bin)};
        storeBins(product, sum, bin);
    }
}

} // namespace

void runConvolve(const Convolve& op, const Task& task, Scratch scratch) {
    const KernelArrays<Convolve> arrays(op, task, scratch);
    const RealFft fft = RealFft::ofSize(int(arrays.fftSize));
    const View& input = task.inputs[0];
    const View& response = task.inputs[1];
    const Frames block = op.block();
    const Frames partitions = op.partitions();
    const Frames firstBlock = task.output.range.begin / block;
    const Spectrum sum = Spectrum::in(arrays.sum, arrays.fftSize);
    const auto windowOf = [&](Frames index) { return FrameRange{op.windowBegin(index), op.windowBegin(index + 2)}; };
    const auto isSilent = [&](Frames index) { return windowOf(index).within(input.range).empty(); };
    const auto recent = [&](Frames index) {
        return Spectrum::in(arrays.recent, arrays.fftSize, (index + partitions) % partitions);
    };

    for (int row = 0; row < task.output.rows; ++row) {
        if (row == 0 || response.rows > 1)
            transformResponse(op, response, row % response.rows, fft, arrays);
        for (Frames index = firstBlock - partitions + 1; index * block < task.output.range.end; ++index) {
            if (!isSilent(index)) {
                copyPadded(input, row, windowOf(index), arrays.samples);
                fft.forward(arrays.samples, recent(index), arrays.work);
            }
            if (index < firstBlock)
                continue;
            bool sounding = false;
            for (Frames partition = 0; partition < partitions; ++partition) {
                if (isSilent(index - partition))
                    continue;
                const auto multiply = sounding ? multiplyInto<true> : multiplyInto<false>;
                multiply(sum, recent(index - partition), Spectrum::in(arrays.response, arrays.fftSize, partition),
                         block + 1);
                sounding = true;
            }
            if (sounding)
                fft.inverse(sum, arrays.samples, arrays.work);
            else
                std::fill_n(arrays.samples + block, block, 0.0F);
            const Frames count = std::min(block, task.output.range.end - index * block);
            std::copy_n(arrays.samples + block, count, task.output.at(row, index * block));
        }
    }
}

} // namespace sonoloom::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
SONOLOOM_DEFINE_RUN(void, Convolve, runConvolve)
#endif
