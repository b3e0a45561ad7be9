// Reads the uncompressed and lightly compressed formats that libsndfile knows: AIFF, AU, CAF, SPHERE, ADPCM and more.
#include "core/audio/codecs/channel_layout.h"
#include "core/audio/codecs/decoder.h"
#include "core/audio/codecs/pcm.h"
#include "core/audio/codecs/sndfile_stream.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

namespace sonoloom {
namespace {

Encoding encodingOf(int subtype) {
    switch (subtype) {
    case SF_FORMAT_PCM_16:
        return Encoding::Pcm16;
    case SF_FORMAT_PCM_24:
    case SF_FORMAT_PCM_32:
        return Encoding::Pcm24;
    case SF_FORMAT_FLOAT:
    case SF_FORMAT_DOUBLE:
        return Encoding::Float;
    default:
        return Encoding::Other;
    }
}

class SndfileDecoder final : public StreamDecoder {
public:
    explicit SndfileDecoder(const SharedInput& file) : StreamDecoder(file, Container::Other) {}

    bool open() override {
        if (!reopen())
            return false;
        const int type = m_info.format & SF_FORMAT_TYPEMASK;
        const int subtype = m_info.format & SF_FORMAT_SUBMASK;
        // libsndfile only estimates the lengths of these formats, so they are left to FFmpeg.
        if (type == SF_FORMAT_FLAC || type == SF_FORMAT_OGG || type == SF_FORMAT_MPEG ||
            subtype == SF_FORMAT_MPEG_LAYER_III)
            return false;
        setLayout(m_info.channels, m_info.samplerate);
        m_container = type == SF_FORMAT_AIFF                                                       ? Container::Aiff
                      : type == SF_FORMAT_WAV || type == SF_FORMAT_WAVEX || type == SF_FORMAT_RF64 ? Container::Wav
                                                                                                   : Container::Other;
        m_encoding = encodingOf(subtype);
        m_channelMask = readChannelMask();
        m_uncompressed = m_encoding != Encoding::Other || subtype == SF_FORMAT_PCM_S8 || subtype == SF_FORMAT_PCM_U8 ||
                         subtype == SF_FORMAT_ULAW || subtype == SF_FORMAT_ALAW;
        m_shape.frames = countFrames();
        if (m_shape.frames != m_info.frames)
            warnAboutLength(m_info.frames);
        else if (headerOverstatesSize())
            m_warnings.emplace_back("The file is cut short: its header gives a larger size. What is there was read.");
        // A stated length of 0 is often wrong, so it is believed only of a file too small to hold audio.
        return m_shape.frames > 0 || (m_file->size() < 256 && m_warnings.empty());
    }

    bool seeksExactly() const override { return m_uncompressed; }

private:
    bool reopen() {
        SF_VIRTUAL_IO callbacks{
            [](void* cursor) { return FileCursor::of(cursor).file->size(); },
            [](sf_count_t offset, int whence, void* cursor) { return FileCursor::of(cursor).seek(offset, whence); },
            [](void* bytes, sf_count_t count, void* cursor) {
                return std::max<sf_count_t>(FileCursor::of(cursor).read(bytes, std::size_t(count)), 0);
            },
            nullptr, [](void* cursor) { return FileCursor::of(cursor).position; }};
        m_stream.reset();
        m_cursor.position = 0;
        m_info = {};
        std::string ignoredProblem;
        m_stream = openSndfileStream(callbacks, SFM_READ, m_info, &m_cursor, ignoredProblem);
        return m_stream != nullptr;
    }

    Frames readSome() {
        const std::span<float> samples = PcmWorkspace::samples();
        return sf_readf_float(m_stream.get(), samples.data(), Frames(samples.size()) / m_shape.rows);
    }

    Frames countFrames() {
        if (m_uncompressed && m_info.frames > 0 && sf_seek(m_stream.get(), m_info.frames - 1, SEEK_SET) >= 0 &&
            readSome() == 1)
            return m_info.frames;
        return indexOnce<DecodedLength>(*m_file, [&] { return std::make_shared<DecodedLength>(decodeAll()); })->frames;
    }

    Frames decodeAll() {
        // No codec here packs more frames into a byte; some decode silence until they reach the header's length.
        const Frames most = m_file->size() * 1024;
        Frames count = restartNear(0);
        for (Frames got = readSome(); got > 0; got = readSome()) {
            m_file->requireNoFailedRead();
            if ((count += got) > most)
                m_file->fail(
                    fmt::format("it is damaged: it claims {} frames, which it is too small to hold", m_info.frames));
        }
        return count;
    }

    // 0 also where the file's loudspeakers are in another order than a mask's.
    std::uint32_t readChannelMask() const {
        // In the order of the mask's bits. The front three have two names each.
        constexpr std::array<int, 18> speakers{SF_CHANNEL_MAP_LEFT,
                                               SF_CHANNEL_MAP_RIGHT,
                                               SF_CHANNEL_MAP_CENTER,
                                               SF_CHANNEL_MAP_LFE,
                                               SF_CHANNEL_MAP_REAR_LEFT,
                                               SF_CHANNEL_MAP_REAR_RIGHT,
                                               SF_CHANNEL_MAP_FRONT_LEFT_OF_CENTER,
                                               SF_CHANNEL_MAP_FRONT_RIGHT_OF_CENTER,
                                               SF_CHANNEL_MAP_REAR_CENTER,
                                               SF_CHANNEL_MAP_SIDE_LEFT,
                                               SF_CHANNEL_MAP_SIDE_RIGHT,
                                               SF_CHANNEL_MAP_TOP_CENTER,
                                               SF_CHANNEL_MAP_TOP_FRONT_LEFT,
                                               SF_CHANNEL_MAP_TOP_FRONT_CENTER,
                                               SF_CHANNEL_MAP_TOP_FRONT_RIGHT,
                                               SF_CHANNEL_MAP_TOP_REAR_LEFT,
                                               SF_CHANNEL_MAP_TOP_REAR_CENTER,
                                               SF_CHANNEL_MAP_TOP_REAR_RIGHT};
        std::vector<int> map(std::size_t(m_shape.rows));
        if (sf_command(m_stream.get(), SFC_GET_CHANNEL_MAP_INFO, map.data(), int(map.size() * sizeof(int))) != SF_TRUE)
            return 0;
        std::uint32_t mask = 0;
        for (const int named : map) {
            const int speaker = named == SF_CHANNEL_MAP_FRONT_LEFT     ? SF_CHANNEL_MAP_LEFT
                                : named == SF_CHANNEL_MAP_FRONT_RIGHT  ? SF_CHANNEL_MAP_RIGHT
                                : named == SF_CHANNEL_MAP_FRONT_CENTER ? SF_CHANNEL_MAP_CENTER
                                                                       : named;
            const std::uint32_t bit = 1U << (std::ranges::find(speakers, speaker) - speakers.begin());
            if (bit <= mask)
                return 0;
            mask |= bit;
        }
        return validMask(mask, m_shape.rows);
    }

    // libsndfile corrects such a size without an error, and only notes "SSND : 1000 (should be 600)" in its log.
    bool headerOverstatesSize() const {
        std::array<char, 4096> log{};
        sf_command(m_stream.get(), SFC_GET_LOG_INFO, log.data(), int(log.size()) - 1);
        const std::string_view text = log.data();
        return std::ranges::any_of(std::array{"SSND : ", "data : ", "Data Size   : "}, [&](const char* label) {
            const std::size_t start = text.find(label);
            return start != std::string_view::npos && text.find("(should be", start) < text.find('\n', start);
        });
    }

    Frames restartNear(Frames frame) override {
        if (m_uncompressed && sf_seek(m_stream.get(), frame, SEEK_SET) == frame)
            return frame;
        const auto startOver = [&] {
            if (!reopen())
                failAt(frame, "it cannot be read again");
        };
        startOver();
        if (frame == 0 || m_info.seekable == 0)
            return 0;
        if (sf_seek(m_stream.get(), frame, SEEK_SET) == frame)
            return frame;
        // A seek that fails may leave the stream anywhere.
        startOver();
        return 0;
    }

    bool decodePiece() override {
        const Frames frames = readSome();
        if (frames > 0)
            deinterleave(PcmWorkspace::samples().data(), nextPiece(frames));
        return frames > 0;
    }

    SndfileStream m_stream;
    SF_INFO m_info{};
    bool m_uncompressed = false; // The samples are not compressed, so a seek is exact.
};

} // namespace

std::unique_ptr<Decoder> makeSndfileDecoder(const SharedInput& file) {
    return std::make_unique<SndfileDecoder>(file);
}

} // namespace sonoloom
