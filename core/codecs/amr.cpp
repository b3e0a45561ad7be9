// AMR in narrow and wide band, by OpenCORE's libraries and VisualOn's wide-band encoder. Pauses are coded as speech.
#include "core/base/shared_library.h"
#include "core/codecs/speech_coder.h"

#include <algorithm>
#include <array>

namespace sonoloom::codecs {
namespace {

// The two bands differ in their functions' names, and in little else.
struct AmrFunctions {
    void* (*openNarrowEncoder)(int dtx) = nullptr;
    void* (*openWideEncoder)() = nullptr;
    int (*encode)(void* state, int mode, const std::int16_t* samples, std::uint8_t* packet, int option) = nullptr;
    void (*closeEncoder)(void* state) = nullptr;
    void* (*openDecoder)() = nullptr;
    void (*decode)(void* state, const std::uint8_t* packet, std::int16_t* samples, int isDamaged) = nullptr;
    void (*closeDecoder)(void* state) = nullptr;
};

const AmrFunctions& narrowAmr() {
    static const AmrFunctions loaded = [] {
        AmrFunctions amr;
        SharedLibrary library("libopencore-amrnb.so.0");
        library.find(amr.openNarrowEncoder, "Encoder_Interface_init");
        library.find(amr.encode, "Encoder_Interface_Encode");
        library.find(amr.closeEncoder, "Encoder_Interface_exit");
        library.find(amr.openDecoder, "Decoder_Interface_init");
        library.find(amr.decode, "Decoder_Interface_Decode");
        library.find(amr.closeDecoder, "Decoder_Interface_exit");
        requireLoaded(library.problem(), "libopencore-amrnb0");
        return amr;
    }();
    return loaded;
}

const AmrFunctions& wideAmr() {
    static const AmrFunctions loaded = [] {
        AmrFunctions amr;
        SharedLibrary encoder("libvo-amrwbenc.so.0");
        encoder.find(amr.openWideEncoder, "E_IF_init");
        encoder.find(amr.encode, "E_IF_encode");
        encoder.find(amr.closeEncoder, "E_IF_exit");
        SharedLibrary decoder("libopencore-amrwb.so.0");
        decoder.find(amr.openDecoder, "D_IF_init");
        decoder.find(amr.decode, "D_IF_decode");
        decoder.find(amr.closeDecoder, "D_IF_exit");
        if (!encoder.problem().empty() && !decoder.problem().empty())
            requireLoaded(encoder.problem() + ", and " + decoder.problem(), "libvo-amrwbenc0, and libopencore-amrwb0");
        requireLoaded(encoder.problem(), "libvo-amrwbenc0");
        requireLoaded(decoder.problem(), "libopencore-amrwb0");
        return amr;
    }();
    return loaded;
}

class AmrCoder final : public SpeechCoder {
public:
    AmrCoder(const AmrFunctions& amr, std::span<const double> modes, double kilobits, Frames delay)
        : m_amr(amr), m_mode(int(std::ranges::find(modes, kilobits) - modes.begin())), m_delay(delay),
          m_encoder(amr.openWideEncoder != nullptr ? amr.openWideEncoder() : amr.openNarrowEncoder(0),
                    amr.closeEncoder),
          m_decoder(amr.openDecoder(), amr.closeDecoder) {
        require(m_encoder && m_decoder && m_mode < std::ssize(modes), "of AMR");
    }

    Frames delayFrames() const override { return m_delay; }

private:
    void codeInPlace(std::span<std::int16_t> samples, bool lost) override {
        // The header of a frame of type 15, "no data", which the decoder conceals.
        constexpr std::uint8_t noData = 0x7C;
        std::array<std::uint8_t, 64> packet{};
        require(m_amr.encode(m_encoder.get(), m_mode, samples.data(), packet.data(), 0) > 0, "of AMR");
        if (lost)
            packet = {noData};
        m_amr.decode(m_decoder.get(), packet.data(), samples.data(), 0);
    }

    const AmrFunctions& m_amr;
    int m_mode;
    Frames m_delay;
    LibraryState m_encoder;
    LibraryState m_decoder;
};

} // namespace

void loadAmrNb() {
    narrowAmr();
}

void loadAmrWb() {
    wideAmr();
}

// The encoder looks 5 ms ahead.
std::unique_ptr<Coder> makeAmrNbCoder(const CodecSettings& settings) {
    return std::make_unique<AmrCoder>(narrowAmr(), amrNbKilobits, settings.kilobits, 40);
}

// The filters to and from its inner rate of 12.8 kHz add 15 frames to those 5 ms.
std::unique_ptr<Coder> makeAmrWbCoder(const CodecSettings& settings) {
    return std::make_unique<AmrCoder>(wideAmr(), amrWbKilobits, settings.kilobits, 95);
}

} // namespace sonoloom::codecs
