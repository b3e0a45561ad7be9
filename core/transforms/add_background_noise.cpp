// Mixes in spans of recorded noise. A short one is looped, and the level is that of what is really added.
#include "core/engine/lower/sound_choice.h"
#include "core/transforms/noise_level.h"

namespace sonoloom::add_background_noise {

constexpr auto levelModes = optionList("relative", "absolute");

constexpr Parameter sounds{.kind = Kind::Paths,
                           .name = "sounds_path",
                           .label = "Noises",
                           .help = "Files or folders of noise; each file is equally likely.",
                           .demoPath = "demo:noise"};
constexpr Parameter snrDb{.name = "snr_db",
                          .label = "Signal to noise",
                          .help = "How much louder the clip is than each noise.",
                          .unit = Unit::Decibel,
                          .limits = {-60, 120},
                          .usual = {-20, 50},
                          .initial = {3, 30},
                          .onlyWhen = "noise_rms",
                          .onlyWhenValue = "relative"};
constexpr Parameter levelMode =
    optionOf(levelModes, "noise_rms", "Level is", "Whether the noise's level follows the clip's or stands alone.");
constexpr Parameter absoluteDb{.name = "absolute_rms_db",
                               .label = "Noise level",
                               .help = "The noise's RMS level below full scale.",
                               .unit = Unit::Decibel,
                               .limits = {-120, 20},
                               .usual = {-80, 0},
                               .initial = {-45, -15},
                               .onlyWhen = "noise_rms",
                               .onlyWhenValue = "absolute"};
constexpr Parameter count{.name = "count",
                          .label = "Count",
                          .help = "How many noises, each with its own draws; several voices make babble.",
                          .limits = {1, 32},
                          .usual = {1, 10},
                          .initial = {1, 1},
                          .multipleOf = 1,
                          .affectsMemory = true};

std::optional<Signal> drawNoise(Builder& build, const Shape& shape, Draw& draw) {
    auto sound = drawSound(
        build, draw, {.paths = sounds, .recordedAs = "noise_file_path", .rate = shape.rate, .longest = shape.frames});
    if (!sound)
        return std::nullopt;
    if (draw.step().children.empty())
        return build.load(looped(std::move(sound), shape.frames));
    const Signal noise = build.applyToSound(draw.step().children.front(), build.load(std::move(sound)), draw);
    if (noise.shape.frames == shape.frames)
        return noise;
    if (noise.shape.frames == 0)
        return std::nullopt;
    return build.splice(noise, shape.frames, {{.place = shape.range(), .period = noise.shape.frames}});
}

Signal lower(Builder& build, Signal input, Draw& draw) {
    const bool relative = draw.option(levelMode) == "relative";
    const Scalar reference = relative ? signalLevel(build, input) : 1;
    Signal output = input;
    for (int index = 0, noises = int(draw[count]); index < noises; ++index) {
        Draw round = draw.round(index);
        const double ratio = fromDecibels(relative ? -round[snrDb] : round[absoluteDb]);
        if (const auto noise = input.shape.frames > 0 ? drawNoise(build, input.shape, round) : std::nullopt)
            output = build.mix(output, *noise, noiseGain(build, reference * ratio, build.rms(*noise)));
    }
    return output;
}

extern const Schema schema{.type = "AddBackgroundNoise",
                           .label = "Background noise",
                           .category = Category::Noise,
                           .summary = "Mixes in a random span of a recorded noise, the same in every channel.",
                           .parameters = parameterList<sounds, snrDb, levelMode, absoluteDb, count>,
                           .holds = Schema::Holds::OneStep,
                           .childrenKey = "noise_transform",
                           .lower = lower};

} // namespace sonoloom::add_background_noise
