// A level that swings like a cosine. One cycle is tabulated, looped and read at the drawn rate, so neither the memory
// nor the error of phase grows with the clip.
#include "core/transforms/butterworth.h"

#include <numbers>

namespace sonoloom::tremolo {

constexpr Frames cyclePoints = 256; // Straight lines between them stay within 4e-5 of the cosine.

constexpr Parameter rateHz{.name = "rate",
                           .label = "Rate",
                           .help = "How many times a second the level dips.",
                           .unit = Unit::Hertz,
                           .limits = {0.01, 100},
                           .usual = {0.1, 20},
                           .initial = {2, 8},
                           .affectsMemory = true};
constexpr Parameter depth{.name = "depth",
                          .label = "Depth",
                          .help = "The share of the amplitude that a dip takes away; 1 reaches silence.",
                          .limits = {0, 1},
                          .initial = {0.2, 0.8},
                          .isShare = true};

Envelope cycleOf(double dip, double phase) {
    Envelope cycle;
    for (Frames point = 0; point < cyclePoints; ++point) {
        const double angle = phase + 2 * std::numbers::pi * double(point) / cyclePoints;
        const auto gain = float(1 - dip * (1 - std::cos(angle)) / 2);
        cycle.segments.push_back({{point, point + 1}, gain, gain});
    }
    return cycle;
}

Signal lower(Builder& build, Signal input, Draw& draw) {
    const auto [rows, frames, rate] = input.shape;
    const Interpolate reading{belowNyquist(build, draw[rateHz], rate, "the rate") * cyclePoints / rate};
    const double dip = draw[depth];
    const double phase = 2 * std::numbers::pi * draw.fraction("phase");
    draw.note("phase", phase);

    const Shape table{1, cyclePoints, rate};
    const Signal ones = build.add(Map{Map::Formula::Clamp}, {build.silence(table)}, table, 1, 1);
    const Signal cycle = build.add(cycleOf(dip, phase), {ones}, table);
    const Frames points = reading.inputRange({0, frames + 1}).end;
    const Signal cycles = build.splice(cycle, points, {{.place = {0, points}, .period = cyclePoints}});
    const Signal gains = build.add(reading, {cycles}, {1, frames, rate});
    return build.add(Map{Map::Formula::Multiply}, {input, gains}, input.shape);
}

extern const Schema schema{.type = "Tremolo",
                           .label = "Tremolo",
                           .category = Category::Level,
                           .summary =
                               "Makes the level dip and return at a steady rate, from a random point of the cycle.",
                           .phrase = "{rate}, {depth} deep",
                           .keywords = "amplitude modulation, LFO, flutter",
                           .parameters = parameterList<rateHz, depth>,
                           .lower = lower};

} // namespace sonoloom::tremolo
