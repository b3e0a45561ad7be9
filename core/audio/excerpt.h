// A part of an audio file, as a list or a manifest names it.
#pragma once

#include "core/audio/audio_file.h"

#include <optional>

namespace sonoloom {

// What a list asks to be done to a file as it is read. lhotse stores perturbed and padded cuts so, in place of audio.
struct Conversion {
    // A part of the file, after its change of speed, within a longer silence.
    struct Padding {
        double startSeconds = 0;
        double seconds = 0;
        double offsetSeconds = 0; // Where the part starts in the silence.
        double totalSeconds = 0;
        bool operator==(const Padding&) const = default;
    };

    double speed = 1; // As on a tape, so the pitch changes too.
    double gain = 1;
    int rate = 0; // 0 keeps the file's.
    std::optional<Padding> padding;

    bool isNone() const { return *this == Conversion(); }
    bool isValid() const; // Its numbers are within the limits that can be read.
    bool operator==(const Conversion&) const = default;
};

// The file as it is after the conversion. Throws as openAudio() does.
std::unique_ptr<AudioFile> openConverted(const std::filesystem::path& file, const Conversion& conversion,
                                         const std::stop_token& stop = {});

// The same for a source that is open, and a conversion that is valid.
std::shared_ptr<SampleSource> converted(std::shared_ptr<SampleSource> source, const Conversion& conversion);

struct Excerpt {
    double startSeconds = 0;
    std::optional<double> seconds; // To the end if there is none.
    std::vector<int> channels;     // Counted from 0; all if there are none.

    // What a decoding command in the list would deliver; 0 if it does not say. The file must match, and is not
    // converted.
    int expectedRate = 0;
    int expectedChannels = 0;

    Conversion conversion; // It comes first, so the times above count in the converted file.

    bool isWhole() const { return *this == Excerpt(); }

    // Its frames in a file of that shape, to the nearest, cut at the file's end. Throws FileError if the excerpt
    // starts after the end, wants a channel that is not there, or expects another rate or number of channels.
    FrameRange framesIn(const Shape& shape, const std::filesystem::path& file) const;

    bool operator==(const Excerpt&) const = default;
};

// As stableHash().
std::uint64_t hashOf(const Excerpt& excerpt, std::uint64_t seed);

// Some frames and channels of `source`, which may be shared with other excerpts on the same thread. If the source is an
// AudioFile, pass it as `file` too: then every pass from the excerpt's start gives the same bits.
std::shared_ptr<SampleSource> excerptOf(std::shared_ptr<SampleSource> source, FrameRange frames,
                                        std::vector<int> channels, AudioFile* file = nullptr);

} // namespace sonoloom
