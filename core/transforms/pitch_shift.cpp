// Changes pitch at the same length, by resampling and stretching.
#include "core/transforms/vocoder.h"

namespace sonoloom::pitch_shift {

// The signal between the two ops is longest for the smallest shift.
constexpr Parameter semitones{.name = "semitones",
                              .label = "Shift",
                              .help = "How much higher; below 0 is lower. Any fraction works.",
                              .unit = Unit::Semitones,
                              .limits = {-24, 24},
                              .usual = {-12, 12},
                              .initial = {-4, 4},
                              .affectsMemory = true,
                              .worstNear = 0};

Signal lower(Builder& build, Signal input, Draw& draw) {
    const double ratio = std::exp2(draw[semitones] / 12);
    if (ratio == 1)
        return input;
    warnIfShorterThanWindow(build, input.shape);

    // Whichever op shortens the signal goes first, which saves time and memory.
    constexpr Frames ringingFrames = 16;
    const Frames frames = input.shape.frames;
    const int rate = input.shape.rate;
    const Frames between = Frames(double(frames) * std::min(ratio, 1 / ratio)) + ringingFrames;
    return build.repitch(input, [&](const Signal& signal) {
        if (ratio > 1)
            return build.stretch(build.resample(signal, ratio, between, rate), 1 / ratio, frames);
        return build.resample(build.stretch(signal, 1 / ratio, between), ratio, frames, rate);
    });
}

extern const Schema schema{.type = "PitchShift",
                           .label = "Pitch shift",
                           .category = Category::Time,
                           .summary = "Makes the sound higher or lower without changing its timing.",
                           .phrase = "{semitones:+}",
                           .keywords = "transpose, key, semitones, detune, voice",
                           .parameters = parameterList<semitones>,
                           .lower = lower};

} // namespace sonoloom::pitch_shift
