#include "core/audio/codecs/decoder.h"

#include "core/audio/codecs/pcm.h"

#include <fmt/core.h>

#include <algorithm>

namespace sonoloom {

void requireReadableLayout(const InputFile& file, std::int64_t channels, std::int64_t rate) {
    if (channels < 1 || channels > mostFileChannels)
        file.fail(fmt::format("it has {} channels, and 1 to {} can be read", channels, mostFileChannels));
    if (rate < lowestFileRate || rate > highestFileRate)
        file.fail(fmt::format("its sample rate is {} Hz, and {} to {} Hz can be read", rate, lowestFileRate,
                              highestFileRate));
}

void failAtFrame(const InputFile& file, Frames frame, int rate, std::string_view cause) {
    file.fail(fmt::format("{} at {:.3f} s", cause, double(std::max<Frames>(frame, 0)) / rate));
}

void Decoder::setLayout(std::int64_t channels, std::int64_t rate) {
    requireReadableLayout(*m_file, channels, rate);
    m_shape.rows = int(channels);
    m_shape.rate = int(rate);
}

void Decoder::warnAboutLength(Frames stated) {
    if (stated == m_shape.frames)
        return;
    m_warnings.push_back(fmt::format("The file {}: its header gives {} frames, and the {} that are there were read.",
                                     stated > m_shape.frames ? "is cut short" : "is longer than it says", stated,
                                     m_shape.frames));
}

void Decoder::requireFinite(const View& samples) const {
    if (!sampleStatsOf(samples).finite)
        m_file->fail(describeFirstNonFinite(samples, m_shape.rate));
}

void Decoder::failAt(Frames frame, std::string_view cause) const {
    failAtFrame(*m_file, frame, m_shape.rate, cause);
}

void StreamDecoder::confirmLength() {
    // Only near silence compresses better than this, and it decodes quickly, so such a length is checked by decoding.
    constexpr Frames mostTrustedFramesPerByte = 128;
    if (m_shape.frames / mostTrustedFramesPerByte <= m_file->size())
        return;
    indexOnce<DecodedLength>(*m_file, [&] {
        const Frames start = restartNear(0);
        for (m_piece.range = {start, start}; position() < m_shape.frames;) {
            m_file->requireNoFailedRead();
            if (!decodePiece())
                failAt(position(),
                       fmt::format("it is damaged: it claims {} frames, and the audio breaks off", m_shape.frames));
        }
        return std::make_shared<DecodedLength>(m_shape.frames);
    });
}

View StreamDecoder::nextPiece(Frames frames) {
    m_samples.resize(std::max(m_samples.size(), std::size_t(frames * m_shape.rows)));
    m_piece = {m_samples.data(), frames, m_shape.rows, {position(), position() + frames}};
    return m_piece;
}

void StreamDecoder::read(const View& target) {
    // Decoding across a gap this short is quicker than seeking.
    constexpr Frames longestSkip = 16384;
    const FrameRange wanted = target.range;
    if (wanted.empty())
        return;
    const bool continues =
        m_positioned && wanted.begin >= m_piece.range.begin && wanted.begin <= position() + longestSkip;
    // If the read fails, the decoder's position is unknown.
    m_positioned = false;
    if (!continues) {
        const Frames start = restartNear(wanted.begin);
        m_piece.range = {start, start};
    }
    while (true) {
        if (const FrameRange shared = wanted.within(m_piece.range); !shared.empty())
            copySamples(m_piece, target.part(shared));
        if (position() >= wanted.end)
            break;
        m_file->requireNoFailedRead();
        if (!decodePiece())
            failAt(position(), "it is damaged: the audio breaks off");
    }
    m_file->requireNoFailedRead();
    m_positioned = true;
    if (m_encoding != Encoding::Pcm16 && m_encoding != Encoding::Pcm24)
        requireFinite(target);
}

} // namespace sonoloom
