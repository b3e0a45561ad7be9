// What the writers of all formats share, and the function that makes each.
#pragma once

#include "core/audio/audio_file.h"
#include "core/base/atomic_file.h"
#include "core/base/file_error.h"

namespace sonoloom {

// Gets consecutive ranges of finite samples. A failing disk is StorageError, anything else Error.
class Encoder {
public:
    virtual ~Encoder() = default;
    virtual void write(const View& samples) = 0;
    virtual void finish() = 0;
};

struct EncoderSetup {
    AtomicFile& file;
    const std::filesystem::path& name;
    Container container;
    Encoding encoding;
    Shape shape;
    std::uint32_t channelMask = 0; // A bit for each channel, or 0. It is 0 for plain mono and stereo.

    // Throws Error, for a shape that the format cannot hold or a failure of its library.
    [[noreturn]] void fail(std::string_view cause) const { throw unwritable<Error>(name, cause); }

    // These fail in that way.
    void limitChannels(std::string_view format, int most) const;
    void requireSamples() const;
};

void appendLittleEndian(std::string& bytes, std::int64_t number, int width);

// Writes and seeks for the callbacks of a C library, which cannot throw. Small writes are buffered.
class OutputCursor {
public:
    explicit OutputCursor(AtomicFile& file) : m_file(&file) {}

    bool write(const void* bytes, std::size_t count) noexcept;
    std::int64_t seek(std::int64_t offset, int whence) noexcept;
    std::int64_t position() const { return m_position; }
    std::int64_t size() const { return m_size; }

    // These throw the first failure so far.
    void check() const;
    void flush();

    static OutputCursor& of(void* handle) { return *static_cast<OutputCursor*>(handle); }

private:
    bool writeBuffer() noexcept;

    AtomicFile* m_file;
    std::string m_buffer; // The bytes just before m_position.
    std::int64_t m_position = 0;
    std::int64_t m_size = 0;
    std::exception_ptr m_failure;
};

std::unique_ptr<Encoder> makeWavEncoder(const EncoderSetup& setup);
std::unique_ptr<Encoder> makeFlacEncoder(const EncoderSetup& setup);
std::unique_ptr<Encoder> makeVorbisEncoder(const EncoderSetup& setup);
std::unique_ptr<Encoder> makeOpusEncoder(const EncoderSetup& setup);
std::unique_ptr<Encoder> makeSndfileEncoder(const EncoderSetup& setup);

// Takes a signal of the shape `input` and gives it to `encoder` at `rate`.
std::unique_ptr<Encoder> makeResamplingEncoder(std::unique_ptr<Encoder> encoder, const Shape& input, int rate);

} // namespace sonoloom
