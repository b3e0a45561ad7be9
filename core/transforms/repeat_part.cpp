// Repeats a part straight after itself, like a stutter. Each join is a crossfade centred on it.
#include "core/engine/lower/transform.h"

namespace sonoloom::repeat_part {

constexpr auto modes = optionList("insert", "replace");

constexpr Parameter repeats{.name = "repeats",
                            .label = "Repeats",
                            .help = "How many more times the part is heard.",
                            .limits = {1, 100},
                            .usual = {1, 8},
                            .initial = {1, 3},
                            .multipleOf = 1};
constexpr Parameter partSeconds{.name = "part_duration",
                                .label = "Part",
                                .help = "The length of the part.",
                                .unit = Unit::Seconds,
                                .limits = {0.00025, 600},
                                .usual = {0.02, 3},
                                .initial = {0.25, 1.2}};
constexpr Parameter mode =
    optionOf(modes, "mode", "Copies", "Whether the copies lengthen the clip or overwrite what follows.");
constexpr Parameter crossfade{.kind = Kind::Number,
                              .name = "crossfade_duration",
                              .label = "Crossfade",
                              .help = "The length of each join; 0 for none.",
                              .unit = Unit::Seconds,
                              .limits = {0, 10},
                              .usual = {0, 0.1},
                              .initial = {0.005, 0.005}};

struct Layout {
    FrameRange part; // With half a crossfade more at each end.
    Frames fade = 0;
    bool inserts = true;
    float lastBend = Piece::equalEnergy;
};

// Two sides that move together would swell under an equal-energy crossfade.
bool endsAlike(Builder& build, const Signal& copy, const Signal& input, const Layout& layout) {
    const Signal leaving = build.window(copy, {copy.shape.frames - layout.fade, copy.shape.frames});
    const Signal entering = build.window(input, {layout.part.end - layout.fade, layout.part.end});
    const std::array levels{build.rms(leaving), build.rms(entering), build.rms(build.mix(entering, leaving, 1))};
    Question correlation{.answer = [=](const Measurements& known) {
        const double a = levels[0].value(known), b = levels[1].value(known), both = levels[2].value(known);
        return a * b > 0 ? (both * both - a * a - b * b) / (2 * a * b) : 0;
    }};
    for (const Scalar& level : levels)
        level.forEachMeasurement([&](int node) { correlation.measurements.push_back(node); });
    const auto answer = build.ask({&correlation, 1});
    return answer && std::abs(answer->front()) > 0.5;
}

Signal join(Builder& build, const Signal& input, std::span<const Signal> copies, const Layout& layout) {
    const auto upToEnd = [&](Frames place, Frames source) {
        return FrameRange{place, place + input.shape.frames - source};
    };
    Frames cursor = layout.part.end - layout.fade;
    std::vector<PlacedPiece> pieces{{input, {.place = {0, layout.part.end}, .fadeOut = layout.fade}}};
    for (const Signal& copy : copies) {
        const Frames end = cursor + copy.shape.frames;
        const Frames middle = cursor + copy.shape.frames / 2;
        // In two halves, since the last copy's two fades may have different curves.
        pieces.push_back({copy, {.place = {cursor, middle}, .fadeIn = layout.fade}});
        pieces.push_back({copy,
                          {.place = {middle, end},
                           .source = middle - cursor,
                           .fadeOut = layout.fade,
                           .bend = &copy == &copies.back() ? layout.lastBend : Piece::equalEnergy}});
        cursor = std::max(cursor, end - layout.fade);
    }
    const Frames resumed = layout.inserts ? layout.part.end - layout.fade : cursor;
    pieces.push_back(
        {input,
         {.place = upToEnd(cursor, resumed), .source = resumed, .fadeIn = layout.fade, .bend = layout.lastBend}});
    return build.splice({input.shape.rows, upToEnd(cursor, resumed).end, input.shape.rate}, pieces);
}

Frames halfFadeFrames(Draw& draw, int rate) {
    return draw[crossfade] == 0 ? 0 : std::max<Frames>(1, (Frames(draw[crossfade] * rate) + 1) / 2);
}

// `place` joins the copies to the clip, and is then called for each tap with the tap's own copies.
template <class Place>
Signal repeat(Builder& build, const Signal& input, int count, Layout layout, const Draw& draw, const Place& place) {
    std::vector<Signal> signals = build.withTaps(input);
    std::vector<Signal> part = signals;
    for (Signal& signal : part)
        signal = build.window(signal, layout.part);
    const std::vector<Step>& held = draw.step().children;
    std::vector<std::vector<Signal>> copies(signals.size());
    for (int index = 0; index < count; ++index) {
        const std::vector<Signal> copy = held.empty() ? part : build.applyToPart(held.front(), part, draw.round(index));
        for (std::size_t which = 0; which < signals.size(); ++which)
            copies[which].push_back(copy[which]);
    }
    if (layout.inserts && layout.fade > 0 && (held.empty() || endsAlike(build, copies[0].back(), input, layout)))
        layout.lastBend = Piece::equalGain;
    for (std::size_t which = 0; which < signals.size(); ++which)
        signals[which] = place(build, signals[which], copies[which], layout);
    return build.replaceTaps(signals);
}

Signal lower(Builder& build, Signal input, Draw& draw) {
    const auto count = int(draw[repeats]);
    const Frames half = halfFadeFrames(draw, input.shape.rate);
    const Frames length = std::max<Frames>(1, draw.whole(partSeconds, input.shape.rate, Draw::Rounding::Down));
    if (length >= input.shape.frames - 2 * half) {
        build.warn("the clip is too short for the part, and was left alone");
        return input;
    }
    const Frames begin = draw.integer("part_start_index", half, input.shape.frames - length - half);
    draw.note("part_start_index", double(begin));
    const Layout layout{{begin - half, begin + length + half}, 2 * half, draw.option(mode) == "insert"};
    return repeat(build, input, count, layout, draw, join);
}

// Costs as much as join() can. No copy falls off the end, and all their crossfades are under one tile, as they are if a
// nested step leaves little of each. The rest of a tile is filled by one copy or another, which the input stands for.
Signal overlay(Builder& build, const Signal& input, std::span<const Signal> copies, const Layout& layout) {
    Shape shape = input.shape;
    std::vector<PlacedPiece> pieces(2, {input, {.place = input.shape.range()}});
    for (const Signal& copy : copies) {
        pieces.insert(pieces.end(), 2, {copy, {.place = copy.shape.range().within({0, layout.fade + 1})}});
        shape.frames += layout.inserts ? std::max<Frames>(copy.shape.frames - layout.fade, 0) : 0;
    }
    return build.splice(shape, pieces);
}

// The most copies of the longest part that the clip has room for.
Signal worstCase(Builder& build, Signal input, Draw& draw, CaseSearch& /*search*/) {
    const Frames fade = 2 * halfFadeFrames(draw, input.shape.rate);
    const Frames longest = std::max<Frames>(1, Frames(draw.bounds(partSeconds).high * input.shape.rate));
    const Layout layout{{0, std::min(longest + fade, input.shape.frames - 1)}, fade, draw.option(mode) == "insert"};
    return layout.part.end <= fade ? input
                                   : repeat(build, input, int(draw.bounds(repeats).high), layout, draw, overlay);
}

std::string_view validationError(const Step& step) {
    const double shortest = std::get<double>(std::ranges::min(step.setting(partSeconds.name).values));
    return std::get<double>(step.setting(crossfade.name).values.front()) > shortest / 2
               ? "crossfade_duration may be at most half the shortest part_duration"
               : "";
}

extern const Schema schema{.type = "RepeatPart",
                           .label = "Repeat part",
                           .category = Category::Time,
                           .summary = "Repeats a random part of the clip, like a stutter or a skipping disc.",
                           .phrase = "{part_duration} repeated {repeats time}[mode=replace?, over what follows]",
                           .keywords = "stutter, loop, glitch, skip",
                           .parameters = parameterList<repeats, partSeconds, mode, crossfade>,
                           .holds = Schema::Holds::OneStep,
                           .childrenKey = "part_transform",
                           .lower = lower,
                           .worstCase = worstCase,
                           .validationError = validationError};

} // namespace sonoloom::repeat_part
