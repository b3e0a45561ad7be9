// Writes WAV, or RF64 past 4 GiB. The length is known at the start, so a short clip is one write.
#include "core/audio/codecs/encoder.h"
#include "core/audio/codecs/pcm.h"
#include "core/audio/codecs/wav_header.h"

#include <algorithm>

namespace sonoloom {
namespace {

PcmFormat formatOf(Encoding encoding) {
    return encoding == Encoding::Float   ? PcmFormat::Float32
           : encoding == Encoding::Pcm24 ? PcmFormat::Signed24
                                         : PcmFormat::Signed16;
}

class WavEncoder final : public Encoder {
public:
    explicit WavEncoder(const EncoderSetup& setup)
        : m_file(setup.file), m_format(formatOf(setup.encoding)),
          m_header(wavHeader(setup.shape, setup.encoding, setup.channelMask)),
          m_padded(setup.shape.frames * setup.shape.rows * bytesOf(m_format) % 2 != 0) {}

    void write(const View& samples) override {
        // The buffer leaves room for the header before the samples, so both go in one write and the samples stay
        // aligned.
        constexpr std::size_t headerRoom = 128;
        const std::span<char> bytes = PcmWorkspace::bytes().subspan(headerRoom);
        const Frames frameBytes = bytesOf(m_format) * samples.rows;
        forEachPart(samples, Frames(bytes.size()) / frameBytes, [&](const View& part) {
            encodeFrames(m_format, part, bytes.data());
            char* start = bytes.data() - m_header.size();
            std::ranges::copy(m_header, start);
            m_file.write({start, m_header.size() + std::size_t(part.range.size() * frameBytes)});
            m_header.clear();
        });
    }

    void finish() override { m_file.write(m_padded ? m_header + '\0' : m_header); }

private:
    AtomicFile& m_file;
    PcmFormat m_format;
    std::string m_header; // Until it is written.
    bool m_padded;
};

} // namespace

std::string wavHeader(const Shape& shape, Encoding encoding, std::uint32_t channelMask) {
    constexpr std::int64_t largestSize = 0xffffffff;
    constexpr int sizesChunkBytes = 36;
    const bool floats = encoding == Encoding::Float;
    const bool extensible = channelMask != 0;
    const int tag = floats ? 3 : 1;
    const int sampleBytes = bytesOf(formatOf(encoding));
    const std::int64_t dataBytes = shape.frames * shape.rows * sampleBytes;

    std::string format = "fmt ";
    appendLittleEndian(format, extensible ? 40 : floats ? 18 : 16, 4);
    appendLittleEndian(format, extensible ? 0xfffe : tag, 2);
    appendLittleEndian(format, shape.rows, 2);
    appendLittleEndian(format, shape.rate, 4);
    appendLittleEndian(format, std::int64_t{shape.rate} * shape.rows * sampleBytes, 4);
    appendLittleEndian(format, shape.rows * sampleBytes, 2);
    appendLittleEndian(format, sampleBytes * 8, 2);
    if (extensible || floats)
        appendLittleEndian(format, extensible ? 22 : 0, 2);
    if (extensible) {
        appendLittleEndian(format, sampleBytes * 8, 2);
        appendLittleEndian(format, channelMask, 4);
        // The tag moves into the start of a GUID.
        appendLittleEndian(format, tag, 4);
        format.append("\x00\x00\x10\x00\x80\x00\x00\xaa\x00\x38\x9b\x71", 12);
    }
    if (floats) {
        format += "fact";
        appendLittleEndian(format, 4, 4);
        appendLittleEndian(format, std::min(shape.frames, largestSize), 4);
    }

    const std::int64_t riffBytes = 4 + std::int64_t(format.size()) + 8 + dataBytes + dataBytes % 2;
    const bool large = riffBytes >= largestSize;
    std::string header = large ? "RF64" : "RIFF";
    appendLittleEndian(header, large ? largestSize : riffBytes, 4);
    header += "WAVE";
    if (large) {
        header += "ds64";
        appendLittleEndian(header, sizesChunkBytes - 8, 4);
        appendLittleEndian(header, riffBytes + sizesChunkBytes, 8);
        appendLittleEndian(header, dataBytes, 8);
        appendLittleEndian(header, shape.frames, 8);
        appendLittleEndian(header, 0, 4);
    }
    header += format + "data";
    appendLittleEndian(header, large ? largestSize : dataBytes, 4);
    return header;
}

std::unique_ptr<Encoder> makeWavEncoder(const EncoderSetup& setup) {
    return std::make_unique<WavEncoder>(setup);
}

} // namespace sonoloom
