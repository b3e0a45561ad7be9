// Brings parts of a signal, and results of a chain, into memory to be seen and heard.
#pragma once

#include "core/audio/excerpt.h"
#include "core/datasets/list_input.h"
#include "core/engine/engine.h"

#include <map>
#include <set>

namespace sonoloom {

using SharedAudio = std::shared_ptr<const Audio>;

// Of a longer clip, a preview or a survey runs only an excerpt, which the memory ceiling may shorten further.
inline constexpr double longestWholeSeconds = 60;
inline constexpr double excerptSeconds = 30;

inline std::size_t bytesOf(const Shape& shape) {
    return std::size_t(shape.rows * shape.frames) * sizeof(float);
}

// A file, or the part of one that a data set names.
struct ClipRef {
    std::filesystem::path file;
    std::string key;            // As a batch of `root` would have it.
    std::filesystem::path root; // The file, folder or list that was opened.
    Excerpt part;
    ListOptions list; // With which `root` was read.
    std::string speaker;
    bool operator==(const ClipRef&) const = default;

    ClipIdentity identity(std::uint64_t seed, std::int64_t copy) const {
        return {seed, key, copy, {file, part, speaker}};
    }
};

// The chain, with "input:" standing for the clips that a batch of the clip's root would have. Throws UsageError.
Chain withInputOf(const ClipRef& clip, Chain chain, Engine& engine);

struct OpenedClip {
    std::shared_ptr<AudioFile> file;
    std::shared_ptr<SampleSource> source;
};

// Throws Error, and Cancelled. `stop` is only for the opening, so the clip may pass to a later task.
OpenedClip openClip(const ClipRef& clip, const std::stop_token& stop = {});

// How much of a clip of that shape may be read into memory under that ceiling.
Frames affordableFrames(const Shape& shape, std::size_t ceilingBytes);

// The same, but no more than is previewed whole.
Frames mostPreviewFrames(const Shape& shape, std::size_t ceilingBytes);

// The frames of `range` that the source has, as a clip of their own. Throws Error and Cancelled.
SharedAudio readFrames(SampleSource& source, FrameRange range, const std::stop_token& stop = {});

struct RenderedClip {
    SharedAudio audio;
    Record record;
    TimeMap timeMap;
    SharedAudio features;           // Null until addFeatures() makes some.
    std::set<std::string> tapNames; // Of all that the run could make.
    std::map<std::string, SharedAudio> taps;
};

// Of its audio and its taps.
std::size_t bytesHeldBy(const RenderedClip& rendered);

struct WantedTaps {
    std::set<std::string> names;
    SharedAudio pair;          // The input's pair, which becomes the tap "pair"; or null.
    std::size_t heldBytes = 0; // Of earlier results that the caller keeps, which count against the same limit.
};

// Makes the audio and the wanted taps, but no features. Throws as Engine::run() does, and BudgetError if they take more
// than half the memory ceiling.
RenderedClip renderClip(Engine& engine, const Chain& chain, const SharedAudio& input, const ClipIdentity& identity,
                        const RunControl& control = {}, const WantedTaps& wanted = {});

// Makes the chain's features, if it has any, from the rendered audio, and completes the record. Throws as renderClip().
void addFeatures(Engine& engine, const Chain& chain, RenderedClip& rendered, const RunControl& control = {});

} // namespace sonoloom
