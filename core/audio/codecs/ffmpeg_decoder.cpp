// Reads M4A, AAC, WebM, Matroska, AMR, the sound of videos and other formats through FFmpeg's libraries, in process.
#include "core/audio/codecs/decoder.h"
#include "core/audio/codecs/ffmpeg_index.h"
#include "core/audio/codecs/pcm.h"

#include <fmt/core.h>

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

namespace sonoloom {
namespace {

// The packets of an indexed file, from any of its seek points on.
class PacketReader {
public:
    virtual ~PacketReader() = default;
    virtual void moveTo(std::size_t point) = 0;

    // Null at the end. The packet lasts until the next call.
    virtual const AVPacket* next() = 0;
};

class DemuxedPackets final : public PacketReader {
public:
    DemuxedPackets(const InputFile& file, const FfmpegIndex& index) : m_file(file), m_points(index.points) {}

    void moveTo(std::size_t point) override {
        if (point >= 2) {
            if (!m_demuxer)
                m_demuxer = std::make_unique<Demuxer>(m_file);
            if (m_demuxer->seek(m_points[point - 1].place, m_points[point].place))
                return;
        }
        m_demuxer.reset();
        m_demuxer = std::make_unique<Demuxer>(m_file);
        for (std::int64_t skipped = 0; skipped < m_points[point].packet && m_demuxer->next() != nullptr;)
            ++skipped;
    }

    const AVPacket* next() override { return m_demuxer->next(); }

private:
    const InputFile& m_file;
    const std::vector<SeekPoint>& m_points;
    std::unique_ptr<Demuxer> m_demuxer;
};

// libavformat reads all of an MP4 file's tables whenever it opens one, which a short clip of a long file cannot afford.
class AdjoiningPackets final : public PacketReader {
public:
    AdjoiningPackets(const InputFile& file, const FfmpegIndex& index, const Mp4SizeTable& table)
        : m_file(file), m_points(index.points), m_sizes(file, table), m_packet(allocated(ffmpeg().av_packet_alloc())) {}

    void moveTo(std::size_t point) override {
        m_number = m_points[point].packet;
        m_offset = m_points[point].place.offset;
    }

    const AVPacket* next() override {
        const std::int64_t size = m_sizes.of(m_number++);
        if (size == 0 || size > std::min<std::int64_t>(m_file.size() - m_offset, INT32_MAX / 2))
            return nullptr;
        ffmpeg().av_packet_unref(m_packet.get());
        if (ffmpeg().av_new_packet(m_packet.get(), int(size)) < 0)
            throw std::bad_alloc();
        const std::size_t got = m_file.readAt(std::exchange(m_offset, m_offset + size), m_packet->data, size);
        return std::cmp_equal(got, size) ? m_packet.get() : nullptr;
    }

private:
    const InputFile& m_file;
    const std::vector<SeekPoint>& m_points;
    Mp4PacketSizes m_sizes;
    FfmpegHandle<AVPacket> m_packet;
    std::int64_t m_number = 0;
    std::int64_t m_offset = 0;
};

// A codec that adds noise gets a new decoder at every seek point, even in one pass. So any part of the file has the
// same bits as the whole.
class FfmpegDecoder final : public StreamDecoder {
public:
    explicit FfmpegDecoder(const SharedInput& file)
        : StreamDecoder(file, Container::Other), m_index(indexWithFfmpeg(*file)) {
        m_shape = m_index->shape;
        m_channelMask = m_index->channelMask;
        m_encoding = m_index->encoding;
        if (m_index->stream.codec->id == AV_CODEC_ID_FLAC)
            m_container = Container::Flac;
        if (m_index->hasGaps)
            m_warnings.push_back(
                fmt::format("The file has gaps of {:.1f} s in all, from damage or from pauses in the recording. They "
                            "are closed, so later audio comes before its time.",
                            double(m_index->statedFrames.value_or(0) - m_shape.frames) / m_shape.rate));
        else if (m_index->statedFrames)
            warnAboutLength(*m_index->statedFrames);
        else if (m_index->damagedEnd)
            m_warnings.emplace_back("The file's end is damaged or cut short. What is there was read.");
        if (m_index->packetSizes)
            m_packets = std::make_unique<AdjoiningPackets>(*file, *m_index, *m_index->packetSizes);
        else
            m_packets = std::make_unique<DemuxedPackets>(*file, *m_index);
    }

    bool seeksExactly() const override { return !m_index->samples.empty() || m_index->addsNoise; }

private:
    std::unique_ptr<FfmpegCodec> makeCodec() const {
        using enum FfmpegCodec::Trimming;
        return std::make_unique<FfmpegCodec>(*m_file, m_index->stream, m_index->counted ? None : Automatic);
    }

    Frames restartNear(Frames frame) override {
        if (!m_index->samples.empty())
            return frame;
        if (m_index->counted && m_index->stream.codec->id == AV_CODEC_ID_OPUS)
            return skipToOpusPreRoll(frame);
        const SeekPoint& point = startBefore(frame);
        if (settle(point))
            return point.frame;
        return startAt(0).frame;
    }

    const SeekPoint& startBefore(Frames frame) {
        const auto after = std::ranges::upper_bound(m_index->points, frame, {}, &SeekPoint::frame);
        return startAt(std::size_t(std::max<std::ptrdiff_t>(after - m_index->points.begin() - 1, 0)));
    }

    // Goes to the first packet of a point's pre-roll, with a new decoder.
    const SeekPoint& startAt(std::size_t index) {
        const SeekPoint& point = m_index->points[index];
        m_packets->moveTo(index);
        m_codec = makeCodec();
        m_nextCodec.reset();
        m_nextPoint = index + 1;
        m_nextPacket = point.packet + point.preRollPackets;
        m_paddingFrames = 0;
        m_ended = false;
        return point;
    }

    // Decodes the pre-roll. False if that was not enough for the decoder to start.
    bool settle(const SeekPoint& point) {
        bool settled = true;
        for (int count = 0; count < point.preRollPackets; ++count) {
            const AVPacket* packet = m_packets->next();
            if (packet == nullptr)
                return false;
            m_codec->discard(*packet);
            settled = !m_codec->takeFailure();
        }
        return settled || m_index->addsNoise;
    }

    // Opus is slow to decode, but its packets tell their lengths, so those before the pre-roll are only counted.
    Frames skipToOpusPreRoll(Frames frame) {
        const Frames wanted = frame - m_shape.rate * 3 / 5;
        const SeekPoint& point = startBefore(wanted);
        Frames reached = point.frame;
        for (int count = 0; count < point.preRollPackets || reached < wanted; ++count) {
            const AVPacket* packet = m_packets->next();
            if (packet == nullptr)
                failAt(reached, "it is damaged: the audio breaks off");
            if (count >= point.preRollPackets)
                reached += framesInOpusPacket(*packet) - trimOf(*packet).end;
        }
        return reached;
    }

    // False after the end.
    bool sendPacket() {
        if (m_ended)
            return false;
        const AVPacket* packet = m_packets->next();
        m_ended = packet == nullptr;
        m_paddingFrames = packet != nullptr && m_index->counted ? trimOf(*packet).end : 0;
        if (packet != nullptr && m_index->addsNoise && m_nextPoint < m_index->points.size())
            prepareNextCodec(*packet, m_index->points[m_nextPoint]);
        ++m_nextPacket;
        m_codec->send(packet);
        return true;
    }

    void prepareNextCodec(const AVPacket& packet, const SeekPoint& point) {
        if (m_nextPacket == point.packet)
            m_nextCodec = makeCodec();
        if (m_nextPacket == point.packet + point.preRollPackets) {
            m_codec = std::move(m_nextCodec);
            ++m_nextPoint;
        } else if (m_nextCodec) {
            m_nextCodec->discard(packet);
            m_nextCodec->takeFailure();
        }
    }

    bool decodePiece() override {
        if (!m_index->samples.empty()) {
            const Frames first = position();
            deinterleave(m_index->samples.data() + first * m_shape.rows,
                         nextPiece(std::min<Frames>(4096, m_shape.frames - first)));
            return position() > first;
        }
        while (true) {
            const AVFrame* frame = m_codec->receive();
            // A stream may begin with a packet that needs earlier ones.
            if (m_codec->takeFailure() && (position() > 0 || m_index->counted))
                failAt(position(), undecodablePacket);
            if (frame != nullptr) {
                requireSameLayout(*m_file, *frame, m_shape, position());
                const Frames frames = std::max<Frames>(frame->nb_samples - std::exchange(m_paddingFrames, 0), 0);
                convertSamples(*m_file, *frame, nextPiece(frames));
                return true;
            }
            if (!sendPacket())
                return false;
        }
    }

    std::shared_ptr<const FfmpegIndex> m_index;
    std::unique_ptr<PacketReader> m_packets;
    std::unique_ptr<FfmpegCodec> m_codec;
    std::unique_ptr<FfmpegCodec> m_nextCodec; // In the pre-roll of the next point.
    std::size_t m_nextPoint = 0;
    std::int64_t m_nextPacket = 0;
    Frames m_paddingFrames = 0; // To drop from the end of the last packet that was sent.
    bool m_ended = false;
};

} // namespace

std::unique_ptr<Decoder> openWithFfmpeg(const SharedInput& file) {
    if (!ffmpeg().problem.empty())
        file->fail(fmt::format("it is damaged, or in a format that needs FFmpeg ({})", ffmpeg().problem));
    return std::make_unique<FfmpegDecoder>(file);
}

std::string describeFfmpeg() {
    const Ffmpeg& av = ffmpeg();
    if (!av.problem.empty())
        return av.problem;
    return av.av_version_info() + std::string(av.avcodec_find_decoder_by_name("amrnb") ? "" : ", without AMR");
}

} // namespace sonoloom
