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

HWY_INLINE void addProduct(ComplexVector& sum, const ComplexVector& a, const ComplexVector& b) {
    sum.real = hn::NegMulAdd(a.imaginary, b.imaginary, hn::MulAdd(a.real, b.real, sum.real));
    sum.imaginary = hn::MulAdd(a.imaginary, b.real, hn::MulAdd(a.real, b.imaginary, sum.imaginary));
}

// The spectra of input blocks, of which the last `size` are kept.
struct Ring {
    float* spectra;
    Frames fftSize;
    Frames size;

    Frames slotOf(Frames index) const { return (index + size) % size; }
    Spectrum at(Frames slot) const { return Spectrum::in(spectra, fftSize, slot); }
};

// Sums `partitions` into output blocks `index` and `index + 1`. The spectra outgrow the first-level cache, and so each
// that is loaded serves both blocks.
void sumPartitions(const KernelArrays<Convolve>& arrays, Ring ring, Frames index, FrameRange partitions) {
    constexpr int vectors = lanes < widestVector ? 2 : 1;
    const Frames latest = ring.slotOf(index + 1 - partitions.begin);
    float* const response = arrays.response;
    float* const results = arrays.sums;
    for (Frames bin = 0; bin <= ring.fftSize / 2; bin += vectors * lanes) {
        ComplexVector sums[vectors][2];
        ComplexVector later[vectors];
#pragma GCC unroll 2
        for (int part = 0; part < vectors; ++part) {
            sums[part][0] = sums[part][1] = {hn::Zero(floats), hn::Zero(floats)};
            later[part] = loadBins(ring.at(latest), bin + part * lanes);
        }
        for (Frames partition = partitions.begin, slot = latest; partition < partitions.end; ++partition) {
            slot = (slot == 0 ? ring.size : slot) - 1;
#pragma GCC unroll 2
            for (int part = 0; part < vectors; ++part) {
                const ComplexVector weights =
                    loadBins(Spectrum::in(response, ring.fftSize, partition), bin + part * lanes);
                addProduct(sums[part][1], later[part], weights);
                later[part] = loadBins(ring.at(slot), bin + part * lanes);
                addProduct(sums[part][0], later[part], weights);
            }
        }
#pragma GCC unroll 4
        for (int each = 0; each < 2 * vectors; ++each)
            storeBins(sums[each / 2][each % 2], Spectrum::in(results, ring.fftSize, each % 2), bin + each / 2 * lanes);
    }
}

void convolveRow(const Convolve& op, const Task& task, int row, const RealFft& fft,
                 const KernelArrays<Convolve>& arrays) {
    const View& input = task.inputs[0];
    const FrameRange range = task.output.range;
    const Frames block = op.block();
    const FrameRange blocks{range.begin / block, ceilDivide(range.end, block)};
    const Ring ring{arrays.recent, arrays.fftSize, op.partitions() + 1};
    const auto windowOf = [&](Frames index) { return FrameRange{op.windowBegin(index), op.windowBegin(index + 2)}; };
    const auto isSilent = [&](Frames index) {
        return index >= blocks.end || windowOf(index).within(input.range).empty();
    };

    Frames unseen = blocks.begin - op.partitions() + 1;
    for (Frames index = blocks.begin; index < blocks.end; index += 2) {
        for (; unseen <= index + 1; ++unseen) {
            const Spectrum spectrum = ring.at(ring.slotOf(unseen));
            if (isSilent(unseen)) {
                std::fill_n(spectrum.real, Spectrum::floatsFor(arrays.fftSize), 0.0F);
                continue;
            }
            copyPadded(input, row, windowOf(unseen), arrays.samples);
            fft.forward(arrays.samples, spectrum, arrays.work);
        }
        // Silence adds exact zeros, so the bits do not depend on how much of it is left out.
        FrameRange sounding{0, op.partitions()};
        const auto addsNothing = [&](Frames partition) {
            return isSilent(index - partition) && isSilent(index + 1 - partition);
        };
        while (!sounding.empty() && addsNothing(sounding.begin))
            ++sounding.begin;
        while (!sounding.empty() && addsNothing(sounding.end - 1))
            --sounding.end;
        sumPartitions(arrays, ring, index, sounding);
        for (Frames each = index; each < std::min(index + 2, blocks.end); ++each) {
            fft.inverse(Spectrum::in(arrays.sums, arrays.fftSize, each - index), arrays.samples, arrays.work);
            std::copy_n(arrays.samples + block, std::min(block, range.end - each * block),
                        task.output.at(row, each * block));
        }
    }
}

} // namespace

void runConvolve(const Convolve& op, const Task& task, Scratch scratch) {
    const KernelArrays<Convolve> arrays(op, task, scratch);
    const RealFft fft = RealFft::ofSize(int(arrays.fftSize));
    const View& response = task.inputs[1];
    for (int row = 0; row < task.output.rows; ++row) {
        if (row == 0 || response.rows > 1)
            transformResponse(op, response, row % response.rows, fft, arrays);
        convolveRow(op, task, row, fft, arrays);
    }
}

} // namespace sonoloom::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
SONOLOOM_DEFINE_RUN(void, Convolve, runConvolve)
#endif
