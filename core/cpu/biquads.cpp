// Biquads. Each lane of a vector filters its own run of frames. A first pass finds what each run does to a state of
// zero, the true starting states follow in double by one small matrix for each run, and a second pass filters from
// them. Both passes are in float where the filter allows it, which puts twice as many runs in a vector.
#include "core/cpu/kernel_arrays.h"
#include "core/cpu/kernels.h"
#include "core/cpu/run_weights.h"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/cpu/biquads.cpp"
#include <hwy/foreach_target.h>

#include "core/cpu/vectors_inl.h"

HWY_BEFORE_NAMESPACE();
namespace sonoloom::cpu::HWY_NAMESPACE {
namespace {

// The frames of a run that are moved together. Shuffles within 128 bits are the cheap ones.
constexpr int quad = std::min(lanes, 4);

// Each 128 bits of the vector come from a run that is four after the one before.
template <class Tag>
HWY_INLINE hn::Vec<Tag> loadQuads(Tag tag, const float* source) {
#if HWY_TARGET != HWY_SCALAR
    if constexpr (hn::MaxLanes(Tag()) > quad) {
        const hn::Half<Tag> half;
        return hn::Combine(tag, loadQuads(half, source + hn::MaxLanes(half) * laneFrames), loadQuads(half, source));
    }
#endif
    return hn::LoadU(tag, source);
}

template <class Tag>
HWY_INLINE void storeQuads(hn::Vec<Tag> quads, Tag tag, float* target) {
#if HWY_TARGET != HWY_SCALAR
    if constexpr (hn::MaxLanes(Tag()) > quad) {
        const hn::Half<Tag> half;
        storeQuads(hn::LowerHalf(half, quads), half, target);
        return storeQuads(hn::UpperHalf(half, quads), half, target + hn::MaxLanes(half) * laneFrames);
    }
#endif
    hn::StoreU(quads, tag, target);
}

// Swaps runs and frames within each 128 bits.
HWY_INLINE void transposeQuads([[maybe_unused]] FloatVector (&rows)[quad]) {
#if HWY_TARGET != HWY_SCALAR
    const FloatVector evenLow = hn::InterleaveLower(floats, rows[0], rows[2]);
    const FloatVector evenHigh = hn::InterleaveUpper(floats, rows[0], rows[2]);
    const FloatVector oddLow = hn::InterleaveLower(floats, rows[1], rows[3]);
    const FloatVector oddHigh = hn::InterleaveUpper(floats, rows[1], rows[3]);
    rows[0] = hn::InterleaveLower(floats, evenLow, oddLow);
    rows[1] = hn::InterleaveUpper(floats, evenLow, oddLow);
    rows[2] = hn::InterleaveLower(floats, evenHigh, oddHigh);
    rows[3] = hn::InterleaveUpper(floats, evenHigh, oddHigh);
#endif
}

template <class Real, int Sections>
class BlockFilter {
    static constexpr bool inFloat = std::is_same_v<Real, float>;
    static constexpr int states = 2 * Sections;
    static constexpr int realLanes = inFloat || lanes == 1 ? lanes : lanes / 2;
    // Each frame waits for the one before, so a second vector of runs fills the wait.
    static constexpr int vectors = std::min(2, widestVector / realLanes);
    using Reals = hn::CappedTag<Real, realLanes>;
    using Vector = hn::Vec<Reals>;
    static constexpr Reals reals{};

public:
    static constexpr int runs = vectors * realLanes;

    // `upcoming` is the next block's input, to fetch into the cache meanwhile.
    static void filter(const RunWeights<Real>& weights, const float* input, float* output, const float* upcoming,
                       double* carried) {
        alignas(64) Real starts[states][runs];
        findStatesFromRest(weights, input, starts);
        chainStates(weights, starts, carried);
        filterRuns(weights.sections, input, output, upcoming, starts);
    }

private:
    static HWY_INLINE Vector loadReals(const float* source) {
        if constexpr (inFloat)
            return load(source);
        else
            return hn::PromoteTo(reals, hn::LoadU(hn::Rebind<float, Reals>(), source));
    }

    static void findStatesFromRest(const RunWeights<Real>& weights, const float* input, Real (&found)[states][runs]) {
        constexpr int together = std::clamp(Biquads::maxStates / states, 1, runs);
        const Real* shares = weights.shares;
        for (int first = 0; first < runs; first += together) {
            Vector sums[together * states];
#pragma GCC unroll 8
            for (Vector& sum : sums)
                sum = hn::Zero(reals);
            for (int frame = weights.firstFrame; frame < laneFrames; frame += realLanes) {
#pragma GCC unroll 8
                for (int index = 0; index < together * states; ++index)
                    sums[index] =
                        hn::MulAdd(hn::Load(reals, shares + index % states * laneFrames + frame),
                                   loadReals(input + (first + index / states) * laneFrames + frame), sums[index]);
            }
#pragma GCC unroll 8
            for (int index = 0; index < together * states; ++index)
                found[index % states][first + index / states] = hn::GetLane(hn::SumOfLanes(reals, sums[index]));
        }
    }

    // Replaces the state that each run leaves from rest by the state that it starts in. A section's state depends only
    // on itself and the sections before it.
    static void chainStates(const RunWeights<Real>& weights, Real (&found)[states][runs], double* carried) {
        std::array<double, states> start;
        std::copy_n(carried, states, start.begin());
        for (int run = 0; run < runs; ++run) {
            std::array<double, states> next;
#pragma GCC unroll 8
            for (int row = 0; row < states; ++row) {
                next[row] = std::exchange(found[row][run], Real(start[row]));
                if (weights.firstFrame > 0)
                    continue;
#pragma GCC unroll 8
                for (int column = 0; column <= (row | 1); ++column)
                    next[row] += weights.acrossRun[row][column] * start[column];
            }
            start = next;
        }
        std::ranges::copy(start, carried);
    }

    // StateSpace's output() and next(), across lanes.
    static HWY_INLINE Vector advance(const StateSpace<Real>* HWY_RESTRICT sections, Vector (&state)[states], Vector x) {
#pragma GCC unroll 4
        for (int index = 0; index < Sections; ++index) {
            const StateSpace<Real>& section = sections[index];
            const Vector first = state[2 * index];
            const Vector second = state[2 * index + 1];
            state[2 * index] =
                hn::MulAdd(hn::Set(reals, section.a), first, hn::MulAdd(hn::Set(reals, section.u), second, x));
            state[2 * index + 1] = hn::MulAdd(hn::Set(reals, section.d), second, first);
            x = hn::MulAdd(
                hn::Set(reals, section.direct), x,
                hn::MulAdd(hn::Set(reals, section.fromFirst), first, hn::Set(reals, section.fromSecond) * second));
        }
        return x;
    }

    // One frame of `lanes` runs, which in double take two vectors.
    static HWY_INLINE FloatVector filterFrame(const StateSpace<Real>* HWY_RESTRICT sections, Vector (*state)[states],
                                              FloatVector x) {
        if constexpr (inFloat) {
            return advance(sections, state[0], x);
        } else {
#if HWY_TARGET == HWY_SCALAR
            return hn::DemoteTo(floats, advance(sections, state[0], hn::PromoteTo(reals, x)));
#else
            const hn::Half<Floats> half;
            const Vector lower = advance(sections, state[0], hn::PromoteTo(reals, hn::LowerHalf(half, x)));
            const Vector upper = advance(sections, state[1], hn::PromoteTo(reals, hn::UpperHalf(half, x)));
            return hn::Combine(floats, hn::DemoteTo(half, upper), hn::DemoteTo(half, lower));
#endif
        }
    }

    static void filterRuns(const StateSpace<Real>* HWY_RESTRICT sections, const float* input, float* output,
                           const float* upcoming, const Real (&starts)[states][runs]) {
        Vector state[vectors][states];
#pragma GCC unroll 16
        for (int index = 0; index < vectors * states; ++index)
            state[index / states][index % states] =
                hn::Load(reals, starts[index % states] + index / states * realLanes);
        for (int frame = 0; frame < laneFrames; frame += quad) {
#pragma GCC unroll 4
            for (int line = 0; line < quad * runs; line += widestVector)
                __builtin_prefetch(upcoming + frame * runs + line, 0, 2);
#pragma GCC unroll 2
            for (int first = 0; first < runs; first += lanes) {
                FloatVector rows[quad];
#pragma GCC unroll 4
                for (int row = 0; row < quad; ++row)
                    rows[row] = loadQuads(floats, input + (first + row) * laneFrames + frame);
                transposeQuads(rows);
#pragma GCC unroll 4
                for (FloatVector& row : rows)
                    row = filterFrame(sections, state + first / realLanes, row);
                transposeQuads(rows);
#pragma GCC unroll 4
                for (int row = 0; row < quad; ++row)
                    storeQuads(rows[row], floats, output + (first + row) * laneFrames + frame);
            }
        }
    }
};

template <class Real>
void filterRows(const Biquads& op, const Task& task, const KernelArrays<Biquads>& arrays) {
    constexpr Frames blockFrames = Frames{laneFrames} * BlockFilter<Real, 1>::runs;
    constexpr std::array bySections{BlockFilter<Real, 1>::filter, BlockFilter<Real, 2>::filter,
                                    BlockFilter<Real, 3>::filter, BlockFilter<Real, 4>::filter};
    static_assert(bySections.size() == Biquads::maxSections && Biquads::grain % blockFrames == 0);
    const RunWeights<Real> weights(op, reinterpret_cast<Real*>(arrays.shares));
    const FrameRange range = task.output.range;
    for (int row = 0; row < task.output.rows; ++row) {
        double* carried = static_cast<double*>(task.carry) + row * Biquads::maxStates;
        if (range.begin == 0)
            weights.settle(carried, *task.inputs[0].at(row, 0));
        for (Frames begin = range.begin; begin < range.end; begin += blockFrames) {
            const FrameRange block{begin, begin + blockFrames};
            const float* in = paddedRow(task.inputs[0], row, block, arrays.lastBlock);
            float* out = task.output.at(row, begin);
            float* filtered = range.holds(block) ? out : arrays.lastBlock;
            const float* next = block.end + blockFrames <= range.end ? task.inputs[0].at(row, block.end) : filtered;
            bySections[op.count - 1](weights, in, filtered, next, carried);
            if (!range.holds(block))
                std::copy_n(arrays.lastBlock, range.end - begin, out);
        }
    }
}

} // namespace

void runBiquads(const Biquads& op, const Task& task, Scratch scratch) {
    const KernelArrays<Biquads> arrays(op, task, scratch);
    // Without fused multiply-adds, a slow filter in float loses up to 40 dB more on a constant input.
    if (HWY_NATIVE_FMA && runsFitFloat(op))
        filterRows<float>(op, task, arrays);
    else
        filterRows<double>(op, task, arrays);
}

} // namespace sonoloom::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
SONOLOOM_DEFINE_RUN(void, Biquads, runBiquads)
#endif
