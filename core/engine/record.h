// What happened to one clip: the draws, and what they cost.
#pragma once

#include "core/audio/excerpt.h"
#include "core/chain/draw.h"
#include "core/ops/signal.h"
#include "core/time/time_map.h"
#include "core/trace/trace.h"

#include <cmath>
#include <set>

namespace sonoloom {

// Where a clip comes from, as far as that is known. It keeps the clip from being drawn as its own partner, and tells
// who speaks in it.
struct ClipOrigin {
    std::string file;
    Excerpt part;
    std::string speaker; // As its list names them.
    bool operator==(const ClipOrigin&) const = default;
};

// With the chain, these fix a result.
struct ClipIdentity {
    std::uint64_t seed = 0;
    std::string key;
    std::int64_t copy = 0;
    ClipOrigin origin; // It matters only to a step that takes partners.
    bool operator==(const ClipIdentity&) const = default;
};

// Audio that goes into a run, and that labels can refer to. Other noises, and responses, are not sources.
struct SourceRecord {
    enum class Role {
        Clip,    // What the chain is applied to.
        Pair,    // Its other version, with its length and rate. It becomes the tap "pair" at the chain's start.
        Partner, // Another clip, which a step has mixed in or placed after it.
        Event,   // A short noise that is labelled.
    };
    Role role = Role::Clip;
    Shape shape; // Of all of it, also where only a part was taken.

    // The rest is filled in only in the run of a chain that takes partners or labels events.
    std::string key;
    std::string speaker;          // Empty in a mix, unless a list names one.
    std::string label;            // An event's class.
    std::optional<double> weight; // Its share of a mix.
    std::string step;             // The id of the step that drew it, and its place in that step's bank.
    std::size_t entry = 0;
    TimeMap map;            // From its own time to the output's. It has no segments if a later step cut all of it.
    bool keepsWords = true; // Only a batch judges this, and only of partners.
};

struct StepRecord {
    std::string id;
    std::string type;
    int parent = -1; // The index of the step that holds this one; -1 at the top level.
    bool applied = false;
    bool gaveItsInput = false; // It ran, and had nothing to do. Manifests do not hold this.
    std::vector<DrawnValue> values;
    // A step that holds others includes them.
    double timeMs = 0;
    std::size_t peakBytes = 0; // The most that the clip had in use while this step ran.
};

// The memory that a clip had in use from `atMs` on.
struct MemoryEvent {
    double atMs = 0; // Since the run began.
    std::size_t usedBytes = 0;
    int step = -1; // An index into the steps; -1 while reading the input or writing the output.
};

// Time spent outside the steps' kernels.
struct StageTimes {
    double setupMs = 0; // Drawing, planning and getting memory.
    double decodeMs = 0;
    double transferMs = 0;
    double encodeMs = 0;

    // Only Setup, Decoding, Transfers and Encoding are recorded.
    double& of(Stage stage) {
        return stage == Stage::Decoding    ? decodeMs
               : stage == Stage::Transfers ? transferMs
               : stage == Stage::Encoding  ? encodeMs
                                           : setupMs;
    }
};

// What the clip's sink got in place of audio: a row for each band, the lowest first.
struct FeatureFacts {
    int bands = 0;
    Frames frames = 0;
    double frameRate = 0;          // Frames a second, which need not be a whole number.
    double firstCentreSeconds = 0; // The moment of the audio on which frame 0 is centred.

    // As the sink sees it, with the rate rounded.
    Shape shape() const { return {bands, frames, frameRate < 1 ? 1 : int(std::lround(frameRate))}; }
};

// The tap that RunControl::tapsCleanSignal adds. A chain cannot give one of its own this name.
inline constexpr std::string_view cleanSignalTap = "(clean signal)";

inline constexpr std::string_view skippedSamplesWarning =
    "The CUDA emulator only counted this clip's work (SONOLOOM_EMULATED_KERNELS=none), so there is no audio.";

struct Record {
    ClipIdentity identity;
    std::string device;                // DeviceInfo::id of the device that made the output.
    std::vector<SourceRecord> sources; // The clip comes first. The segments of a program's time map index this list.
    bool listsSources = false;         // The chain takes partners, even if this draw took none.
    bool isConversation = false;       // The clip and its partners are turns of speakers.
    Shape output;                      // Of the audio, also where that went on to become features.
    std::optional<FeatureFacts> features;
    std::vector<std::string> taps; // The names of the other outputs that were made.
    std::set<std::string> sounds;  // The files of noises and responses that were drawn, even if they were passed over.
    std::vector<std::string> warnings;
    bool samplesSkipped = false;   // The device only counted its work, so the outputs hold no audio.
    std::vector<StepRecord> steps; // Every step of the chain in document order, applied or not.

    StageTimes stages;
    std::size_t peakBytes = 0;
    std::size_t forecastBytes = 0;
    std::size_t reservedBytes = 0;    // The slab that the clip ran in, which clips that ran with it shared.
    std::size_t scratchDiskBytes = 0; // At the peak.
    bool tiled = false;               // It did not fit whole, and ran a tile at a time.
    std::vector<MemoryEvent> memory;  // Only with RunControl::detailed; thinned to a few thousand.

    // Adds a warning unless it is empty or known. Once there are many, it adds only those of a new kind.
    static constexpr std::size_t manyWarnings = 100;
    void warn(std::string warning);

    bool hasPair() const { return sources.size() > 1 && sources[1].role == SourceRecord::Role::Pair; }

    // Of the clip; empty if the run never began.
    Shape input() const { return sources.empty() ? Shape() : sources.front().shape; }
};

} // namespace sonoloom
