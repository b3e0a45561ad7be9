// Speex at a constant bitrate, in narrow band at 8 kHz and in wide band at 16 kHz.
#include "core/base/shared_library.h"
#include "core/codecs/speech_coder.h"

#include <array>
#include <cmath>

namespace sonoloom::codecs {
namespace {

// The layout of libspeex's SpeexBits, which its caller allocates.
struct SpeexPacket {
    char* bytes = nullptr;
    std::array<int, 7> counters{};
    void* reserved = nullptr;
};

struct LibSpeex {
    const void* (*modeOf)(int band) = nullptr;
    void* (*openEncoder)(const void* mode) = nullptr;
    int (*controlEncoder)(void* state, int request, void* value) = nullptr;
    int (*encode)(void* state, std::int16_t* samples, SpeexPacket* packet) = nullptr;
    void (*closeEncoder)(void* state) = nullptr;
    void* (*openDecoder)(const void* mode) = nullptr;
    int (*controlDecoder)(void* state, int request, void* value) = nullptr;
    int (*decode)(void* state, SpeexPacket* packet, std::int16_t* samples) = nullptr;
    void (*closeDecoder)(void* state) = nullptr;
    void (*beginPacket)(SpeexPacket* packet, void* room, int bytes) = nullptr;
    void (*rewindPacket)(SpeexPacket* packet) = nullptr;
};

const LibSpeex& libSpeex() {
    static const LibSpeex loaded = [] {
        LibSpeex speex;
        SharedLibrary library("libspeex.so.1");
        library.find(speex.modeOf, "speex_lib_get_mode");
        library.find(speex.openEncoder, "speex_encoder_init");
        library.find(speex.controlEncoder, "speex_encoder_ctl");
        library.find(speex.encode, "speex_encode_int");
        library.find(speex.closeEncoder, "speex_encoder_destroy");
        library.find(speex.openDecoder, "speex_decoder_init");
        library.find(speex.controlDecoder, "speex_decoder_ctl");
        library.find(speex.decode, "speex_decode_int");
        library.find(speex.closeDecoder, "speex_decoder_destroy");
        library.find(speex.beginPacket, "speex_bits_init_buffer");
        library.find(speex.rewindPacket, "speex_bits_rewind");
        requireLoaded(library.problem(), "libspeex1");
        return speex;
    }();
    return loaded;
}

class SpeexCoder final : public SpeechCoder {
public:
    explicit SpeexCoder(const CodecSettings& settings)
        : m_encoder(m_speex.openEncoder(m_speex.modeOf(settings.rate == 8000 ? 0 : 1)), m_speex.closeEncoder),
          m_decoder(m_speex.openDecoder(m_speex.modeOf(settings.rate == 8000 ? 0 : 1)), m_speex.closeDecoder) {
        require(m_encoder && m_decoder, "libspeex");
        const auto bitrate = std::int32_t(std::lround(settings.kilobits * 1000));
        controlEncoder(setBitrate, bitrate);
        // That of speexenc and FFmpeg. The library's own default is 2.
        controlEncoder(setComplexity, 3);
        std::int32_t decoderDelay = 0;
        require(controlEncoder(getBitrate) == bitrate &&
                    m_speex.controlDecoder(m_decoder.get(), getLookahead, &decoderDelay) == 0,
                "libspeex");
        m_delay = controlEncoder(getLookahead) + decoderDelay;
    }

    Frames delayFrames() const override { return m_delay; }

private:
    static constexpr int setComplexity = 16;
    static constexpr int setBitrate = 18;
    static constexpr int getBitrate = 19;
    static constexpr int getLookahead = 39;

    std::int32_t controlEncoder(int request, std::int32_t value = 0) {
        require(m_speex.controlEncoder(m_encoder.get(), request, &value) == 0, "libspeex");
        return value;
    }

    void codeInPlace(std::span<std::int16_t> samples, bool lost) override {
        std::array<char, 128> room{}; // The highest bitrate takes 106 bytes.
        SpeexPacket packet;
        m_speex.beginPacket(&packet, room.data(), int(room.size()));
        m_speex.encode(m_encoder.get(), samples.data(), &packet);
        m_speex.rewindPacket(&packet);
        require(m_speex.decode(m_decoder.get(), lost ? nullptr : &packet, samples.data()) == 0, "libspeex");
    }

    const LibSpeex& m_speex = libSpeex();
    LibraryState m_encoder;
    LibraryState m_decoder;
    Frames m_delay = 0;
};

} // namespace

void loadSpeex() {
    libSpeex();
}

std::unique_ptr<Coder> makeSpeexCoder(const CodecSettings& settings) {
    return std::make_unique<SpeexCoder>(settings);
}

} // namespace sonoloom::codecs
