// A hard clamp at percentiles of the clip's own samples.
#include "core/engine/lower/transform.h"

namespace sonoloom::clipping_distortion {

constexpr Parameter percent{.name = "percentile_threshold",
                            .label = "Share clipped",
                            .help = "The share of all samples that is cut off, half at each side.",
                            .unit = Unit::Percent,
                            .limits = {0, 100},
                            .initial = {0, 40},
                            .multipleOf = 1,
                            .affectsMemory = true};

Signal lower(Builder& build, Signal input, Draw& draw) {
    const double eachSide = std::floor(draw[percent] / 2);
    if (eachSide == 0)
        return input;
    const std::vector<Scalar> ends = build.percentiles(input, {eachSide, 100 - eachSide}, false);
    return build.add(Map{Map::Formula::Clamp}, {input}, input.shape, ends[0], ends[1]);
}

extern const Schema schema{.type = "ClippingDistortion",
                           .label = "Clipping",
                           .category = Category::Distortion,
                           .summary = "Cuts off a share of the samples, as an overdriven input does.",
                           .phrase = "{percentile_threshold} of samples clipped",
                           .keywords = "overload, overdrive, saturation",
                           .parameters = parameterList<percent>,
                           .lower = lower};

} // namespace sonoloom::clipping_distortion
