// Writes Vorbis and Opus. Beyond stereo each channel is coded alone: the libraries' surround modes mix channels and
// low-pass the last of six as a subwoofer, which would spoil a microphone array.
#include "core/audio/codecs/channel_layout.h"
#include "core/audio/codecs/encoder.h"
#include "core/audio/codecs/pcm.h"
#include "core/base/hash.h"
#include "core/base/owned.h"

#include <fmt/format.h>
#include <ogg/ogg.h>
#include <opus_multistream.h>
#include <vorbis/vorbisenc.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <string>
#include <vector>

namespace sonoloom {
namespace {

// Hands the samples on in pieces of one size, and makes pages of the packets.
class OggEncoder : public Encoder {
public:
    void write(const View& samples) final {
        const Frames pieceFrames = m_piece.shape().frames;
        for (Frames first = samples.range.begin; first < samples.range.end;) {
            const Frames begin = first - first % pieceFrames;
            const Frames end = std::min(begin + pieceFrames, samples.range.end);
            View piece = m_piece.view();
            piece.range = {begin, end};
            copySamples(samples, piece.part({first, end}));
            if (end == begin + pieceFrames || end == m_setup.shape.frames)
                encode(piece);
            first = end;
        }
    }

    void finish() final {
        encodeEnd();
        endPage();
        m_cursor.flush();
    }

protected:
    OggEncoder(const EncoderSetup& setup, Frames pieceFrames)
        : m_setup(setup), m_cursor(setup.file), m_piece({setup.shape.rows, pieceFrames, setup.shape.rate}) {
        // Files that are joined need different serial numbers. A random one would make equal jobs give different bytes.
        const auto serial = int(stableHash(setup.name.filename().native()) & INT32_MAX);
        require(ogg_stream_init(&m_stream, serial) == 0, "libogg");
        m_streamOwner.reset(&m_stream);
    }

    // Only the last piece may be short.
    virtual void encode(const View& piece) = 0;
    virtual void encodeEnd() = 0;

    void addPacket(ogg_packet packet) {
        require(ogg_stream_packetin(&m_stream, &packet) == 0, "libogg");
        writePages(ogg_stream_pageout);
    }

    void endPage() { writePages(ogg_stream_flush); }

    void require(bool succeeded, std::string_view library) const {
        if (!succeeded)
            m_setup.fail(
                fmt::format("{} failed on {} channels at {} Hz", library, m_setup.shape.rows, m_setup.shape.rate));
    }

    EncoderSetup m_setup;

private:
    void writePages(int (*nextPage)(ogg_stream_state*, ogg_page*)) {
        for (ogg_page page{}; nextPage(&m_stream, &page) != 0; m_cursor.check()) {
            m_cursor.write(page.header, std::size_t(page.header_len));
            m_cursor.write(page.body, std::size_t(page.body_len));
        }
    }

    OutputCursor m_cursor;
    Audio m_piece;
    ogg_stream_state m_stream{};
    Owned<ogg_stream_state, ogg_stream_clear> m_streamOwner;
};

class VorbisFileEncoder final : public OggEncoder {
public:
    // A large piece overflows libvorbis's stack, and its output depends on the size of the first ones.
    explicit VorbisFileEncoder(const EncoderSetup& setup) : OggEncoder(setup, 16384 / setup.shape.rows) {
        constexpr float quality = 0.4F;
        const Shape& shape = setup.shape;
        vorbis_info_init(&m_info);
        m_infoOwner.reset(&m_info);
        int coupling = 0;
        require(vorbis_encode_setup_vbr(&m_info, shape.rows, shape.rate, quality) == 0 &&
                    (shape.rows <= 2 || vorbis_encode_ctl(&m_info, OV_ECTL_COUPLING_SET, &coupling) == 0) &&
                    vorbis_encode_setup_init(&m_info) == 0 && vorbis_analysis_init(&m_state, &m_info) == 0,
                "libvorbis");
        m_stateOwner.reset(&m_state);
        vorbis_block_init(&m_state, &m_block);
        m_blockOwner.reset(&m_block);
        writeHeaders();
    }

private:
    void writeHeaders() {
        vorbis_comment comments{};
        vorbis_comment_init(&comments);
        const Owned<vorbis_comment, vorbis_comment_clear> owner(&comments);
        // Vorbis itself has no way to say that six channels are not 5.1.
        if (m_setup.channelMask != standardMask(m_setup.shape.rows))
            vorbis_comment_add(&comments, maskComment(m_setup.channelMask).c_str());
        std::array<ogg_packet, 3> headers{};
        require(vorbis_analysis_headerout(&m_state, &comments, headers.data(), &headers[1], &headers[2]) == 0,
                "libvorbis");
        for (const ogg_packet& header : headers)
            addPacket(header);
        endPage();
    }

    void encode(const View& piece) override {
        float** channels = vorbis_analysis_buffer(&m_state, int(piece.range.size()));
        for (int row = 0; row < piece.rows; ++row)
            std::copy_n(piece.row(row), piece.range.size(), channels[vorbisChannelOf(row, piece.rows)]);
        analyse(int(piece.range.size()));
    }

    void encodeEnd() override { analyse(0); }

    void analyse(int frames) {
        require(vorbis_analysis_wrote(&m_state, frames) == 0, "libvorbis");
        while (vorbis_analysis_blockout(&m_state, &m_block) == 1) {
            require(vorbis_analysis(&m_block, nullptr) == 0 && vorbis_bitrate_addblock(&m_block) == 0, "libvorbis");
            for (ogg_packet packet{}; vorbis_bitrate_flushpacket(&m_state, &packet) == 1;)
                addPacket(packet);
        }
    }

    vorbis_info m_info{};
    vorbis_dsp_state m_state{};
    vorbis_block m_block{};
    Owned<vorbis_info, vorbis_info_clear> m_infoOwner;
    Owned<vorbis_dsp_state, vorbis_dsp_clear> m_stateOwner;
    Owned<vorbis_block, vorbis_block_clear> m_blockOwner;
};

// The headers are those of RFC 7845. Its mapping family 0 is mono or stereo, 1 is surround and 255 is anything else.
class OpusFileEncoder final : public OggEncoder {
public:
    explicit OpusFileEncoder(const EncoderSetup& setup)
        : OggEncoder(setup, setup.shape.rate / packetsPerSecond), m_packetFrames(setup.shape.rate / packetsPerSecond),
          m_family(familyFor(setup)), m_samples(std::size_t(m_packetFrames * setup.shape.rows)) {
        const int rows = setup.shape.rows;
        std::array<unsigned char, 8> mapping{};
        std::iota(mapping.begin(), mapping.end(), 0);
        m_encoder.reset(opus_multistream_encoder_create(setup.shape.rate, rows, rows == 2 ? 1 : rows, rows == 2 ? 1 : 0,
                                                        mapping.data(), OPUS_APPLICATION_AUDIO, nullptr));
        require(m_encoder && opus_multistream_encoder_ctl(m_encoder.get(), OPUS_SET_COMPLEXITY(10)) == OPUS_OK &&
                    opus_multistream_encoder_ctl(m_encoder.get(), OPUS_GET_LOOKAHEAD(&m_delayFrames)) == OPUS_OK,
                "libopus");
        addHeader(identification());
        addHeader(comments());
    }

private:
    static constexpr int packetsPerSecond = 50;

    static int familyFor(const EncoderSetup& setup) {
        // The surround pair of 5.0 and 5.1 is marked as the back in some files and as the sides in others.
        const bool isSurround = setup.channelMask == standardMask(setup.shape.rows) || setup.channelMask == 0x607 ||
                                setup.channelMask == 0x60f;
        return setup.shape.rows <= 2 ? 0 : isSurround ? 1 : 255;
    }

    // Ogg counts Opus at 48 kHz, whatever its rate.
    std::int64_t granuleAt(Frames frame) const { return frame * (48000 / m_setup.shape.rate); }

    std::string identification() const {
        std::string header = "OpusHead\1";
        appendLittleEndian(header, m_setup.shape.rows, 1);
        appendLittleEndian(header, granuleAt(m_delayFrames), 2);
        appendLittleEndian(header, m_setup.shape.rate, 4);
        appendLittleEndian(header, 0, 2); // The gain.
        appendLittleEndian(header, m_family, 1);
        if (m_family != 0) {
            appendLittleEndian(header, m_setup.shape.rows, 1); // The streams,
            appendLittleEndian(header, 0, 1);                  // and how many of them are stereo.
            for (int channel = 0; channel < m_setup.shape.rows; ++channel)
                appendLittleEndian(header, channel, 1);
        }
        return header;
    }

    std::string comments() const {
        std::string header = "OpusTags";
        const auto appendText = [&](std::string_view text) {
            appendLittleEndian(header, std::ssize(text), 4);
            header += text;
        };
        appendText(opus_get_version_string());
        const bool needsMask = m_setup.channelMask != 0;
        appendLittleEndian(header, needsMask ? 1 : 0, 4);
        if (needsMask)
            appendText(maskComment(m_setup.channelMask));
        return header;
    }

    void addHeader(std::string header) {
        addPacket({.packet = reinterpret_cast<unsigned char*>(header.data()), .bytes = std::ssize(header)});
        endPage();
    }

    void encode(const View& piece) override {
        for (int row = 0; row < piece.rows; ++row) {
            const int channel = m_family == 1 ? vorbisChannelOf(row, piece.rows) : row;
            for (Frames frame = 0; frame < piece.range.size(); ++frame)
                m_samples[std::size_t(frame * piece.rows + channel)] = piece.row(row)[frame];
        }
        encodePacket();
    }

    // Silence pushes out the frames that the encoder still holds.
    void encodeEnd() override {
        while (m_encodedFrames < endFrame())
            encodePacket();
    }

    Frames endFrame() const { return m_setup.shape.frames + m_delayFrames; }

    void encodePacket() {
        auto* bytes = reinterpret_cast<unsigned char*>(PcmWorkspace::bytes().data());
        const int length = opus_multistream_encode_float(m_encoder.get(), m_samples.data(), m_packetFrames, bytes,
                                                         opus_int32(PcmWorkspace::byteCount));
        require(length > 0, "libopus");
        std::ranges::fill(m_samples, 0.0F);
        m_encodedFrames += m_packetFrames;
        addPacket({.packet = bytes,
                   .bytes = length,
                   .e_o_s = m_encodedFrames >= endFrame() ? 1 : 0,
                   .granulepos = granuleAt(std::min(m_encodedFrames, endFrame()))});
        // A page of at most a second keeps seeks short, and what a cut-off file loses.
        if (m_encodedFrames % m_setup.shape.rate == 0)
            endPage();
    }

    int m_packetFrames;
    int m_family;
    std::vector<float> m_samples; // One packet's, interleaved.
    Owned<OpusMSEncoder, opus_multistream_encoder_destroy> m_encoder;
    opus_int32 m_delayFrames = 0;
    Frames m_encodedFrames = 0;
};

} // namespace

std::unique_ptr<Encoder> makeVorbisEncoder(const EncoderSetup& setup) {
    setup.limitChannels("Vorbis", 255);
    if (setup.shape.rate > 200000)
        setup.fail(fmt::format("Vorbis holds rates up to 200000 Hz, not {}; choose WAV or FLAC", setup.shape.rate));
    return std::make_unique<VorbisFileEncoder>(setup);
}

std::unique_ptr<Encoder> makeOpusEncoder(const EncoderSetup& setup) {
    setup.limitChannels("Opus", 8);
    setup.requireSamples();
    return std::make_unique<OpusFileEncoder>(setup);
}

} // namespace sonoloom
