// Overwrites one end of the clip with padding. The length stays.
#include "core/transforms/filler.h"

namespace sonoloom::padding {

constexpr Parameter share{.name = "fraction",
                          .label = "Share",
                          .help = "How much of the clip is overwritten.",
                          .limits = {0, 1},
                          .initial = {0.01, 0.7},
                          .isShare = true};
constexpr Parameter mode =
    optionOf(fillModes, "mode", "Fill with", "Silence, or the rest of the clip repeated or mirrored.", fillLabels);
constexpr Parameter side = optionOf(fillSides, "pad_section", "Side", "The end that is overwritten.");

Signal lower(Builder& build, Signal input, Draw& draw) {
    const Frames frames = input.shape.frames;
    const Frames padded = draw.whole(share, double(frames));
    const std::string& modeName = draw.option(mode);
    const std::string& sideName = draw.option(side);
    const FrameRange kept = sideName == "start" ? FrameRange{padded, frames} : FrameRange{0, frames - padded};
    return build.retime(input, [&](const Signal& signal) {
        return keepAndFill(build, signal, kept, frames, sideName, modeName, draw.flag(labelPadding));
    });
}

Signal worstCase(Builder& build, Signal input, Draw& draw, CaseSearch& search) {
    return worstFill(build, input, input.shape.frames, draw.option(side), draw.option(mode), search);
}

extern const Schema schema{.type = "Padding",
                           .label = "Padding",
                           .category = Category::Time,
                           .summary = "Replaces one end of the clip with padding, as batching short clips would.",
                           .phrase = "[pad_section=end?Last|pad_section=start?First] {fraction} replaced by {mode}",
                           .keywords = "pad, zeros, silence",
                           .parameters = parameterList<share, mode, side, labelPadding>,
                           .lower = lower,
                           .worstCase = worstCase};

} // namespace sonoloom::padding
