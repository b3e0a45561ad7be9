// Mixes in spans of recorded noise. A short one is looped, and the level is that of what is really added.
#include "core/engine/lower/level_checks.h"
#include "core/engine/lower/sound_choice.h"
#include "core/transforms/joined_noises.h"
#include "core/transforms/noise_level.h"

namespace sonoloom::add_background_noise {

constexpr auto levelModes = optionList("relative", "absolute");
constexpr auto levelLabels =
    std::to_array<OptionLabel>({{"relative", "relative to the clip (SNR)"}, {"absolute", "absolute (dBFS)"}});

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
constexpr Parameter relativeMeasure = snrMeasureWhen("noise_rms", "relative");
constexpr Parameter levelMode = optionOf(levelModes, "noise_rms", "Level is",
                                         "Whether the noise's level follows the clip's or stands alone.", levelLabels);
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
constexpr Parameter loopFade{.kind = Kind::Number,
                             .name = "loop_fade",
                             .label = "Loop fade",
                             .help = "The crossfade where a noise that is shorter than the clip starts again.",
                             .unit = Unit::Seconds,
                             .limits = {0, 60},
                             .usual = {0, 0.5}};
constexpr Parameter distinct =
    flagOff("distinct", "Distinct files", "Draws no file twice for one clip, and never the clip's own file.");
constexpr Parameter joins =
    flagOff("join_short", "Join short noises",
            "Follows a noise that is shorter than the clip with more draws at its level, in place of a loop.");

// The noise's end fades into its start, so each round after the first is shorter than the noise by the fade.
Signal loopWithFade(Builder& build, const Signal& noise, Frames frames, Frames fade, CaseSearch* search) {
    fade = std::min(fade, noise.shape.frames / 2);
    Frames period = noise.shape.frames - fade;
    if (search != nullptr) {
        // Any shorter noise may be drawn too, and a tile in which its period wraps needs all of that.
        search->varies = true;
        if (fade > 0 && search->choose("period", 2) == 1)
            period = (std::min(noise.shape.frames, Builder::longestPeriod) - 1) | 1;
        fade = std::min(fade, period);
    }
    if (fade == 0)
        return build.splice(noise, frames, {{.place = {0, frames}, .period = period}});
    const Signal round = build.splice(noise, period,
                                      {{.place = {0, period}, .source = noise.shape.frames - period, .fadeOut = fade},
                                       {.place = {period - fade, period}, .fadeIn = fade}});
    return build.splice({noise.shape.rows, frames, noise.shape.rate},
                        std::array{PlacedPiece{noise, {.place = {0, fade}}},
                                   PlacedPiece{round, {.place = {fade, frames}, .period = period}}});
}

// The sound, transformed and then looped or cut to the clip's length.
std::optional<Signal> fitToClip(Builder& build, std::shared_ptr<SampleSource> sound, const Shape& shape, Draw& draw) {
    const Frames fade = nearestFrame(draw[loopFade] * shape.rate);
    if (draw.step().children.empty() && fade == 0)
        return build.load(looped(std::move(sound), shape.frames));
    Signal noise = build.load(std::move(sound));
    if (!draw.step().children.empty())
        noise = build.applyToSound(draw.step().children.front(), noise, draw);
    if (noise.shape.frames == shape.frames)
        return noise;
    if (noise.shape.frames == 0)
        return std::nullopt;
    if (fade > 0 && noise.shape.frames < shape.frames)
        return loopWithFade(build, noise, shape.frames, fade, draw.search());
    return build.splice(noise, shape.frames, {{.place = shape.range(), .period = noise.shape.frames}});
}

Signal addNoise(Builder& build, const Signal& input, const Scalar& wanted, LevelMeasure measure, UsedSounds* used,
                Draw& draw) {
    const Shape& shape = input.shape;
    const auto drawPart = [&](int index, Frames longest) {
        // The rounds under the limit of `count` are those of the other noises.
        Draw round = draw.round(index * int(count.limits.high));
        return drawSound(
            build, round,
            {.paths = sounds, .recordedAs = "noise_file_path", .rate = shape.rate, .longest = longest, .used = used});
    };
    auto sound = drawPart(0, shape.frames);
    // Joined noises have the clip's length, or are looped as one short noise is.
    if (sound && draw.flag(joins) && sound->shape().frames < shape.frames) {
        if (draw.search() == nullptr)
            sound = joinedNoises(sound, shape.frames, drawPart);
        else if (draw.search()->choose("joined", 2) == 1)
            sound = shapeOnly({1, shape.frames, shape.rate}, true);
    }
    const auto noise = sound ? fitToClip(build, sound, shape, draw) : std::nullopt;
    if (!noise)
        return input;
    const Scalar level = levelOf(build, *noise, measure);
    // The host can judge a noise only as it is in its file.
    const bool isTransformed = !draw.step().children.empty();
    if (isTransformed)
        warnIfOffset(build, *noise, level,
                     "a noise has a DC offset, which counts as noise, so less is heard than was asked for");
    const bool mayBeFaint = isTransformed || draw.search() != nullptr || mayBeDither(*sound, shape.frames);
    return build.mix(input, *noise, mayBeFaint ? noiseGain(build, wanted, level) : gainTo(wanted, level, 0));
}

Signal lower(Builder& build, Signal input, Draw& draw) {
    const bool relative = draw.option(levelMode) == "relative";
    const LevelMeasure measure = relative ? drawLevelMeasure(draw) : LevelMeasure::Whole;
    const Scalar reference = relative ? signalLevel(build, input, measure) : 1;
    UsedSounds used;
    if (draw.flag(distinct))
        used.stamps.push_back(build.clip()->stamp());
    Signal output = input;
    for (int index = 0, noises = int(draw[count]); index < noises; ++index) {
        Draw round = draw.round(index);
        const double ratio = fromDecibels(relative ? -round[snrDb] : round[absoluteDb]);
        if (input.shape.frames > 0)
            output = addNoise(build, output, reference * ratio, measure, draw.flag(distinct) ? &used : nullptr, round);
    }
    return output;
}

extern const Schema schema{
    .type = "AddBackgroundNoise",
    .label = "Background noise",
    .category = Category::Noise,
    .summary = "Mixes in a random span of a recorded noise, the same in every channel.",
    .phrase = "[count!=1?{count noise}: ]{noise_file_path/sounds_path} at [noise_rms=relative?{snr_db} "
              "[snr_measure=active?active ]SNR|noise_rms=absolute?{absolute_rms_db}FS]",
    .keywords = "noise, babble, ambience, MUSAN, music, crowd, cocktail party, street, wind, SNR",
    .parameters =
        parameterList<sounds, snrDb, relativeMeasure, levelMode, absoluteDb, count, loopFade, distinct, joins>,
    .holds = Schema::Holds::OneStep,
    .childrenKey = "noise_transform",
    .lower = lower};

} // namespace sonoloom::add_background_noise
