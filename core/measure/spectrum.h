// The power in each FFT bin of a block of samples.
#pragma once

#include "core/cpu/fft.h"

#include <span>
#include <vector>

namespace sonoloom {

class PowerSpectrum {
public:
    // `size` is a multiple of 64.
    explicit PowerSpectrum(int size);
    PowerSpectrum(const PowerSpectrum&) = delete;
    PowerSpectrum& operator=(const PowerSpectrum&) = delete;

    // It starts as zeros, and keeps what is put there.
    std::span<float> input() { return m_input; }

    // Fills the input from `samples`, through a periodic Hann window.
    void takeWindowed(const float* samples);

    // Adds the input's powers, times `weight`, to the values of `powers`, which may be fewer than the size / 2 + 1
    // bins.
    void addTo(std::span<float> powers, float weight);

private:
    cpu::RealFft m_fft;
    std::vector<cpu::ScratchLine> m_block;
    std::span<float> m_input;
    cpu::Spectrum m_bins;
    float* m_work = nullptr;
};

// Sets each of `products` to the product of its two factors.
void multiply(const float* first, const float* second, std::span<float> products);

// The sum of the products of two runs of values.
float dotProduct(const float* first, const float* second, std::size_t count);

} // namespace sonoloom
