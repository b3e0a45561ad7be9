// Soft clipping, at the same RMS level.
#include "core/engine/lower/transform.h"

namespace sonoloom::tanh_distortion {

constexpr Parameter amount{.name = "distortion",
                           .label = "Amount",
                           .help = "Roughly the share of samples that are bent.",
                           .limits = {0, 1},
                           .initial = {0.01, 0.7},
                           .isShare = true};

Signal lower(Builder& build, Signal input, Draw& draw) {
    const Scalar knee = build.percentiles(input, {100 - 99 * draw[amount]}, true).front();
    const Scalar level = build.rms(input);
    const Signal bent = build.add(Map{Map::Formula::Tanh}, {input}, input.shape, 0.5 / (knee + 1e-6));
    return build.scale(bent, gainTo(level, build.rms(bent), 1));
}

extern const Schema schema{.type = "TanhDistortion",
                           .label = "Soft distortion",
                           .category = Category::Distortion,
                           .summary = "Rounds off the peaks, as a valve amplifier does, and keeps the level.",
                           .phrase = "{distortion} saturation",
                           .keywords = "saturation, overdrive, soft clip, tube, valve",
                           .parameters = parameterList<amount>,
                           .lower = lower};

} // namespace sonoloom::tanh_distortion
