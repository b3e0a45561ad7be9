// Shortens the clip by folding intervals: the two halves of each are crossfaded into one.
#include "core/engine/lower/transform.h"

namespace sonoloom::splice_out {

constexpr Parameter intervals{.name = "intervals",
                              .label = "Intervals",
                              .help = "How many places are spliced.",
                              .limits = {1, 1000},
                              .usual = {1, 20},
                              .initial = {8, 8},
                              .multipleOf = 1};
constexpr Parameter width{.name = "width",
                          .label = "Width",
                          .help = "Each interval's length, of which half is lost.",
                          .unit = Unit::Seconds,
                          .limits = {0, 60},
                          .usual = {0, 1},
                          .initial = {0, 0.4}};

// In order and apart.
std::vector<FrameRange> drawIntervals(Builder& build, Draw& draw, const Shape& shape) {
    std::vector<Frames> widths;
    std::vector<double> places;
    Frames spare = shape.frames;
    for (int index = 0, count = int(draw[intervals]); index < count; ++index) {
        Draw round = draw.round(index);
        const Frames frames = round.whole(width, shape.rate) / 2 * 2;
        if (frames > spare)
            build.warn("the clip is too short for all the intervals, so some were left out");
        widths.push_back(frames > spare ? 0 : frames);
        places.push_back(round.fraction("start"));
        spare -= widths.back();
    }
    std::ranges::sort(places);
    std::vector<FrameRange> drawn;
    Frames taken = 0;
    for (std::size_t index = 0; index < widths.size(); taken += widths[index++]) {
        const Frames begin = taken + Frames(places[index] * double(spare + 1));
        drawn.push_back({begin, begin + widths[index]});
        draw.round(int(index)).note("start", double(begin));
    }
    return drawn;
}

Signal fold(Builder& build, const Signal& input, const std::vector<FrameRange>& spans) {
    std::vector<PlacedPiece> pieces{{input, {.bend = Piece::equalGain}}};
    Frames removed = 0;
    for (const FrameRange interval : spans) {
        const Frames half = interval.size() / 2;
        const Frames seam = interval.begin - removed;
        pieces.back().piece.place.end = seam + half;
        pieces.back().piece.fadeOut = half;
        pieces.push_back(
            {input,
             {.place = {seam, seam}, .source = interval.begin + half, .fadeIn = half, .bend = Piece::equalGain}});
        removed += half;
    }
    const Frames frames = pieces.back().piece.place.end = input.shape.frames - removed;
    return build.retime(input, [&](const Signal& signal) {
        for (PlacedPiece& piece : pieces)
            piece.input = signal;
        return build.splice({signal.shape.rows, frames, signal.shape.rate}, pieces);
    });
}

Signal lower(Builder& build, Signal input, Draw& draw) {
    return fold(build, input, drawIntervals(build, draw, input.shape));
}

// Empty intervals leave the clip longest, and side by side they put all pieces under one tile.
Signal worstCase(Builder& build, Signal input, Draw& draw, CaseSearch& /*search*/) {
    std::vector<FrameRange> spans;
    for (Frames frame = 1; frame <= std::min(Frames(draw.bounds(intervals).high), input.shape.frames); ++frame)
        spans.push_back({frame, frame});
    return fold(build, input, spans);
}

extern const Schema schema{.type = "SpliceOut",
                           .label = "Splice out",
                           .category = Category::Time,
                           .summary = "Removes short stretches and closes the gaps, so the clip gets shorter.",
                           .phrase = "{intervals splice} of {width}",
                           .keywords = "cut, drop, remove, jump",
                           .parameters = parameterList<intervals, width>,
                           .lower = lower,
                           .worstCase = worstCase};

} // namespace sonoloom::splice_out
