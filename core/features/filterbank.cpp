#include "core/features/filterbank.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/engine/lower/level_checks.h"

#include <fmt/core.h>

#include <numbers>

namespace sonoloom::filterbank {

double cosineWindow(std::string_view name, int index, int period) {
    if (name == "rectangular" || name == "boxcar")
        return 1;
    const double cosine = std::cos(2 * std::numbers::pi * index / period);
    if (name == "blackman")
        return 0.42 - 0.5 * cosine + 0.08 * (2 * cosine * cosine - 1);
    return name == "hamming" ? 0.54 - 0.46 * cosine : 0.5 - 0.5 * cosine;
}

Interval usableBand(Builder& build, Interval wantedHz, int rate) {
    const double nyquistHz = rate / 2.0;
    if (wantedHz.high > nyquistHz)
        build.warn(fmt::format("the highest frequency was lowered from {} Hz to {} Hz, half the sample rate",
                               wantedHz.high, nyquistHz));
    const Interval band{wantedHz.low, std::min(wantedHz.high, nyquistHz)};
    if (band.low >= band.high)
        throw Error(build.diagnose(
            fmt::format("at a sample rate of {} Hz the bands would run from {} Hz to {} Hz, which leaves them no room.",
                        rate, band.low, band.high)));
    return band;
}

std::vector<double> evenlySpaced(Interval ends, int count) {
    std::vector<double> points(std::size_t(count), 0.0);
    for (int index = 0; index < count; ++index)
        points[index] = std::lerp(ends.low, ends.high, double(index) / (count - 1));
    return points;
}

void addTriangles(Mel& op, std::span<const double> corners, std::span<const double> places, bool unitArea) {
    op.weights.reserve(2 * places.size());
    for (std::size_t index = 0; index + 2 < corners.size(); ++index) {
        const double left = corners[index];
        const double top = corners[index + 1];
        const double right = corners[index + 2];
        const auto first = std::ranges::upper_bound(places, left);
        const std::span covered(first, std::lower_bound(first, places.end(), right));
        op.bands.push_back({int(first - places.begin()), int(covered.size()), int(op.weights.size())});
        for (const double place : covered) {
            const double height = place < top ? (place - left) / (top - left) : (right - place) / (right - top);
            op.weights.push_back(float(unitArea ? height * 2 / (right - left) : height));
        }
    }
}

Signal oneChannel(Builder& build, const Signal& input, Draw& draw) {
    const bool takesFirst = draw.option(channels) == "first";
    if (input.shape.rows == 1)
        return input;
    return takesFirst ? build.add(Remix{{0}}, {input}, {1, input.shape.frames, input.shape.rate})
                      : mixToMono(build, input);
}

Signal bandEnergies(Builder& build, const Signal& input, Mel op, Frames frames) {
    op.cut.inputFrames = input.shape.frames;
    if (input.shape.frames == 0) {
        frames = 0;
    } else if (frames < 1) {
        build.warn("the clip is too short for a frame, so it was padded to make one");
        frames = 1;
    }
    if (const auto empty = std::ranges::count(op.bands, 0, &Mel::Band::count); empty > 0)
        build.warn(fmt::format("{} of the bands cover no FFT bin; use fewer bands or longer frames", empty));
    const double rate = input.shape.rate;
    const FeatureFacts facts{.bands = int(op.bands.size()),
                             .frames = frames,
                             .frameRate = rate / op.cut.hop,
                             .firstCentreSeconds = (op.cut.offset + op.cut.length / 2.0) / rate};
    build.describeFeatures(facts);
    return build.add(std::move(op), {input}, facts.shape());
}

Signal finish(Builder& build, const Signal& energies, Scalar floor, double factor, const Draw& draw) {
    Signal features = build.add(Map{Map::Formula::Log}, {energies}, energies.shape, std::move(floor), factor);
    for (const Step& child : draw.step().children)
        features = build.apply(child, features, draw);
    return features;
}

} // namespace sonoloom::filterbank
