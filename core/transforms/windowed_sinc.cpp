#include "core/transforms/windowed_sinc.h"

#include "core/transforms/zero_delay_fir.h"

#include <numbers>

namespace sonoloom::windowed_sinc {
namespace {

// Periods of the lowest edge on each side of the centre.
constexpr double periodsEachSide = 4;

// The coefficients lie outside the ceiling, and this holds them to 2 MiB. It is an edge of 0.73 Hz at 48 kHz.
constexpr int greatestReach = 1 << 18;

// From the centre outwards, with a gain of 1 at 0 Hz. `edge` is in cycles a sample.
std::vector<double> lowPassOf(double edge, int reach) {
    std::vector<double> side{1};
    side.reserve(std::size_t(reach));
    double sum = 1;
    for (int distance = 1; distance < reach; ++distance) {
        const double angle = 2 * std::numbers::pi * edge * distance;
        side.push_back((1 + std::cos(std::numbers::pi * distance / reach)) / 2 * std::sin(angle) / angle);
        sum += 2 * side.back();
    }
    for (double& coefficient : side)
        coefficient /= sum;
    return side;
}

Signal loadFir(Builder& build, butterworth::Pass pass, double low, double high, int reach, int rate) {
    using butterworth::Pass;
    const bool isBand = pass == Pass::Band || pass == Pass::AllButBand;
    const std::vector<double> lower = lowPassOf(low, reach);
    const std::vector<double> upper = isBand ? lowPassOf(high, reach) : std::vector<double>();
    return loadSymmetricFir(build, reach, rate, [&](int distance) {
        const double kept = isBand ? upper[distance] - lower[distance] : lower[distance];
        return pass == Pass::Low || pass == Pass::Band ? kept : (distance == 0 ? 1 : 0) - kept;
    });
}

// The first and the last sample go on for `margin` frames, so that an offset does not ring at the ends.
Signal withEndsHeld(Builder& build, const Signal& input, Frames margin) {
    const auto [rows, frames, rate] = input.shape;
    const PlacedPiece pieces[] = {
        {build.window(input, {0, 1}), {.place = {0, margin}, .period = 1, .carriesTime = false}},
        {input, {.place = {margin, margin + frames}}},
        {build.window(input, {frames - 1, frames}),
         {.place = {margin + frames, 2 * margin + frames}, .period = 1, .carriesTime = false}}};
    return build.splice({rows, frames + 2 * margin, rate}, pieces);
}

} // namespace

Signal apply(Builder& build, const Signal& input, const Draw& draw, butterworth::Pass pass, double lowHz,
             double highHz) {
    const auto [rows, frames, rate] = input.shape;
    if (frames == 0)
        return input;
    const auto edgeOf = [&, sampleRate = rate](double hertz) {
        if (hertz > sampleRate / 2.0)
            hertz = belowNyquist(build, hertz, sampleRate, "an edge");
        return std::max(hertz / sampleRate, periodsEachSide / greatestReach);
    };
    const double low = edgeOf(lowHz);
    const int reach = int(periodsEachSide / low);
    const Signal fir = draw.search() != nullptr ? build.load(shapeOnly({1, 2 * reach - 1, rate}, true))
                                                : loadFir(build, pass, low, edgeOf(highHz), reach, rate);
    const Frames margin = reach - 1;
    return build.convolve(withEndsHeld(build, input, margin), fir,
                          {.advance = 2 * margin, .arrival = margin, .frames = frames});
}

} // namespace sonoloom::windowed_sinc
