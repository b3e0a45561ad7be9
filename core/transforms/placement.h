// What Mix, Join and Conversation share: they decide where each clip goes, and this puts them there.
#pragma once

#include "core/engine/lower/partner_choice.h"
#include "core/engine/lower/transform.h"

namespace sonoloom {

constexpr Parameter partnerClips(std::string_view demoPath) {
    return {.kind = Kind::Paths,
            .name = "clips_path",
            .label = "Other clips",
            .help = "A folder or a list, as a batch takes them, or \"input:\" for the job's own clips.",
            .demoPath = demoPath,
            .namesClips = true};
}

constexpr Parameter longestDuration(double seconds) {
    return {.name = "duration",
            .label = "Duration",
            .help = "The longest that the result may be. Only whole clips are placed, so it is mostly a little less.",
            .unit = Unit::Seconds,
            .limits = {0.1, 3600},
            .usual = {5, 300},
            .initial = {seconds, seconds}};
}

inline constexpr Parameter distinctClips = flagOff(
    "distinct", "Distinct clips", "Places no clip twice. Otherwise one may come again once all have been used.");

struct PlacedClip {
    std::vector<Signal> signals; // The clip, and then what each tap gets of it, if the taps get any.
    Frames start = 0;
    float gain = 1;
    FrameRange kept{0, INT64_MAX}; // Of the output. The clip is silent outside it.
};

// The sum of the clips, with the channels and rate of `shape`.
Signal sumOf(Builder& build, const Shape& shape, std::span<const PlacedClip> clips);

// The same for the taps too, of which each clip must have its part.
Signal sumWithTaps(Builder& build, const Shape& shape, std::span<const PlacedClip> clips);

inline constexpr std::string_view pairCannotBeJoined =
    "a clip with a pair cannot be followed by clips that have none. Start from the clean clips, and make the noisy "
    "version after a Tap";

// Throws the UsageError for steps that cannot go together.
[[noreturn]] void refuseOrder(const Builder& build, std::string_view cause);

// For a step that puts other clips after this one. Throws UsageError if a pair or a speaker's track could not follow.
void requireAppendable(Builder& build);

// All clips are in memory until they are summed. This limits them, so that a forecast need not know their lengths.
class ClipAllowance {
public:
    // A shorter clip is not placed, since it costs much more than its samples.
    static constexpr Frames shortestFrames = 256;

    // For clips that add up to `lengths` times the length of `output`.
    ClipAllowance(const Shape& output, double lengths);

    bool hasRoomFor(Frames frames) const { return m_clips < m_mostClips && m_frames + frames <= m_mostFrames; }
    void take(Frames frames);

    double mostClips() const { return double(m_mostClips); }

    // For a worstCase(): clips that take all that is allowed, with `versions` of each for the signal and the taps.
    std::vector<PlacedClip> standIns(Builder& build, std::size_t versions) const;

private:
    Shape m_output;
    Frames m_mostClips;
    Frames m_mostFrames;
    Frames m_clips = 0;
    Frames m_frames = 0;
};

} // namespace sonoloom
