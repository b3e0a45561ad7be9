// Vector helpers that the kernels share. Highway compiles this once for each target, hence the toggling guard.
#if defined(SONOLOOM_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SONOLOOM_VECTORS_INL
#undef SONOLOOM_VECTORS_INL
#else
#define SONOLOOM_VECTORS_INL
#endif

#include "core/cpu/scratch.h"

#include <hwy/highway.h>

#include <bit>
#include <cmath>

HWY_BEFORE_NAMESPACE();
namespace sonoloom::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, widestVector>;
using FloatVector = hn::Vec<Floats>;
constexpr Floats floats;
constexpr int lanes = int(hn::MaxLanes(floats));

HWY_INLINE FloatVector load(const float* source) {
    return hn::LoadU(floats, source);
}

HWY_INLINE void store(FloatVector vector, float* target) {
    hn::StoreU(vector, floats, target);
}

HWY_INLINE FloatVector splat(float value) {
    return hn::Set(floats, value);
}

// 0, 1, 2 and so on. Highway 1.0's Iota() fills an array in a loop at each call.
template <class Tag>
HWY_INLINE hn::Vec<Tag> laneNumbers(Tag tag) {
    static constexpr hn::TFromD<Tag> numbers[widestVector] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return hn::LoadU(tag, numbers);
}

// A row's last few samples go through the same vector code as the rest, so a tile's edge cannot change their bits.
HWY_INLINE FloatVector loadFirst(const float* source, Frames count) {
    if (count >= lanes)
        return load(source);
    float padded[lanes] = {};
    std::copy_n(source, count, padded);
    return load(padded);
}

HWY_INLINE void storeFirst(FloatVector vector, float* target, Frames count) {
    if (count >= lanes)
        return store(vector, target);
    float padded[lanes];
    store(vector, padded);
    std::copy_n(padded, count, target);
}

// out[i] = formula(inputs[i]...).
template <class Formula, class... Inputs>
HWY_INLINE void transform(float* out, Frames count, Formula formula, const Inputs*... inputs) {
    Frames index = 0;
    for (; index + lanes <= count; index += lanes)
        store(formula(load(inputs + index)...), out + index);
    if (index < count)
        storeFirst(formula(loadFirst(inputs + index, count - index)...), out + index, count - index);
}

// Coefficients from the constant one up.
template <class... Higher>
HWY_INLINE FloatVector polynomial(FloatVector x, float constant, Higher... higher) {
    if constexpr (sizeof...(higher) == 0)
        return splat(constant);
    else
        return hn::MulAdd(polynomial(x, higher...), x, splat(constant));
}

// Tracks the greatest magnitude of the vectors that pass through add(). It compares their bits as integers, so that
// the peak is NaN if any sample was.
class PeakTracker {
public:
    HWY_INLINE PeakTracker() : m_bits(hn::Zero(Integers())) {}

    HWY_INLINE FloatVector add(FloatVector x) {
        m_bits = hn::Max(m_bits, hn::BitCast(Integers(), hn::Abs(x)));
        return x;
    }

    HWY_INLINE float peak() const { return std::bit_cast<float>(hn::GetLane(hn::MaxOfLanes(Integers(), m_bits))); }

private:
    using Integers = hn::RebindToSigned<Floats>;
    hn::Vec<Integers> m_bits;
};

struct ComplexVector {
    FloatVector real;
    FloatVector imaginary;
};

HWY_INLINE ComplexVector times(const ComplexVector& a, const ComplexVector& b) {
    return {hn::NegMulAdd(a.imaginary, b.imaginary, a.real * b.real),
            hn::MulAdd(a.imaginary, b.real, a.real * b.imaginary)};
}

HWY_INLINE ComplexVector timesConjugate(const ComplexVector& a, const ComplexVector& b) {
    return {hn::MulAdd(a.imaginary, b.imaginary, a.real * b.real),
            hn::NegMulAdd(a.real, b.imaginary, a.imaginary * b.real)};
}

HWY_INLINE FloatVector power(const ComplexVector& a) {
    return hn::MulAdd(a.imaginary, a.imaginary, a.real * a.real);
}

template <class Bins>
HWY_INLINE ComplexVector loadBins(const Bins& spectrum, Frames bin) {
    return {load(spectrum.real + bin), load(spectrum.imaginary + bin)};
}

template <class Bins>
HWY_INLINE void storeBins(const ComplexVector& value, const Bins& spectrum, Frames bin) {
    store(value.real, spectrum.real + bin);
    store(value.imaginary, spectrum.imaginary + bin);
}

// Swaps rows and lanes: each round of unzipping moves one bit of the index from the lane to the row.
HWY_INLINE void transpose([[maybe_unused]] FloatVector (&rows)[lanes]) {
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 4
    for (int round = 1; round < lanes; round *= 2) {
        FloatVector unzipped[lanes];
#pragma GCC unroll 8
        for (int pair = 0; pair < lanes / 2; ++pair) {
            unzipped[pair] = hn::ConcatEven(floats, rows[2 * pair + 1], rows[2 * pair]);
            unzipped[pair + lanes / 2] = hn::ConcatOdd(floats, rows[2 * pair + 1], rows[2 * pair]);
        }
#pragma GCC unroll 16
        for (int row = 0; row < lanes; ++row)
            rows[row] = unzipped[row];
    }
#endif
}

// Lane i of the result is the sum of the lanes of the i-th vector that `next` returns.
template <int Count = lanes, class Next>
HWY_INLINE FloatVector sumEach(Next& next) {
#if HWY_TARGET == HWY_AVX2
    // Shuffles that cross from one 128 bits to the other are slow here, so they come last.
    if constexpr (Count == lanes) {
        const auto sumPairs = [](FloatVector a, FloatVector b) HWY_ATTR {
            return hn::InterleaveLower(floats, a, b) + hn::InterleaveUpper(floats, a, b);
        };
        FloatVector quads[2];
#pragma GCC unroll 2
        for (FloatVector& quad : quads) {
            const FloatVector four[] = {next(), next(), next(), next()};
            quad = sumPairs(sumPairs(four[0], four[2]), sumPairs(four[1], four[3]));
        }
        return hn::ConcatLowerLower(floats, quads[1], quads[0]) + hn::ConcatUpperUpper(floats, quads[1], quads[0]);
    }
#elif HWY_TARGET != HWY_SCALAR
    if constexpr (Count > 1) {
        const FloatVector low = sumEach<Count / 2>(next);
        const FloatVector high = sumEach<Count / 2>(next);
        return hn::ConcatEven(floats, high, low) + hn::ConcatOdd(floats, high, low);
    }
#endif
    return next();
}

HWY_INLINE float sumOf(FloatVector vector) {
    return hn::GetLane(hn::SumOfLanes(floats, vector));
}

} // namespace sonoloom::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
