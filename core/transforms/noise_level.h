// What the steps that add noise at a signal-to-noise ratio share.
#pragma once

#include "core/engine/lower/level_checks.h"
#include "core/engine/lower/transform.h"

namespace sonoloom {

constexpr Parameter signalToNoise(Interval initial) {
    return {.name = "snr_db",
            .label = "Signal to noise",
            .help = "How much louder the clip is than the noise.",
            .unit = Unit::Decibel,
            .limits = {-60, 120},
            .usual = {-20, 60},
            .initial = initial};
}

inline constexpr auto snrMeasures = optionList("whole", "active");
inline constexpr auto snrMeasureLabels =
    std::to_array<OptionLabel>({{"whole", "the whole sound"}, {"active", "active parts only"}});

// Every step with `snr_db` has this too.
inline constexpr Parameter snrMeasure =
    optionOf(snrMeasures, "snr_measure", "SNR counts",
             "Whether both levels are measured over the whole sound, or without its pauses.", snrMeasureLabels);

// The same, for a step that has an SNR only while its option `name` is `value`.
constexpr Parameter snrMeasureWhen(std::string_view name, std::string_view value) {
    Parameter parameter = snrMeasure;
    parameter.onlyWhen = name;
    parameter.onlyWhenValue = value;
    return parameter;
}

enum class LevelMeasure { Whole, Active };

// Call it once for each clip, since a measure that is drawn from a choice is recorded each time.
inline LevelMeasure drawLevelMeasure(Draw& draw) {
    return draw.option(snrMeasure) == "active" ? LevelMeasure::Active : LevelMeasure::Whole;
}

// `kind` is ActiveRms or ActiveShare.
inline Scalar measureActivity(Builder& build, const Signal& signal, Term::Kind kind) {
    if (signal.shape.frames == 0)
        return 0;
    return Scalar(std::vector{Term{.kind = kind,
                                   .measurement = build.measureWindows(signal, activity::hopFrames),
                                   .rows = signal.shape.rows,
                                   .value = double(signal.shape.frames)}});
}

// The RMS level of either side of an SNR.
inline Scalar levelOf(Builder& build, const Signal& signal, LevelMeasure measure) {
    return measure == LevelMeasure::Active ? measureActivity(build, signal, Term::Kind::ActiveRms) : build.rms(signal);
}

// The level that an SNR counts from.
inline Scalar signalLevel(Builder& build, const Signal& input, LevelMeasure measure) {
    Scalar level = levelOf(build, input, measure);
    build.warnIfZero(level, "the clip is silent, so it has no SNR and got no noise");
    if (clipMayHaveOffset(build))
        warnIfOffset(build, input, level,
                     "the clip has a DC offset, which counts as signal, so the noise is louder than was asked for");
    return level;
}

// The gain that brings a recorded noise, whose heard part has the RMS `level`, to `wanted`. Dither is never amplified,
// nor is a part that is far under `wholeLevel`, the RMS of the sound that it was cut from, if that is known.
inline Scalar noiseGain(Builder& build, const Scalar& wanted, const Scalar& level, const Scalar& wholeLevel = 0) {
    return gainUnlessFaint(build, wanted, level, atLeast(wholeLevel * residueShare, ditherRms),
                           "the part of a noise that is heard is silent or only dither, so it was not amplified");
}

} // namespace sonoloom
