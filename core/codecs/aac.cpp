// AAC-LC, by FFmpeg's own encoder and decoder.
#include "core/audio/codecs/ffmpeg_handles.h"
#include "core/codecs/coder.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

namespace sonoloom::codecs {
namespace {

void checkAac(int status) {
    require(status >= 0, "libavcodec");
}

// Packets whose channels have no bands. A player puts one in place of a lost packet, and the overlap of the windows
// then fades the sound out and in again.
constexpr std::array<std::uint8_t, 4> silentMonoPacket{0, 0, 0, 0x07};
constexpr std::array<std::uint8_t, 7> silentStereoPacket{0x20, 0, 0, 0, 0, 0, 0x0E};

class AacCoder final : public Coder {
public:
    explicit AacCoder(const CodecSettings& settings) : m_channels(settings.channels) {
        m_encoder->sample_fmt = AV_SAMPLE_FMT_FLTP;
        m_encoder->sample_rate = settings.rate;
        m_encoder->bit_rate = std::int64_t(settings.kilobits * 1000);
        // Otherwise some of the first packet's bits go to the encoder's name.
        m_encoder->flags |= AV_CODEC_FLAG_BITEXACT;
        m_api.av_channel_layout_default(&m_encoder->ch_layout, m_channels);
        checkAac(m_api.avcodec_open2(m_encoder.get(), nullptr, nullptr));

        const FfmpegHandle<AVCodecParameters> parameters(allocated(m_api.avcodec_parameters_alloc()));
        checkAac(m_api.avcodec_parameters_from_context(parameters.get(), m_encoder.get()));
        checkAac(m_api.avcodec_parameters_to_context(m_decoder.get(), parameters.get()));
        m_decoder->flags2 |= AV_CODEC_FLAG2_SKIP_MANUAL;
        checkAac(m_api.avcodec_open2(m_decoder.get(), nullptr, nullptr));

        m_input->format = AV_SAMPLE_FMT_FLTP;
        m_input->nb_samples = int(packetFrames(settings));
        m_input->ch_layout = m_encoder->ch_layout;
        checkAac(m_api.av_frame_get_buffer(m_input.get(), 0));
    }

    Frames delayFrames() const override { return m_encoder->initial_padding; }

    void code(std::span<const float> block, bool lost, std::vector<float>& decoded) override {
        checkAac(m_api.av_frame_make_writable(m_input.get()));
        for (int channel = 0; channel < m_channels; ++channel)
            for (int frame = 0; frame < m_input->nb_samples; ++frame)
                rowOf(*m_input, channel)[frame] = block[std::size_t(frame) * m_channels + channel];
        checkAac(m_api.avcodec_send_frame(m_encoder.get(), m_input.get()));
        // The encoder looks a block ahead, so the packet that comes now is the last block's.
        const bool lostLast = std::exchange(m_lostLast, lost);
        for (int status = 0;
             (status = m_api.avcodec_receive_packet(m_encoder.get(), m_packet.get())) != AVERROR(EAGAIN);) {
            checkAac(status);
            if (lostLast)
                silencePacket();
            decodePacket(decoded);
        }
    }

private:
    static float* rowOf(const AVFrame& frame, int channel) {
        return reinterpret_cast<float*>(frame.extended_data[channel]);
    }

    void silencePacket() {
        using Bytes = std::span<const std::uint8_t>;
        const Bytes silent = m_channels == 2 ? Bytes(silentStereoPacket) : Bytes(silentMonoPacket);
        m_api.av_packet_unref(m_packet.get());
        checkAac(m_api.av_new_packet(m_packet.get(), int(silent.size())));
        std::ranges::copy(silent, m_packet->data);
    }

    void decodePacket(std::vector<float>& decoded) {
        checkAac(m_api.avcodec_send_packet(m_decoder.get(), m_packet.get()));
        checkAac(m_api.avcodec_receive_frame(m_decoder.get(), m_output.get()));
        require(m_output->format == AV_SAMPLE_FMT_FLTP && m_output->ch_layout.nb_channels == m_channels &&
                    m_output->nb_samples == m_input->nb_samples,
                "libavcodec");
        for (int frame = 0; frame < m_output->nb_samples; ++frame)
            for (int channel = 0; channel < m_channels; ++channel)
                decoded.push_back(rowOf(*m_output, channel)[frame]);
    }

    const Ffmpeg& m_api = ffmpeg();
    int m_channels;
    bool m_lostLast = false;
    FfmpegHandle<AVCodecContext> m_encoder{
        allocated(m_api.avcodec_alloc_context3(m_api.avcodec_find_encoder_by_name("aac")))};
    FfmpegHandle<AVCodecContext> m_decoder{
        allocated(m_api.avcodec_alloc_context3(m_api.avcodec_find_decoder_by_name("aac")))};
    FfmpegHandle<AVFrame> m_input{allocated(m_api.av_frame_alloc())};
    FfmpegHandle<AVFrame> m_output{allocated(m_api.av_frame_alloc())};
    FfmpegHandle<AVPacket> m_packet{allocated(m_api.av_packet_alloc())};
};

} // namespace

void loadAac() {
    const Ffmpeg& api = ffmpeg();
    requireLoaded(api.problem, "libavformat" AV_STRINGIFY(LIBAVFORMAT_VERSION_MAJOR));
    if (api.avcodec_find_encoder_by_name("aac") == nullptr || api.avcodec_find_decoder_by_name("aac") == nullptr)
        requireLoaded("this libavcodec was built without AAC", "libavcodec" AV_STRINGIFY(LIBAVCODEC_VERSION_MAJOR));
}

std::unique_ptr<Coder> makeAacCoder(const CodecSettings& settings) {
    loadAac();
    return std::make_unique<AacCoder>(settings);
}

} // namespace sonoloom::codecs
