// Changes the sample rate, for later steps and for the output.
#include "core/engine/lower/transform.h"

namespace sonoloom::resample {

constexpr Parameter targetRate{.name = "sample_rate",
                               .label = "Sample rate",
                               .help = "The new rate. Pitch and duration stay.",
                               .unit = Unit::Hertz,
                               .limits = {1000, 384000},
                               .usual = {4000, 96000},
                               .initial = {8000, 44100},
                               .multipleOf = 1,
                               .affectsMemory = true};
constexpr Parameter keepRate =
    flagOff("keep_rate", "Play at the old rate",
            "Later steps and the output keep the old rate, as in audiomentations, so speed and pitch change.");

Signal lower(Builder& build, Signal input, Draw& draw) {
    const auto rate = int(draw[targetRate]);
    if (rate == input.shape.rate)
        return input;
    return build.retime(input, [&](const Signal& signal) {
        return build.resample(signal, double(signal.shape.rate) / rate,
                              ceilDivide(signal.shape.frames * rate, signal.shape.rate),
                              draw.flag(keepRate) ? signal.shape.rate : rate);
    });
}

extern const Schema schema{.type = "Resample",
                           .label = "Resample",
                           .category = Category::Time,
                           .summary = "Converts to another sample rate, which later steps and the output then have.",
                           .phrase = "To {sample_rate}[keep_rate?, played at the old rate]",
                           .keywords = "sample rate, downsample, upsample, 8 kHz, 16 kHz, narrowband, telephone",
                           .parameters = parameterList<targetRate, keepRate>,
                           .lower = lower};

} // namespace sonoloom::resample
