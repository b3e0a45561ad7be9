// Scales the clip to a set peak or RMS level.
#include "core/engine/lower/level_checks.h"
#include "core/engine/lower/transform.h"

namespace sonoloom::normalize {

constexpr auto measures = optionList("peak", "rms");
constexpr auto measureLabels = std::to_array<OptionLabel>({{"rms", "RMS"}});
constexpr auto scopes = optionList("all", "only_too_loud_sounds");
constexpr auto scopeLabels =
    std::to_array<OptionLabel>({{"all", "every clip"}, {"only_too_loud_sounds", "only louder clips"}});

constexpr Parameter levelDb{.name = "level_db",
                            .label = "Level",
                            .help = "The level to reach, relative to full scale.",
                            .unit = Unit::Decibel,
                            .limits = {-120, 40},
                            .usual = {-50, 0}};
constexpr Parameter measure =
    optionOf(measures, "measure", "Measure",
             "The largest sample of any channel, or the mean of the channels' RMS levels.", measureLabels);
constexpr Parameter scope =
    optionOf(scopes, "apply_to", "Apply to", "Every clip, or only those that are over the level.", scopeLabels);
constexpr Parameter withTaps{.kind = Kind::Flag,
                             .name = "with_taps",
                             .label = "With taps",
                             .help =
                                 "Takes the highest peak of the clip, the taps that follow its level, and their rests.",
                             .onlyWhen = "measure",
                             .onlyWhenValue = "peak"};

Scalar highestPeak(Builder& build, const Signal& input, const Draw& draw) {
    Scalar highest = build.peak(input);
    for (const Builder::Tap& tap : build.taps()) {
        if (!draw.flag(withTaps) || !tap.followsLevel || tap.isCleanSignal())
            continue;
        highest = atLeast(highest, build.peak(tap.signal));
        if (!tap.rest.empty())
            highest = atLeast(highest, build.peak(build.mix(input, tap.signal, -1)));
    }
    return highest;
}

Signal lower(Builder& build, Signal input, Draw& draw) {
    const bool byPeak = draw.option(measure) == "peak";
    const Scalar level = byPeak ? highestPeak(build, input, draw) : build.rms(input);
    const double wanted = fromDecibels(draw[levelDb]);
    if (draw.option(scope) != "all")
        return build.applyGain(input, atMost(gainTo(wanted, level, 1), 1));
    const double dither = byPeak ? ditherPeak : ditherRms;
    warnIfBelow(build, level, dither,
                "the clip is silent, or as faint as dither, so the result is silence or may be hiss");
    // The user's own clip may really be that faint, but a span of a noise is only so by chance.
    return build.applyGain(input,
                           gainUnlessFaint(build, wanted, level, build.isOnNoiseOrPart() ? dither : roundingLevel, {}));
}

extern const Schema schema{.type = "Normalize",
                           .label = "Normalize",
                           .category = Category::Level,
                           .summary = "Scales the clip so that its peak, or its RMS level, is a set value.",
                           .phrase = "[measure=peak?Peak|measure=rms?RMS] [apply_to=all?at|apply_to!=all?at most] "
                                     "{level_db}FS[measure=peak?[with_taps?, with the taps]]",
                           .keywords = "normalise, peak, RMS, volume, level",
                           .parameters = parameterList<levelDb, measure, scope, withTaps>,
                           .lower = lower};

} // namespace sonoloom::normalize
