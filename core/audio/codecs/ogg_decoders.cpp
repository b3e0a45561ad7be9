// Reads Vorbis through libvorbisfile and Opus through libopusfile. Both take the length from the last whole page.
#include "core/audio/codecs/channel_layout.h"
#include "core/audio/codecs/decoder.h"
#include "core/audio/codecs/ogg_repair.h"
#include "core/audio/codecs/pcm.h"

#include <fmt/format.h>

#define OV_EXCLUDE_STATIC_CALLBACKS
#include <opusfile.h>
#include <vorbis/vorbisfile.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <string_view>
#include <utility>

namespace sonoloom {
namespace {

constexpr std::string_view unfinishedWarning =
    "The file is cut short: its last Ogg page is missing. What is there was read.";
constexpr std::string_view brokenPage = "it is damaged: an Ogg page is broken or missing";
constexpr std::string_view changingLayout = "it joins streams whose channels or rates differ";

// Whether the file ends with the whole page that closes its stream.
bool oggEndsProperly(const InputFile& file) {
    constexpr std::size_t headerBytes = 27;
    constexpr std::int64_t largestPage = headerBytes + 255 + 255 * 255;
    constexpr int endOfStream = 4;
    const std::string tail = file.bytesAt(std::max<std::int64_t>(file.size() - largestPage, 0), largestPage);
    const auto* bytes = reinterpret_cast<const unsigned char*>(tail.data());
    for (std::size_t page = tail.rfind("OggS"); page != std::string::npos;
         page = page == 0 ? std::string::npos : tail.rfind("OggS", page - 1)) {
        const std::size_t lacing = page + headerBytes;
        if (lacing > tail.size() || bytes[page + 4] != 0 || lacing + bytes[lacing - 1] > tail.size())
            continue;
        const std::size_t body = lacing + bytes[lacing - 1];
        if (std::accumulate(bytes + lacing, bytes + body, body) <= tail.size())
            return (bytes[page + 5] & endOfStream) != 0;
    }
    return false;
}

int seekCursor(void* cursor, std::int64_t offset, int whence) {
    return OggCursor::of(cursor).seek(offset, whence) < 0 ? -1 : 0;
}

std::int64_t tellCursor(void* cursor) {
    return OggCursor::of(cursor).position();
}

class OggDecoder : public StreamDecoder {
protected:
    OggDecoder(const SharedInput& file, Container container) : StreamDecoder(file, container), m_pages(*file) {}

    // `isSurround` says that the headers give the standard layout. The comments may say otherwise, and libsndfile
    // declares surround for any channels but stores them in the order in which it got them.
    void setChannels(bool isSurround, char** comments, const int* lengths, int count) {
        std::optional<std::uint32_t> mask;
        for (int index = 0; index < count; ++index) {
            const std::string_view comment(comments[index], std::size_t(lengths[index]));
            isSurround = isSurround && !comment.starts_with("ENCODER=libsndfile");
            mask = mask ? mask : maskInComment(comment);
        }
        m_inVorbisOrder = isSurround;
        m_channelMask = validMask(mask.value_or(isSurround ? standardMask(m_shape.rows) : 0), m_shape.rows);
    }

    int channelOf(int row) const { return m_inVorbisOrder ? vorbisChannelOf(row, m_shape.rows) : row; }

    // False if the file is better left to a more general reader.
    bool setLength(Frames frames) {
        // Time stamps that are only rounded stray less than this.
        constexpr double shortestGapSeconds = 0.1;
        m_shape.frames = frames;
        const bool finished = oggEndsProperly(*m_file);
        if (!finished)
            m_warnings.emplace_back(unfinishedWarning);
        if (const double gap = std::abs(m_pages.repairs().gapSeconds); gap > shortestGapSeconds)
            m_warnings.push_back(fmt::format("The file's time stamps stray from its audio by {:.3f} s. The audio was "
                                             "read as it is stored, with no gaps.",
                                             gap));
        return frames > 0 || (frames == 0 && finished);
    }

    OggCursor m_pages;

private:
    bool m_inVorbisOrder = false;
};

class VorbisDecoder final : public OggDecoder {
public:
    explicit VorbisDecoder(const SharedInput& file) : OggDecoder(file, Container::Ogg) {}

    bool open() override {
        const auto readCursor = [](void* bytes, std::size_t size, std::size_t count, void* cursor) {
            return std::size_t(std::max<std::int64_t>(OggCursor::of(cursor).read(bytes, size * count), 0)) / size;
        };
        if (ov_open_callbacks(&m_pages, &m_stream, nullptr, 0, {readCursor, seekCursor, nullptr, tellCursor}) != 0)
            return false;
        m_opened.reset(&m_stream);
        setLayout(ov_info(&m_stream, 0)->channels, ov_info(&m_stream, 0)->rate);
        for (int link = 1; link < ov_streams(&m_stream); ++link)
            if (ov_info(&m_stream, link)->channels != m_shape.rows || ov_info(&m_stream, link)->rate != m_shape.rate)
                m_file->fail(changingLayout);
        const vorbis_comment& comments = *ov_comment(&m_stream, 0);
        setChannels(true, comments.user_comments, comments.comment_lengths, comments.comments);
        return setLength(ov_pcm_total(&m_stream, -1) - m_pages.repairs().leadFrames);
    }

private:
    Frames restartNear(Frames frame) override {
        const Frames lead = m_pages.repairs().leadFrames;
        if ((frame == 0 ? ov_raw_seek(&m_stream, 0) : ov_pcm_seek(&m_stream, frame + lead)) != 0)
            failAt(frame, brokenPage);
        return frame == 0 ? -lead : frame;
    }

    bool decodePiece() override {
        float** rows = nullptr;
        const long frames = ov_read_float(&m_stream, &rows, 4096, nullptr);
        if (frames < 0)
            failAt(position(), brokenPage);
        const View piece = nextPiece(frames);
        for (int row = 0; frames > 0 && row < piece.rows; ++row)
            std::copy_n(rows[channelOf(row)], frames, piece.row(row));
        return frames > 0;
    }

    OggVorbis_File m_stream{};
    Owned<OggVorbis_File, ov_clear> m_opened;
};

// Mono and stereo avoid the multistream calls. In Debian's libopus those run CPUID for every packet, which in a virtual
// machine can take several times as long as the decoding.
class OpusPackets {
public:
    void restart(const OpusHead& head, int rate) {
        m_plain.reset(head.mapping_family == 0 ? opus_decoder_create(rate, head.channel_count, nullptr) : nullptr);
        m_multistream.reset(m_plain ? nullptr
                                    : opus_multistream_decoder_create(rate, head.channel_count, head.stream_count,
                                                                      head.coupled_count, head.mapping, nullptr));
        if (m_plain)
            opus_decoder_ctl(m_plain.get(), OPUS_SET_GAIN(head.output_gain));
        else if (m_multistream)
            opus_multistream_decoder_ctl(m_multistream.get(), OPUS_SET_GAIN(head.output_gain));
    }

    // Returns the number of frames, or less than 0 on failure.
    int decode(const ogg_packet& packet, float* samples, int frames) {
        const auto bytes = opus_int32(packet.bytes);
        if (m_plain)
            return opus_decode_float(m_plain.get(), packet.packet, bytes, samples, frames, 0);
        return m_multistream
                   ? opus_multistream_decode_float(m_multistream.get(), packet.packet, bytes, samples, frames, 0)
                   : OPUS_INVALID_STATE;
    }

private:
    Owned<OpusDecoder, opus_decoder_destroy> m_plain;
    Owned<OpusMSDecoder, opus_multistream_decoder_destroy> m_multistream;
};

// libopusfile counts at 48 kHz and would decode at that rate. A file made from a lower rate is decoded at that one:
// each sample is repeated to fill the library's buffer, and the repeats are dropped afterwards.
class OpusFileDecoder final : public OggDecoder {
public:
    explicit OpusFileDecoder(const SharedInput& file) : OggDecoder(file, Container::Opus) {}

    bool open() override {
        const OpusFileCallbacks callbacks{
            [](void* cursor, unsigned char* bytes, int count) {
                return int(OggCursor::of(cursor).read(bytes, std::size_t(count)));
            },
            [](void* cursor, opus_int64 offset, int whence) { return seekCursor(cursor, offset, whence); },
            [](void* cursor) { return opus_int64{tellCursor(cursor)}; }, nullptr};
        m_stream.reset(op_open_callbacks(&m_pages, &callbacks, nullptr, 0, nullptr));
        if (!m_stream)
            return false;
        const OpusHead& head = *op_head(m_stream.get(), 0);
        for (const int repeats : {2, 3, 4, 6})
            if (head.input_sample_rate > 0 && head.input_sample_rate <= opus_uint32(fullRate / repeats))
                m_repeats = repeats;
        setLayout(head.channel_count, fullRate / m_repeats);
        for (int link = 1; link < op_link_count(m_stream.get()); ++link)
            if (op_channel_count(m_stream.get(), link) != m_shape.rows)
                m_file->fail(changingLayout);
        op_set_decode_callback(m_stream.get(), decodePacket, this);
        const OpusTags& tags = *op_tags(m_stream.get(), 0);
        // libsndfile does not name itself in Opus. Other writers do, as the vendor or in a comment.
        const bool isFromSndfile = tags.comments == 0 && std::string_view(tags.vendor).starts_with("libopus");
        setChannels(!m_pages.repairs().discreteChannels && !isFromSndfile, tags.user_comments, tags.comment_lengths,
                    tags.comments);
        return setLength(op_pcm_total(m_stream.get(), -1) / m_repeats);
    }

private:
    static constexpr int fullRate = 48000;

    void restartPackets(int link) {
        const OpusHead& stored = *op_head(m_stream.get(), link);
        OpusHead head = stored;
        for (int row = 0; row < m_shape.rows; ++row)
            head.mapping[row] = stored.mapping[channelOf(row)];
        m_packets.restart(head, m_shape.rate);
    }

    static int decodePacket(void* data, OpusMSDecoder*, void* buffer, const ogg_packet* packet, int frames,
                            int channels, int format, int link) {
        auto& self = *static_cast<OpusFileDecoder*>(data);
        if (std::exchange(self.m_link, link) != link)
            self.restartPackets(link);
        auto* samples = static_cast<float*>(buffer);
        const int wanted = frames / self.m_repeats;
        if (format != OP_DEC_FORMAT_FLOAT || self.m_packets.decode(*packet, samples, wanted) != wanted)
            return OP_EBADPACKET;
        for (int frame = wanted - 1; frame >= 0 && self.m_repeats > 1; --frame)
            for (int channel = 0; channel < channels; ++channel)
                for (int repeat = 0; repeat < self.m_repeats; ++repeat)
                    samples[(frame * self.m_repeats + repeat) * channels + channel] =
                        samples[frame * channels + channel];
        return 0;
    }

    Frames restartNear(Frames frame) override {
        // The pre-roll is 400 ms. After libopusfile's own 80 ms, the output still differs audibly from a full decode.
        const Frames start = std::max<Frames>(frame - m_shape.rate * 2 / 5, 0);
        // Rewinding first resets the decoder, which a short seek would not.
        if (op_raw_seek(m_stream.get(), 0) != 0 || (start > 0 && op_pcm_seek(m_stream.get(), start * m_repeats) != 0))
            failAt(frame, brokenPage);
        m_repeatsToDrop = 0;
        m_link = -1;
        return start;
    }

    bool decodePiece() override {
        const std::span<float> samples = PcmWorkspace::samples();
        const int frames = op_read_float(m_stream.get(), samples.data(), int(samples.size()), nullptr);
        if (frames < 0)
            failAt(position(), brokenPage);
        int kept = 0;
        for (; m_repeats > 1 && m_repeatsToDrop < frames; m_repeatsToDrop += m_repeats, ++kept)
            for (int row = 0; row < m_shape.rows; ++row)
                samples[kept * m_shape.rows + row] = samples[m_repeatsToDrop * m_shape.rows + row];
        m_repeatsToDrop -= m_repeats > 1 ? frames : 0;
        deinterleave(samples.data(), nextPiece(m_repeats > 1 ? kept : frames));
        return frames > 0;
    }

    Owned<OggOpusFile, op_free> m_stream;
    OpusPackets m_packets;
    int m_link = -1; // The link of a chained stream that m_packets is set up for.
    int m_repeats = 1;
    int m_repeatsToDrop = 0;
};

} // namespace

std::unique_ptr<Decoder> makeVorbisDecoder(const SharedInput& file) {
    return std::make_unique<VorbisDecoder>(file);
}

std::unique_ptr<Decoder> makeOpusDecoder(const SharedInput& file) {
    return std::make_unique<OpusFileDecoder>(file);
}

} // namespace sonoloom
