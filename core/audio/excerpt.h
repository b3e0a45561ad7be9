// A part of an audio file, as a list or a manifest names it.
#pragma once

#include "core/audio/audio_file.h"

#include <optional>

namespace sonoloom {

struct Excerpt {
    double startSeconds = 0;
    std::optional<double> seconds; // To the end if there is none.
    std::vector<int> channels;     // Counted from 0; all if there are none.

    // What a decoding command in the list would deliver; 0 if it does not say. The file must match, and is not
    // converted.
    int expectedRate = 0;
    int expectedChannels = 0;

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
