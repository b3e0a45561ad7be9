// Writes FLAC through libFLAC, which takes channels without interleaving.
#include "core/audio/codecs/channel_layout.h"
#include "core/audio/codecs/encoder.h"
#include "core/audio/codecs/pcm.h"
#include "core/base/owned.h"

#include <FLAC/metadata.h>
#include <FLAC/stream_encoder.h>
#include <fmt/core.h>

#include <array>
#include <new>
#include <string>

namespace sonoloom {
namespace {

class FlacEncoder final : public Encoder {
public:
    explicit FlacEncoder(const EncoderSetup& setup)
        : m_setup(setup), m_cursor(setup.file), m_bits(setup.encoding == Encoding::Pcm24 ? 24 : 16),
          m_encoder(FLAC__stream_encoder_new()) {
        setup.limitChannels("FLAC", FLAC__MAX_CHANNELS);
        FLAC__StreamEncoder* encoder = m_encoder.get();
        const auto rate = std::uint32_t(setup.shape.rate);
        FLAC__stream_encoder_set_channels(encoder, std::uint32_t(setup.shape.rows));
        FLAC__stream_encoder_set_bits_per_sample(encoder, std::uint32_t(m_bits));
        FLAC__stream_encoder_set_sample_rate(encoder, rate);
        FLAC__stream_encoder_set_streamable_subset(encoder, FLAC__format_sample_rate_is_subset(rate));
        FLAC__stream_encoder_set_compression_level(encoder, 4);
        if (setup.channelMask != 0 && setup.shape.rows > 2)
            addComment(maskComment(setup.channelMask));
        require(FLAC__stream_encoder_init_stream(encoder, onWrite, onSeek, onTell, nullptr, &m_cursor) ==
                FLAC__STREAM_ENCODER_INIT_STATUS_OK);
    }

    void write(const View& samples) override {
        constexpr Frames longest = 4096;
        auto* integers = reinterpret_cast<std::int32_t*>(PcmWorkspace::bytes().data());
        std::array<const std::int32_t*, FLAC__MAX_CHANNELS> rows{};
        for (Frames first = samples.range.begin; first < samples.range.end; first += longest) {
            const auto count = std::uint32_t(std::min(longest, samples.range.end - first));
            for (int row = 0; row < samples.rows; ++row) {
                encodeIntegers(m_bits, {samples.at(row, first), count}, integers + row * longest);
                rows[std::size_t(row)] = integers + row * longest;
            }
            require(FLAC__stream_encoder_process(m_encoder.get(), rows.data(), count) != 0);
        }
    }

    void finish() override {
        require(FLAC__stream_encoder_finish(m_encoder.get()) != 0);
        m_cursor.flush();
    }

private:
    void addComment(std::string text) {
        m_comments.reset(FLAC__metadata_object_new(FLAC__METADATA_TYPE_VORBIS_COMMENT));
        FLAC__StreamMetadata* block = m_comments.get();
        const FLAC__StreamMetadata_VorbisComment_Entry entry{FLAC__uint32(text.size()),
                                                             reinterpret_cast<FLAC__byte*>(text.data())};
        if (block == nullptr || !FLAC__metadata_object_vorbiscomment_append_comment(block, entry, true) ||
            !FLAC__stream_encoder_set_metadata(m_encoder.get(), &block, 1))
            throw std::bad_alloc();
    }

    void require(bool succeeded) const {
        m_cursor.check();
        if (!succeeded)
            m_setup.fail(
                fmt::format("libFLAC reports {}", FLAC__stream_encoder_get_resolved_state_string(m_encoder.get())));
    }

    using Handle = const FLAC__StreamEncoder*;

    static FLAC__StreamEncoderWriteStatus onWrite(Handle, const FLAC__byte* bytes, std::size_t count, std::uint32_t,
                                                  std::uint32_t, void* cursor) {
        return OutputCursor::of(cursor).write(bytes, count) ? FLAC__STREAM_ENCODER_WRITE_STATUS_OK
                                                            : FLAC__STREAM_ENCODER_WRITE_STATUS_FATAL_ERROR;
    }
    static FLAC__StreamEncoderSeekStatus onSeek(Handle, FLAC__uint64 offset, void* cursor) {
        return OutputCursor::of(cursor).seek(std::int64_t(offset), SEEK_SET) < 0
                   ? FLAC__STREAM_ENCODER_SEEK_STATUS_ERROR
                   : FLAC__STREAM_ENCODER_SEEK_STATUS_OK;
    }
    static FLAC__StreamEncoderTellStatus onTell(Handle, FLAC__uint64* offset, void* cursor) {
        *offset = FLAC__uint64(OutputCursor::of(cursor).position());
        return FLAC__STREAM_ENCODER_TELL_STATUS_OK;
    }

    EncoderSetup m_setup;
    OutputCursor m_cursor;
    int m_bits;
    Owned<FLAC__StreamMetadata, FLAC__metadata_object_delete> m_comments; // The encoder uses it until it is deleted.
    Owned<FLAC__StreamEncoder, FLAC__stream_encoder_delete> m_encoder;
};

} // namespace

std::unique_ptr<Encoder> makeFlacEncoder(const EncoderSetup& setup) {
    return std::make_unique<FlacEncoder>(setup);
}

} // namespace sonoloom
