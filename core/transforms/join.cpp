// Appends whole clips for as long as they fit, as the DNS challenge makes its long utterances.
#include "core/transforms/placement.h"

namespace sonoloom::join {

constexpr Parameter clips = partnerClips("demo:speech");
constexpr Parameter duration = longestDuration(30);
constexpr Parameter gap{.name = "gap",
                        .label = "Gap",
                        .help = "The silence before each clip that is added.",
                        .unit = Unit::Seconds,
                        .limits = {0, 60},
                        .usual = {0, 2},
                        .initial = {0.2, 0.2}};
constexpr Parameter sameSpeaker = flagOff("same_speaker", "Same speaker", "Adds only clips of this clip's speaker.");

// After so many clips that were too long for the room that is left, the result is taken to be full.
constexpr int mostMisses = 16;

Signal lower(Builder& build, Signal input, Draw& draw) {
    requireAppendable(build);
    const Shape& shape = input.shape;
    const Frames limit = draw.whole(duration, shape.rate, Draw::Rounding::Down);
    PartnerChoice partners(build, draw, shape, {.repeats = !draw.flag(distinctClips)});
    const auto speaker = draw.flag(sameSpeaker) ? std::optional(partners.speakerOfClip()) : std::nullopt;
    ClipAllowance allowance({shape.rows, limit, shape.rate}, 1);
    std::vector<PlacedClip> placed{{build.withTaps(input)}};
    Frames end = shape.frames;
    std::optional<Frames> pause;
    for (int misses = 0; misses < mostMisses && end < limit;) {
        const std::optional<Partner> partner = partners.next(speaker);
        if (!partner) {
            build.warn(speaker ? "the list has no more clips of this speaker, so the result is short"
                               : "the list has no more clips, so the result is short");
            break;
        }
        if (!pause)
            pause = nearestFrame(draw.round(int(placed.size()) - 1)[gap] * shape.rate);
        if (partner->frames < ClipAllowance::shortestFrames || end + *pause + partner->frames > limit ||
            !allowance.hasRoomFor(partner->frames)) {
            ++misses;
            continue;
        }
        allowance.take(partner->frames);
        const Signal signal = partners.load(*partner, {0, partner->frames});
        placed.push_back({.signals = std::vector(build.tapCount() + 1, signal), .start = end + *pause});
        end += *pause + partner->frames;
        pause.reset();
        misses = 0;
    }
    return placed.size() == 1 ? input : sumWithTaps(build, {shape.rows, end, shape.rate}, placed);
}

Signal worstCase(Builder& build, Signal input, Draw& draw, CaseSearch& search) {
    Shape output{input.shape.rows, Frames(draw.bounds(duration).high * input.shape.rate), input.shape.rate};
    std::vector<PlacedClip> placed = ClipAllowance(output, 1).standIns(build, 1);
    placed.push_back({build.withTaps(input)});
    output.frames = std::max(output.frames, input.shape.frames);
    search.surplus.tileRows = output.rows;
    return sumWithTaps(build, output, placed);
}

extern const Schema schema{.type = "Join",
                           .label = "Join clips",
                           .category = Category::Combine,
                           .summary = "Appends other clips to make a long one. Transcripts and labels come along.",
                           .phrase = "[partners/clips_path?Appends {partners/clips_path}[gap?, {gap} apart]|Appends "
                                     "nothing], up to {duration}[same_speaker?, same speaker]",
                           .keywords = "concatenate, append, long form, stitch",
                           .parameters = parameterList<clips, duration, gap, sameSpeaker, distinctClips>,
                           .appendsClips = true,
                           .lower = lower,
                           .worstCase = worstCase};

} // namespace sonoloom::join
