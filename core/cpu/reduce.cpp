// Reduce. Sums are in float within a grain, and in double from one grain to the next.
#include "core/cpu/kernels.h"

#include <bit>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/cpu/reduce.cpp"
#include <hwy/foreach_target.h>

#include "core/cpu/vectors_inl.h"

HWY_BEFORE_NAMESPACE();
namespace sonoloom::cpu::HWY_NAMESPACE {
namespace {

// Four running values hide the latency of `combine`.
template <class Combine>
HWY_INLINE void fold(const float* samples, Frames count, FloatVector (&running)[4], Combine combine) {
    running[0] = running[1] = running[2] = running[3] = hn::Zero(floats);
    Frames index = 0;
    for (; index + 4 * lanes <= count; index += 4 * lanes) {
#pragma GCC unroll 4
        for (int part = 0; part < 4; ++part)
            running[part] = combine(running[part], load(samples + index + part * lanes));
    }
    for (; index < count; index += lanes)
        running[0] = combine(running[0], loadFirst(samples + index, count - index));
}

double energyOf(const float* samples, Frames count) {
    FloatVector sums[4];
    fold(samples, count, sums, [](FloatVector sum, FloatVector x) HWY_ATTR { return hn::MulAdd(x, x, sum); });
    return sumOf((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

double totalOf(const float* samples, Frames count) {
    FloatVector sums[4];
    fold(samples, count, sums, [](FloatVector sum, FloatVector x) HWY_ATTR { return sum + x; });
    return sumOf((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

double peakOf(const float* samples, Frames count) {
    PeakTracker tracker;
    Frames index = 0;
    for (; index + lanes <= count; index += lanes)
        tracker.add(load(samples + index));
    tracker.add(loadFirst(samples + index, count - index));
    return tracker.peak();
}

void measureWindows(const Reduce& op, const View& input, double* results) {
    for (int row = 0; row < input.rows; ++row)
        for (Frames begin = input.range.begin; begin < input.range.end; begin += op.window)
            results[row * op.windows + begin / op.window] =
                energyOf(input.at(row, begin), std::min(op.window, input.range.end - begin));
}

void findNonFinite(const View& input, double* results) {
    for (int row = 0; row < input.rows; ++row) {
        const std::span samples(input.row(row), std::size_t(input.range.size()));
        const auto found = std::ranges::find_if(samples, [](float sample) { return !std::isfinite(sample); });
        if (results[row] == 0 && found != samples.end())
            results[row] = double(input.range.begin + (found - samples.begin()) + 1);
    }
}

constexpr hn::RebindToUnsigned<Floats> words;
// Neighbours often share their top digit, and several counters for each let the increments overlap.
constexpr int topCounters = 4;
using Counts = std::array<std::uint32_t, topCounters * Reduce::digitValues>;

// Reduce::keyOf(), across lanes.
HWY_INLINE auto keysOf(FloatVector samples, bool ofMagnitude) {
    const auto bits = hn::BitCast(words, ofMagnitude ? hn::Abs(samples) : samples);
    const auto sign = hn::BitCast(words, hn::ShiftRight<31>(hn::BitCast(hn::RebindToSigned<Floats>(), bits)));
    return bits ^ (sign | hn::Set(words, Reduce::signBit));
}

void countTopDigits(const Reduce& op, const float* samples, Frames count, Counts& counts) {
    const auto counters = laneNumbers(words) & hn::Set(words, topCounters - 1);
    std::uint32_t places[Reduce::grain];
    for (Frames index = 0; index < count; index += lanes)
        hn::StoreU(
            hn::ShiftRightSame(keysOf(loadFirst(samples + index, count - index), op.ofMagnitude), op.digitShift()) *
                    hn::Set(words, topCounters) +
                counters,
            words, places + index);
#pragma GCC unroll 8
    for (Frames index = 0; index < count; ++index)
        ++counts[places[index]];
}

// Few samples match, so they are marked in a word and then visited. Highway's Compress() would copy a table of 1 KiB at
// each call where there is no AVX-512.
void countLaterDigits(const Reduce& op, const float* samples, Frames count, std::array<double, 2> prefixes,
                      Counts& counts) {
    constexpr Frames markedFrames = 64;
    const auto first = std::uint32_t(prefixes[0]);
    const auto second = std::uint32_t(prefixes[1]);
    const int shift = op.digitShift() + op.digitBits();
    const bool ofMagnitude = op.ofMagnitude;
    float padded[markedFrames] = {};
    for (Frames begin = 0; begin < count; begin += markedFrames) {
        const float* run = samples + begin;
        const Frames frames = std::min(markedFrames, count - begin);
        if (frames < markedFrames)
            run = std::copy_n(run, frames, padded) - frames;
        std::uint64_t marks = 0;
#pragma GCC unroll 16
        for (int index = 0; index < markedFrames; index += lanes) {
            const auto found = hn::ShiftRightSame(keysOf(load(run + index), ofMagnitude), shift);
            std::uint8_t bits[8] = {};
            hn::StoreMaskBits(words, hn::Or(found == hn::Set(words, first), found == hn::Set(words, second)), bits);
            marks |= std::uint64_t(bits[0] | bits[1] << 8) << index;
        }
        for (marks &= ~std::uint64_t{0} >> (markedFrames - frames); marks != 0; marks &= marks - 1) {
            const std::uint32_t key = op.keyOf(run[std::countr_zero(marks)]);
            counts[op.digitOf(key)] += op.prefixOf(key) == first ? 1 : 0;
            counts[Reduce::digitValues + op.digitOf(key)] += op.prefixOf(key) == second ? 1 : 0;
        }
    }
}

void countDigits(const Reduce& op, const View& input, std::array<double, 2> prefixes, double* results) {
    // Few enough frames for the counts to fit in 32 bits.
    constexpr Frames framesPerCount = Frames{1} << 30;
    for (int row = 0; row < input.rows; ++row) {
        for (Frames counted = input.range.begin; counted < input.range.end; counted += framesPerCount) {
            const Frames end = std::min(input.range.end, counted + framesPerCount);
            Counts counts{};
            for (Frames begin = counted; begin < end; begin += Reduce::grain) {
                const Frames count = std::min(Reduce::grain, end - begin);
                if (op.pass == 0)
                    countTopDigits(op, input.at(row, begin), count, counts);
                else
                    countLaterDigits(op, input.at(row, begin), count, prefixes, counts);
            }
            if (op.pass == 0)
                for (int digit = 0; digit < Reduce::digitValues; ++digit)
                    results[digit] +=
                        std::accumulate(&counts[digit * topCounters], &counts[digit * topCounters] + topCounters, 0U);
            else
                for (int index = 0; index < 2 * Reduce::digitValues; ++index)
                    results[index] += counts[index];
        }
    }
}

} // namespace

bool runReduce(const Reduce& op, const Task& task, Scratch /*scratch*/) {
    using enum Reduce::Measure;
    const View input = task.inputs[0].part(task.output.range);
    auto* results = static_cast<double*>(task.carry);
    if (input.range.begin == 0 && op.measure != Windows)
        std::fill_n(results, op.resultCount(input.rows), 0.0);
    if (op.measure == Windows)
        measureWindows(op, input, results);
    if (op.measure == Digits)
        countDigits(op, input, task.scalars, results);
    if (op.measure == NonFinite)
        findNonFinite(input, results);
    if (op.measure == Windows || op.measure == Digits || op.measure == NonFinite)
        return false;
    const auto measure = op.measure == Energy ? energyOf : op.measure == Sum ? totalOf : peakOf;
    bool finite = true;
    for (int row = 0; row < input.rows; ++row) {
        for (Frames begin = input.range.begin; begin < input.range.end; begin += Reduce::grain) {
            const double value = measure(input.at(row, begin), std::min(Reduce::grain, input.range.end - begin));
            results[row] = op.measure == Peak ? std::max(results[row], value) : results[row] + value;
            finite = finite && std::isfinite(value);
        }
    }
    return finite;
}

} // namespace sonoloom::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
SONOLOOM_DEFINE_RUN(bool, Reduce, runReduce)
#endif
