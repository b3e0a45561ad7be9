// What the readers of all formats share, and the function that makes each.
#pragma once

#include "core/audio/audio_file.h"
#include "core/audio/codecs/index_cache.h"
#include "core/audio/codecs/input_file.h"
#include "core/base/owned.h"

namespace sonoloom {

using SharedInput = std::shared_ptr<InputFile>;

// Throws FileError for a number of channels or a rate outside the limits.
void requireReadableLayout(const InputFile& file, std::int64_t channels, std::int64_t rate);

// Throws FileError, with the time of `frame` after the cause.
[[noreturn]] void failAtFrame(const InputFile& file, Frames frame, int rate, std::string_view cause);

class Decoder : public AudioFile {
public:
    Shape shape() const final { return m_shape; }
    std::uint32_t channelMask() const final { return m_channelMask; }
    Container container() const final { return m_container; }
    Encoding encoding() const final { return m_encoding; }
    std::vector<std::string> warnings() const final { return m_warnings; }
    std::uint64_t fingerprint() const final { return m_file->fingerprint(); }
    FileStamp stamp() const final { return m_file->stamp(); }
    void setStop(const std::stop_token& stop) final { m_file->setStop(stop); }

    // Reads the headers, before any other call. False if the file is better left to a more general reader.
    virtual bool open() { return true; }

    // Throws FileError if the header gives a length that the audio does not reach.
    virtual void confirmLength() {}

protected:
    Decoder(SharedInput file, Container container) : m_file(std::move(file)), m_container(container) {}

    // Throws as requireReadableLayout() does.
    void setLayout(std::int64_t channels, std::int64_t rate);

    // Adds a warning if the header's length differs from the true one in m_shape.
    void warnAboutLength(Frames stated);

    void requireFinite(const View& samples) const;
    [[noreturn]] void failAt(Frames frame, std::string_view cause) const;

    SharedInput m_file;
    Shape m_shape;
    std::uint32_t m_channelMask = 0;
    Container m_container;
    Encoding m_encoding = Encoding::Other;
    std::vector<std::string> m_warnings;
};

// A format that is decoded a piece at a time.
class StreamDecoder : public Decoder {
public:
    void read(const View& target) final;
    bool seeksExactly() const override { return false; }
    void forgetPosition() final { m_positioned = false; }
    void confirmLength() override;

protected:
    using Decoder::Decoder;

    // Restarts the decoder at or before `frame`, and returns where. The result must not depend on earlier reads.
    virtual Frames restartNear(Frames frame) = 0;

    // Calls nextPiece() once and fills it. False at the end of the stream.
    virtual bool decodePiece() = 0;

    // A buffer for the frames that follow the last piece.
    View nextPiece(Frames frames);
    Frames position() const { return m_piece.range.end; }

    FileCursor m_cursor{m_file.get()};

private:
    std::vector<float> m_samples;
    View m_piece;
    bool m_positioned = false;
};

// A length that took decoding the whole file to find.
struct DecodedLength final : FileIndex {
    explicit DecodedLength(Frames length) : frames(length) {}
    std::size_t bytes() const override { return sizeof *this; }

    Frames frames;
};

// Null unless the samples are plain integers or floats.
std::unique_ptr<Decoder> makeWavDecoder(const SharedInput& file);

std::unique_ptr<Decoder> makeFlacDecoder(const SharedInput& file);
std::unique_ptr<Decoder> makeMp3Decoder(const SharedInput& file);
std::unique_ptr<Decoder> makeOpusDecoder(const SharedInput& file);
std::unique_ptr<Decoder> makeVorbisDecoder(const SharedInput& file);
std::unique_ptr<Decoder> makeSndfileDecoder(const SharedInput& file);

// FFmpeg is tried last, so this throws FileError and never returns null.
std::unique_ptr<Decoder> openWithFfmpeg(const SharedInput& file);
std::string describeFfmpeg();

} // namespace sonoloom
