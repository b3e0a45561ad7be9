// Plays the clip faster or slower, as a tape would. The sample rate stays.
#include "core/engine/lower/transform.h"

namespace sonoloom::speed {

constexpr Parameter factor{.name = "factor",
                           .label = "Factor",
                           .help = "Above 1 is faster, shorter and higher.",
                           .unit = Unit::Factor,
                           .limits = {0.1, 10},
                           .usual = {0.5, 2},
                           .initial = {0.9, 1.1},
                           .affectsMemory = true};

Signal lower(Builder& build, Signal input, Draw& draw) {
    const double step = draw[factor];
    if (step == 1)
        return input;
    return build.retime(input, [&](const Signal& signal) {
        return build.resample(signal, step, framesAtRate(signal.shape.frames, step), signal.shape.rate);
    });
}

extern const Schema schema{.type = "Speed",
                           .label = "Speed",
                           .category = Category::Time,
                           .summary =
                               "Changes tempo and pitch together, as speed perturbation for speech recognition does.",
                           .phrase = "{factor} speed and pitch",
                           .keywords = "speed perturbation, varispeed, tape, faster, slower",
                           .parameters = parameterList<factor>,
                           .lower = lower};

} // namespace sonoloom::speed
