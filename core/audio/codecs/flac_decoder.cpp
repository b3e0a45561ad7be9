// Reads FLAC through libFLAC, which takes every bit depth and tells where each frame lies.
#include "core/audio/codecs/channel_layout.h"
#include "core/audio/codecs/decoder.h"
#include "core/audio/codecs/pcm.h"

#include <FLAC/stream_decoder.h>

#include <optional>
#include <span>
#include <string_view>
#include <utility>

namespace sonoloom {
namespace {

class FlacDecoder final : public StreamDecoder {
public:
    explicit FlacDecoder(const SharedInput& file)
        : StreamDecoder(file, Container::Flac), m_decoder(FLAC__stream_decoder_new()) {}

    bool open() override {
        if (!m_decoder || !readMetadata(false))
            return false;
        // A broken block of comments stops libFLAC, so they are read only where they matter, and may fail.
        if (m_info.channels > 2 && !readMetadata(true) && !readMetadata(false))
            return false;
        setLayout(m_info.channels, m_info.sample_rate);
        m_encoding = m_info.bits_per_sample > 16 ? Encoding::Pcm24 : Encoding::Pcm16;
        m_shape.frames = endOfLastFrame();
        m_file->requireNoFailedRead();
        if (m_shape.frames == 0 && m_info.total_samples > 0)
            m_file->fail("it is cut short and holds no audio");
        // A piece cut from a stream keeps the stream's frame numbers, and only decoding it all finds its length.
        if (m_shape.frames > 0 && m_shape.frames != Frames(m_info.total_samples) && !startsAtZero())
            return false;
        if (m_info.total_samples > 0)
            warnAboutLength(Frames(m_info.total_samples));
        return true;
    }

    bool seeksExactly() const override { return true; }

private:
    bool readMetadata(bool withComments) {
        FLAC__StreamDecoder* decoder = m_decoder.get();
        FLAC__stream_decoder_finish(decoder);
        m_cursor.position = 0;
        if (withComments)
            FLAC__stream_decoder_set_metadata_respond(decoder, FLAC__METADATA_TYPE_VORBIS_COMMENT);
        return FLAC__stream_decoder_init_stream(decoder, onRead, onSeek, onTell, onLength, onEnd, onFrame, onMetadata,
                                                onError, this) == FLAC__STREAM_DECODER_INIT_STATUS_OK &&
               FLAC__stream_decoder_process_until_end_of_metadata(decoder) && m_info.channels > 0 &&
               FLAC__stream_decoder_get_decode_position(decoder, &m_audioOffset);
    }

    // FLAC defines a layout for each number of channels, but microphone arrays are stored in it with no sign of what
    // they are. So only a comment counts, except from FFmpeg, which leaves it out when the layout is the defined one.
    void readChannelMask(const FLAC__StreamMetadata_VorbisComment& comments) {
        const auto textOf = [](const FLAC__StreamMetadata_VorbisComment_Entry& entry) {
            return entry.entry != nullptr ? std::string_view(reinterpret_cast<const char*>(entry.entry), entry.length)
                                          : std::string_view();
        };
        const std::string_view vendor = textOf(comments.vendor_string);
        const auto channels = int(m_info.channels);
        std::uint32_t mask = vendor.starts_with("Lavf") || vendor == "ffmpeg" ? standardMask(channels) : 0;
        for (const auto& entry : std::span(comments.comments, comments.num_comments))
            mask = maskInComment(textOf(entry)).value_or(mask);
        m_channelMask = validMask(mask, channels);
    }

    void moveTo(std::int64_t offset) {
        FLAC__stream_decoder_flush(m_decoder.get());
        m_cursor.position = offset;
        m_frame.reset();
        m_damaged = false;
        m_pending = false;
    }

    // False at the end of the file.
    bool decodeFrame() {
        m_frame.reset();
        while (!m_frame) {
            const std::int64_t before = m_cursor.position;
            const bool decoded = FLAC__stream_decoder_process_single(m_decoder.get());
            if (FLAC__stream_decoder_get_state(m_decoder.get()) == FLAC__STREAM_DECODER_END_OF_STREAM)
                break;
            if (!decoded && (m_cursor.position == before || !FLAC__stream_decoder_flush(m_decoder.get())))
                break;
        }
        return m_frame.has_value();
    }

    // Each FLAC frame holds its own position, so the last whole one gives the true length.
    Frames endOfLastFrame() {
        const auto first = std::int64_t(m_audioOffset);
        for (std::int64_t tailBytes = m_info.max_framesize > 0 ? m_info.max_framesize : 16384;; tailBytes *= 4) {
            const std::int64_t start = std::max(first, m_file->size() - tailBytes);
            moveTo(start);
            Frames end = 0;
            while (decodeFrame())
                end = m_frame->end;
            // Bytes inside a frame can look like a header and hide the frames after them. So a length that differs from
            // the stated one is checked again, from further back.
            const bool isReliable =
                end == Frames(m_info.total_samples) || tailBytes > 8 * std::int64_t{m_info.max_framesize};
            if (start == first || (end > 0 && isReliable))
                return end;
        }
    }

    bool startsAtZero() {
        moveTo(std::int64_t(m_audioOffset));
        return decodeFrame() && m_frame->begin == 0;
    }

    Frames restartNear(Frames frame) override {
        moveTo(std::int64_t(m_audioOffset));
        if (frame == 0)
            return 0;
        m_pending = FLAC__stream_decoder_seek_absolute(m_decoder.get(), FLAC__uint64(frame)) && m_frame &&
                    m_frame->begin == frame;
        return m_pending ? frame : restartNear(0);
    }

    bool decodePiece() override {
        if (!std::exchange(m_pending, false) && !decodeFrame())
            return false;
        if (m_changed)
            failAt(position(), "its channels, rate or bit depth change");
        if (m_frame->begin != position() || m_damaged)
            failAt(position(), "it is damaged: a FLAC frame is broken");
        const View piece = nextPiece(m_frame->size());
        copySamples({m_decoded.data(), piece.stride, piece.rows, piece.range}, piece);
        return true;
    }

    void storeFrame(const FLAC__FrameHeader& header, const FLAC__int32* const* rows) {
        m_frame = {Frames(header.number.sample_number), Frames(header.number.sample_number + header.blocksize)};
        m_changed = header.channels != m_info.channels || header.sample_rate != m_info.sample_rate ||
                    header.bits_per_sample != m_info.bits_per_sample;
        m_decoded.resize(std::size_t{header.blocksize} * header.channels);
        for (std::size_t row = 0; row < header.channels; ++row)
            decodeIntegers(int(header.bits_per_sample), rows[row],
                           {m_decoded.data() + row * header.blocksize, header.blocksize});
    }

    using Handle = const FLAC__StreamDecoder*;
    static FlacDecoder& self(void* data) { return *static_cast<FlacDecoder*>(data); }

    static FLAC__StreamDecoderReadStatus onRead(Handle, FLAC__byte* buffer, std::size_t* bytes, void* data) {
        const std::int64_t got = self(data).m_cursor.read(buffer, *bytes);
        *bytes = std::size_t(std::max<std::int64_t>(got, 0));
        // A failure ends the stream too, which stops every loop here; InputFile remembers the cause.
        return got > 0 ? FLAC__STREAM_DECODER_READ_STATUS_CONTINUE : FLAC__STREAM_DECODER_READ_STATUS_END_OF_STREAM;
    }
    static FLAC__StreamDecoderSeekStatus onSeek(Handle, FLAC__uint64 offset, void* data) {
        return self(data).m_cursor.seek(std::int64_t(offset), SEEK_SET) < 0 ? FLAC__STREAM_DECODER_SEEK_STATUS_ERROR
                                                                            : FLAC__STREAM_DECODER_SEEK_STATUS_OK;
    }
    static FLAC__StreamDecoderTellStatus onTell(Handle, FLAC__uint64* offset, void* data) {
        *offset = FLAC__uint64(self(data).m_cursor.position);
        return FLAC__STREAM_DECODER_TELL_STATUS_OK;
    }
    static FLAC__StreamDecoderLengthStatus onLength(Handle, FLAC__uint64* length, void* data) {
        *length = FLAC__uint64(self(data).m_file->size());
        return FLAC__STREAM_DECODER_LENGTH_STATUS_OK;
    }
    static FLAC__bool onEnd(Handle, void* data) { return self(data).m_cursor.position >= self(data).m_file->size(); }
    static FLAC__StreamDecoderWriteStatus onFrame(Handle, const FLAC__Frame* frame, const FLAC__int32* const* rows,
                                                  void* data) {
        self(data).storeFrame(frame->header, rows);
        return FLAC__STREAM_DECODER_WRITE_STATUS_CONTINUE;
    }
    static void onMetadata(Handle, const FLAC__StreamMetadata* metadata, void* data) {
        if (metadata->type == FLAC__METADATA_TYPE_STREAMINFO)
            self(data).m_info = metadata->data.stream_info;
        else if (metadata->type == FLAC__METADATA_TYPE_VORBIS_COMMENT)
            self(data).readChannelMask(metadata->data.vorbis_comment);
    }
    // libFLAC would go on, with silence in the place of what it lost.
    static void onError(Handle, FLAC__StreamDecoderErrorStatus, void* data) { self(data).m_damaged = true; }

    Owned<FLAC__StreamDecoder, FLAC__stream_decoder_delete> m_decoder;
    FLAC__StreamMetadata_StreamInfo m_info{};
    FLAC__uint64 m_audioOffset = 0;
    std::optional<FrameRange> m_frame; // What m_decoded holds.
    std::vector<float> m_decoded;
    bool m_pending = false; // A seek has decoded a frame, which is yet to be delivered.
    bool m_damaged = false;
    bool m_changed = false;
};

} // namespace

std::unique_ptr<Decoder> makeFlacDecoder(const SharedInput& file) {
    return std::make_unique<FlacDecoder>(file);
}

} // namespace sonoloom
