// Mel. Each frame has an FFT of its own. As many spectra as a vector has lanes are then transposed, so that a band is
// summed for all those frames at once, and written to its output row with one store.
#include "core/cpu/kernel_arrays.h"
#include "core/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/cpu/mel.cpp"
#include <hwy/foreach_target.h>

#include "core/cpu/vectors_inl.h"

HWY_BEFORE_NAMESPACE();
namespace sonoloom::cpu::HWY_NAMESPACE {
namespace {

// The frame's samples, with one before them and a vector after them that may be read but mean nothing.
const float* samplesOf(const Mel::Cut& cut, const View& input, Frames frame, float* spare) {
    const Frames begin = cut.beginOf(frame);
    if (input.range.holds(FrameRange{begin - 1, begin + cut.length + lanes}))
        return input.at(0, begin);
    for (int index = 0; index < cut.length; ++index)
        spare[index + 1] = cut.sampleAt(input, begin + index);
    return spare + 1;
}

void shapeFrame(const Mel& op, const float* samples, const float* window, float* shaped) {
    const int whole = op.cut.length / lanes * lanes;
    const auto inTail = hn::FirstN(floats, std::size_t(op.cut.length - whole));
    float mean = 0;
    if (op.removesMean) {
        FloatVector sum = hn::IfThenElseZero(inTail, load(samples + whole));
        for (int index = 0; index < whole; index += lanes)
            sum += load(samples + index);
        mean = sumOf(sum) / float(op.cut.length);
    }
    const FloatVector offset = splat(mean);
    const FloatVector share = splat(op.preemphasis);
    const auto shapedAt = [&](int index) HWY_ATTR {
        return hn::NegMulAdd(share, load(samples + index - 1) - offset, load(samples + index) - offset) *
               load(window + index);
    };
    for (int index = 0; index < whole; index += lanes)
        store(shapedAt(index), shaped + index);
    store(hn::IfThenElseZero(inTail, shapedAt(whole)), shaped + whole);
    shaped[0] = (samples[0] - mean) * (1 - op.preemphasis) * window[0];
}

// From a row of bins for each lane to a vector of lanes for each bin.
void transposeSpectra(const float* byFrame, int bins, float* byBin) {
    for (int bin = 0; bin < bins; bin += lanes) {
        FloatVector block[lanes];
#pragma GCC unroll 16
        for (int lane = 0; lane < lanes; ++lane)
            block[lane] = load(byFrame + lane * bins + bin);
        transpose(block);
#pragma GCC unroll 16
        for (int lane = 0; lane < lanes; ++lane)
            store(block[lane], byBin + (bin + lane) * lanes);
    }
}

void sumBands(const Mel& op, const float* byBin, const View& output, Frames first) {
    for (int row = 0; row < output.rows; ++row) {
        const Mel::Band band = op.bands[row];
        const float* weights = op.weights.data() + band.firstWeight;
        FloatVector sum = hn::Zero(floats);
        for (int index = 0; index < band.count; ++index)
            sum = hn::MulAdd(splat(weights[index]), load(byBin + (band.firstBin + index) * lanes), sum);
        storeFirst(sum, output.at(row, first), output.range.end - first);
    }
}

} // namespace

void runMel(const Mel& op, const Task& task, Scratch scratch) {
    const KernelArrays<Mel> arrays(op, task, scratch);
    // Lanes and padding that are never written must still hold numbers.
    std::fill(arrays.window, arrays.byBin, 0.0F);
    std::ranges::copy(op.window, arrays.window);
    const RealFft fft = RealFft::ofSize(op.fftSize);
    const Spectrum spectrum{arrays.real, arrays.imaginary};
    const FrameRange range = task.output.range;
    for (Frames first = range.begin; first < range.end; first += lanes) {
        for (int lane = 0; lane < std::min<Frames>(lanes, range.end - first); ++lane) {
            shapeFrame(op, samplesOf(op.cut, task.inputs[0], first + lane, arrays.spare), arrays.window, arrays.shaped);
            fft.forward(arrays.shaped, spectrum, arrays.work);
            float* levels = arrays.byFrame + lane * arrays.bins;
            for (int bin = 0; bin < arrays.bins; bin += lanes) {
                const FloatVector level = power(loadBins(spectrum, bin));
                store(op.ofMagnitude ? hn::Sqrt(level) : level, levels + bin);
            }
        }
        transposeSpectra(arrays.byFrame, arrays.bins, arrays.byBin);
        sumBands(op, arrays.byBin, task.output, first);
    }
}

} // namespace sonoloom::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
SONOLOOM_DEFINE_RUN(void, Mel, runMel)
#endif
