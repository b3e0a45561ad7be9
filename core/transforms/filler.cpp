#include "core/transforms/filler.h"

namespace sonoloom {

constexpr Frames shortestUnrolled = 512;
constexpr Frames mostRoundsUnrolled = 1024;

// A cycle of fewer kept frames than this is made once and looped, which saves a piece for each round.
static Frames leastUnrolled(Frames outputFrames) {
    return std::clamp(outputFrames / mostRoundsUnrolled, shortestUnrolled, Builder::longestPeriod / 2);
}

Signal keepAndFill(Builder& build, const Signal& input, FrameRange kept, Frames frames, std::string_view side,
                   std::string_view mode, bool mapsFill) {
    const Shape shape{input.shape.rows, frames, input.shape.rate};
    const Frames size = kept.size();
    const Frames keptAt = side == "start" ? frames - size : 0;
    std::vector<PlacedPiece> pieces{{input, {.place = {keptAt, keptAt + size}, .source = kept.begin}}};
    if (mode == "silence" || size == 0)
        return build.splice(shape, pieces);

    const Frames period = mode == "wrap" ? size : std::max<Frames>(2 * size - 2, 1);
    const auto addCycle = [&](std::vector<PlacedPiece>& target, Frames begin, bool withForward) {
        if (withForward)
            target.push_back({input, {.place = {begin, begin + size}, .source = kept.begin, .carriesTime = mapsFill}});
        target.push_back({input,
                          {.place = {begin + size, begin + period},
                           .source = kept.end - 2,
                           .reversed = true,
                           .carriesTime = mapsFill}});
    };
    if (size >= leastUnrolled(frames)) {
        for (Frames begin = keptAt - roundUp(keptAt, period); begin < frames; begin += period)
            addCycle(pieces, begin, begin != keptAt);
        return build.splice(shape, pieces);
    }
    std::vector<PlacedPiece> cycle;
    addCycle(cycle, 0, true);
    const FrameRange gap = keptAt > 0 ? FrameRange{0, keptAt} : FrameRange{size, frames};
    const Frames phase = gap.begin - keptAt + roundUp(keptAt, period);
    pieces.push_back({build.splice({shape.rows, period, shape.rate}, cycle),
                      {.place = gap, .source = phase % period, .period = period, .carriesTime = mapsFill}});
    return build.splice(shape, pieces);
}

Signal worstFill(Builder& build, const Signal& input, Frames frames, std::string_view side, std::string_view mode,
                 CaseSearch& search) {
    // The most pieces under a tile come with a shorter output.
    constexpr Frames densest = shortestUnrolled * mostRoundsUnrolled;
    if (frames > densest && search.choose("shorter", 2) == 1)
        frames = densest;
    // The most pieces, the longest cycle that is looped, and the longest piece that is read twice.
    const std::array sizes{leastUnrolled(frames), leastUnrolled(frames) - 1, frames / 2, frames - 1};
    const Frames size =
        std::clamp<Frames>(sizes[search.choose("kept", sizes.size())], 0, std::min(frames, input.shape.frames));
    return build.retime(input, [&](const Signal& signal) {
        return keepAndFill(build, signal, {0, size}, frames, side, mode);
    });
}

} // namespace sonoloom
