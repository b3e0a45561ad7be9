// Crops or pads to a set length.
#include "core/transforms/filler.h"

namespace sonoloom::adjust_duration {

constexpr auto crops = optionList("random", "start", "end");

constexpr Parameter seconds{.name = "duration_seconds",
                            .label = "Duration",
                            .help = "The length to reach.",
                            .unit = Unit::Seconds,
                            .limits = {0, 86400},
                            .usual = {0.1, 30},
                            .initial = {5, 5},
                            .affectsMemory = true};
constexpr Parameter samples{.kind = Kind::Number,
                            .name = "duration_samples",
                            .label = "Duration in samples",
                            .help = "Above 0, this sets the length instead.",
                            .limits = {0, 6e8},
                            .usual = {0, 480000},
                            .multipleOf = 1};
constexpr Parameter crop =
    optionOf(crops, "crop", "Cut from", "The side that a longer clip loses; random takes any span.");
constexpr Parameter mode =
    optionOf(fillModes, "padding_mode", "Fill with", "Silence, or the clip repeated or mirrored.", fillLabels);
constexpr Parameter side =
    optionOf(fillSides, "padding_position", "Pad at", "The end at which a shorter clip is filled.");

Frames drawFrames(Draw& draw, int rate) {
    return draw[samples] > 0 ? Frames(draw[samples]) : draw.whole(seconds, rate, Draw::Rounding::Down);
}

Signal lower(Builder& build, Signal input, Draw& draw) {
    const Frames frames = drawFrames(draw, input.shape.rate);
    const Frames excess = std::max<Frames>(input.shape.frames - frames, 0);
    const std::string& cut = draw.option(crop);
    const Frames begin = cut == "start" ? excess : cut == "end" ? 0 : draw.integer("start", 0, excess);
    if (excess > 0)
        draw.note("start", double(begin));
    const FrameRange kept{begin, begin + input.shape.frames - excess};
    const std::string& modeName = draw.option(mode);
    const std::string& sideName = draw.option(side);
    return build.retime(input, [&](const Signal& signal) {
        return keepAndFill(build, signal, kept, frames, sideName,
                           kept.size() == frames ? "silence" : std::string_view(modeName), draw.flag(labelPadding));
    });
}

// A forecast sees only the longest input, but a shorter one would be filled, which costs more than cutting.
Signal worstCase(Builder& build, Signal input, Draw& draw, CaseSearch& search) {
    return worstFill(build, input, drawFrames(draw, input.shape.rate), draw.option(side), draw.option(mode), search);
}

extern const Schema schema{.type = "AdjustDuration",
                           .label = "Adjust duration",
                           .category = Category::Time,
                           .summary = "Crops or pads the clip to a set length.",
                           .phrase = "[start?Cut|Cut or padded] to [duration_samples?{duration_samples sample}|"
                                     "{duration_seconds}]",
                           .keywords = "crop, pad, fixed length, truncate, cut, segment, chunk",
                           .parameters = parameterList<seconds, samples, crop, mode, side, labelPadding>,
                           .lower = lower,
                           .worstCase = worstCase};

} // namespace sonoloom::adjust_duration
