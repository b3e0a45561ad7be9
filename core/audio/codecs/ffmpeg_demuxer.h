// Takes the packets of a file's audio stream out of its container, through libavformat.
#pragma once

#include "core/audio/codecs/ffmpeg_codec.h"
#include "core/audio/codecs/ffmpeg_handles.h"
#include "core/audio/codecs/input_file.h"

#include <cstdint>
#include <optional>
#include <string_view>

namespace sonoloom {

// Enough for a demuxer that has just been opened to find a packet again.
struct PacketPlace {
    std::int64_t offset = 0;
    std::int64_t timestamp = 0;
    std::int64_t clusterOffset = 0; // Where Matroska and FLV have to start reading.
    std::uint32_t hash = 0;
};

// It opens no other file. Failures are FileError.
class Demuxer {
public:
    explicit Demuxer(const InputFile& file);
    Demuxer(const Demuxer&) = delete;
    Demuxer& operator=(const Demuxer&) = delete;

    FfmpegStream describeStream() const;
    const AVFormatContext& format() const { return *m_format; }
    const AVStream& stream() const { return *m_format->streams[m_streamIndex]; }
    bool isMp4() const { return formatName().starts_with("mov,"); }
    bool isMatroska() const { return formatName().starts_with("matroska"); }

    // Null at the end. The packet lasts until the next call.
    const AVPacket* next();

    // Whether next() gave null because the container is damaged or cut short.
    bool brokeOff() const { return m_brokeOff; }

    // The time stamp of the last packet that had one.
    double lastSeconds() const { return m_lastSeconds; }

    // Of the packet that next() gave last. None if a seek could not find it again.
    std::optional<PacketPlace> place() const;

    // Makes next() give the packet at `wanted`. The seek goes to an `earlier` one, so that a parser has time to find
    // the packets' borders. After a failure the position is unknown.
    bool seek(const PacketPlace& earlier, const PacketPlace& wanted);

private:
    enum class Seeking { ByTime, ByCluster, ByOffset };

    std::string_view formatName() const { return m_format->iformat->name; }
    Seeking seeking() const;
    void findStream();

    FileCursor m_cursor;
    FfmpegHandle<AVIOContext> m_input;
    FfmpegHandle<AVFormatContext> m_format;
    FfmpegHandle<AVPacket> m_packet;
    const AVCodec* m_codec = nullptr;
    int m_streamIndex = -1;
    std::int64_t m_furthestOffset = -1; // Of the packets before m_packet.
    bool m_started = false;
    bool m_pending = false; // A seek has read m_packet, which is yet to be delivered.
    double m_lastSeconds = 0;
    bool m_brokeOff = false;
};

} // namespace sonoloom
