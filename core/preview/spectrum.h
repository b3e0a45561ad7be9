// The power in each FFT bin of a block of samples.
#pragma once

#include "core/cpu/fft.h"

#include <span>
#include <vector>

namespace sonoloom {

class PowerSpectrum {
public:
    // `size` is a power of two, 64 or more.
    explicit PowerSpectrum(int size);
    PowerSpectrum(const PowerSpectrum&) = delete;
    PowerSpectrum& operator=(const PowerSpectrum&) = delete;

    std::span<float> input() { return m_input; }

    // Adds the input's powers, times `weight`, to the size / 2 + 1 values of `powers`.
    void addTo(std::span<float> powers, float weight);

private:
    struct alignas(cpu::widestVector * sizeof(float)) Vector {
        float lanes[cpu::widestVector];
    };

    cpu::RealFft m_fft;
    std::vector<Vector> m_block;
    std::span<float> m_input;
    cpu::Spectrum m_bins;
    float* m_work = nullptr;
};

} // namespace sonoloom
