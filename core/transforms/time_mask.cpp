// Silences one span, with fades inside it.
#include "core/engine/lower/transform.h"

namespace sonoloom::time_mask {

constexpr auto locations = optionList("random", "start", "end");

constexpr Parameter share{.name = "band_part",
                          .label = "Share",
                          .help = "The span's length, as a fraction of the clip.",
                          .limits = {0, 1},
                          .initial = {0.01, 0.2},
                          .isShare = true};
constexpr Parameter fade{.kind = Kind::Number,
                         .name = "fade_duration",
                         .label = "Fade",
                         .help = "The fade at each end of the span; 0 for none.",
                         .unit = Unit::Seconds,
                         .limits = {0, 10},
                         .usual = {0, 0.1},
                         .initial = {0.005, 0.005}};
constexpr Parameter location = optionOf(locations, "mask_location", "Place", "Where in the clip the span lies.");

Signal lower(Builder& build, Signal input, Draw& draw) {
    const Frames length = draw.whole(share, double(input.shape.frames), Draw::Rounding::Down);
    const Frames latest = input.shape.frames - length;
    const std::string& place = draw.option(location);
    const Frames begin = place == "start" ? 0 : place == "end" ? latest : draw.integer("t0", 0, latest);
    draw.note("t0", double(begin));
    Frames fadeFrames = std::min(nearestFrame(draw[fade] * input.shape.rate), length / 2);
    fadeFrames = fadeFrames < 2 ? 0 : fadeFrames;
    const FrameRange silent{begin + fadeFrames, begin + length - fadeFrames};
    Envelope mask{{{{begin, silent.begin}, 1, 0, Envelope::Curve::Fade},
                   {silent, 0, 0},
                   {{silent.end, begin + length}, 0, 1, Envelope::Curve::Fade}}};
    std::erase_if(mask.segments, [](const Envelope::Segment& segment) { return segment.range.empty(); });
    return build.add(std::move(mask), {input}, input.shape);
}

extern const Schema schema{.type = "TimeMask",
                           .label = "Time mask",
                           .category = Category::Time,
                           .summary = "Silences a random span of the clip.",
                           .phrase = "Mutes {band_part} of the clip[mask_location=start?, at its start|"
                                     "mask_location=end?, at its end]",
                           .keywords = "mute, dropout, cutout, gap, silence",
                           .parameters = parameterList<share, fade, location>,
                           .lower = lower};

} // namespace sonoloom::time_mask
