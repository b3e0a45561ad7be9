#include "core/transforms/placement.h"

#include "core/chain/chain_rules.h"

namespace sonoloom {
namespace {

// Only a list of clips that are too short for a word would place more.
constexpr double mostClipsPerSecond = 4;
constexpr Frames clipsAlwaysAllowed = 64;

// At least what rounding up adds to a clip's buffer.
constexpr Frames clipOverheadFrames = 160;

Signal sumOfVersion(Builder& build, const Shape& shape, std::span<const PlacedClip> clips, std::size_t version) {
    std::vector<PlacedPiece> pieces;
    pieces.reserve(clips.size());
    for (const PlacedClip& clip : clips) {
        const Signal& signal = clip.signals[version];
        const FrameRange place = clip.kept.within({clip.start, clip.start + signal.shape.frames});
        pieces.push_back({signal, {.place = place, .source = place.begin - clip.start, .gain = clip.gain}});
    }
    return build.splice(shape, pieces);
}

} // namespace

Signal sumOf(Builder& build, const Shape& shape, std::span<const PlacedClip> clips) {
    return sumOfVersion(build, shape, clips, 0);
}

Signal sumWithTaps(Builder& build, const Shape& shape, std::span<const PlacedClip> clips) {
    std::vector<Signal> sums;
    for (std::size_t version = 0; version <= build.tapCount(); ++version)
        sums.push_back(sumOfVersion(build, shape, clips, version));
    return build.replaceTaps(sums);
}

void refuseOrder(const Builder& build, std::string_view cause) {
    failAsBadChain(build.diagnose(std::string(cause)));
}

void requireAppendable(Builder& build) {
    if (build.sources().size() > 1 && std::ranges::count(build.taps(), "speaker1", &Builder::Tap::name) > 0)
        refuseOrder(build, "clips cannot follow a conversation that has speaker tracks; make that longer");
    if (build.hasPair())
        refuseOrder(build, pairCannotBeJoined);
}

ClipAllowance::ClipAllowance(const Shape& output, double lengths)
    : m_output(output), m_mostClips(clipsAlwaysAllowed + Frames(mostClipsPerSecond * output.seconds())),
      m_mostFrames(Frames(std::ceil(lengths * double(output.frames)))) {}

void ClipAllowance::take(Frames frames) {
    ++m_clips;
    m_frames += frames;
}

// One for each length of the output, so that as many are under a tile.
std::vector<PlacedClip> ClipAllowance::standIns(Builder& build, std::size_t versions) const {
    const Frames count = std::max<Frames>(ceilDivide(m_mostFrames, std::max<Frames>(m_output.frames, 1)), 1);
    const Frames clips = std::min(m_mostClips, m_mostFrames / shortestFrames + 1);
    const Shape shape{m_output.rows, ceilDivide(m_mostFrames + clips * clipOverheadFrames, count), m_output.rate};
    std::vector<PlacedClip> standIns(static_cast<std::size_t>(count));
    for (PlacedClip& clip : standIns) {
        while (clip.signals.size() < versions) {
            // It is measured, so that it is in memory from here on.
            const Signal samples = build.load(shapeOnly(shape, true));
            build.warnIfZero(build.peak(samples), "");
            clip.signals.push_back(samples);
        }
        clip.signals.resize(build.tapCount() + 1, clip.signals.back());
    }
    return standIns;
}

} // namespace sonoloom
