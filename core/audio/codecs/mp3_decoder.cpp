// Reads MP3 through libmpg123. The length comes from counting the frames, since many files state none or a wrong one.
#include "core/audio/codecs/decoder.h"
#include "core/audio/codecs/pcm.h"

#include <fmt/core.h>
#include <mpg123.h>

#include <algorithm>
#include <span>
#include <vector>

namespace sonoloom {
namespace {

struct Mp3Index final : FileIndex {
    std::vector<off_t> offsets; // Of every `step`th MP3 frame.
    off_t step = 1;
    Frames frames = 0; // With the encoder's delay and padding.
    std::int64_t unreadBytes = 0;

    std::size_t bytes() const override { return sizeof *this + offsets.capacity() * sizeof(off_t); }
};

class Mp3Decoder final : public StreamDecoder {
public:
    explicit Mp3Decoder(const SharedInput& file)
        : StreamDecoder(file, Container::Mp3), m_handle(mpg123_new(nullptr, nullptr)) {}

    bool open() override {
        // Gapless mode stays off and this class trims the encoder's delay, because libmpg123 trims differently after a
        // scan.
        if (!m_handle || mpg123_param(handle(), MPG123_FLAGS, MPG123_QUIET | MPG123_SKIP_ID3V2, 0) != MPG123_OK ||
            mpg123_param(handle(), MPG123_PREFRAMES, 1, 0) != MPG123_OK || mpg123_format_none(handle()) != MPG123_OK ||
            mpg123_format2(handle(), 0, MPG123_MONO | MPG123_STEREO, MPG123_ENC_FLOAT_32) != MPG123_OK ||
            mpg123_replace_reader_handle(handle(), onRead, onSeek, nullptr) != MPG123_OK || !reopen())
            return false;
        setLayout(m_channels, m_rate);
        m_packetFrames = mpg123_spf(handle());
        const Frames stated = mpg123_length(handle());
        const long delay = state(MPG123_ENC_DELAY);
        const long padding = state(MPG123_ENC_PADDING);
        m_index = indexOnce<Mp3Index>(*m_file, [&] { return scan(); });
        if (!m_index)
            return false;
        const Frames counted = m_index->frames;
        m_shape.frames = counted;
        // libmpg123 stops looking for a frame after 1024 bytes, and reports the end of the file. A few unread bytes are
        // only a tag; more are lost audio.
        constexpr std::int64_t largestUnreadTag = 4096;
        const bool stoppedEarly = m_index->unreadBytes > largestUnreadTag;
        if (stoppedEarly)
            m_warnings.push_back(
                fmt::format("The MP3 frames break off at {:.3f} s, and the {} bytes after that were not read.",
                            m_shape.seconds(), m_index->unreadBytes));
        if (delay >= 0) {
            const long decoderDelay = std::max(state(MPG123_DEC_DELAY), 0L);
            const Frames tail = std::max(padding - decoderDelay, 0L);
            m_delayFrames = delay + decoderDelay;
            m_shape.frames = std::max<Frames>(counted - m_delayFrames - (counted == stated ? tail : 0), 0);
            warnAboutLength(std::max<Frames>(stated - m_delayFrames - tail, 0));
        } else if (startsWithVbriFrame()) {
            m_delayFrames = m_packetFrames;
            m_shape.frames = counted - m_delayFrames;
        } else if (!stoppedEarly && std::abs(counted - stated) > stated / 20 + 2 * m_packetFrames) {
            m_warnings.emplace_back("The MP3 file does not state its true length, so other programs may cut it short; "
                                    "all of it was read.");
        }
        return true;
    }

private:
    static ssize_t onRead(void* data, void* bytes, std::size_t count) {
        auto& self = *static_cast<Mp3Decoder*>(data);
        const std::int64_t got = self.m_cursor.read(bytes, count);
        self.m_furthestByte = std::max(self.m_furthestByte, self.m_cursor.position);
        return got;
    }

    static off_t onSeek(void* data, off_t offset, int whence) {
        return static_cast<Mp3Decoder*>(data)->m_cursor.seek(offset, whence);
    }

    mpg123_handle* handle() const { return m_handle.get(); }

    long state(mpg123_state key) const {
        long value = -1;
        return mpg123_getstate(handle(), key, &value, nullptr) == MPG123_OK ? value : -1;
    }

    // Fraunhofer's header takes the place of a frame, which the library would play as silence.
    bool startsWithVbriFrame() const {
        constexpr int tagOffset = 36;
        return !m_index->offsets.empty() && m_file->bytesAt(m_index->offsets[0] + tagOffset, 4) == "VBRI";
    }

    bool reopen() {
        m_cursor.position = 0;
        return mpg123_open_handle(handle(), this) == MPG123_OK &&
               mpg123_getformat(handle(), &m_rate, &m_channels, nullptr) == MPG123_OK;
    }

    // Null if there is no audio.
    SharedIndex scan() {
        // A seek reads the frames from the entry before it. The library thins a full table by half, and stops adding to
        // one whose size is odd.
        constexpr std::int64_t bytesPerEntry = 16384;
        mpg123_param(handle(), MPG123_INDEX_SIZE, roundUp(m_file->size() / bytesPerEntry + 16, 2), 0);
        m_furthestByte = 0;
        if (mpg123_scan(handle()) != MPG123_OK || mpg123_length(handle()) <= 0)
            return nullptr;
        auto index = std::make_shared<Mp3Index>();
        off_t* offsets = nullptr;
        std::size_t count = 0;
        if (mpg123_index(handle(), &offsets, &index->step, &count) == MPG123_OK)
            index->offsets.assign(offsets, offsets + count);
        index->frames = mpg123_length(handle());
        index->unreadBytes = m_file->size() - m_furthestByte;
        return index;
    }

    // A frame's data may begin up to 511 bytes back in the bit reservoir, which at 8 kbit/s is seconds. So the pre-roll
    // grows until it has held that much twice: libmpg123 also spoils the reservoir while it lacks the start of it.
    Frames restartNear(Frames frame) override {
        const std::int64_t reservoirBytes = isMpeg1() ? 511 : 255;
        // The transform and the synthesis filter each need a whole frame before the wanted one.
        const Frames settled = (frame + m_delayFrames) / m_packetFrames - 3;
        for (Frames preRoll = 4;; preRoll *= 2) {
            // Opening anew resets the synthesis filter's phase, which decides the last bits and recurs every 8 frames.
            // A seek decodes one frame before its target.
            if (!reopen())
                failAt(frame, "it cannot be read again");
            const Frames first = (settled - preRoll) / 8 * 8 + 1;
            if (first <= 1)
                return -m_delayFrames;
            // The library copies the table.
            mpg123_set_index(handle(), const_cast<off_t*>(m_index->offsets.data()), m_index->step,
                             m_index->offsets.size());
            Frames reached = first * m_packetFrames;
            if (mpg123_seek(handle(), reached, SEEK_SET) != reached)
                failAt(frame, "it is damaged: no MP3 frame is found");
            std::int64_t dataBytes = 0;
            while (reached < settled * m_packetFrames) {
                const std::span<const float> samples = decodeFrame(reached - m_delayFrames);
                if (samples.empty())
                    failAt(frame, "it is damaged: the audio breaks off");
                reached += std::ssize(samples) / m_shape.rows;
                dataBytes += mainDataBytes();
            }
            if (dataBytes >= 2 * reservoirBytes)
                return reached - m_delayFrames;
        }
    }

    bool isMpeg1() const { return m_shape.rate >= 32000; }

    // What the last frame added to the reservoir, or a little less if it had no checksum.
    std::int64_t mainDataBytes() const {
        constexpr int headerAndChecksumBytes = 6;
        const int sideBytes = isMpeg1() ? (m_shape.rows == 1 ? 17 : 32) : (m_shape.rows == 1 ? 9 : 17);
        mpg123_frameinfo info{};
        mpg123_info(handle(), &info);
        return std::max(info.framesize - headerAndChecksumBytes - sideBytes, 1);
    }

    // Interleaved, and empty at the end. `frame` is for messages.
    std::span<const float> decodeFrame(Frames frame) {
        unsigned char* samples = nullptr;
        std::size_t bytes = 0;
        while (bytes == 0) {
            const int status = mpg123_decode_frame(handle(), nullptr, &samples, &bytes);
            if (status != MPG123_OK && status != MPG123_NEW_FORMAT)
                return {};
            mpg123_getformat(handle(), &m_rate, &m_channels, nullptr);
            if (m_rate != m_shape.rate || m_channels != m_shape.rows)
                failAt(frame, "its channels or rate change");
        }
        return {reinterpret_cast<const float*>(samples), bytes / sizeof(float)};
    }

    bool decodePiece() override {
        const std::span<const float> samples = decodeFrame(position());
        if (!samples.empty())
            deinterleave(samples.data(), nextPiece(std::ssize(samples) / m_shape.rows));
        return !samples.empty();
    }

    Owned<mpg123_handle, mpg123_delete> m_handle;
    long m_rate = 0;
    int m_channels = 0;
    Frames m_delayFrames = 0;  // Decoded frames before the audio.
    Frames m_packetFrames = 0; // The audio frames in one MP3 frame.
    std::shared_ptr<const Mp3Index> m_index;
    std::int64_t m_furthestByte = 0;
};

} // namespace

std::unique_ptr<Decoder> makeMp3Decoder(const SharedInput& file) {
    return std::make_unique<Mp3Decoder>(file);
}

} // namespace sonoloom
