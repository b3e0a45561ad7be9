// Where a clip's samples come from and go to. The host moves them a range at a time, unless they lie where the device
// can use them in place.
#pragma once

#include "core/ops/signal.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace sonoloom {

enum class FileStamp : std::uint64_t;
struct SoundOrigin;

enum class MemorySpace { Host, Card };

// Integers are rounded to the nearest, with ties to even, and saturate.
enum class SampleStorage { Float, Pcm16, Pcm24, Lossy };

// One thread uses a source at a time.
class SampleSource {
public:
    virtual ~SampleSource() = default;

    // Exact, never a header's guess.
    virtual Shape shape() const = 0;

    // Fills `target`, which has all rows and lies within the signal. Throws Error.
    virtual void read(const View& target) = 0;

    // Whether any range reads quickly and with the same bits as in one pass from the start. If not, the engine reads
    // in order from frame 0, and may start over.
    virtual bool seeksExactly() const = 0;

    // The whole signal in place, if it is in that memory as rows of floats. The engine checks that it is finite.
    virtual std::optional<View> viewIn(MemorySpace /*space*/) const { return std::nullopt; }

    // The loudspeaker of each row, as the bits of WAV's channel mask, in order. 0 unless a file says which they are.
    virtual std::uint32_t channelMask() const { return 0; }

    // The file that the samples came from, as it was when it was opened. FileStamp::Unknown if there is none.
    virtual FileStamp stamp() const { return {}; }

    // Which sound this source is a part of. Null unless it is a noise or a response.
    virtual const SoundOrigin* origin() const { return nullptr; }
};

class SampleSink {
public:
    virtual ~SampleSink() = default;

    // Comes before any samples. If it comes again, the clip is starting over and what was written is void.
    virtual void begin(const Shape& shape) = 0;

    // Consecutive ranges, from frame 0 to the end.
    virtual void write(const View& samples) = 0;

    // How it keeps the samples. This is known before begin().
    virtual SampleStorage storage() const { return SampleStorage::Float; }

    // Whether the sink has a buffer in that memory. A device that works there fills it, and write() is not called.
    virtual bool hasBufferIn(MemorySpace /*space*/) const { return false; }

    // That buffer, for the whole signal, after begin(). It may have more frames, which the engine fills with zeros. The
    // engine may keep intermediate signals in it first.
    virtual View buffer() { return {}; }
};

// Between host views. `target` decides the range, which `source` must cover.
inline void copySamples(const View& source, const View& target) {
    for (int row = 0; row < target.rows; ++row)
        std::copy_n(source.at(row, target.range.begin), target.range.size(), target.row(row));
}

// A whole signal in host memory.
class Audio {
public:
    Audio() = default;
    explicit Audio(const Shape& shape, std::uint32_t channelMask = 0)
        : m_shape(shape), m_channelMask(channelMask), m_samples(std::size_t(shape.rows * shape.frames)) {}

    const Shape& shape() const { return m_shape; }
    std::uint32_t channelMask() const { return m_channelMask; } // As SampleSource::channelMask().
    FileStamp stamp() const { return m_stamp; }                 // As SampleSource::stamp().
    void setStamp(FileStamp stamp) { m_stamp = stamp; }
    float* row(int index) { return m_samples.data() + index * m_shape.frames; }
    const float* row(int index) const { return m_samples.data() + index * m_shape.frames; }

    // Views do not carry constness; write through one only if the audio is yours to change.
    View view() const { return {const_cast<float*>(m_samples.data()), m_shape.frames, m_shape.rows, m_shape.range()}; }

    // The channel mask and the stamp are not compared.
    bool operator==(const Audio& other) const { return m_shape == other.m_shape && m_samples == other.m_samples; }

private:
    Shape m_shape;
    std::uint32_t m_channelMask = 0;
    FileStamp m_stamp{};
    std::vector<float> m_samples;
};

class MemorySource final : public SampleSource {
public:
    explicit MemorySource(std::shared_ptr<const Audio> audio) : m_audio(std::move(audio)) {}

    Shape shape() const override { return m_audio->shape(); }
    void read(const View& target) override { copySamples(m_audio->view(), target); }
    bool seeksExactly() const override { return true; }
    std::uint32_t channelMask() const override { return m_audio->channelMask(); }
    FileStamp stamp() const override { return m_audio->stamp(); }

private:
    std::shared_ptr<const Audio> m_audio;
};

class MemorySink final : public SampleSink {
public:
    void begin(const Shape& shape) override { audio = Audio(shape); }
    void write(const View& samples) override { copySamples(samples, audio.view().part(samples.range)); }

    Audio audio;
};

} // namespace sonoloom
