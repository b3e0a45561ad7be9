// Marks the signal as a second output, which then stays in step with the first.
#include "core/engine/lower/transform.h"

namespace sonoloom::tap {

constexpr auto defaultName = optionList("clean");
constexpr auto noName = optionList("");

constexpr Parameter name{.kind = Kind::Text,
                         .name = "name",
                         .label = "Name",
                         .help = "Goes into the file's name, as in clip.aug0.clean.wav.",
                         .options = defaultName};
constexpr Parameter followsLevel = flagOn(
    "follow_level", "Follow level", "Later gains, polarity inversions and normalisations apply to this output too.");
constexpr Parameter earlyMs{
    .kind = Kind::Number,
    .name = "early_ms",
    .label = "Early reflections",
    .help = "Later rooms apply to this output up to this long after the direct sound; with 0 it stays dry.",
    .unit = Unit::Milliseconds,
    .limits = {0, 1000},
    .usual = {0, 100}};
constexpr Parameter rest{.kind = Kind::Text,
                         .name = "rest",
                         .label = "Rest",
                         .help = "The name of one more output, which is the chain's output minus this one.",
                         .options = noName};

std::string_view validationError(const Step& step) {
    return step.setting(rest.name) == step.setting(name.name) ? "the tap and its rest need different names" : "";
}

Signal lower(Builder& build, Signal input, Draw& draw) {
    build.tap({.name = draw.option(name),
               .signal = input,
               .followsLevel = draw.flag(followsLevel),
               .earlyMs = draw[earlyMs],
               .rest = draw.option(rest)});
    return input;
}

extern const Schema schema{.type = "Tap",
                           .label = "Tap",
                           .category = Category::Output,
                           .summary = "Also outputs the signal as it is here, as a training target. Later changes of "
                                      "timing, rate and channels apply to both.",
                           .phrase =
                               "Outputs “{name}”[early_ms? with {early_ms} of reflections][rest?, and the rest as "
                               "“{rest}”]",
                           .keywords = "clean, target, reference, pair, dry, stem, denoising, enhancement",
                           .parameters = parameterList<name, followsLevel, earlyMs, rest>,
                           .lower = lower,
                           .validationError = validationError};

} // namespace sonoloom::tap
