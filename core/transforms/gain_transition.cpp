// A ramp in decibels between two gains, which may hang over either end of the clip.
#include "core/engine/lower/transform.h"

namespace sonoloom::gain_transition {

constexpr auto units = optionList("seconds", "samples", "fraction");

constexpr Parameter gainDb{.name = "gain_db",
                           .label = "Gains",
                           .help = "The gains before and after the ramp are each drawn from this.",
                           .unit = Unit::Decibel,
                           .limits = {-120, 120},
                           .usual = {-40, 20},
                           .initial = {-24, 6}};
constexpr Parameter duration{.name = "duration",
                             .label = "Ramp",
                             .help = "How long the change takes.",
                             .limits = {0, 1e9},
                             .usual = {0, 10},
                             .initial = {0.2, 6}};
constexpr Parameter unit =
    optionOf(units, "duration_unit", "Measured in", "The ramp's unit; a fraction is of the clip's length.");

Signal lower(Builder& build, Signal input, Draw& draw) {
    const Frames frames = input.shape.frames;
    const Frames length = std::max<Frames>(3, draw.whole(duration, framesPerUnit(draw.option(unit), input.shape)));
    const Frames start = draw.integer("t0", 2 - length, frames - 2);
    draw.note("t0", double(start));
    const auto before = float(draw[gainDb]);
    const auto after = float(draw.round(1)[gainDb]);
    constexpr auto decibels = Envelope::Curve::Decibels;
    const Envelope curve{{{{std::min<Frames>(start, 0) - 1, start}, before, before, decibels},
                          {{start, start + length}, before, after, decibels},
                          {{start + length, std::max(start + length, frames) + 1}, after, after, decibels}}};
    return build.add(curve, {input}, input.shape);
}

extern const Schema schema{
    .type = "GainTransition",
    .label = "Gain transition",
    .category = Category::Level,
    .summary = "Fades from one gain to another somewhere in the clip.",
    .phrase = "Ramps {gain_db:ramp} over [duration_unit=seconds?{duration:s}|"
              "duration_unit=samples?{duration sample}|duration_unit=fraction?{duration:%} of the clip]",
    .keywords = "fade, ramp, volume, automation",
    .parameters = parameterList<gainDb, duration, unit>,
    .lower = lower};

} // namespace sonoloom::gain_transition
