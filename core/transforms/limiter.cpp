// Turns peaks down, looking ahead so that nothing is delayed.
#include "core/transforms/dynamics.h"

namespace sonoloom::limiter {

constexpr auto modes = optionList("relative_to_signal_peak", "absolute");
constexpr auto modeLabels = std::to_array<OptionLabel>(
    {{"relative_to_signal_peak", "relative to the clip's peak"}, {"absolute", "absolute (dBFS)"}});

constexpr Parameter thresholdDb{.name = "threshold_db",
                                .label = "Threshold",
                                .help = "The level that peaks are held to; they may overshoot slightly.",
                                .unit = Unit::Decibel,
                                .limits = {-120, 20},
                                .usual = {-50, 0},
                                .initial = {-24, -2}};
constexpr Parameter attack{.name = "attack",
                           .label = "Attack",
                           .help = "The time for the gain to get within 60 dB of its goal.",
                           .unit = Unit::Seconds,
                           .limits = {0.00001, 1},
                           .usual = {0.0001, 0.1},
                           .initial = {0.0005, 0.025},
                           .affectsMemory = true};
constexpr Parameter release{.name = "release",
                            .label = "Release",
                            .help = "The time for a peak to be forgotten by 60 dB.",
                            .unit = Unit::Seconds,
                            .limits = {0.00001, 30},
                            .usual = {0.01, 2},
                            .initial = {0.05, 0.7}};
constexpr Parameter mode =
    optionOf(modes, "threshold_mode", "Threshold is",
             "Whether the threshold counts from the clip's peak or from full scale.", modeLabels);

Signal lower(Builder& build, Signal input, Draw& draw) {
    const double attackFrames = draw[attack] * input.shape.rate;
    const auto perFrame = [](double frames) { return std::pow(0.001, 1 / std::max(frames, 1.0)); };
    const Scalar reference = draw.option(mode) == "absolute" ? 1 : build.peak(input);
    return controlGain(build, input,
                       {.threshold = reference * fromDecibels(draw[thresholdDb]),
                        .ratio = std::numeric_limits<double>::infinity(),
                        .attack = perFrame(attackFrames),
                        .release = perFrame(draw[release] * input.shape.rate),
                        .lookahead = std::max<Frames>(1, nearestFrame(0.6 * attackFrames))});
}

extern const Schema schema{.type = "Limiter",
                           .label = "Limiter",
                           .category = Category::Level,
                           .summary = "Holds peaks down to a threshold, without make-up gain.",
                           .phrase = "Limits at [threshold_mode=absolute?{threshold_db}FS|"
                                     "threshold_mode!=absolute?{threshold_db} re peak], attack {attack}, release "
                                     "{release}",
                           .keywords = "dynamics, ceiling, brickwall",
                           .parameters = parameterList<thresholdDb, attack, release, mode>,
                           .lower = lower};

} // namespace sonoloom::limiter
