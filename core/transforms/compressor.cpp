// Narrows the dynamic range above a threshold.
#include "core/transforms/dynamics.h"

namespace sonoloom::compressor {

constexpr Parameter thresholdDb{.name = "threshold_db",
                                .label = "Threshold",
                                .help = "Peaks over this level, relative to full scale, are turned down.",
                                .unit = Unit::Decibel,
                                .limits = {-120, 20},
                                .usual = {-60, 0},
                                .initial = {-30, -10}};
constexpr Parameter ratio{.name = "ratio",
                          .label = "Ratio",
                          .help = "How many decibels over the threshold become one.",
                          .unit = Unit::Factor,
                          .limits = {1, 100},
                          .usual = {1, 20},
                          .initial = {2, 8}};
constexpr Parameter attack{.name = "attack",
                           .label = "Attack",
                           .help = "The time constant with which the gain follows a rise.",
                           .unit = Unit::Seconds,
                           .limits = {0.00001, 1},
                           .usual = {0.0001, 0.1},
                           .initial = {0.001, 0.02}};
constexpr Parameter release{.name = "release",
                            .label = "Release",
                            .help = "The time constant with which a peak is forgotten.",
                            .unit = Unit::Seconds,
                            .limits = {0.00001, 10},
                            .usual = {0.01, 1},
                            .initial = {0.05, 0.3}};

Signal lower(Builder& build, Signal input, Draw& draw) {
    const auto perFrame = [&](double seconds) { return std::exp(-1 / std::max(seconds * input.shape.rate, 0.1)); };
    return controlGain(build, input,
                       {.threshold = fromDecibels(draw[thresholdDb]),
                        .ratio = draw[ratio],
                        .attack = perFrame(draw[attack]),
                        .release = perFrame(draw[release])});
}

extern const Schema schema{.type = "Compressor",
                           .label = "Compressor",
                           .category = Category::Level,
                           .summary = "Evens out loud and quiet passages, without make-up gain.",
                           .phrase = "{ratio:bare}:1 above {threshold_db}FS, attack {attack}, release {release}",
                           .keywords = "dynamics, compression, AGC, DRC",
                           .parameters = parameterList<thresholdDb, ratio, attack, release>,
                           .lower = lower};

} // namespace sonoloom::compressor
