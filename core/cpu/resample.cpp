// Resample: low-passes and oversamples each block by FFT, and interpolates with a windowed sinc. At a ratio of small
// whole numbers, the FFTs' sizes have that ratio, and the inverse gives the outputs themselves.
#include "core/cpu/kernel_arrays.h"
#include "core/cpu/kernels.h"

#include <cmath>
#include <numbers>
#include <numeric>
#include <optional>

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

// Every `inputs` frames become `outputs` frames, and an FFT spans `periods` of them.
struct Fraction {
    int inputs = 1;
    int outputs = 1;
    int periods = 0;
};

bool hasOnlyFactors(int number, std::initializer_list<int> primes) {
    for (const int prime : primes)
        while (number % prime == 0)
            number /= prime;
    return number == 1;
}

// Nothing if the FFTs would be too large, or have a factor that FFTW is slow with.
std::optional<Fraction> fractionOf(const Resample& op) {
    using Arrays = KernelArrays<Resample>;
    constexpr int mostOutputs = 320;
    const double ratio = op.ratio();
    int outputs = 1;
    while (outputs <= mostOutputs && std::abs(ratio * outputs - std::round(ratio * outputs)) > 1e-15 * outputs)
        ++outputs;
    const auto inputs = int(std::lround(ratio * outputs));
    if (outputs > mostOutputs || inputs == 0 || !hasOnlyFactors(inputs * outputs, {2, 3, 5, 7, 11, 13}))
        return std::nullopt;
    // With few outputs, as from 44.1 to 16 kHz, a slower forward FFT costs more than the interpolation that it saves.
    if (inputs > 2 * outputs && !hasOnlyFactors(inputs, {2, 3, 5}))
        return std::nullopt;
    // An FFT starts on a whole period, which may be this long before the block. Blocks start on multiples of 16.
    const int leastSize = Resample::fftSize + inputs - std::gcd(inputs, 16);
    for (int periods = int(ceilDivide(leastSize, inputs));
         inputs * periods <= Arrays::largestForwardSize && outputs * periods <= Arrays::largestSize; ++periods)
        if (inputs * periods % 4 == 0 && outputs * periods % 64 == 0 && hasOnlyFactors(periods, {2, 3, 5}))
            return Fraction{inputs, outputs, periods};
    return std::nullopt;
}

// Low-passes `samples` in place, and changes their count.
class BlockResampler {
public:
    BlockResampler(Resample op, const KernelArrays<Resample>& arrays, int inputSize, int outputSize)
        : m_arrays(arrays), m_forward(RealFft::ofSize(inputSize)), m_inverse(RealFft::ofSize(outputSize)),
          m_spectrum(Spectrum::in(arrays.spectrum, KernelArrays<Resample>::largestSize)),
          m_bins(std::min(inputSize, outputSize) / 2 + 1) {
        std::fill_n(arrays.spectrum, Spectrum::floatsFor(KernelArrays<Resample>::largestSize), 0.0F);
        // gainAt() counts the bins of the usual size.
        op.bandwidth *= float(inputSize) / Resample::fftSize;
        for (int bin = 0; bin < m_bins; ++bin)
            arrays.gains[bin] = op.gainAt(bin) / float(inputSize);
    }

    void run() const {
        m_forward.forward(m_arrays.samples, m_spectrum, m_arrays.work);
        for (float* values : {m_spectrum.real, m_spectrum.imaginary})
            transform(
                values, m_bins, [](FloatVector x, FloatVector gain) HWY_ATTR { return x * gain; }, values,
                m_arrays.gains);
        m_inverse.inverse(m_spectrum, m_arrays.samples, m_arrays.work);
    }

private:
    const KernelArrays<Resample>& m_arrays;
    RealFft m_forward;
    RealFft m_inverse;
    Spectrum m_spectrum;
    int m_bins;
};

} // namespace

void runResample(const Resample& op, const Task& task, Scratch scratch) {
    constexpr int size = Resample::fftSize;
    const KernelArrays<Resample> arrays(op, task, scratch);
    const std::optional<Fraction> exact = fractionOf(op);
    const Fraction fraction = exact.value_or(Fraction{.outputs = op.oversampling, .periods = size});
    const int inputSize = fraction.inputs * fraction.periods;
    const BlockResampler resampler(op, arrays, inputSize, fraction.outputs * fraction.periods);

    const std::uint64_t step = fixedPoint(op.step, op.oversampling);
    const FrameRange range = task.output.range;
    for (Frames block = op.blockOf(range.begin), last = op.blockOf(range.end - 1); block <= last; ++block) {
        // Places count from the block's first output, not the tile's, so that they round alike in any tile.
        const Frames first = firstOutputOf(op, block);
        const FrameRange part = range.within({first, firstOutputOf(op, block + 1)});
        const Frames begin = op.blockBegin(block);
        Position start = op.positionOf(first);
        start.whole -= begin;
        const std::uint64_t place = fixedPoint(start, op.oversampling) + std::uint64_t(part.begin - first) * step;
        const Frames period = floorDivide(begin, fraction.inputs);
        for (int row = 0; row < task.output.rows; ++row) {
            float* samples = std::fill_n(arrays.samples, begin - period * fraction.inputs, 0.0F);
            copyPadded(task.inputs[0], row, {begin, begin + size}, samples);
            std::fill(samples + size, arrays.samples + inputSize, 0.0F);
            resampler.run();
            float* out = task.output.at(row, part.begin);
            if (exact)
                std::copy_n(arrays.samples + (part.begin - period * fraction.outputs), part.size(), out);
            else
                interpolate(arrays.samples, place, step, out, part.size());
        }
    }
}

} // namespace sonoloom::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
SONOLOOM_DEFINE_RUN(void, Resample, runResample)
#endif
