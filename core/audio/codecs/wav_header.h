// The bytes of a WAV file that come before its samples.
#pragma once

#include "core/audio/audio_file.h"

namespace sonoloom {

// RF64 where the file would pass 4 GiB, and WAVE_FORMAT_EXTENSIBLE where there is a mask.
std::string wavHeader(const Shape& shape, Encoding encoding, std::uint32_t channelMask = 0);

} // namespace sonoloom
