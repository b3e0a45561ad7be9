// What a stretch of air does to high frequencies. There is no loss with distance and no delay.
#include "core/transforms/zero_delay_fir.h"

#include <bit>
#include <numbers>

namespace sonoloom::air_absorption {

constexpr Parameter distance{.name = "distance",
                             .label = "Distance",
                             .help = "How far the sound travels.",
                             .unit = Unit::Metres,
                             .limits = {0, 2500},
                             .usual = {1, 500},
                             .initial = {10, 100}};
constexpr Parameter temperature{.name = "temperature",
                                .label = "Temperature",
                                .help = "The air's temperature; figures exist for 10 and 20 degrees.",
                                .unit = Unit::Celsius,
                                .limits = {10, 20},
                                .initial = {10, 20},
                                .multipleOf = 10};
constexpr Parameter humidity{.name = "humidity",
                             .label = "Humidity",
                             .help = "Relative humidity, which picks one of three classes.",
                             .unit = Unit::Percent,
                             .limits = {30, 90},
                             .initial = {30, 90},
                             .multipleOf = 1};

// Nepers per kilometre at the octaves from 125 Hz, as pyroomacoustics tabulates them: at 10 and then 20 degrees, for
// humidities of 30 to 50, 50 to 70 and 70 to 90 percent.
constexpr double lowestOctaveHz = 125;
constexpr int octaves = 9;
constexpr double absorption[2][3][octaves] = {{{0.1, 0.2, 0.5, 1.1, 2.7, 9.4, 29.0, 91.5, 289.0},
                                               {0.1, 0.2, 0.5, 0.8, 1.8, 5.9, 21.1, 76.6, 280.2},
                                               {0.1, 0.2, 0.5, 0.7, 1.4, 4.4, 15.8, 58.0, 214.9}},
                                              {{0.1, 0.3, 0.6, 1.0, 1.9, 5.8, 20.3, 72.3, 259.9},
                                               {0.1, 0.3, 0.6, 1.0, 1.7, 4.1, 13.5, 44.4, 148.7},
                                               {0.1, 0.3, 0.6, 1.1, 1.7, 3.5, 10.6, 31.2, 93.8}}};

double absorptionAt(const double* table, double hertz) {
    const double octave = std::clamp(hertz / lowestOctaveHz, 1.0, double(1 << (octaves - 1)));
    const int below = std::min(std::ilogb(octave), octaves - 2);
    return std::lerp(table[below], table[below + 1], std::ldexp(octave, -below) - 1);
}

// How a Hann window overlaps itself at a lag of `share` of its length.
double hannOverlap(double share) {
    const double angle = 2 * std::numbers::pi * share;
    return (1 - share) * (2 + std::cos(angle)) / 3 + std::sin(angle) / (2 * std::numbers::pi);
}

// A fixed mask on a Hann STFT is, but for a trace of aliasing, the mask's response tapered by the windows' overlap. So
// one convolution gives what audiomentations' STFT does.
Signal lower(Builder& build, Signal input, Draw& draw) {
    const double kilometres = draw[distance] / 1000;
    const int warmth = draw[temperature] > 10 ? 1 : 0;
    const double* table = absorption[warmth][std::max(0, int(draw[humidity]) - 31) / 20];
    const int rate = input.shape.rate;
    const auto size = int(std::bit_ceil(std::max(64U, unsigned(rate / (lowestOctaveHz * std::numbers::sqrt2)))));
    const std::vector<float> response = periodicResponse(
        size, [&](int bin) { return std::exp(-kilometres * absorptionAt(table, double(bin) * rate / size)); });
    const Signal fir =
        loadSymmetricFir(build, size, rate, [&](int lag) { return response[lag] * hannOverlap(double(lag) / size); });
    return build.convolve(input, fir, {.advance = size - 1, .arrival = size - 1, .frames = input.shape.frames});
}

extern const Schema schema{.type = "AirAbsorption",
                           .label = "Air absorption",
                           .category = Category::Room,
                           .summary = "Dulls the sound as a long way through air does.",
                           .phrase = "{distance} of air at {temperature}, {humidity} humidity",
                           .keywords = "distance, far, outdoors, atmosphere",
                           .parameters = parameterList<distance, temperature, humidity>,
                           .lower = lower};

} // namespace sonoloom::air_absorption
