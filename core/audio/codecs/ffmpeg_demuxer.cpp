#include "core/audio/codecs/ffmpeg_demuxer.h"

#include "core/base/hash.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

namespace sonoloom {
namespace {

// Playlists and scripts are left out, because they name other files and hosts.
constexpr const char* allowedFormats = "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dts,eac3,flac,flv,matroska,mov,mp3,mpc,"
                                       "mpc8,mpeg,mpegts,nistsphere,ogg,rm,shn,tak,tta,w64,wav,wv";

const char* whyNoDecoder(const AVFormatContext& format) {
    for (const AVStream* stream : std::span(format.streams, format.nb_streams))
        if (stream->codecpar->codec_id == AV_CODEC_ID_AMR_NB || stream->codecpar->codec_id == AV_CODEC_ID_AMR_WB)
            return "its audio is AMR, which this FFmpeg leaves out. Convert the file, or set SONOLOOM_FFMPEG to the "
                   "path of a system's libavformat.so." AV_STRINGIFY(LIBAVFORMAT_VERSION_MAJOR);
    return "its audio is in an unknown codec";
}

int readForFfmpeg(void* cursor, std::uint8_t* bytes, int count) {
    const std::int64_t got = FileCursor::of(cursor).read(bytes, std::size_t(count));
    return got > 0 ? int(got) : got == 0 ? AVERROR_EOF : AVERROR(EIO);
}

std::int64_t seekForFfmpeg(void* cursor, std::int64_t offset, int whence) {
    return (whence & AVSEEK_SIZE) != 0 ? FileCursor::of(cursor).file->size()
                                       : FileCursor::of(cursor).seek(offset, whence & ~AVSEEK_FORCE);
}

int refuseOtherFile(AVFormatContext*, AVIOContext**, const char*, int, AVDictionary**) {
    return AVERROR(EPERM);
}

std::uint32_t hashOfPacket(const AVPacket& packet) {
    return std::uint32_t(stableHash({reinterpret_cast<const char*>(packet.data), std::size_t(packet.size)}));
}

} // namespace

Demuxer::Demuxer(const InputFile& file) : m_cursor{&file}, m_packet(allocated(ffmpeg().av_packet_alloc())) {
    constexpr int bufferBytes = 32768;
    const Ffmpeg& av = ffmpeg();
    auto* buffer = static_cast<unsigned char*>(allocated(av.av_malloc(bufferBytes)));
    m_input.reset(av.avio_alloc_context(buffer, bufferBytes, 0, &m_cursor, readForFfmpeg, nullptr, seekForFfmpeg));
    if (!m_input) {
        av.av_freep(static_cast<void*>(&buffer));
        throw std::bad_alloc();
    }
    m_format.reset(allocated(av.avformat_alloc_context()));
    m_format->pb = m_input.get();
    m_format->io_open = refuseOtherFile;
    // Looking for the streams would otherwise decode pictures, whose size a header decides.
    for (const auto& [list, names] : {std::pair{"format_whitelist", allowedFormats},
                                      {"codec_whitelist", av.audioCodecs.c_str()},
                                      {"protocol_whitelist", "none"}})
        if (av.av_opt_set(m_format.get(), list, names, 0) < 0)
            file.fail(fmt::format("it needs FFmpeg, which does not take a {}", list));
    // avformat_open_input() frees the context if it fails.
    AVFormatContext* format = m_format.release();
    if (av.avformat_open_input(&format, "", nullptr, nullptr) < 0)
        file.fail("it is damaged, or not audio in a known format");
    m_format.reset(format);
    // The first seek would otherwise parse all of the cues, which may be missing or only for the video.
    if (isMatroska())
        format->flags |= AVFMT_FLAG_IGNIDX;
    findStream();
}

void Demuxer::findStream() {
    const Ffmpeg& av = ffmpeg();
    AVFormatContext* format = m_format.get();
    m_streamIndex = av.av_find_best_stream(format, AVMEDIA_TYPE_AUDIO, -1, -1, &m_codec, 0);
    if (m_streamIndex < 0 && av.avformat_find_stream_info(format, nullptr) >= 0)
        m_streamIndex = av.av_find_best_stream(format, AVMEDIA_TYPE_AUDIO, -1, -1, &m_codec, 0);
    if (m_streamIndex < 0)
        m_cursor.file->fail(m_streamIndex == AVERROR_DECODER_NOT_FOUND ? whyNoDecoder(*format) : "it holds no audio");
    for (unsigned index = 0; index < format->nb_streams; ++index)
        if (int(index) != m_streamIndex)
            format->streams[index]->discard = AVDISCARD_ALL;
}

FfmpegStream Demuxer::describeStream() const {
    FfmpegStream described{m_codec, FfmpegHandle<AVCodecParameters>(allocated(ffmpeg().avcodec_parameters_alloc())),
                           stream().time_base};
    if (ffmpeg().avcodec_parameters_copy(described.parameters.get(), stream().codecpar) < 0)
        throw std::bad_alloc();
    return described;
}

const AVPacket* Demuxer::next() {
    if (std::exchange(m_pending, false))
        return m_packet.get();
    m_started = true;
    m_furthestOffset = std::max(m_furthestOffset, m_packet->pos);
    int status = 0;
    do {
        ffmpeg().av_packet_unref(m_packet.get());
        status = ffmpeg().av_read_frame(m_format.get(), m_packet.get());
        m_cursor.file->requireNoFailedRead();
    } while (status >= 0 && m_packet->stream_index != m_streamIndex);
    if (status >= 0 && m_packet->pts != AV_NOPTS_VALUE)
        m_lastSeconds = double(m_packet->pts) * av_q2d(stream().time_base);
    m_brokeOff = status < 0 && status != AVERROR_EOF;
    return status >= 0 ? m_packet.get() : nullptr;
}

// A format with no index of its own would be read from its start by a seek to a time.
Demuxer::Seeking Demuxer::seeking() const {
    if (isMatroska() || formatName() == "flv")
        return Seeking::ByCluster;
    const int flags = m_format->iformat->flags;
    const bool isStream = (flags & AVFMT_GENERIC_INDEX) != 0 || formatName().starts_with("mpeg");
    return isStream && (flags & AVFMT_NO_BYTE_SEEK) == 0 ? Seeking::ByOffset : Seeking::ByTime;
}

std::optional<PacketPlace> Demuxer::place() const {
    // Several packets may share a page or a block, and then only the first has an offset of its own.
    if (m_packet->pos <= m_furthestOffset || (m_packet->flags & AV_PKT_FLAG_KEY) == 0)
        return std::nullopt;
    PacketPlace place{.offset = m_packet->pos, .timestamp = m_packet->pts, .hash = hashOfPacket(*m_packet)};
    if (seeking() == Seeking::ByOffset)
        return place;
    if (m_packet->pts == AV_NOPTS_VALUE)
        return std::nullopt;
    if (seeking() == Seeking::ByCluster) {
        const AVIndexEntry* entry = ffmpeg().avformat_index_get_entry_from_timestamp(
            m_format->streams[m_streamIndex], m_packet->pts, AVSEEK_FLAG_BACKWARD);
        if (entry == nullptr)
            return std::nullopt;
        place.timestamp = entry->timestamp;
        place.clusterOffset = entry->pos;
    }
    return place;
}

bool Demuxer::seek(const PacketPlace& earlier, const PacketPlace& wanted) {
    const Ffmpeg& av = ffmpeg();
    m_pending = false;
    // Some demuxers finish reading their headers with the first packet.
    if (!m_started && next() == nullptr)
        return false;
    if (seeking() == Seeking::ByCluster)
        av.av_add_index_entry(m_format->streams[m_streamIndex], earlier.clusterOffset, earlier.timestamp, 0, 0,
                              AVINDEX_KEYFRAME);
    const int status = seeking() == Seeking::ByOffset
                           ? av.av_seek_frame(m_format.get(), m_streamIndex, earlier.offset, AVSEEK_FLAG_BYTE)
                           : av.av_seek_frame(m_format.get(), m_streamIndex, earlier.timestamp, AVSEEK_FLAG_BACKWARD);
    if (status < 0)
        return false;
    while (const AVPacket* packet = next())
        if (packet->pos >= wanted.offset)
            return m_pending = packet->pos == wanted.offset && hashOfPacket(*packet) == wanted.hash;
    return false;
}

} // namespace sonoloom
