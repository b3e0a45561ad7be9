// G.722 and G.726, by SpanDSP. A decoder never sees a lost packet, so its predictor is out of step for a moment after.
#include "core/base/shared_library.h"
#include "core/codecs/concealment.h"
#include "core/codecs/speech_coder.h"

#include <algorithm>
#include <array>
#include <utility>

namespace sonoloom::codecs {
namespace {

// An encoder's and a decoder's functions, which both codecs have in the same form.
struct AdpcmFunctions {
    int (*encode)(void* state, std::uint8_t* codes, const std::int16_t* samples, int count) = nullptr;
    int (*decode)(void* state, std::int16_t* samples, const std::uint8_t* codes, int count) = nullptr;
    int (*closeEncoder)(void* state) = nullptr;
    int (*closeDecoder)(void* state) = nullptr;
};

struct SpanDsp {
    void* (*openG722Encoder)(void* state, int bitrate, int options) = nullptr;
    void* (*openG722Decoder)(void* state, int bitrate, int options) = nullptr;
    void* (*openG726)(void* state, int bitrate, int law, int packing) = nullptr;
    AdpcmFunctions g722;
    AdpcmFunctions g726;
};

const SpanDsp& spanDsp() {
    static const SpanDsp loaded = [] {
        SpanDsp dsp;
        SharedLibrary library("libspandsp.so.2");
        library.find(dsp.openG722Encoder, "g722_encode_init");
        library.find(dsp.openG722Decoder, "g722_decode_init");
        library.find(dsp.g722.encode, "g722_encode");
        library.find(dsp.g722.decode, "g722_decode");
        library.find(dsp.g722.closeEncoder, "g722_encode_free");
        library.find(dsp.g722.closeDecoder, "g722_decode_free");
        library.find(dsp.openG726, "g726_init");
        library.find(dsp.g726.encode, "g726_encode");
        library.find(dsp.g726.decode, "g726_decode");
        library.find(dsp.g726.closeEncoder, "g726_free");
        library.find(dsp.g726.closeDecoder, "g726_free");
        requireLoaded(library.problem(), "libspandsp2");
        return dsp;
    }();
    return loaded;
}

class AdpcmCoder final : public SpeechCoder {
public:
    using State = std::unique_ptr<void, int (*)(void*)>;

    AdpcmCoder(const AdpcmFunctions& functions, State encoder, State decoder, Frames delay)
        : m_functions(functions), m_encoder(std::move(encoder)), m_decoder(std::move(decoder)), m_delay(delay) {
        require(m_encoder && m_decoder, "SpanDSP");
    }

    Frames delayFrames() const override { return m_delay; }

private:
    void codeInPlace(std::span<std::int16_t> samples, bool lost) override {
        std::array<std::uint8_t, mostFrames> codes{};
        const int count = m_functions.encode(m_encoder.get(), codes.data(), samples.data(), int(samples.size()));
        std::ranges::copy(samples, m_sent.begin() + m_delay);
        if (!lost) {
            require(m_functions.decode(m_decoder.get(), samples.data(), codes.data(), count) == std::ssize(samples),
                    "SpanDSP");
            saturate(samples);
        }
        std::copy_n(m_sent.begin() + std::ssize(samples), m_delay, m_sent.begin());
    }

    // The decoders do not saturate: a sample just past full scale wraps to the other end, which is a loud click. It is
    // then over half the range away from the sample that was sent. So is a decoder that lags behind a steep edge, but
    // that one neither leaps away nor lies near full scale.
    void saturate(std::span<std::int16_t> decoded) {
        for (std::size_t index = 0; index < decoded.size(); ++index) {
            const int error = decoded[index] - m_sent[index];
            const bool leaps = std::abs(decoded[index] - m_lastDecoded) > 32768;
            const bool areBothLoud = std::abs(decoded[index]) > 24576 && std::abs(m_sent[index]) > 16384;
            if (std::abs(error) > 32768 && (leaps || areBothLoud))
                decoded[index] = std::int16_t(error > 0 ? -32768 : 32767);
            m_lastDecoded = decoded[index];
        }
    }

    const AdpcmFunctions& m_functions;
    State m_encoder;
    State m_decoder;
    Frames m_delay;
    std::int16_t m_lastDecoded = 0;
    std::array<std::int16_t, 2 * mostFrames> m_sent{}; // The input, as late as the output is.
};

} // namespace

void loadAdpcm() {
    spanDsp();
}

std::unique_ptr<Coder> makeG722Coder(const CodecSettings& settings) {
    constexpr Frames bandFiltersDelay = 22;
    const SpanDsp& dsp = spanDsp();
    const auto bitrate = int(settings.kilobits * 1000);
    AdpcmCoder::State encoder(dsp.openG722Encoder(nullptr, bitrate, 0), dsp.g722.closeEncoder);
    AdpcmCoder::State decoder(dsp.openG722Decoder(nullptr, bitrate, 0), dsp.g722.closeDecoder);
    return withConcealment(
        std::make_unique<AdpcmCoder>(dsp.g722, std::move(encoder), std::move(decoder), bandFiltersDelay), settings);
}

std::unique_ptr<Coder> makeG726Coder(const CodecSettings& settings) {
    constexpr int linear = 0;
    constexpr int unpacked = 0;
    const SpanDsp& dsp = spanDsp();
    const auto bitrate = int(settings.kilobits * 1000);
    AdpcmCoder::State encoder(dsp.openG726(nullptr, bitrate, linear, unpacked), dsp.g726.closeEncoder);
    AdpcmCoder::State decoder(dsp.openG726(nullptr, bitrate, linear, unpacked), dsp.g726.closeDecoder);
    return withConcealment(std::make_unique<AdpcmCoder>(dsp.g726, std::move(encoder), std::move(decoder), 0), settings);
}

} // namespace sonoloom::codecs
