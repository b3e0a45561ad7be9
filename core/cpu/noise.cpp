// Noise: Philox and Box-Muller in vectors, a chunk at a time.
#include "core/cpu/kernels.h"

#include <Random123/philox.h>

#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/cpu/noise.cpp"
#include <hwy/foreach_target.h>

#include "core/cpu/vectors_inl.h"

HWY_BEFORE_NAMESPACE();
namespace sonoloom::cpu::HWY_NAMESPACE {
namespace {

constexpr hn::RebindToUnsigned<Floats> words;
constexpr hn::RebindToSigned<Floats> integers;
using WordVector = hn::Vec<hn::RebindToUnsigned<Floats>>;

// -2 ln(Noise::uniform()). The polynomials here and below are Chebyshev fits that are good to a float's last bit.
HWY_INLINE FloatVector squaredRadius(WordVector word) {
    constexpr std::int32_t rootOfHalf = 0x3F3504F3;
    const auto count = hn::BitCast(integers, hn::ShiftRight<8>(word)) + hn::Set(integers, 1);
    const auto bits = hn::BitCast(integers, hn::ConvertTo(floats, count) * splat(0x1p-24F));
    const auto exponent = hn::ShiftRight<23>(bits - hn::Set(integers, rootOfHalf));
    const FloatVector x = hn::BitCast(floats, bits - hn::ShiftLeft<23>(exponent)) - splat(1);
    return hn::MulAdd(x,
                      polynomial(x, -1.99999995F, 0.999999928F, -0.666683866F, 0.500027044F, -0.399118667F,
                                 0.331559858F, -0.299548026F, 0.285385164F, -0.170666261F),
                      hn::ConvertTo(floats, exponent) * splat(-2 * std::numbers::ln2_v<float>));
}

// The angle is Noise::halfTurns(). Measured from a quarter turn, its cosine is a sine and its sine a cosine.
HWY_INLINE ComplexVector boxMuller(WordVector first, WordVector second) {
    const FloatVector radius = hn::Sqrt(squaredRadius(first));
    const FloatVector steps = hn::ConvertTo(floats, hn::BitCast(integers, hn::ShiftRight<8>(second)));
    const FloatVector halfTurns = hn::MulSub(steps, splat(0x1p-23F), splat(1));
    const FloatVector x = splat(0.5F) - hn::Abs(halfTurns);
    const FloatVector square = x * x;
    return {radius * x * polynomial(square, 3.14159264F, -5.16771008F, 2.55007739F, -0.598290411F, 0.0776559122F),
            hn::CopySignToAbs(radius, halfTurns) *
                polynomial(square, 0.999999953F, -4.9347928F, 4.05841079F, -1.33187297F, 0.219682424F)};
}

constexpr Frames chunkFrames = 512;

// Philox's key for each round. They are kept in memory, because a load can broadcast one to every lane at no cost.
struct RoundKeys {
    explicit RoundKeys(const Noise& op) {
        for (std::uint32_t round = 0; round < Noise::rounds; ++round) {
            low[round] = op.keyLow + round * Noise::keyStep0;
            high[round] = op.keyHigh + round * Noise::keyStep1;
        }
    }

    std::uint32_t low[Noise::rounds];
    std::uint32_t high[Noise::rounds];
};

#if HWY_TARGET == HWY_SCALAR

HWY_NOINLINE void generate(const RoundKeys& keys, int row, Frames firstFrame, float* normals) {
    for (Frames frame = 0; frame < chunkFrames; frame += Noise::framesPerCounter) {
        const auto counter = std::uint64_t((firstFrame + frame) / Noise::framesPerCounter);
        const auto state =
            r123::Philox4x32()({{std::uint32_t(counter), std::uint32_t(counter >> 32), std::uint32_t(row), 0}},
                               {{keys.low[0], keys.high[0]}});
        for (const int pair : {0, 2}) {
            const ComplexVector values = boxMuller(hn::Set(words, state[pair]), hn::Set(words, state[pair + 1]));
            store(values.real, normals + frame + pair);
            store(values.imaginary, normals + frame + pair + 1);
        }
    }
}

#else

HWY_INLINE WordVector product(WordVector value, std::uint32_t factor) {
    return hn::BitCast(words, hn::MulEven(value, hn::Set(words, factor)));
}

// A chunk starts on a multiple of its size, so its counters never straddle a change of the high word. Philox runs in
// the even lanes, where a product's low word needs no moving, and on several vectors at once to hide its latency.
HWY_NOINLINE void generate(const RoundKeys& keys, int row, Frames firstFrame, float* normals) {
    constexpr int together = lanes == widestVector ? 4 : 2;
    constexpr int vectorFrames = lanes / 2 * Noise::framesPerCounter;
    const auto counter = std::uint64_t(firstFrame / Noise::framesPerCounter);
    // This order of counters lets interleaving within blocks of four lanes put the frames in their order.
    const WordVector lane = laneNumbers(words);
    const WordVector order =
        hn::ShiftRight<2>(lane) + (hn::ShiftRight<1>(lane) & hn::Set(words, 1)) * hn::Set(words, lanes / 4);
    alignas(64) std::uint32_t radii[chunkFrames / 2];
    alignas(64) std::uint32_t angles[chunkFrames / 2];
    for (int frame = 0; frame < chunkFrames; frame += together * vectorFrames) {
        WordVector states[together][4];
#pragma GCC unroll 4
        for (int part = 0; part < together; ++part) {
            states[part][0] = order + hn::Set(words, std::uint32_t(counter) +
                                                         (frame + part * vectorFrames) / Noise::framesPerCounter);
            states[part][1] = hn::Set(words, std::uint32_t(counter >> 32));
            states[part][2] = hn::Set(words, std::uint32_t(row));
            states[part][3] = hn::Zero(words);
        }
#pragma GCC unroll 10
        for (std::uint32_t round = 0; round < Noise::rounds; ++round) {
#pragma GCC unroll 4
            for (auto& state : states) {
                const WordVector first = product(state[0], Noise::multiplier0);
                const WordVector second = product(state[2], Noise::multiplier1);
                state[0] = hn::Xor3(hn::Shuffle2301(second), state[1], hn::Set(words, keys.low[round]));
                state[1] = second;
                state[2] = hn::Xor3(hn::Shuffle2301(first), state[3], hn::Set(words, keys.high[round]));
                state[3] = first;
            }
        }
#pragma GCC unroll 4
        for (int part = 0; part < together; ++part) {
            const auto& state = states[part];
            hn::Store(hn::OddEven(hn::Shuffle2301(state[2]), state[0]), words, radii + frame / 2 + part * lanes);
            hn::Store(hn::OddEven(hn::Shuffle2301(state[3]), state[1]), words, angles + frame / 2 + part * lanes);
        }
    }
#pragma GCC unroll 2
    for (int pair = 0; pair < chunkFrames / 2; pair += lanes) {
        const ComplexVector values = boxMuller(hn::Load(words, radii + pair), hn::Load(words, angles + pair));
        store(hn::InterleaveLower(floats, values.real, values.imaginary), normals + 2 * pair);
        store(hn::InterleaveUpper(floats, values.real, values.imaginary), normals + 2 * pair + lanes);
    }
}

#endif

} // namespace

bool runNoise(const Noise& op, const Task& task, Scratch /*scratch*/) {
    const RoundKeys keys(op);
    PeakTracker tracker;
    const FrameRange range = task.output.range;
    const FloatVector amplitude = splat(float(task.scalars[0]));
    alignas(64) float normals[chunkFrames];
    for (int row = 0; row < task.output.rows; ++row) {
        for (Frames begin = range.begin / chunkFrames * chunkFrames; begin < range.end; begin += chunkFrames) {
            const FrameRange part = range.within({begin, begin + chunkFrames});
            // Fetches the samples into the cache while the noise is generated.
            for (Frames frame = part.begin; frame < part.end; frame += widestVector) {
                __builtin_prefetch(task.inputs[0].at(row, frame));
                __builtin_prefetch(task.output.at(row, frame), 1);
            }
            generate(keys, row, begin, normals);
            transform(
                task.output.at(row, part.begin), part.size(),
                [&](FloatVector x, FloatVector normal)
                    HWY_ATTR { return hn::MulAdd(normal, amplitude, tracker.add(x)); },
                task.inputs[0].at(row, part.begin), normals + (part.begin - begin));
        }
    }
    return std::isfinite(tracker.peak());
}

} // namespace sonoloom::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
SONOLOOM_DEFINE_RUN(bool, Noise, runNoise)
#endif
