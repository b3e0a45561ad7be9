// Tells a file's format from its first bytes.
#pragma once

#include "core/audio/codecs/input_file.h"

namespace sonoloom {

enum class Signature {
    Wav,
    Flac,
    Vorbis,
    Opus,
    Mpeg,       // A frame header of MPEG audio, which other data can match by chance.
    TaggedMpeg, // The same after an ID3 tag.
    Sndfile,    // Another format that libsndfile may read.
    Ffmpeg,     // A format that only FFmpeg reads.
    Text,
    Tar,
    Parquet,
    Unknown,
};

Signature signatureOf(const InputFile& file);

} // namespace sonoloom
