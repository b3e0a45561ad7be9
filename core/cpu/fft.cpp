// A real FFT is done as a complex one of half the size, unpacked here with vectors. That is over twice as quick as
// FFTW's own real transforms when plans are estimated. Measured plans differ from run to run, and so would the bits.
#include "core/cpu/fft.h"

#include "core/base/fork_safety.h"

#include <fftw3.h>

#include <algorithm>
#include <cmath>
#include <list>
#include <mutex>
#include <new>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/cpu/fft.cpp"
#include <hwy/foreach_target.h>

#include "core/cpu/vectors_inl.h"

HWY_BEFORE_NAMESPACE();
namespace sonoloom::cpu::HWY_NAMESPACE {
namespace {

// FFTW keeps complex numbers as pairs. A backward load or store has the lanes in falling order.
enum class Order { Forward, Backward };

#if HWY_TARGET == HWY_AVX2
// Shuffles that cross from one 128 bits to the other are slow here, so loads and stores move the halves.
constexpr hn::Half<Floats> halves;

template <Order Lanes>
HWY_INLINE FloatVector loadHalves(const float* first, const float* second) {
    if constexpr (Lanes == Order::Backward)
        std::swap(first, second);
    return hn::Combine(floats, hn::LoadU(halves, second), hn::LoadU(halves, first));
}

template <Order Lanes>
HWY_INLINE void storeHalves(FloatVector vector, float* first, float* second) {
    if constexpr (Lanes == Order::Backward)
        std::swap(first, second);
    hn::StoreU(hn::LowerHalf(halves, vector), halves, first);
    hn::StoreU(hn::UpperHalf(halves, vector), halves, second);
}

HWY_INLINE FloatVector loadBackward(const float* source) {
    return hn::Shuffle0123(loadHalves<Order::Backward>(source, source + 4));
}

HWY_INLINE void storeBackward(FloatVector vector, float* target) {
    storeHalves<Order::Backward>(hn::Shuffle0123(vector), target, target + 4);
}

template <Order Lanes>
HWY_INLINE ComplexVector loadPairs(const float* pairs) {
    FloatVector low = loadHalves<Lanes>(pairs, pairs + 8);
    FloatVector high = loadHalves<Lanes>(pairs + 4, pairs + 12);
#pragma GCC unroll 2
    for (int round = 0; round < 2; ++round) {
        const FloatVector first = Lanes == Order::Forward ? low : high;
        const FloatVector second = Lanes == Order::Forward ? high : low;
        low = hn::InterleaveLower(floats, first, second);
        high = hn::InterleaveUpper(floats, first, second);
    }
    return {low, high};
}

template <Order Lanes>
HWY_INLINE void storePairs(const ComplexVector& value, float* pairs) {
    const FloatVector low = hn::InterleaveLower(floats, value.real, value.imaginary);
    const FloatVector high = hn::InterleaveUpper(floats, value.real, value.imaginary);
    storeHalves<Lanes>(Lanes == Order::Forward ? low : hn::Shuffle1032(high), pairs, pairs + 8);
    storeHalves<Lanes>(Lanes == Order::Forward ? high : hn::Shuffle1032(low), pairs + 4, pairs + 12);
}
#else
HWY_INLINE FloatVector loadBackward(const float* source) {
    return hn::Reverse(floats, load(source));
}

HWY_INLINE void storeBackward(FloatVector vector, float* target) {
    store(hn::Reverse(floats, vector), target);
}

template <Order Lanes>
HWY_INLINE ComplexVector inOrder(const ComplexVector& value) {
    if constexpr (Lanes == Order::Forward)
        return value;
    return {hn::Reverse(floats, value.real), hn::Reverse(floats, value.imaginary)};
}

template <Order Lanes>
HWY_INLINE ComplexVector loadPairs(const float* pairs) {
#if HWY_TARGET == HWY_SCALAR
    return {load(pairs), load(pairs + 1)};
#else
    const FloatVector low = load(pairs);
    const FloatVector high = load(pairs + lanes);
    return inOrder<Lanes>({hn::ConcatEven(floats, high, low), hn::ConcatOdd(floats, high, low)});
#endif
}

template <Order Lanes>
HWY_INLINE void storePairs(const ComplexVector& value, float* pairs) {
    const ComplexVector ordered = inOrder<Lanes>(value);
    hn::StoreInterleaved2(ordered.real, ordered.imaginary, floats, pairs);
}
#endif

// Both directions mix bin k with bin half - k, in the same way but for the twiddle. The forward one also halves.
template <bool Inverse>
HWY_INLINE void butterfly(ComplexVector& low, ComplexVector& high, const ComplexVector& halfTwiddle) {
    const ComplexVector sum{low.real + high.real, low.imaginary - high.imaginary};
    const ComplexVector difference{low.real - high.real, low.imaginary + high.imaginary};
    if constexpr (Inverse) {
        const ComplexVector turned = timesConjugate(difference, halfTwiddle);
        const FloatVector two = splat(2);
        low = {hn::MulAdd(turned.real, two, sum.real), hn::MulAdd(turned.imaginary, two, sum.imaginary)};
        high = {hn::NegMulAdd(turned.real, two, sum.real), hn::MulSub(turned.imaginary, two, sum.imaginary)};
    } else {
        const ComplexVector turned = times(difference, halfTwiddle);
        const FloatVector half = splat(0.5F);
        low = {hn::MulAdd(sum.real, half, turned.real), hn::MulAdd(sum.imaginary, half, turned.imaginary)};
        high = {hn::MulSub(sum.real, half, turned.real), hn::NegMulAdd(sum.imaginary, half, turned.imaginary)};
    }
}

} // namespace

void unpackRealBins(float* pairs, int half, Spectrum twiddles, Spectrum spectrum) {
    pairs[2 * half] = pairs[0];
    pairs[2 * half + 1] = pairs[1];
    for (int bin = half; bin < half + widestVector; bin += lanes)
        storeBins({hn::Zero(floats), hn::Zero(floats)}, spectrum, bin);
    for (int bin = 0; bin < half / 2; bin += lanes) {
        const int mirror = half - bin - (lanes - 1);
        ComplexVector low = loadPairs<Order::Forward>(pairs + 2 * bin);
        ComplexVector high = loadPairs<Order::Backward>(pairs + 2 * mirror);
        butterfly<false>(low, high, loadBins(twiddles, bin));
        storeBins(low, spectrum, bin);
        storeBackward(high.real, spectrum.real + mirror);
        storeBackward(high.imaginary, spectrum.imaginary + mirror);
    }
    spectrum.real[half / 2] = pairs[half];
    spectrum.imaginary[half / 2] = -pairs[half + 1];
}

void packRealBins(Spectrum spectrum, int half, Spectrum twiddles, float* pairs) {
    for (int bin = 0; bin < half / 2; bin += lanes) {
        const int mirror = half - bin - (lanes - 1);
        ComplexVector low = loadBins(spectrum, bin);
        ComplexVector high{loadBackward(spectrum.real + mirror), loadBackward(spectrum.imaginary + mirror)};
        butterfly<true>(low, high, loadBins(twiddles, bin));
        storePairs<Order::Forward>(low, pairs + 2 * bin);
        storePairs<Order::Backward>(high, pairs + 2 * mirror);
    }
    pairs[0] = spectrum.real[0] + spectrum.real[half];
    pairs[1] = spectrum.real[0] - spectrum.real[half];
    pairs[half] = 2 * spectrum.real[half / 2];
    pairs[half + 1] = -2 * spectrum.imaginary[half / 2];
}

} // namespace sonoloom::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sonoloom::cpu {

HWY_EXPORT(unpackRealBins);
HWY_EXPORT(packRealBins);

namespace {

struct FreeArray {
    void operator()(float* array) const { operator delete[](array, std::align_val_t{64}); }
};
using AlignedArray = std::unique_ptr<float[], FreeArray>;

AlignedArray alignedArray(int count) {
    return AlignedArray(new (std::align_val_t{64}) float[std::size_t(count)]());
}

fftwf_complex* asPairs(const float* samples) {
    return reinterpret_cast<fftwf_complex*>(const_cast<float*>(samples));
}

// FFTW's planner is not thread-safe, and destroying a plan is a call of it.
ProcessMutex plannerMutex;

struct DestroyPlan {
    void operator()(fftwf_plan plan) const {
        const std::lock_guard lock(plannerMutex);
        fftwf_destroy_plan(plan);
    }
};
using Plan = std::unique_ptr<fftwf_plan_s, DestroyPlan>;

Plan makePlan(int pairs, int direction) {
    const AlignedArray from = alignedArray(2 * pairs);
    const AlignedArray to = alignedArray(2 * pairs);
    const std::lock_guard lock(plannerMutex);
    Plan plan(fftwf_plan_dft_1d(pairs, asPairs(from.get()), asPairs(to.get()), direction, FFTW_ESTIMATE));
#ifdef SONOLOOM_PRIVATE_FFTW
    // The planner would remember every size for ever. A shared FFTW also holds the wisdom of others, which must stay.
    fftwf_forget_wisdom();
#endif
    return plan;
}

} // namespace

struct RealFft::Plans {
    explicit Plans(int size)
        : half(size / 2), twiddleArray(alignedArray(2 * twiddleCount())), hann(alignedArray(size)),
          forward(makePlan(half, FFTW_FORWARD)), inverse(makePlan(half, FFTW_BACKWARD)) {
        for (int index = 0; index < size; ++index) {
            const double angle = 2 * std::numbers::pi * index / size;
            hann[index] = float(0.5 - 0.5 * std::cos(angle));
            if (index < twiddleCount()) {
                twiddles().real[index] = float(-std::sin(angle) / 2);
                twiddles().imaginary[index] = float(-std::cos(angle) / 2);
            }
        }
    }

    // Where a quarter of the size is not a whole number of vectors, the last one reaches past the middle bin.
    int twiddleCount() const { return int(roundUp(half / 2, widestVector)); }
    Spectrum twiddles() const { return {twiddleArray.get(), twiddleArray.get() + twiddleCount()}; }

    int half;
    AlignedArray twiddleArray; // Halved.
    AlignedArray hann;
    Plan forward;
    Plan inverse;
};

RealFft RealFft::ofSize(int size) {
    // A plan's tables grow with its size. There is room for all the sizes that the transforms choose for themselves.
    constexpr std::size_t mostPlans = 32;
    constexpr int mostPoints = 1 << 18;
    static ProcessMutex mutex;
    // The latest first. It is never destroyed, since other threads may outlive main().
    static auto& kept = *new std::list<std::shared_ptr<const Plans>>;
    const std::lock_guard lock(mutex);
    const auto known = std::ranges::find(kept, size, [](const auto& plans) { return 2 * plans->half; });
    if (known != kept.end()) {
        kept.splice(kept.begin(), kept, known);
        return RealFft(kept.front());
    }
    kept.push_front(std::make_shared<const Plans>(size));
    int points = 0;
    for (const auto& plans : kept)
        points += 2 * plans->half;
    for (; kept.size() > 1 && (kept.size() > mostPlans || points > mostPoints); kept.pop_back())
        points -= 2 * kept.back()->half;
    return RealFft(kept.front());
}

void RealFft::forward(const float* samples, const Spectrum& spectrum, float* work) const {
    fftwf_execute_dft(m_plans->forward.get(), asPairs(samples), asPairs(work));
    HWY_DYNAMIC_DISPATCH(unpackRealBins)(work, m_plans->half, m_plans->twiddles(), spectrum);
}

void RealFft::inverse(const Spectrum& spectrum, float* samples, float* work) const {
    HWY_DYNAMIC_DISPATCH(packRealBins)(spectrum, m_plans->half, m_plans->twiddles(), work);
    fftwf_execute_dft(m_plans->inverse.get(), asPairs(work), asPairs(samples));
}

const float* RealFft::hann() const& {
    return m_plans->hann.get();
}

} // namespace sonoloom::cpu
#endif
