#include "core/transforms/loudness.h"

#include <cmath>
#include <numbers>

namespace sonoloom::loudness {

// The standard gives coefficients for 48 kHz only. These analogue figures reproduce them, and hold at any rate.
std::vector<Biquad> kWeighting(int rate) {
    constexpr double shelfHz = 1681.974450955533, shelfDb = 3.999843853973347, shelfQ = 0.7071752369554196;
    constexpr double shelfMiddle = 0.4996667741545416;
    constexpr double highPassHz = 38.13547087602444, highPassQ = 0.5003270373238773;
    const auto section = [&](double hertz, double q, double high, double middle, double low) {
        const double k = std::tan(std::numbers::pi * hertz / rate);
        const double a0 = 1 + k / q + k * k;
        return Biquad{(high + middle * k / q + low * k * k) / a0, 2 * (low * k * k - high) / a0,
                      (high - middle * k / q + low * k * k) / a0, 2 * (k * k - 1) / a0, (1 - k / q + k * k) / a0};
    };
    std::vector<Biquad> sections;
    if (rate > 2 * shelfHz)
        sections.push_back(
            section(shelfHz, shelfQ, std::pow(10, shelfDb / 20), std::pow(10, shelfDb * shelfMiddle / 20), 1));
    if (rate > 2 * highPassHz) {
        const Biquad poles = section(highPassHz, highPassQ, 1, 0, 0);
        sections.push_back({1, -2, 1, poles.a1, poles.a2});
    }
    return sections;
}

double gatedLevel(std::span<const double> energies, const Shape& shape, std::uint32_t channelMask) {
    return gatedLevel(energies.data(), layoutOf(shape.rows, channelMask), shape.frames, windowFrames(shape.rate));
}

} // namespace sonoloom::loudness
