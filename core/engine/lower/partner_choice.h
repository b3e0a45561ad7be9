// Draws other clips from the list that a step names, for the step to place beside the clip.
#pragma once

#include "core/engine/lower/builder.h"
#include "core/engine/lower/clip_in_bank.h"

#include <map>
#include <set>
#include <unordered_map>

namespace sonoloom {

// The numbers under `count` in a random order, and then in another. It costs only as much as is drawn.
class RandomOrder {
public:
    RandomOrder(std::size_t count, RandomKey key) : m_count(count), m_key(key) {}

    std::size_t next();

private:
    std::size_t m_count;
    RandomKey m_key;
    std::uint64_t m_drawn = 0;
    std::unordered_map<std::size_t, std::size_t> m_moved; // The places that a Fisher-Yates shuffle has written to.
};

struct Partner {
    std::size_t entry = 0;
    std::size_t speaker = 0;
    Frames frames = 0; // At the clip's rate.
    std::shared_ptr<SampleSource> samples;
};

class PartnerChoice {
public:
    struct Rules {
        bool namesSpeakers = true; // False records only the speakers that a list names.
        bool repeats = false;      // Once all of a speaker's clips, or of the list's, are used, they may come again.
    };

    // Partners get the rate of `shape`, and its channels or one. Throws UsageError if the list has too few speakers.
    PartnerChoice(Builder& build, const Draw& draw, const Shape& shape, Rules rules);

    // Those of the list. The clip's speaker is the next number if the list does not have them.
    std::size_t speakerCount() const { return m_bank ? m_bank->clips.value().speakers.size() : 0; }
    std::size_t speakerOfClip() const { return m_clip.speaker.value_or(speakerCount()); }

    // One that has not been loaded, and is not the clip itself; nothing if none is left. A file that cannot be read is
    // passed over with a warning. Throws FileError if many are, and none can be.
    std::optional<Partner> next(std::optional<std::size_t> speaker = std::nullopt);

    // Lists it among the run's sources, and gives `range` of it.
    Signal load(const Partner& partner, FrameRange range);

private:
    std::optional<Partner> open(std::size_t entry);

    Builder& m_build;
    const Step& m_step;
    RandomKey m_key;
    Shape m_shape;
    Rules m_rules;
    std::shared_ptr<const SoundBank> m_bank; // Null for "input:" while there is no input.
    ClipInBank m_clip;
    std::map<std::optional<std::size_t>, RandomOrder> m_orders; // Of each speaker's clips, and of all.
    std::set<std::size_t> m_loaded;
    std::set<std::size_t> m_unusable;
    int m_unreadable = 0;
    bool m_anyReadable = false;
};

// With the rate of `shape`, and its channels or one.
Signal conformed(Builder& build, Signal signal, const Shape& shape);

} // namespace sonoloom
