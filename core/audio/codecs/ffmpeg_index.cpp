#include "core/audio/codecs/ffmpeg_index.h"

#include "core/audio/codecs/channel_layout.h"
#include "core/audio/codecs/decoder.h"
#include "core/audio/codecs/pcm.h"

#include <algorithm>
#include <array>
#include <sstream>
#include <utility>

namespace sonoloom {
namespace {

constexpr Frames mostKeptSamples = Frames{1} << 19;

bool codecAddsNoise(AVCodecID codec) {
    constexpr std::array codecs{AV_CODEC_ID_AAC,  AV_CODEC_ID_AAC_LATM, AV_CODEC_ID_AC3,
                                AV_CODEC_ID_EAC3, AV_CODEC_ID_WMAV1,    AV_CODEC_ID_WMAV2};
    return std::ranges::count(codecs, codec) > 0;
}

// The length that Apple's encoders note in a tag: hexadecimal words, of which the fourth is the frames.
std::optional<Frames> itunesLength(const Demuxer& demuxer, int rate) {
    const AVDictionaryEntry* tag = ffmpeg().av_dict_get(demuxer.format().metadata, "iTunSMPB", nullptr, 0);
    if (tag == nullptr)
        return std::nullopt;
    std::istringstream words(tag->value);
    std::uint32_t length = 0;
    for (int word = 0; word < 4; ++word)
        words >> std::hex >> length;
    const int ticksPerSecond = demuxer.stream().time_base.den;
    return words && ticksPerSecond > 0 ? std::optional(Frames{length} * rate / ticksPerSecond) : std::nullopt;
}

// Puts a point every two seconds. A clip decodes from the point before it, and each point costs memory.
class PointPlacer {
public:
    // Call it before each packet is decoded or counted, with the frames that came before it.
    void add(const Demuxer& demuxer, std::int64_t packet, Frames frame) {
        constexpr int fewestPreRollPackets = 3;
        if (m_points.empty()) {
            m_points.push_back({.place = demuxer.place().value_or(PacketPlace())});
        } else if (m_next) {
            if (++m_next->preRollPackets >= fewestPreRollPackets && frame - m_next->frame >= m_preRollFrames) {
                m_next->frame = frame;
                m_points.push_back(*std::exchange(m_next, std::nullopt));
            }
        } else if (m_spacingFrames > 0 && frame + m_preRollFrames >= m_points.back().frame + m_spacingFrames) {
            if (const std::optional<PacketPlace> place = demuxer.place())
                m_next = SeekPoint{.place = *place, .packet = packet, .frame = frame};
        }
    }

    // Until this is called, there is only the first point.
    void setCodec(AVCodecID codec, int profile, int rate) {
        // Plain AAC and AC-3 remember only the last packet. Others adapt slowly, or wait for a header that recurs.
        constexpr int lowComplexity = 1;
        const bool settlesAtOnce = (codec == AV_CODEC_ID_AAC && profile == lowComplexity) || codec == AV_CODEC_ID_AC3 ||
                                   codec == AV_CODEC_ID_EAC3;
        m_preRollFrames = settlesAtOnce ? 0 : rate;
        // Shorten is one unbroken stream of bits.
        m_spacingFrames = codec == AV_CODEC_ID_SHORTEN ? 0 : Frames{2} * rate;
    }

    std::vector<SeekPoint> take() {
        m_points.shrink_to_fit();
        return std::move(m_points);
    }

private:
    std::vector<SeekPoint> m_points;
    std::optional<SeekPoint> m_next; // Its pre-roll is not over yet.
    Frames m_preRollFrames = 0;
    Frames m_spacingFrames = 0;
};

class FfmpegIndexer {
public:
    explicit FfmpegIndexer(const InputFile& file) : m_file(file) {}

    // With `mayCount`, only the start of a long stream is decoded if its packets tell their lengths. That is some
    // twenty times as quick. Null if they then turn out not to be regular.
    std::shared_ptr<const FfmpegIndex> run(bool mayCount) {
        Demuxer demuxer(m_file);
        m_index.stream = demuxer.describeStream();
        m_index.addsNoise = codecAddsNoise(codecId());
        const bool countable = mayCount && (demuxer.isMp4() || demuxer.isMatroska()) &&
                               (codecId() == AV_CODEC_ID_AAC || codecId() == AV_CODEC_ID_OPUS);
        if (decodePackets(demuxer, countable))
            compareWithContainer(demuxer);
        else if (!countPackets())
            return nullptr;
        return std::make_shared<FfmpegIndex>(std::move(m_index));
    }

private:
    AVCodecID codecId() const { return m_index.stream.codec->id; }
    bool isShort() const { return m_index.shape.frames * m_index.shape.rows <= mostKeptSamples; }

    // Whether it went on to the end.
    bool decodePackets(Demuxer& demuxer, bool onlyStart) {
        constexpr int mostLostInARow = 1000;
        FfmpegCodec codec(m_file, m_index.stream, FfmpegCodec::Trimming::Automatic);
        const AVPacket* packet = nullptr;
        while (m_lostInARow < mostLostInARow && (packet = demuxer.next()) != nullptr) {
            if (onlyStart && !isShort() && !m_lostAny)
                break;
            m_placer.add(demuxer, m_decodedPackets++, m_index.shape.frames);
            decode(codec, packet);
        }
        const bool ended = packet == nullptr || m_lostInARow >= mostLostInARow;
        decode(codec, nullptr);
        if (m_index.shape.rows == 0)
            m_file.fail("it is damaged or cut short and holds no audio");
        m_index.damagedEnd = m_lostInARow > 0 || demuxer.brokeOff();
        m_index.points = m_placer.take();
        if (!isShort())
            m_index.samples = std::vector<float>();
        return ended;
    }

    void decode(FfmpegCodec& codec, const AVPacket* packet) {
        const auto noteFailure = [&] {
            if (codec.takeFailure()) {
                ++m_lostInARow;
                m_lostAny = true;
            }
        };
        codec.send(packet);
        while (const AVFrame* frame = codec.receive()) {
            noteFailure();
            // A lost packet at the start is no damage: a stream may begin with one that needs earlier ones.
            if (m_index.shape.rows == 0)
                takeLayout(*frame, codec.profile());
            else if (m_lostInARow > 0)
                failAtFrame(m_file, m_index.shape.frames, m_index.shape.rate, undecodablePacket);
            m_lostInARow = 0;
            addFrame(*frame);
        }
        noteFailure();
    }

    void takeLayout(const AVFrame& frame, int profile) {
        const AVChannelLayout& layout = frame.ch_layout;
        requireReadableLayout(m_file, layout.nb_channels, frame.sample_rate);
        m_index.shape = {layout.nb_channels, 0, frame.sample_rate};
        if (layout.order == AV_CHANNEL_ORDER_NATIVE)
            m_index.channelMask = validMask(layout.u.mask, layout.nb_channels);
        if (frame.format == AV_SAMPLE_FMT_S16 || frame.format == AV_SAMPLE_FMT_S16P)
            m_index.encoding = Encoding::Pcm16;
        else if (frame.format == AV_SAMPLE_FMT_S32 || frame.format == AV_SAMPLE_FMT_S32P)
            m_index.encoding = Encoding::Pcm24;
        m_profile = profile;
        m_placer.setCodec(codecId(), profile, frame.sample_rate);
    }

    void addFrame(const AVFrame& frame) {
        Shape& shape = m_index.shape;
        requireSameLayout(m_file, frame, shape, shape.frames);
        m_longestFrame = std::max<Frames>(m_longestFrame, frame.nb_samples);
        const Frames first = std::exchange(shape.frames, shape.frames + frame.nb_samples);
        if (!isShort())
            return;
        m_piece.resize(std::size_t(frame.nb_samples) * std::size_t(shape.rows));
        const View piece{m_piece.data(), frame.nb_samples, shape.rows, {0, frame.nb_samples}};
        convertSamples(m_file, frame, piece);
        m_index.samples.resize(std::size_t(shape.frames * shape.rows));
        interleave(piece, m_index.samples.data() + first * shape.rows);
    }

    // Goes through the packets again from the first. False if only decoding can tell what they give.
    bool countPackets() {
        Demuxer demuxer(m_file);
        PointPlacer placer;
        placer.setCodec(codecId(), m_profile, m_index.shape.rate);
        const auto table = demuxer.isMp4() ? mp4SizeTable(m_file, demuxer.stream().id) : std::nullopt;
        Mp4PacketSizes sizes(m_file, table.value_or(Mp4SizeTable()));
        const FfmpegHandle<AVPacket> last(allocated(ffmpeg().av_packet_alloc()));
        Frames frames = 0;
        Frames delayFrames = 0;
        bool adjoining = true;
        bool pastEdit = false; // The packets from here on lie after the end of an MP4 edit list.
        for (std::int64_t number = 0; const AVPacket* packet = demuxer.next(); ++number) {
            const bool discarded = (packet->flags & AV_PKT_FLAG_DISCARD) != 0;
            if (discarded && last->size > 0) {
                pastEdit = true;
                continue;
            }
            const Frames length = codecId() == AV_CODEC_ID_OPUS ? framesInOpusPacket(*packet) : m_longestFrame;
            const PacketTrim trim = trimOf(*packet);
            if (pastEdit || length == 0 || trim.end > length || (trim.start > 0 && number > 0) ||
                (packet->flags & AV_PKT_FLAG_CORRUPT) != 0)
                return false;
            if (number == 0)
                m_nextOffset = packet->pos;
            adjoining =
                adjoining && packet->pos == m_nextOffset && packet->size == sizes.of(number) && trimOf(*last).end == 0;
            m_nextOffset += packet->size;
            placer.add(demuxer, number, frames);
            frames += length - trim.end;
            if (number + 1 == m_decodedPackets)
                delayFrames = frames - m_index.shape.frames;
            ffmpeg().av_packet_unref(last.get());
            if (!discarded && ffmpeg().av_packet_ref(last.get(), packet) < 0)
                throw std::bad_alloc();
        }
        if (demuxer.brokeOff() || delayFrames < 0 || !decodes(*last))
            return false;
        m_index.counted = true;
        m_index.shape.frames = frames - delayFrames;
        m_index.points = placer.take();
        for (SeekPoint& point : m_index.points)
            point.frame -= delayFrames;
        m_index.packetSizes = adjoining ? table : std::nullopt;
        compareWithContainer(demuxer);
        return true;
    }

    // A download that broke off may have zeros in the place of its last packets.
    bool decodes(const AVPacket& packet) const {
        FfmpegCodec codec(m_file, m_index.stream, FfmpegCodec::Trimming::None);
        return packet.size > 0 && codec.discard(packet) > 0 && !codec.takeFailure();
    }

    void compareWithContainer(const Demuxer& demuxer) {
        Shape& shape = m_index.shape;
        const AVFormatContext& format = demuxer.format();
        const AVStream& stream = demuxer.stream();
        const double statedSeconds = stream.duration != AV_NOPTS_VALUE
                                         ? double(stream.duration) * av_q2d(stream.time_base)
                                     : format.nb_streams == 1 ? double(format.duration) / AV_TIME_BASE
                                                              : 0;
        const bool estimated = format.duration_estimation_method == AVFMT_DURATION_FROM_BITRATE;
        // The margin is for containers that round the duration, or include the encoder's delay in it.
        if (!estimated && statedSeconds > shape.seconds() + 0.1 + 4096.0 / shape.rate && statedSeconds < 1e9)
            m_index.statedFrames = Frames(statedSeconds * shape.rate);
        m_index.hasGaps = m_index.statedFrames && demuxer.lastSeconds() > statedSeconds - 0.1;
        if (!demuxer.isMp4())
            return;
        // libavformat drops an MP4's delay but keeps its padding. A larger difference is a fault of the time stamps.
        constexpr Frames longestPadding = 4096;
        std::optional<Frames> length = itunesLength(demuxer, shape.rate);
        const auto isPadded = [&] {
            return length && *length > 0 && *length <= shape.frames && shape.frames - *length <= longestPadding;
        };
        if (!isPadded())
            length = mp4TrackLength(m_file, stream.id, shape.rate);
        if (isPadded())
            shape.frames = length.value_or(shape.frames);
    }

    const InputFile& m_file;
    FfmpegIndex m_index;
    PointPlacer m_placer;
    std::vector<float> m_piece;
    std::int64_t m_decodedPackets = 0;
    std::int64_t m_nextOffset = 0;
    Frames m_longestFrame = 0;
    int m_profile = 0;
    int m_lostInARow = 0;
    bool m_lostAny = false;
};

} // namespace

std::size_t FfmpegIndex::bytes() const {
    return sizeof *this + sizeof(AVCodecParameters) + std::size_t(stream.parameters->extradata_size) +
           points.capacity() * sizeof(SeekPoint) + samples.capacity() * sizeof(float);
}

std::shared_ptr<const FfmpegIndex> indexWithFfmpeg(const InputFile& file) {
    std::shared_ptr<const FfmpegIndex> made;
    const auto cached = indexOnce<FfmpegIndex>(file, [&] {
        requirePlausibleMp4Tables(file);
        made = FfmpegIndexer(file).run(true);
        if (!made)
            made = FfmpegIndexer(file).run(false);
        // A short file's samples would crowd the cache.
        return made->samples.empty() ? made : nullptr;
    });
    return cached ? cached : made;
}

void requireSameLayout(const InputFile& file, const AVFrame& frame, const Shape& shape, Frames position) {
    if (frame.ch_layout.nb_channels != shape.rows || frame.sample_rate != shape.rate)
        failAtFrame(file, position, shape.rate, "its channels or rate change");
}

} // namespace sonoloom
