// Sends a signal through a lossy encoder and its decoder, in memory, with the codec's delay removed.
#pragma once

#include "core/codecs/codec_settings.h"
#include "core/ops/host_stream.h"

#include <string>

namespace sonoloom {

// By how much a player that does not trim an MP3 is late: 576 frames from the encoder and 529 from the decoder.
inline constexpr Frames mp3DelayFrames = 1105;

// Loads the libraries that the codec needs. Returns what is missing and which package has it, or else nothing.
std::string missingLibraryOf(Codec codec);

// For accepted settings, and a signal with their rate and channels. Samples beyond full scale are clipped.
HostOp roundTrip(const CodecSettings& settings);

} // namespace sonoloom
