// SpecAugment's three steps, which change features: a warp of time, masks over bands and masks over frames.
#include "core/engine/lower/transform.h"

namespace sonoloom::spec_augment {

constexpr auto fills = optionList("mean", "zero");

constexpr Parameter masks{.name = "masks",
                          .label = "Masks",
                          .help = "How many masks are placed. They may overlap.",
                          .limits = {0, Mask::mostSpans},
                          .usual = {0, 10},
                          .initial = {2, 2},
                          .multipleOf = 1};
constexpr Parameter bandsWide{.name = "width",
                              .label = "Width in bands",
                              .help = "The bands that each mask covers.",
                              .limits = {0, 512},
                              .usual = {0, 40},
                              .initial = {0, 27},
                              .multipleOf = 1};
constexpr Parameter framesWide{.name = "width",
                               .label = "Width in frames",
                               .help = "The frames that each mask covers.",
                               .limits = {0, 100000},
                               .usual = {0, 200},
                               .initial = {0, 100},
                               .multipleOf = 1};
constexpr Parameter greatestShare{.kind = Kind::Number,
                                  .name = "max_fraction",
                                  .label = "Largest share",
                                  .help = "No mask covers more than this share of the clip.",
                                  .limits = {0, 1},
                                  .initial = {0.2, 0.2},
                                  .isShare = true};
constexpr Parameter fill =
    optionOf(fills, "fill", "Fill with", "The mean of all the features that reach this step, or zero.");
constexpr Parameter reach{.kind = Kind::Number,
                          .name = "window",
                          .label = "Reach in frames",
                          .help = "The furthest that the chosen frame moves, and the least that it is from either end.",
                          .limits = {1, 1000},
                          .usual = {1, 100},
                          .initial = {80, 80},
                          .multipleOf = 1};

// An interval is cut down before the draw, so that a short clip does not get the widest mask most of the time.
Frames drawWidth(Draw& draw, const Parameter& width, Frames widest) {
    if (draw.setting(width).form != Setting::Form::Interval)
        return std::min(Frames(draw[width]), widest);
    const Interval ends = draw.bounds(width);
    const Frames drawn =
        draw.integer(width.name, std::min(Frames(ends.low), widest), std::min(Frames(ends.high), widest));
    draw.note(width.name, double(drawn));
    return drawn;
}

Signal mask(Builder& build, const Signal& input, Draw& draw, const Parameter& width, Frames widest) {
    Mask op{.ofRows = &width == &bandsWide};
    const Frames extent = op.ofRows ? input.shape.rows : input.shape.frames;
    for (int index = 0, count = int(draw[masks]); index < count; ++index) {
        Draw round = draw.round(index);
        const Frames covered = drawWidth(round, width, widest);
        const Frames begin = round.integer("start", 0, extent - covered);
        round.note("start", double(begin));
        op.spans.push_back({begin, begin + covered});
    }
    const Scalar value = draw.option(fill) == "mean" ? build.mean(input) : Scalar(0);
    return build.add(std::move(op), {input}, input.shape, value);
}

Signal maskBands(Builder& build, Signal input, Draw& draw) {
    return mask(build, input, draw, bandsWide, input.shape.rows);
}

Signal maskFrames(Builder& build, Signal input, Draw& draw) {
    return mask(build, input, draw, framesWide, Frames(draw[greatestShare] * double(input.shape.frames)));
}

// The first and last frames stay, so the frame that moves must land between them.
Signal warp(Builder& build, Signal input, Draw& draw) {
    const auto most = Frames(draw[reach]);
    const Frames last = input.shape.frames - 1;
    if (last < 2 * (most + 1)) {
        build.warn("the clip is too short for a warp of this reach, so it was not warped");
        return input;
    }
    const Frames from = draw.integer("from", most + 1, last - most - 1);
    const Frames to = from + draw.integer("shift", -most, most);
    draw.note("from", double(from));
    draw.note("to", double(to));
    return build.add(Interpolate{.step = double(from) / double(to),
                                 .knee = to,
                                 .laterStep = double(last - from) / double(last - to)},
                     {input}, input.shape);
}

extern const Schema timeWarp{.type = "SpecTimeWarp",
                             .label = "Time warp",
                             .category = Category::Output,
                             .summary = "Moves one frame of the features, and stretches those on each side to follow.",
                             .phrase = "[from?Frame {from} moved to {to}|Moves a frame by up to {window frame}]",
                             .keywords = "features, SpecAugment",
                             .parameters = parameterList<reach>,
                             .lower = warp,
                             .role = Schema::Role::FeatureTransform};

extern const Schema frequencyMask{.type = "SpecFrequencyMask",
                                  .label = "Frequency masks",
                                  .category = Category::Output,
                                  .summary = "Blanks runs of bands for the whole clip.",
                                  .phrase = "{masks mask} of {width band}[fill=zero?, set to zero]",
                                  .keywords = "SpecAugment, features, frequency masking",
                                  .parameters = parameterList<masks, bandsWide, fill>,
                                  .lower = maskBands,
                                  .role = Schema::Role::FeatureTransform};

extern const Schema timeMask{.type = "SpecTimeMask",
                             .label = "Time masks",
                             .category = Category::Output,
                             .summary = "Blanks runs of frames in every band.",
                             .phrase = "{masks mask} of {width frame}[fill=zero?, set to zero]",
                             .keywords = "SpecAugment, features, time masking",
                             .parameters = parameterList<masks, framesWide, greatestShare, fill>,
                             .lower = maskFrames,
                             .role = Schema::Role::FeatureTransform};

} // namespace sonoloom::spec_augment
