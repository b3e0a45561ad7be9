// Adds other clips to this one: by shares that sum to 1, as in mixup (Zhang et al., 2018), or at a signal-to-noise
// ratio.
#include "core/transforms/noise_level.h"
#include "core/transforms/placement.h"

#include <numbers>

namespace sonoloom::mix {

constexpr auto levels = optionList("weight", "snr");
constexpr auto levelLabels = std::to_array<OptionLabel>({{"weight", "mixup weights"}, {"snr", "SNR"}});
constexpr auto offsets = optionList("start", "random");

constexpr Parameter onlyAtLevel(Parameter parameter, std::string_view value) {
    parameter.onlyWhen = "level";
    parameter.onlyWhenValue = value;
    return parameter;
}

constexpr Parameter clips = partnerClips("demo:speech");
constexpr Parameter level =
    optionOf(levels, "level", "Level by", "Whether all clips get shares that sum to 1, or this one stays as it is.",
             levelLabels);
constexpr Parameter alpha =
    onlyAtLevel({.name = "alpha",
                 .label = "Alpha",
                 .help = "Shares come from Beta(alpha, alpha): near even if it is high, and lopsided under 1.",
                 .limits = {0.01, 10000},
                 .usual = {0.1, 20},
                 .initial = {10, 10}},
                "weight");
constexpr Parameter snrDb = onlyAtLevel(signalToNoise({0, 5}), "snr");
constexpr Parameter measureOfSnr = snrMeasureWhen("level", "snr");
constexpr Parameter count{.name = "count",
                          .label = "Count",
                          .help = "How many other clips are added.",
                          .limits = {1, 32},
                          .usual = {1, 4},
                          .initial = {1, 1},
                          .multipleOf = 1};
constexpr Parameter offset =
    optionOf(offsets, "offset", "Take from", "Which part of a longer clip is added: its start, or any span.");

// The logarithm of a gamma variate, by the method of Marsaglia and Tsang (2000). A small shape's would underflow.
double logOfGamma(double shape, const RandomKey& key) {
    const auto positive = [](const RandomKey& draw) { return 1 - draw.fraction(); };
    const double d = shape + 2.0 / 3;
    for (std::uint64_t attempt = 0;; ++attempt) {
        const RandomKey now = key.with(attempt);
        const double normal = std::sqrt(-2 * std::log(positive(now.with("radius")))) *
                              std::cos(2 * std::numbers::pi * now.with("angle").fraction());
        const double cube = std::pow(1 + normal / std::sqrt(9 * d), 3);
        if (cube > 0 && std::log(positive(now)) < normal * normal / 2 + d * (1 - cube + std::log(cube)))
            return std::log(d * cube) + std::log(positive(key)) / shape;
    }
}

// From a Dirichlet distribution, which for two is the beta distribution.
std::vector<double> drawShares(std::size_t parts, Draw& draw) {
    const double shape = draw[alpha];
    std::vector<double> shares;
    while (shares.size() < parts)
        shares.push_back(logOfGamma(shape, draw.key("shares").with(std::uint64_t{shares.size()})));
    const double largest = std::ranges::max(shares);
    double sum = 0;
    for (double& share : shares)
        sum += share = std::exp(share - largest);
    for (double& share : shares)
        share /= sum;
    draw.note("weight", shares.front());
    return shares;
}

// After its own transform, and no longer than the clip.
Signal prepared(Builder& build, Signal partner, const Shape& shape, const Draw& draw) {
    if (draw.step().children.empty())
        return partner;
    partner = conformed(build, build.applyToSound(draw.step().children.front(), partner, draw), shape);
    partner = build.window(partner, partner.shape.range().within(shape.range()));
    // Measured as well as placed, it gets a pass of its own in tiles, as the forecast assumes.
    build.warnIfZero(build.peak(partner), "a clip that is mixed in is silent");
    return partner;
}

// The partners are the last of the run's sources.
Signal mixByWeight(Builder& build, const Signal& input, std::span<const Signal> partners, Draw& draw) {
    if (draw.setting(level).form == Setting::Form::Fixed &&
        draw.setting(snrDb) != Setting::between(snrDb.initial.low, snrDb.initial.high))
        build.warn(R"(snr_db has no effect unless level is "snr")");
    const std::vector<double> shares = drawShares(partners.size() + 1, draw);
    std::vector<PlacedClip> placed{{{build.applyGain(input, shares.front())}}};
    for (const Signal& partner : partners)
        placed.push_back({.signals = {partner}, .gain = float(shares[placed.size()])});
    if (draw.search() == nullptr) {
        const std::size_t earlier = build.sources().size() - partners.size();
        for (std::size_t index = 0; SourceRecord & source : build.sources()) {
            source.weight = index < earlier ? source.weight.value_or(1) * shares.front() : shares[index - earlier + 1];
            ++index;
        }
    }
    return sumOf(build, input.shape, placed);
}

Signal mixBySnr(Builder& build, const Signal& input, std::span<const Signal> partners, Draw& draw) {
    const LevelMeasure measure = drawLevelMeasure(draw);
    const Scalar reference = signalLevel(build, input, measure);
    std::vector<PlacedClip> placed{{{input}}};
    for (const Signal& partner : partners) {
        const double ratio = fromDecibels(-draw.round(int(placed.size()) - 1)[snrDb]);
        placed.push_back(
            {{build.scale(partner, noiseGain(build, reference * ratio, levelOf(build, partner, measure)))}});
    }
    return sumOf(build, input.shape, placed);
}

Signal mixIn(Builder& build, const Signal& input, std::span<const Signal> partners, Draw& draw) {
    if (partners.empty())
        return input;
    return draw.option(level) == "weight" ? mixByWeight(build, input, partners, draw)
                                          : mixBySnr(build, input, partners, draw);
}

Signal lower(Builder& build, Signal input, Draw& draw) {
    // After a conversation, a partner's speech is a turn like any other.
    PartnerChoice choice(build, draw, input.shape, {.namesSpeakers = !build.sources().front().speaker.empty()});
    std::vector<Signal> partners;
    for (int index = 0, wanted = int(draw[count]); index < wanted && input.shape.frames > 0; ++index) {
        const std::optional<Partner> partner = choice.next();
        if (!partner) {
            build.warn(index == 0 ? "there is no other clip, so nothing was mixed in"
                                  : "there are too few other clips, so fewer were mixed in");
            break;
        }
        Draw round = draw.round(index);
        const Frames frames = std::min(partner->frames, input.shape.frames);
        const Frames first = round.option(offset) == "random" ? round.integer("first", 0, partner->frames - frames) : 0;
        partners.push_back(prepared(build, choice.load(*partner, {first, first + frames}), input.shape, round));
    }
    return mixIn(build, input, partners, draw);
}

Signal worstCase(Builder& build, Signal input, Draw& draw, CaseSearch& /*search*/) {
    std::vector<Signal> partners;
    while (double(partners.size()) < draw.bounds(count).high && input.shape.frames > 0)
        partners.push_back(prepared(build, build.load(shapeOnly(input.shape, true)), input.shape, draw));
    return mixIn(build, input, partners, draw);
}

extern const Schema schema{.type = "Mix",
                           .label = "Mix clips",
                           .category = Category::Combine,
                           .summary = "Adds other clips to this one, as in mixup, and unites their labels.",
                           .phrase =
                               "Adds [count!=1?[!partners?{count} of ]]{partners/clips_path}[level=snr? at {snr_db} "
                               "[snr_measure=active?active ]SNR][level=weight?[!partners?, mixup α {alpha}]]",
                           .keywords = "mixup, overlay, overlap, babble, crosstalk, interferer, separation",
                           .parameters = parameterList<clips, level, alpha, snrDb, measureOfSnr, count, offset>,
                           .holds = Schema::Holds::OneStep,
                           .childrenKey = "partner_transform",
                           .lower = lower,
                           .worstCase = worstCase};

} // namespace sonoloom::mix
