// Real FFTs. No other code calls FFTW.
#pragma once

#include "core/cpu/scratch.h"

#include <memory>
#include <utility>

namespace sonoloom::cpu {

// Bins 0 to size / 2, real and imaginary parts apart, each padded so that a vector may be read at any bin.
struct Spectrum {
    float* real = nullptr;
    float* imaginary = nullptr;

    static constexpr Frames paddedBins(Frames fftSize) { return fftSize / 2 + widestVector; }
    static constexpr Frames floatsFor(Frames fftSize) { return 2 * paddedBins(fftSize); }

    // Entry `index` of an array of spectra that lie one after another.
    static Spectrum in(float* array, Frames fftSize, Frames index = 0) {
        float* first = array + index * floatsFor(fftSize);
        return {first, first + paddedBins(fftSize)};
    }
};

// Copies share one plan, and threads may share one instance. All arrays are aligned as Scratch aligns them, and `work`
// has Spectrum::floatsFor() floats.
class RealFft {
public:
    // `size` is a multiple of 64, or for forward() alone a multiple of 4 from 64 up. Planning is slow, so the plans of
    // the sizes that were used last are kept, up to a few MiB.
    static RealFft ofSize(int size);

    // Leaves `samples` alone, and zeroes the spectrum's padding.
    void forward(const float* samples, const Spectrum& spectrum, float* work) const;

    // Not normalised: divide the result by the size. The imaginary parts of the first and last bins are ignored.
    void inverse(const Spectrum& spectrum, float* samples, float* work) const;

    // The periodic Hann window of this size. It lasts as long as this object.
    const float* hann() const&;
    const float* hann() const&& = delete;

private:
    struct Plans;

    explicit RealFft(std::shared_ptr<const Plans> plans) : m_plans(std::move(plans)) {}

    std::shared_ptr<const Plans> m_plans;
};

} // namespace sonoloom::cpu
