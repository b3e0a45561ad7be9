// Which loudspeaker each channel of a file is for. Rows are always in the order of WAV's channel mask.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sonoloom {

// `mask` if it names one loudspeaker for each channel; else 0.
std::uint32_t validMask(std::uint64_t mask, int channels);

// The layout that Vorbis, Opus and FLAC define for 3 to 8 channels; else 0.
std::uint32_t standardMask(int channels);

// Where Vorbis and Opus keep a row. They put the centre second and the subwoofer last.
int vorbisChannelOf(int row, int channels);

// The comment that FLAC defines for a channel mask. Vorbis and Opus have the same comments, so it serves there too.
std::string maskComment(std::uint32_t mask);

// None if it is another comment, or if its value is not a mask.
std::optional<std::uint32_t> maskInComment(std::string_view comment);

} // namespace sonoloom
