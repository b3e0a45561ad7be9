// Scales the clip to an integrated loudness, measured as ITU-R BS.1770 says.
#include "core/engine/lower/transform.h"
#include "core/transforms/loudness.h"

namespace sonoloom::loudness_normalization {

constexpr Parameter lufs{.name = "lufs",
                         .label = "Loudness",
                         .help = "The gated loudness to reach. Peaks are not protected.",
                         .unit = Unit::Lufs,
                         .limits = {-70, 10},
                         .usual = {-50, -5},
                         .initial = {-31, -13}};

Signal lower(Builder& build, Signal input, Draw& draw) {
    const Frames window = loudness::windowFrames(input.shape.rate);
    if (input.shape.frames < window * Frames{loudness::windowsPerBlock})
        build.warn("the clip is shorter than 400 ms, so its loudness was measured as one block");
    const Signal weighted = build.filter(input, loudness::kWeighting(input.shape.rate));
    const Scalar level(std::vector{Term{.kind = Term::Kind::Loudness,
                                        .measurement = build.measureWindows(weighted, window),
                                        .rows = loudness::layoutOf(input.shape.rows, build.channelMaskOf(input)),
                                        .size = int(window),
                                        .value = double(input.shape.frames)}});
    build.warnIfZero(level, "the clip is under -70 LUFS, so it has no loudness and was left alone");
    return build.applyGain(input, gainTo(fromDecibels(draw[lufs]), level, 1));
}

extern const Schema schema{.type = "LoudnessNormalization",
                           .label = "Loudness",
                           .category = Category::Level,
                           .summary = "Scales the clip to a perceived loudness, as broadcasters measure it.",
                           .phrase = "{lufs} integrated",
                           .keywords = "LUFS, normalize, normalise, EBU R128, BS.1770, volume",
                           .parameters = parameterList<lufs>,
                           .lower = lower};

} // namespace sonoloom::loudness_normalization
