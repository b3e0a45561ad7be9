// Changes tempo at the same pitch.
#include "core/transforms/vocoder.h"

namespace sonoloom::time_stretch {

constexpr Parameter rate{.name = "rate",
                         .label = "Rate",
                         .help = "Above 1 is faster and shorter.",
                         .unit = Unit::Factor,
                         .limits = {0.1, 10},
                         .usual = {0.5, 2},
                         .initial = {0.8, 1.25},
                         .affectsMemory = true};
constexpr Parameter keepLength =
    flagOff("leave_length_unchanged", "Keep length",
            "Cuts the result, or pads it with silence, to the clip's length. Slowing down then loses the end.");

Signal lower(Builder& build, Signal input, Draw& draw) {
    const double tempo = draw[rate];
    if (tempo == 1)
        return input;
    warnIfShorterThanWindow(build, input.shape);
    const Frames stretched = framesAtRate(input.shape.frames, tempo);
    const Frames frames = draw.flag(keepLength) ? input.shape.frames : stretched;
    return build.retime(input, [&](const Signal& signal) {
        return build.window(build.stretch(signal, tempo, std::min(stretched, frames)), {0, frames});
    });
}

extern const Schema schema{.type = "TimeStretch",
                           .label = "Time stretch",
                           .category = Category::Time,
                           .summary = "Makes the sound faster or slower without changing its pitch.",
                           .phrase = "{rate} tempo[leave_length_unchanged?, same length]",
                           .keywords = "tempo, faster, slower, speaking rate, vocoder",
                           .parameters = parameterList<rate, keepLength>,
                           .lower = lower};

} // namespace sonoloom::time_stretch
