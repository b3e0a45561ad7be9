#include "core/measure/spectrum.h"

#include <array>
#include <numeric>

namespace sonoloom {
namespace {

// The compiler turns a loop of a fixed length into vector instructions, if it works on a local array.
constexpr std::size_t blockLength = 8;
using Block = std::array<float, blockLength>;

template <class ValueAt>
void fillInBlocks(std::span<float> target, const ValueAt& valueAt) {
    std::size_t first = 0;
    for (; first + blockLength <= target.size(); first += blockLength) {
        Block block;
        for (std::size_t lane = 0; lane < blockLength; ++lane)
            block[lane] = valueAt(first + lane);
        for (std::size_t lane = 0; lane < blockLength; ++lane)
            target[first + lane] = block[lane];
    }
    for (; first < target.size(); ++first)
        target[first] = valueAt(first);
}

} // namespace

PowerSpectrum::PowerSpectrum(int size)
    : m_fft(cpu::RealFft::ofSize(size)),
      m_block(std::size_t((size + 2 * cpu::Spectrum::floatsFor(size)) / cpu::widestVector)) {
    cpu::Scratch scratch(m_block.data());
    m_input = {scratch.take<float>(size), std::size_t(size)};
    m_bins = cpu::Spectrum::in(scratch.take<float>(cpu::Spectrum::floatsFor(size)), size);
    m_work = scratch.take<float>(cpu::Spectrum::floatsFor(size));
}

void PowerSpectrum::takeWindowed(const float* samples) {
    multiply(samples, m_fft.hann(), m_input);
}

void PowerSpectrum::addTo(std::span<float> powers, float weight) {
    m_fft.forward(m_input.data(), m_bins, m_work);
    fillInBlocks(powers, [=, bins = m_bins](std::size_t bin) {
        return powers[bin] + weight * (bins.real[bin] * bins.real[bin] + bins.imaginary[bin] * bins.imaginary[bin]);
    });
}

void multiply(const float* first, const float* second, std::span<float> products) {
    fillInBlocks(products, [=](std::size_t index) { return first[index] * second[index]; });
}

float dotProduct(const float* first, const float* second, std::size_t count) {
    Block sums{};
    std::size_t index = 0;
    for (; index + blockLength <= count; index += blockLength)
        for (std::size_t lane = 0; lane < blockLength; ++lane)
            sums[lane] += first[index + lane] * second[index + lane];
    return std::inner_product(first + index, first + count, second + index,
                              std::accumulate(sums.begin(), sums.end(), 0.0F));
}

} // namespace sonoloom
