// GSM 06.10, the full-rate codec.
#include "core/base/owned.h"
#include "core/codecs/speech_coder.h"

#include <gsm.h>

#include <algorithm>
#include <array>

namespace sonoloom::codecs {
namespace {

class GsmCoder final : public SpeechCoder {
public:
    GsmCoder() { require(m_encoder && m_decoder, "libgsm"); }

private:
    using Packet = std::array<gsm_byte, sizeof(gsm_frame)>;

    static constexpr int lossesToSilence = 16;

    // libgsm conceals nothing. A handset repeats the last good packet, and mutes it within 320 ms.
    void codeInPlace(std::span<std::int16_t> samples, bool lost) override {
        Packet packet{};
        gsm_encode(m_encoder.get(), samples.data(), packet.data());
        m_losses = lost ? std::min(m_losses + 1, lossesToSilence + 1) : 0;
        if (m_losses > lossesToSilence) {
            std::ranges::fill(samples, 0);
            return;
        }
        if (!lost)
            m_last = packet;
        else if (m_losses > 1)
            muteLast();
        require(gsm_decode(m_decoder.get(), m_last.data(), samples.data()) == 0, "libgsm");
    }

    // Lowers each subframe's amplitude by 4 steps, or 3 dB, and moves its pulses so that the repeats do not buzz.
    void muteLast() {
        // Eight filter coefficients come first. Each subframe has a lag, a gain, a grid, an amplitude and 13 pulses.
        std::array<gsm_signal, 76> fields{};
        require(gsm_explode(m_decoder.get(), m_last.data(), fields.data()) == 0, "libgsm");
        for (std::size_t subframe = 8; subframe < fields.size(); subframe += 17) {
            gsm_signal& gain = fields[subframe + 1];
            gsm_signal& grid = fields[subframe + 2];
            gsm_signal& amplitude = fields[subframe + 3];
            grid = gsm_signal((grid + m_losses) % 4);
            amplitude = gsm_signal(std::max(amplitude - 4, 0));
            // The highest gain is 1, at which the pitch predictor would ring for ever.
            gain = std::min<gsm_signal>(gain, amplitude > 0 ? 2 : 0);
        }
        gsm_implode(m_decoder.get(), fields.data(), m_last.data());
    }

    Owned<gsm_state, gsm_destroy> m_encoder{gsm_create()};
    Owned<gsm_state, gsm_destroy> m_decoder{gsm_create()};
    Packet m_last{};
    int m_losses = lossesToSilence; // In a row. Before the first packet arrives there is nothing to repeat.
};

} // namespace

std::unique_ptr<Coder> makeGsmCoder(const CodecSettings& /*settings*/) {
    return std::make_unique<GsmCoder>();
}

} // namespace sonoloom::codecs
