// Resample: low-passes and oversamples each block by FFT, and interpolates with a windowed sinc.
#include "core/cpu/kernel_arrays.h"
#include "core/cpu/kernels.h"

#include <cmath>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/cpu/resample.cpp"
#include <hwy/foreach_target.h>

#include "core/cpu/vectors_inl.h"

HWY_BEFORE_NAMESPACE();
namespace sonoloom::cpu::HWY_NAMESPACE {
namespace {

// Places within one oversampled block are fixed-point numbers with this many bits of fraction.
constexpr int fractionBits = 48;

constexpr int width = Resample::sincWidth;
constexpr int phaseBits = 8;
constexpr int phaseCount = 1 << phaseBits;

std::uint64_t fixedPoint(Position position, int oversampling) {
    return ((std::uint64_t(position.whole) << fractionBits) + (position.fraction >> (64 - fractionBits))) *
           std::uint64_t(oversampling);
}

Frames firstOutputOf(const Resample& op, Frames block) {
    Frames frame = std::max(Frames{0}, Frames(double(block * op.hop()) / op.ratio()) - 2);
    while (op.blockOf(frame) < block)
        ++frame;
    return frame;
}

double kaiserSinc(double distance) {
    constexpr double beta = 12.6;
    const double edge = distance / (width / 2.0);
    const double angle = std::numbers::pi * distance;
    const double window = std::cyl_bessel_i(0.0, beta * std::sqrt(1 - edge * edge)) / std::cyl_bessel_i(0.0, beta);
    return (distance == 0 ? 1 : std::sin(angle) / angle) * window;
}

// For a place i + f in an oversampled block, the weights of samples i - 7 to i + 8. The top bits of f pick a phase, and
// the rest blend it with the next.
struct PhaseTable {
    alignas(64) float weights[(phaseCount + 1) * width]; // A row for each phase.

    PhaseTable() {
        constexpr int centre = width / 2 - 1;
        for (int point = 0; point < width; ++point) {
            double weight = 0;
            for (int phase = 0; phase < phaseCount; ++phase) {
                weight = kaiserSinc(point - centre - double(phase) / phaseCount);
                weights[phase * width + point] = float(weight);
            }
            // The last row is rounded as a step from the one before. Rounding it directly would change last bits.
            weights[phaseCount * width + point] = float(weight) + float(kaiserSinc(point - centre - 1) - weight);
        }
    }
};

void interpolate(const float* samples, std::uint64_t place, std::uint64_t step, float* out, Frames count) {
    constexpr int chunkFrames = 128;
    constexpr int blendBits = 32 - phaseBits;
    static const PhaseTable table;
    const hn::RebindToUnsigned<Floats> words;
    const hn::RebindToSigned<Floats> integers;
    samples -= width / 2 - 1;
    alignas(64) std::uint32_t wholes[chunkFrames];
    alignas(64) std::uint32_t phases[chunkFrames];
    alignas(64) float blends[chunkFrames];
    for (Frames done = 0; done < count; done += chunkFrames) {
        for (int index = 0; index < chunkFrames; ++index, place += step) {
            wholes[index] = std::uint32_t(place >> fractionBits);
            phases[index] = std::uint32_t(place >> (fractionBits - 32));
        }
        for (int index = 0; index < chunkFrames; index += lanes) {
            const auto fractions = hn::Load(words, phases + index);
            const auto blendSteps = hn::BitCast(integers, fractions & hn::Set(words, (1U << blendBits) - 1));
            store(hn::ConvertTo(floats, blendSteps) * splat(1.0F / (1U << blendBits)), blends + index);
            hn::Store(hn::ShiftRight<blendBits>(fractions) * hn::Set(words, width), words, phases + index);
        }
        Frames next = 0;
        auto nextProducts = [&]() HWY_ATTR {
            const float* window = samples + wholes[next];
            const float* weights = table.weights + phases[next];
            const FloatVector blend = splat(blends[next++]);
            const auto weightsAt = [&](int point) HWY_ATTR {
                const FloatVector before = load(weights + point);
                return hn::MulAdd(blend, load(weights + width + point) - before, before);
            };
            FloatVector products = weightsAt(0) * load(window);
#pragma GCC unroll 4
            for (int point = lanes; point < width; point += lanes)
                products = hn::MulAdd(weightsAt(point), load(window + point), products);
            return products;
        };
        // The last vector may look a few steps past the block's last output, which the margin has room for.
        for (Frames frame = done; frame < std::min(count, done + chunkFrames); frame += lanes)
            storeFirst(sumEach(nextProducts), out + frame, count - frame);
    }
}

} // namespace

void runResample(const Resample& op, const Task& task, Scratch scratch) {
    constexpr int size = Resample::fftSize;
    constexpr Frames bins = Spectrum::paddedBins(size);
    const KernelArrays<Resample> arrays(op, task, scratch);
    const RealFft forward = RealFft::ofSize(size);
    const RealFft inverse = RealFft::ofSize(size * op.oversampling);
    const Spectrum spectrum = Spectrum::in(arrays.spectrum, KernelArrays<Resample>::largestSize);
    std::fill_n(arrays.spectrum, Spectrum::floatsFor(KernelArrays<Resample>::largestSize), 0.0F);
    for (int bin = 0; bin < bins; ++bin)
        arrays.gains[bin] = op.gainAt(bin) / size;

    const std::uint64_t step = fixedPoint(op.step, op.oversampling);
    const FrameRange range = task.output.range;
    for (Frames block = op.blockOf(range.begin), last = op.blockOf(range.end - 1); block <= last; ++block) {
        // Places count from the block's first output, not the tile's, so that they round alike in any tile.
        const Frames first = firstOutputOf(op, block);
        const FrameRange part = range.within({first, firstOutputOf(op, block + 1)});
        Position start = op.positionOf(first);
        start.whole -= op.blockBegin(block);
        const std::uint64_t place = fixedPoint(start, op.oversampling) + std::uint64_t(part.begin - first) * step;
        for (int row = 0; row < task.output.rows; ++row) {
            copyPadded(task.inputs[0], row, {op.blockBegin(block), op.blockBegin(block) + size}, arrays.samples);
            forward.forward(arrays.samples, spectrum, arrays.work);
            for (float* values : {spectrum.real, spectrum.imaginary})
                transform(
                    values, bins, [](FloatVector x, FloatVector gain) HWY_ATTR { return x * gain; }, values,
                    arrays.gains);
            inverse.inverse(spectrum, arrays.samples, arrays.work);
            interpolate(arrays.samples, place, step, task.output.at(row, part.begin), part.size());
        }
    }
}

} // namespace sonoloom::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
SONOLOOM_DEFINE_RUN(void, Resample, runResample)
#endif
