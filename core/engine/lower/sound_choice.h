// Draws a usable sound from the files that a step's Paths parameter names.
#pragma once

#include "core/base/file_stamp.h"
#include "core/engine/lower/builder.h"
#include "core/sounds/sound_library.h"

namespace sonoloom {

// Null for "input:" while the chain has no input. Throws UsageError that names the step and the parameter.
std::shared_ptr<const SoundBank> bankOf(const Chain& chain, const Step& step, const Parameter& paths,
                                        SoundLibrary& sounds);

void warnOfLeftOutSounds(Builder& build, const SoundBank& bank);

// All of a step's own sounds, decoded for a signal like `input`.
std::size_t decodedBytes(const Chain& chain, const Step& step, const Shape& input, SoundLibrary& sounds,
                         const std::stop_token& stop);

// The files that one step may not draw again for this clip.
struct UsedSounds {
    std::vector<FileStamp> stamps;    // They tell a file under any name.
    std::vector<std::size_t> indices; // The bank's entries that are known to be those files, in order.
};

struct SoundRequest {
    const Parameter& paths;
    std::string_view recordedAs; // The name of the file in the record.
    int rate = 0;
    SoundLibrary::Channels channels = SoundLibrary::Channels::Mono;
    Frames longest = INT64_MAX; // A longer file gives a span of this length, from a drawn offset that is recorded.
    bool warnsOfOffset = true;  // For a sound whose level is set as it is in the file.
    UsedSounds* used = nullptr; // If set, these are left out, and the drawn file joins them.
};

// Of the files that can be read, at the request's rate and uncut.
std::vector<Shape> soundShapes(Builder& build, const Draw& draw, const SoundRequest& request);

// A silent or unreadable pick is drawn again, with a warning. Null, with a warning, if only silence or used files turn
// up; throws Error if only unreadable files do. In a forecast it gives the sounds that need most memory, with no
// samples.
std::shared_ptr<SampleSource> drawSound(Builder& build, Draw& draw, const SoundRequest& request);

// `source` repeated end to end, or cut, to `frames`.
std::shared_ptr<SampleSource> looped(std::shared_ptr<SampleSource> source, Frames frames);

// Calls `look` with consecutive pieces of a source's samples until it returns false.
void scan(SampleSource& source, const std::function<bool(const View&)>& look);

} // namespace sonoloom
