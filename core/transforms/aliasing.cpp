// Resamples to another rate and back by linear interpolation, with no anti-aliasing filter.
#include "core/engine/lower/transform.h"

namespace sonoloom::aliasing {

constexpr Parameter viaRate{.name = "sample_rate",
                            .label = "Rate",
                            .help = "The sample rate on the way; what lies over half of it folds down.",
                            .unit = Unit::Hertz,
                            .limits = {100, 384000},
                            .usual = {1000, 48000},
                            .initial = {8000, 30000},
                            .spread = Spread::Mel,
                            .affectsMemory = true};

Signal lower(Builder& build, Signal input, Draw& draw) {
    const auto [rows, frames, rate] = input.shape;
    const double via = draw[viaRate];
    const Frames points = nearestFrame(double(frames) * via / rate);
    if (frames < 2 || points < 2) {
        build.warn("the clip is too short to resample, and was left alone");
        return input;
    }
    // Both grids share their first and last points.
    const double step = double(frames - 1) / double(points - 1);
    const Signal coarse = build.add(Interpolate{step}, {input}, {rows, points, int(via)});
    return build.add(Interpolate{1 / step}, {coarse}, input.shape);
}

extern const Schema schema{.type = "Aliasing",
                           .label = "Aliasing",
                           .category = Category::Distortion,
                           .summary = "Adds the metallic artefacts of careless resampling.",
                           .phrase = "Through {sample_rate}, unfiltered",
                           .keywords = "decimate, downsample, lo-fi, foldover",
                           .parameters = parameterList<viaRate>,
                           .lower = lower};

} // namespace sonoloom::aliasing
