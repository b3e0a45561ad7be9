// Opus in packets of 20 ms, at a variable bitrate.
#include "core/base/owned.h"
#include "core/codecs/coder.h"

#include <opus.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace sonoloom::codecs {
namespace {

class OpusCoder final : public Coder {
public:
    // OPUS_APPLICATION_VOIP would also filter the signal, and shift the phase of low voices.
    explicit OpusCoder(const CodecSettings& settings)
        : m_frames(int(packetFrames(settings))), m_channels(settings.channels), m_fec(settings.fec),
          m_encoder(opus_encoder_create(settings.rate, settings.channels, OPUS_APPLICATION_AUDIO, nullptr)),
          m_decoder(opus_decoder_create(settings.rate, settings.channels, nullptr)) {
        require(m_encoder && m_decoder &&
                    opus_encoder_ctl(m_encoder.get(), OPUS_SET_BITRATE(opus_int32(settings.kilobits * 1000))) ==
                        OPUS_OK &&
                    opus_encoder_ctl(m_encoder.get(), OPUS_GET_LOOKAHEAD(&m_delay)) == OPUS_OK,
                "libopus");
        if (m_fec)
            enableFec(settings.losses.rate());
    }

    Frames delayFrames() const override { return m_delay; }

    void code(std::span<const float> block, bool lost, std::vector<float>& decoded) override {
        const int bytes =
            opus_encode_float(m_encoder.get(), block.data(), m_frames, m_packet.data(), opus_int32(m_packet.size()));
        require(bytes > 0, "libopus");
        // With FEC a lost packet waits for the next, which may have a copy of it.
        if (std::exchange(m_awaitsCopy, lost && m_fec))
            decode(lost ? 0 : bytes, true, decoded);
        if (!m_awaitsCopy)
            decode(lost ? 0 : bytes, false, decoded);
    }

private:
    // Only the speech mode has FEC. The encoder spends bits on it by the loss that it expects, in whole percent.
    void enableFec(double lossRate) {
        const auto percent = opus_int32(std::max(std::lround(100 * lossRate), 1L));
        require(opus_encoder_ctl(m_encoder.get(), OPUS_SET_SIGNAL(OPUS_SIGNAL_VOICE)) == OPUS_OK &&
                    opus_encoder_ctl(m_encoder.get(), OPUS_SET_INBAND_FEC(1)) == OPUS_OK &&
                    opus_encoder_ctl(m_encoder.get(), OPUS_SET_PACKET_LOSS_PERC(percent)) == OPUS_OK,
                "libopus");
    }

    // Given no bytes, or asked for a copy that the packet lacks, the decoder conceals.
    void decode(int bytes, bool takesCopy, std::vector<float>& decoded) {
        const std::size_t begin = decoded.size();
        decoded.resize(begin + std::size_t(m_frames) * m_channels);
        require(opus_decode_float(m_decoder.get(), bytes > 0 ? m_packet.data() : nullptr, bytes, &decoded[begin],
                                  m_frames, takesCopy ? 1 : 0) == m_frames,
                "libopus");
    }

    int m_frames;
    int m_channels;
    bool m_fec;
    bool m_awaitsCopy = false;
    opus_int32 m_delay = 0;
    Owned<OpusEncoder, opus_encoder_destroy> m_encoder;
    Owned<OpusDecoder, opus_decoder_destroy> m_decoder;
    std::array<unsigned char, 1276> m_packet{};
};

} // namespace

std::unique_ptr<Coder> makeOpusCoder(const CodecSettings& settings) {
    return std::make_unique<OpusCoder>(settings);
}

} // namespace sonoloom::codecs
