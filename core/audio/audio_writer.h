// Writes an audio file that appears whole or not at all.
#pragma once

#include "core/audio/audio_file.h"
#include "core/audio/codecs/encoder.h"

#include <optional>

namespace sonoloom {

// The container that the extension names, in upper or lower case. Throws UsageError for one that cannot be written.
Container containerFor(const std::filesystem::path& file);

// Nothing is opened before begin(), and nothing is left behind without commit(). Integers saturate.
// A failing disk is StorageError; a shape that the format cannot hold is Error.
// Opus and MP3 have only some rates. Any other is resampled to the next higher one, or to their highest.
class AudioWriter final : public SampleSink {
public:
    // If the container lacks the encoding, Pcm16 is used. Lossy containers ignore it.
    // `channelMask` is as SampleSource::channelMask(). It applies only to a signal with a channel for each of its bits.
    AudioWriter(std::filesystem::path file, Container container, Encoding encoding, std::uint32_t channelMask = 0);

    // Call it before begin(), and then take the bytes from descriptor() in place of commit().
    void keepInMemory() { m_inMemory = true; }

    void begin(const Shape& shape) override;
    void write(const View& samples) override;
    SampleStorage storage() const override;

    // Completes the file without giving it its name yet. commit() calls it if the caller has not.
    void finish();
    void commit();

    // After finish(): the open file, for a caller that copies its bytes and does not commit it.
    int descriptor() const { return m_file ? m_file->descriptor() : -1; }

    // The shape in the file, whose rate may differ from the one given. It is known from begin() on.
    Shape storedShape() const { return m_stored; }

    std::int64_t clippedSamples() const { return m_clipped; }

    // A checksum of the samples as they were given. It does not depend on how they were cut into ranges.
    std::uint32_t checksum() const { return m_checksum; }

private:
    std::filesystem::path m_name;
    Container m_container;
    Encoding m_encoding;
    std::uint32_t m_channelMask;
    bool m_inMemory = false;
    Shape m_given;
    Shape m_stored;
    Frames m_written = 0;
    std::int64_t m_clipped = 0;
    std::uint32_t m_checksum = 0;
    std::optional<AtomicFile> m_file;
    std::unique_ptr<Encoder> m_encoder; // Null once the file is finished.
};

void writeAudio(const std::filesystem::path& file, const Audio& audio, Encoding encoding = Encoding::Float);

} // namespace sonoloom
