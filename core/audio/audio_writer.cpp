#include "core/audio/audio_writer.h"

#include "core/audio/codecs/channel_layout.h"
#include "core/audio/codecs/pcm.h"
#include "core/base/file_error.h"
#include "core/base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace sonoloom {
namespace {

Encoding encodingIn(Container container, Encoding wanted) {
    if (container == Container::Ogg || container == Container::Opus || container == Container::Mp3)
        return Encoding::Other;
    const bool lacking = wanted == Encoding::Other || (wanted == Encoding::Float && container == Container::Flac);
    return lacking ? Encoding::Pcm16 : wanted;
}

int rateIn(Container container, int wanted) {
    const auto nextOf = [wanted](const auto& rates) {
        return *std::lower_bound(rates.begin(), rates.end() - 1, wanted);
    };
    if (container == Container::Opus)
        return nextOf(std::array{8000, 12000, 16000, 24000, 48000});
    if (container == Container::Mp3)
        return nextOf(std::array{8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000});
    return wanted;
}

} // namespace

Container containerFor(const std::filesystem::path& file) {
    const std::string extension = lowerCase(file.extension().string());
    if (extension == ".aif")
        return Container::Aiff;
    if (extension == ".oga")
        return Container::Ogg;
    try {
        return containerNamed(extension.empty() ? extension : extension.substr(1));
    } catch (const UsageError&) {
        throw UsageError(Diagnostic{.file = file.string(),
                                    .message = "the name must end in .wav, .flac, .ogg, .opus, .mp3 or .aiff"});
    }
}

AudioWriter::AudioWriter(std::filesystem::path file, Container container, Encoding encoding, std::uint32_t channelMask)
    : m_name(std::move(file)), m_container(container), m_encoding(encodingIn(container, encoding)),
      m_channelMask(channelMask) {}

void AudioWriter::begin(const Shape& shape) {
    m_encoder.reset();
    m_file.reset();
    if (m_container == Container::Other)
        throw unwritable<Error>(m_name, "no format was chosen");
    if (shape.rows < 1 || shape.rows > mostFileChannels || shape.rate < lowestFileRate || shape.rate > highestFileRate)
        throw unwritable<Error>(m_name,
                                fmt::format("a file has 1 to {} channels at {} to {} Hz, not {} at {} Hz",
                                            mostFileChannels, lowestFileRate, highestFileRate, shape.rows, shape.rate));
    const int rate = rateIn(m_container, shape.rate);
    m_given = shape;
    m_stored = {shape.rows, ceilDivide(shape.frames * rate, shape.rate), rate};
    m_written = 0;
    m_clipped = 0;
    m_checksum = 0;
    // Plain mono and stereo need no mask, and simple readers refuse the WAV header that holds one.
    const bool isPlain = shape.rows == 1 || m_channelMask == 0x3;
    const std::uint32_t mask = isPlain ? 0 : validMask(m_channelMask, shape.rows);
    AtomicFile& file = m_inMemory ? m_file.emplace(AtomicFile::InMemory{m_name}) : m_file.emplace(m_name);
    const EncoderSetup setup{file, m_name, m_container, m_encoding, m_stored, mask};
    m_encoder = m_container == Container::Wav    ? makeWavEncoder(setup)
                : m_container == Container::Flac ? makeFlacEncoder(setup)
                : m_container == Container::Ogg  ? makeVorbisEncoder(setup)
                : m_container == Container::Opus ? makeOpusEncoder(setup)
                                                 : makeSndfileEncoder(setup);
    if (rate != shape.rate)
        m_encoder = makeResamplingEncoder(std::move(m_encoder), shape, rate);
}

void AudioWriter::write(const View& samples) {
    if (samples.range.empty())
        return;
    if (!m_encoder || samples.range.begin != m_written || samples.range.end > m_given.frames ||
        samples.rows != m_given.rows)
        throw std::logic_error("An audio file takes the frames that were announced, in order.");
    const SampleStats stats = sampleStatsOf(samples);
    if (!stats.finite)
        throw unwritable<Error>(m_name, describeFirstNonFinite(samples, m_given.rate));
    if (m_encoding == Encoding::Pcm16 || m_encoding == Encoding::Pcm24)
        m_clipped += stats.overFullScale;
    m_checksum += stats.checksum;
    m_encoder->write(samples);
    m_written = samples.range.end;
}

SampleStorage AudioWriter::storage() const {
    return m_encoding == Encoding::Pcm16   ? SampleStorage::Pcm16
           : m_encoding == Encoding::Pcm24 ? SampleStorage::Pcm24
           : m_encoding == Encoding::Float ? SampleStorage::Float
                                           : SampleStorage::Lossy;
}

void AudioWriter::finish() {
    if (!m_file || m_written != m_given.frames)
        throw std::logic_error("An audio file is finished after its last frame.");
    try {
        if (const auto encoder = std::move(m_encoder))
            encoder->finish();
    } catch (...) {
        m_file.reset();
        throw;
    }
}

void AudioWriter::commit() {
    finish();
    m_file->commit();
    m_file.reset();
}

void writeAudio(const std::filesystem::path& file, const Audio& audio, Encoding encoding) {
    AudioWriter writer(file, containerFor(file), encoding, audio.channelMask());
    writer.begin(audio.shape());
    writer.write(audio.view());
    writer.commit();
}

} // namespace sonoloom
