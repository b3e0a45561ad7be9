#include "core/audio/codecs/ogg_repair.h"

#include "core/base/owned.h"

#include <ogg/ogg.h>
#include <opus.h>
#include <vorbis/codec.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>
#include <optional>
#include <string_view>
#include <utility>

namespace sonoloom {
namespace {

bool bodyStartsWith(const ogg_page& page, std::string_view start) {
    return std::string_view(reinterpret_cast<const char*>(page.body), std::size_t(page.body_len)).starts_with(start);
}

// Follows one Vorbis or Opus stream, and works out the granule position that each of its pages should have.
class GranuleCounter {
public:
    GranuleCounter(int serial, bool isOpus) : m_isOpus(isOpus), m_headersLeft(isOpus ? 2 : 3) {
        if (ogg_stream_init(&m_stream, serial) != 0)
            throw std::bad_alloc();
        vorbis_info_init(&m_info);
        vorbis_comment_init(&m_comments);
    }
    GranuleCounter(const GranuleCounter&) = delete;
    GranuleCounter& operator=(const GranuleCounter&) = delete;
    ~GranuleCounter() {
        vorbis_comment_clear(&m_comments);
        vorbis_info_clear(&m_info);
        ogg_stream_clear(&m_stream);
    }

    std::int64_t granuleOf(ogg_page& page) {
        const std::int64_t stated = ogg_page_granulepos(&page);
        if (ogg_stream_pagein(&m_stream, &page) != 0 || !countPackets() || stated < 0 || stated > INT64_MAX / 2)
            return stated;
        const std::int64_t counted = std::exchange(m_frames, 0);
        const std::int64_t step = stated - std::exchange(m_lastStated, stated);
        // The first page sets the start, and the last one may end inside a packet. Nothing can be counted across a lost
        // page, which the decoder reports.
        const bool trimsEnd = ogg_page_eos(&page) != 0 && step >= 0 && step < counted;
        // A jump of many hours is damage, and is left for the check of the length to refuse.
        const bool isJump = std::abs(step - counted) > INT32_MAX;
        if (std::exchange(m_continues, true) && !trimsEnd && !isJump)
            m_excess += step - counted;
        if (!std::exchange(m_started, true) && !m_isOpus && !trimsEnd)
            m_leadFrames = std::max<std::int64_t>(counted - stated, 0);
        return stated - m_excess + m_leadFrames;
    }

    std::int64_t leadFrames() const { return m_leadFrames; }

    double excessSeconds() const { return double(m_excess) / double(m_isOpus ? opusRate : std::max(m_info.rate, 1L)); }

private:
    static constexpr int opusRate = 48000;

    // False if the page ends no packet of audio.
    bool countPackets() {
        bool found = false;
        ogg_packet packet{};
        while (const int status = ogg_stream_packetout(&m_stream, &packet)) {
            if (status < 0) {
                m_continues = false;
            } else if (m_headersLeft == 0) {
                m_frames += framesIn(packet);
                found = true;
            } else if (m_isOpus || vorbis_synthesis_headerin(&m_info, &m_comments, &packet) == 0) {
                --m_headersLeft;
            }
        }
        return found;
    }

    long framesIn(ogg_packet& packet) {
        if (m_isOpus)
            return std::max(opus_packet_get_nb_samples(packet.packet, opus_int32(packet.bytes), opusRate), 0);
        // A Vorbis packet gives the frames from the middle of the last window to the middle of its own.
        const long window = vorbis_packet_blocksize(&m_info, &packet);
        const long before = window > 0 ? std::exchange(m_lastWindow, window) : 0;
        return before > 0 ? (before + window) / 4 : 0;
    }

    bool m_isOpus;
    int m_headersLeft;
    ogg_stream_state m_stream{};
    vorbis_info m_info{};
    vorbis_comment m_comments{};
    long m_lastWindow = 0;
    std::int64_t m_frames = 0; // Since the last page that had a granule position.
    std::int64_t m_lastStated = 0;
    std::int64_t m_excess = 0;
    std::int64_t m_leadFrames = 0;
    bool m_started = false;
    bool m_continues = false; // m_lastStated and m_frames together tell where the stream is.
};

class OggRepairer {
public:
    void addPage(ogg_page& page, std::int64_t offset) {
        // The streams that play together begin on consecutive pages, and the libraries read the first that they know.
        const bool begins = ogg_page_bos(&page) != 0;
        if (!std::exchange(m_beginning, begins) && begins)
            endStream();
        if (begins && !m_counter)
            beginStream(page, offset);
        if (!m_counter)
            return;
        if (const std::int64_t granule = m_counter->granuleOf(page); granule != ogg_page_granulepos(&page)) {
            for (int index = 0; index < 8; ++index)
                page.header[granuleOffset + index] = static_cast<unsigned char>(granule >> (8 * index));
            patchHeader(page, offset);
        }
    }

    SharedIndex finish() {
        endStream();
        m_repairs.patches.shrink_to_fit();
        return std::make_shared<OggRepairs>(std::move(m_repairs));
    }

private:
    static constexpr int granuleOffset = 6;

    void beginStream(ogg_page& page, std::int64_t offset) {
        constexpr int channelsOffset = 9;
        constexpr int familyOffset = 18;
        const bool isOpus = bodyStartsWith(page, "OpusHead");
        if (isOpus || bodyStartsWith(page, "\1vorbis"))
            m_counter.emplace(ogg_page_serialno(&page), isOpus);
        if (isOpus && page.body_len > 20 && page.body[familyOffset] == 255 && page.body[channelsOffset] <= 8) {
            m_repairs.discreteChannels = true;
            page.body[familyOffset] = 1;
            patchHeader(page, offset);
            patch(offset + page.header_len, page.body);
        }
    }

    void endStream() {
        if (!m_counter)
            return;
        m_repairs.gapSeconds += m_counter->excessSeconds();
        if (std::exchange(m_isFirstStream, false))
            m_repairs.leadFrames = m_counter->leadFrames();
        m_counter.reset();
    }

    void patchHeader(ogg_page& page, std::int64_t offset) {
        ogg_page_checksum_set(&page);
        patch(offset + granuleOffset, page.header + granuleOffset);
    }

    void patch(std::int64_t offset, const unsigned char* bytes) {
        OggRepairs::Patch made{offset};
        std::memcpy(made.bytes.data(), bytes, made.bytes.size());
        m_repairs.patches.insert(std::ranges::upper_bound(m_repairs.patches, offset, {}, &OggRepairs::Patch::offset),
                                 made);
    }

    OggRepairs m_repairs;
    std::optional<GranuleCounter> m_counter;
    bool m_beginning = false;
    bool m_isFirstStream = true;
};

SharedIndex findOggRepairs(const InputFile& file) {
    constexpr long pieceBytes = 65536;
    ogg_sync_state sync{};
    ogg_sync_init(&sync);
    const Owned<ogg_sync_state, ogg_sync_clear> owner(&sync);
    OggRepairer repairer;
    std::int64_t readBytes = 0;
    ogg_page page{};
    for (std::int64_t offset = 0;;) {
        // The length of a page, or minus the number of bytes that are not one, or 0 if more are needed.
        if (const long length = ogg_sync_pageseek(&sync, &page); length != 0) {
            if (length > 0)
                repairer.addPage(page, offset);
            offset += std::max(length, -length);
            continue;
        }
        char* buffer = ogg_sync_buffer(&sync, pieceBytes);
        if (buffer == nullptr)
            throw std::bad_alloc();
        const auto got = long(file.readAt(readBytes, buffer, pieceBytes));
        if (got == 0)
            return repairer.finish();
        ogg_sync_wrote(&sync, got);
        readBytes += got;
    }
}

} // namespace

OggCursor::OggCursor(const InputFile& file)
    : m_cursor{&file}, m_repairs(indexOnce<OggRepairs>(file, [&] { return findOggRepairs(file); })) {}

std::int64_t OggCursor::read(void* target, std::size_t bytes) noexcept {
    using Patch = OggRepairs::Patch;
    constexpr std::int64_t patchBytes = sizeof(Patch::bytes);
    const std::int64_t begin = m_cursor.position;
    const std::int64_t got = m_cursor.read(target, bytes);
    const std::int64_t end = m_cursor.position;
    const std::vector<Patch>& patches = m_repairs->patches;
    for (auto patch = std::ranges::upper_bound(patches, begin - patchBytes, {}, &Patch::offset);
         patch != patches.end() && patch->offset < end; ++patch)
        for (std::int64_t at = std::max(begin, patch->offset); at < std::min(end, patch->offset + patchBytes); ++at)
            static_cast<unsigned char*>(target)[at - begin] = patch->bytes[std::size_t(at - patch->offset)];
    return got;
}

} // namespace sonoloom
