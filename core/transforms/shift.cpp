// Moves the clip in time. At the seam the audio dips to silence; it is not a crossfade.
#include "core/engine/lower/transform.h"

namespace sonoloom::shift {

constexpr auto units = optionList("fraction", "samples", "seconds");

constexpr Parameter amount{.name = "shift",
                           .label = "Shift",
                           .help = "How much later; below 0 is earlier.",
                           .limits = {-1e9, 1e9},
                           .usual = {-1, 1},
                           .initial = {-0.5, 0.5}};
constexpr Parameter unit =
    optionOf(units, "shift_unit", "Measured in", "The shift's unit; a fraction is of the clip's length.");
constexpr Parameter rollover =
    flagOn("rollover", "Roll over",
           "What falls off one end comes back at the other. Otherwise it is lost, and silence fills the gap.");
constexpr Parameter fade{.kind = Kind::Number,
                         .name = "fade_duration",
                         .label = "Fade",
                         .help = "The fade on each side of the seam; 0 for none.",
                         .unit = Unit::Seconds,
                         .limits = {0, 10},
                         .usual = {0, 0.1},
                         .initial = {0.005, 0.005}};

Signal shiftBy(Builder& build, const Signal& input, Frames later, Draw& draw) {
    const Frames frames = input.shape.frames;
    // The clip's own start and end meet at the seam, and only they fade.
    const auto fadeFrames = Frames(draw[fade] * input.shape.rate);
    const Frames seam = later > 0 ? later : frames + later;
    const Piece ending{.place = {seam - frames, seam}, .fadeOut = fadeFrames};
    const Piece beginning{.place = {seam, seam + frames}, .fadeIn = fadeFrames};
    return build.retime(input, [&](const Signal& signal) {
        return draw.flag(rollover) ? build.splice(signal, frames, {ending, beginning})
                                   : build.splice(signal, frames, {later > 0 ? beginning : ending});
    });
}

Signal lower(Builder& build, Signal input, Draw& draw) {
    const Frames frames = input.shape.frames;
    const std::string& unitName = draw.option(unit);
    Frames later = unitName == "samples" ? draw.whole(amount, 1)
                                         : nearestFrame(draw[amount] * framesPerUnit(unitName, input.shape));
    const bool rolls = draw.flag(rollover);
    if (std::abs(later) > frames)
        build.warn(rolls ? "the shift is longer than the clip, and went round it"
                         : "the shift is longer than the clip, which is now silent");
    if (rolls && frames > 0 && std::abs(later) > frames)
        later %= frames;
    return later == 0 ? input : shiftBy(build, input, later, draw);
}

// The ends of a range may shift by nothing, or shift everything out. One frame either way keeps all of the work.
Signal worstCase(Builder& build, Signal input, Draw& draw, CaseSearch& search) {
    return shiftBy(build, input, search.choose("earlier", 2) == 1 ? -1 : 1, draw);
}

std::string_view validationError(const Step& step) {
    if (step.setting(unit.name) != Setting::fixed(std::string("fraction")))
        return {};
    for (const Literal& value : step.setting(amount.name).values)
        if (std::abs(std::get<double>(value)) > 1)
            return "a shift in fractions may be from -1 to 1; for more, set shift_unit to \"seconds\" or \"samples\"";
    return {};
}

extern const Schema schema{.type = "Shift",
                           .label = "Shift",
                           .category = Category::Time,
                           .summary = "Moves the clip earlier or later within its own length.",
                           .phrase =
                               "By [shift_unit=fraction?{shift:+%} of the clip|shift_unit=seconds?{shift:+s}|"
                               "shift_unit=samples?{shift:+ sample}], [rollover?rolling over|filling with silence]",
                           .keywords = "delay, offset, roll, time shift, latency",
                           .parameters = parameterList<amount, unit, rollover, fade>,
                           .lower = lower,
                           .worstCase = worstCase,
                           .validationError = validationError};

} // namespace sonoloom::shift
