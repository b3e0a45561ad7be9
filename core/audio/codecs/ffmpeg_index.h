// One pass over a file that FFmpeg reads, which finds its exact length and the places where decoding can start.
#pragma once

#include "core/audio/audio_file.h"
#include "core/audio/codecs/ffmpeg_codec.h"
#include "core/audio/codecs/ffmpeg_demuxer.h"
#include "core/audio/codecs/index_cache.h"
#include "core/audio/codecs/mp4_tables.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace sonoloom {

// A new decoder that takes `preRollPackets` from `place` on has settled, and its next packet begins at `frame`.
struct SeekPoint {
    PacketPlace place;
    std::int64_t packet = 0; // The number of the one at `place`.
    Frames frame = 0;
    int preRollPackets = 0;
};

struct FfmpegIndex final : FileIndex {
    FfmpegStream stream;
    Shape shape;
    std::uint32_t channelMask = 0;
    Encoding encoding = Encoding::Other;

    // The first is the stream's start, which has no pre-roll.
    std::vector<SeekPoint> points;

    // The packets were counted, not decoded. The reader then trims them itself, and the first point lies before frame 0
    // by the encoder's delay.
    bool counted = false;

    // The codec fills some bands from a random generator, so two decoders that start apart never agree.
    bool addsNoise = false;

    // Set for an MP4 file whose packets follow each other with nothing between them.
    std::optional<Mp4SizeTable> packetSizes;

    std::optional<Frames> statedFrames; // Only if the container claims much more than there is.
    bool hasGaps = false;               // The time stamps reach that length, so what is missing is not the end.
    bool damagedEnd = false;

    // All of a short file, interleaved.
    std::vector<float> samples;

    std::size_t bytes() const override;
};

// Throws FileError or Cancelled.
std::shared_ptr<const FfmpegIndex> indexWithFfmpeg(const InputFile& file);

// Throws FileError unless a decoded frame, which begins at `position`, has the channels and rate of `shape`.
void requireSameLayout(const InputFile& file, const AVFrame& frame, const Shape& shape, Frames position);

inline constexpr const char* undecodablePacket = "it is damaged: a packet cannot be decoded";

} // namespace sonoloom
