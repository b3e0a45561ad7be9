#include "core/audio/codecs/ffmpeg_codec.h"

#include "core/audio/codecs/pcm.h"

#include <fmt/format.h>
#include <opus.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

namespace sonoloom {
namespace {

// In a pause, AMR sends a description of the background now and then, and else empty packets. libavcodec refuses both.
bool isAmrPause(const AVCodecContext& context, const AVPacket& packet) {
    const bool wide = context.codec_id == AV_CODEC_ID_AMR_WB;
    if ((!wide && context.codec_id != AV_CODEC_ID_AMR_NB) || context.ch_layout.nb_channels != 1 || packet.size == 0)
        return false;
    constexpr int noData = 15;
    constexpr int descriptionBytes = 6;
    const int type = packet.data[0] >> 3 & 0xf;
    return (type == noData && packet.size == 1) || (type == (wide ? 9 : 8) && packet.size == descriptionBytes);
}

} // namespace

FfmpegCodec::FfmpegCodec(const InputFile& file, const FfmpegStream& stream, Trimming trimming)
    : m_context(allocated(ffmpeg().avcodec_alloc_context3(stream.codec))),
      m_frame(allocated(ffmpeg().av_frame_alloc())) {
    m_context->pkt_timebase = stream.timeBase;
    m_context->err_recognition = AV_EF_CRCCHECK;
    if (trimming == Trimming::None)
        m_context->flags2 |= AV_CODEC_FLAG2_SKIP_MANUAL;
    if (ffmpeg().avcodec_parameters_to_context(m_context.get(), stream.parameters.get()) < 0 ||
        ffmpeg().avcodec_open2(m_context.get(), stream.codec, nullptr) < 0)
        file.fail(fmt::format("its {} audio cannot be decoded", stream.codec->name));
}

void FfmpegCodec::send(const AVPacket* packet) {
    m_paused = packet != nullptr && isAmrPause(*m_context, *packet);
    if (!m_paused && ffmpeg().avcodec_send_packet(m_context.get(), packet) < 0)
        m_failed = true;
}

const AVFrame* FfmpegCodec::receive() {
    constexpr int mostFailuresInARow = 1000;
    if (std::exchange(m_paused, false))
        return amrSilence();
    for (int failures = 0; failures < mostFailuresInARow; ++failures) {
        const int status = ffmpeg().avcodec_receive_frame(m_context.get(), m_frame.get());
        if (status >= 0)
            return m_frame.get();
        if (status == AVERROR_EOF || status == AVERROR(EAGAIN))
            break;
        m_failed = true;
    }
    return nullptr;
}

const AVFrame* FfmpegCodec::amrSilence() {
    constexpr int packetsPerSecond = 50;
    static constexpr std::array<float, 16000 / packetsPerSecond> zeros{};
    m_frame.reset(allocated(ffmpeg().av_frame_alloc()));
    m_frame->format = AV_SAMPLE_FMT_FLT;
    m_frame->ch_layout = {.order = AV_CHANNEL_ORDER_UNSPEC, .nb_channels = 1};
    m_frame->sample_rate = m_context->sample_rate;
    m_frame->nb_samples = (m_context->codec_id == AV_CODEC_ID_AMR_WB ? 16000 : 8000) / packetsPerSecond;
    m_frame->extended_data[0] = reinterpret_cast<std::uint8_t*>(const_cast<float*>(zeros.data()));
    return m_frame.get();
}

Frames FfmpegCodec::discard(const AVPacket& packet) {
    Frames frames = 0;
    send(&packet);
    while (const AVFrame* frame = receive())
        frames += frame->nb_samples;
    return frames;
}

void convertSamples(const InputFile& file, const AVFrame& frame, const View& target) {
    // In the order of AVSampleFormat, which then repeats them for planar samples.
    constexpr std::array formats{PcmFormat::Unsigned8, PcmFormat::Signed16, PcmFormat::Signed32, PcmFormat::Float32,
                                 PcmFormat::Float64};
    const auto kind = std::size_t(frame.format);
    if (kind >= 2 * formats.size())
        file.fail("its samples have 64-bit integers, which cannot be read");
    const PcmFormat format = formats[kind % formats.size()];
    if (kind < formats.size())
        decodeFrames(format, frame.extended_data[0], target);
    else
        for (int row = 0; row < target.rows; ++row)
            decodePcm(format, frame.extended_data[row], {target.row(row), std::size_t(target.range.size())});
}

PacketTrim trimOf(const AVPacket& packet) {
    std::array<std::uint32_t, 2> counts{};
    for (const AVPacketSideData& data : std::span(packet.side_data, std::size_t(packet.side_data_elems)))
        if (data.type == AV_PKT_DATA_SKIP_SAMPLES && data.size >= sizeof counts)
            std::memcpy(counts.data(), data.data, sizeof counts);
    return {counts[0], counts[1]};
}

Frames framesInOpusPacket(const AVPacket& packet) {
    return std::max(opus_packet_get_nb_samples(packet.data, packet.size, 48000), 0);
}

} // namespace sonoloom
