// Reads little-endian WAV and RF64 that hold plain integers or floats, straight from the file.
#include "core/audio/codecs/channel_layout.h"
#include "core/audio/codecs/decoder.h"
#include "core/audio/codecs/pcm.h"

#include <cstring>
#include <optional>

namespace sonoloom {
namespace {

constexpr std::int64_t chunkHeaderBytes = 8;

template <class Number>
Number numberAt(std::string_view bytes, std::size_t offset) {
    Number number = 0;
    if (offset + sizeof number <= bytes.size())
        std::memcpy(&number, bytes.data() + offset, sizeof number);
    return number;
}

struct WavLayout {
    int channels = 0;
    std::uint32_t channelMask = 0;
    std::int64_t rate = 0;
    std::optional<PcmFormat> format;
    std::int64_t dataOffset = 0;
    std::int64_t statedBytes = 0;
};

void readFormatChunk(std::string_view chunk, WavLayout& layout) {
    constexpr int integerTag = 1;
    constexpr int floatTag = 3;
    constexpr int extensibleTag = 0xfffe;
    int tag = numberAt<std::uint16_t>(chunk, 0);
    if (tag == extensibleTag) {
        layout.channelMask = numberAt<std::uint32_t>(chunk, 20);
        tag = numberAt<std::uint16_t>(chunk, 24);
    }
    layout.channels = numberAt<std::uint16_t>(chunk, 2);
    layout.rate = numberAt<std::uint32_t>(chunk, 4);
    const int sampleBytes = (numberAt<std::uint16_t>(chunk, 14) + 7) / 8;
    if (numberAt<std::uint16_t>(chunk, 12) != sampleBytes * layout.channels)
        return;
    if (tag == integerTag && sampleBytes >= 1 && sampleBytes <= 4)
        layout.format = PcmFormat(sampleBytes - 1);
    else if (tag == floatTag && (sampleBytes == 4 || sampleBytes == 8))
        layout.format = sampleBytes == 4 ? PcmFormat::Float32 : PcmFormat::Float64;
}

// The result has no format if the chunks are not as expected.
WavLayout readLayout(const InputFile& file) {
    constexpr int mostChunks = 1000;
    WavLayout layout;
    std::optional<std::int64_t> longSize;
    std::int64_t offset = 12;
    for (int count = 0; count < mostChunks && offset + chunkHeaderBytes <= file.size(); ++count) {
        const std::string header = file.bytesAt(offset, chunkHeaderBytes);
        const auto size = numberAt<std::uint32_t>(header, 4);
        offset += chunkHeaderBytes;
        if (header.starts_with("data")) {
            layout.dataOffset = offset;
            layout.statedBytes = longSize.value_or(size);
            return layout;
        }
        if (header.starts_with("fmt "))
            readFormatChunk(file.bytesAt(offset, std::min(size, 40U)), layout);
        else if (header.starts_with("ds64"))
            longSize = std::int64_t(numberAt<std::uint64_t>(file.bytesAt(offset, 16), 8) & INT64_MAX);
        offset += std::int64_t{size} + size % 2;
    }
    return {};
}

bool metadataStartsAt(const InputFile& file, std::int64_t offset) {
    const std::string header = file.bytesAt(offset, chunkHeaderBytes);
    if (header.starts_with("ID3") || header.starts_with("TAG") || header.starts_with("APETAGEX"))
        return true;
    return header.size() == chunkHeaderBytes &&
           std::all_of(header.begin(), header.begin() + 4,
                       [](char letter) { return letter >= ' ' && letter <= '~'; }) &&
           offset + chunkHeaderBytes + numberAt<std::uint32_t>(header, 4) <= file.size() + 1;
}

// The stated size may be wrong: a writer to a pipe or one that crashed leaves 0, a stale size or a huge one, and a size
// past 4 GiB wraps.
std::int64_t bytesOfAudio(const InputFile& file, const WavLayout& layout) {
    // Fewer bytes than this after the stated end are taken for an editor's padding, not for audio.
    constexpr std::int64_t shortestLostAudio = 4096;
    const std::int64_t available = file.size() - layout.dataOffset;
    const std::int64_t stated = layout.statedBytes;
    if (stated >= available)
        return available;
    const std::int64_t end = layout.dataOffset + stated;
    if ((stated > 0 && available - stated < shortestLostAudio) || metadataStartsAt(file, end) ||
        metadataStartsAt(file, end + stated % 2))
        return stated;
    return available;
}

class WavDecoder final : public Decoder {
public:
    WavDecoder(const SharedInput& file, const WavLayout& layout, PcmFormat format)
        : Decoder(file, Container::Wav), m_format(format), m_dataOffset(layout.dataOffset) {
        setLayout(layout.channels, layout.rate);
        m_channelMask = validMask(layout.channelMask, layout.channels);
        m_shape.frames = bytesOfAudio(*file, layout) / frameBytes();
        if (m_shape.frames == 0 && layout.statedBytes >= frameBytes())
            file->fail("it is cut short and holds no audio");
        warnAboutLength(layout.statedBytes / frameBytes());
        m_encoding = format >= PcmFormat::Float32     ? Encoding::Float
                     : format == PcmFormat::Signed16  ? Encoding::Pcm16
                     : format == PcmFormat::Unsigned8 ? Encoding::Other
                                                      : Encoding::Pcm24;
    }

    bool seeksExactly() const override { return true; }
    void forgetPosition() override {}

    void read(const View& target) override {
        const std::span<char> bytes = PcmWorkspace::bytes();
        forEachPart(target, Frames(bytes.size()) / frameBytes(), [&](const View& part) {
            const auto wanted = std::size_t(part.range.size() * frameBytes());
            if (m_file->readAt(m_dataOffset + part.range.begin * frameBytes(), bytes.data(), wanted) != wanted)
                m_file->fail("it became shorter while it was being read");
            decodeFrames(m_format, bytes.data(), part);
            if (m_encoding == Encoding::Float)
                requireFinite(part);
        });
    }

private:
    std::int64_t frameBytes() const { return bytesOf(m_format) * m_shape.rows; }

    PcmFormat m_format;
    std::int64_t m_dataOffset;
};

} // namespace

std::unique_ptr<Decoder> makeWavDecoder(const SharedInput& file) {
    const WavLayout layout = readLayout(*file);
    return layout.format ? std::make_unique<WavDecoder>(file, layout, *layout.format) : nullptr;
}

} // namespace sonoloom
