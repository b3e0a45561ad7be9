// G.729 Annex A, by bcg729. A packet holds two of its 10 ms frames, as in RTP. Pauses are coded as speech.
#include "core/base/shared_library.h"
#include "core/codecs/speech_coder.h"

#include <array>

namespace sonoloom::codecs {
namespace {

struct Bcg729 {
    void* (*openEncoder)(std::uint8_t detectsVoice) = nullptr;
    void (*encode)(void* state, const std::int16_t* samples, std::uint8_t* bits, std::uint8_t* bytes) = nullptr;
    void (*closeEncoder)(void* state) = nullptr;
    void* (*openDecoder)() = nullptr;
    void (*decode)(void* state, const std::uint8_t* bits, std::uint8_t bytes, std::uint8_t isErased,
                   std::uint8_t isPause, std::uint8_t isRfc3389, std::int16_t* samples) = nullptr;
    void (*closeDecoder)(void* state) = nullptr;
};

const Bcg729& bcg729() {
    static const Bcg729 loaded = [] {
        Bcg729 bcg;
        SharedLibrary library("libbcg729.so.0");
        library.find(bcg.openEncoder, "initBcg729EncoderChannel");
        library.find(bcg.encode, "bcg729Encoder");
        library.find(bcg.closeEncoder, "closeBcg729EncoderChannel");
        library.find(bcg.openDecoder, "initBcg729DecoderChannel");
        library.find(bcg.decode, "bcg729Decoder");
        library.find(bcg.closeDecoder, "closeBcg729DecoderChannel");
        requireLoaded(library.problem(), "libbcg729-0");
        return bcg;
    }();
    return loaded;
}

class G729Coder final : public SpeechCoder {
public:
    G729Coder() { require(m_encoder && m_decoder, "bcg729"); }

    // The encoder looks 5 ms ahead.
    Frames delayFrames() const override { return 40; }

private:
    void codeInPlace(std::span<std::int16_t> samples, bool lost) override {
        for (std::size_t begin = 0; begin < samples.size(); begin += 80) {
            std::array<std::uint8_t, 10> bits{};
            std::uint8_t bytes = 0;
            m_bcg.encode(m_encoder.get(), &samples[begin], bits.data(), &bytes);
            if (lost)
                bits = {};
            m_bcg.decode(m_decoder.get(), bits.data(), bytes, lost ? 1 : 0, 0, 0, &samples[begin]);
        }
    }

    const Bcg729& m_bcg = bcg729();
    LibraryState m_encoder{m_bcg.openEncoder(0), m_bcg.closeEncoder};
    LibraryState m_decoder{m_bcg.openDecoder(), m_bcg.closeDecoder};
};

} // namespace

void loadG729() {
    bcg729();
}

std::unique_ptr<Coder> makeG729Coder(const CodecSettings& /*settings*/) {
    return std::make_unique<G729Coder>();
}

} // namespace sonoloom::codecs
