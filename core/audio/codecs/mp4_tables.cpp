#include "core/audio/codecs/mp4_tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <initializer_list>
#include <string_view>

namespace sonoloom {
namespace {

using namespace std::string_view_literals;

// A big-endian 32-bit number. Bytes past the end count as 0.
std::int64_t wordAt(std::string_view bytes, std::size_t offset) {
    std::int64_t word = 0;
    for (std::size_t index = offset; index < offset + 4; ++index)
        word = word << 8 | (index < bytes.size() ? static_cast<unsigned char>(bytes[index]) : 0);
    return word;
}

// Boxes of version 1 hold their times in 64 bits.
std::int64_t numberOfWidth(std::string_view bytes, std::size_t offset, bool isLong) {
    return isLong ? (wordAt(bytes, offset) & INT32_MAX) << 32 | wordAt(bytes, offset + 4) : wordAt(bytes, offset);
}

struct Box {
    std::string type;
    std::int64_t body = 0; // Offsets in the file.
    std::int64_t end = 0;
};

std::optional<Box> boxAt(const InputFile& file, std::int64_t offset, std::int64_t end) {
    if (offset + 8 > end)
        return std::nullopt;
    const std::string header = file.bytesAt(offset, 16);
    const bool isLong = wordAt(header, 0) == 1;
    const std::int64_t headerBytes = isLong ? 16 : 8;
    const std::int64_t stated = numberOfWidth(header, isLong ? 8 : 0, isLong);
    const std::int64_t bytes = stated == 0 ? end - offset : std::min(stated, end - offset);
    if (bytes < headerBytes || std::ssize(header) < headerBytes)
        return std::nullopt;
    return Box{header.substr(4, 4), offset + headerBytes, offset + bytes};
}

// The first box of each type on `path`, each within the one before.
std::optional<Box> findBox(const InputFile& file, std::optional<Box> box,
                           std::initializer_list<std::string_view> path) {
    for (const std::string_view type : path) {
        if (!box)
            break;
        const std::int64_t end = box->end;
        for (box = boxAt(file, box->body, end); box && box->type != type;)
            box = boxAt(file, box->end, end);
    }
    return box;
}

// The field after the creation and modification times: the time scale of mvhd and mdhd, or the id of tkhd. 0 if there
// is no box.
std::int64_t fieldAfterTimes(const InputFile& file, const std::optional<Box>& box) {
    const std::string body = box ? file.bytesAt(box->body, 24) : "";
    return wordAt(body, body.starts_with('\1') ? 20 : 12);
}

std::optional<Box> findMovie(const InputFile& file) {
    return findBox(file, Box{.end = file.size()}, {"moov"});
}

std::optional<Box> findTrack(const InputFile& file, int id) {
    const std::optional<Box> movie = findMovie(file);
    if (!movie)
        return std::nullopt;
    for (auto box = boxAt(file, movie->body, movie->end); box; box = boxAt(file, box->end, movie->end))
        if (box->type == "trak" && fieldAfterTimes(file, findBox(file, box, {"tkhd"})) == id)
            return box;
    return std::nullopt;
}

// The sum of the packets' durations, in the track's ticks. A double, because a damaged table could overflow an integer.
double ticksInTimeTable(const InputFile& file, const Box& table) {
    constexpr std::int64_t entryBytes = 8;
    constexpr std::int64_t pieceBytes = 1024 * entryBytes;
    const std::int64_t first = table.body + 8;
    const std::int64_t end = std::min(table.end, first + wordAt(file.bytesAt(table.body, 8), 4) * entryBytes);
    double ticks = 0;
    for (std::int64_t offset = first; offset < end; offset += pieceBytes) {
        const std::string piece = file.bytesAt(offset, std::size_t(std::min(pieceBytes, end - offset)));
        for (std::size_t entry = 0; entry < piece.size(); entry += entryBytes)
            ticks += double(wordAt(piece, entry)) * double(wordAt(piece, entry + 4));
    }
    return ticks;
}

struct Edit {
    std::int64_t duration = 0; // In the movie's ticks. 0 for all of the track.
    std::int64_t start = 0;    // In the track's.
};

// None if there is more than one, not counting a pause before it.
std::optional<Edit> onlyEdit(const InputFile& file, const std::optional<Box>& list) {
    if (!list)
        return Edit();
    const std::string body = file.bytesAt(list->body, 48);
    const bool isLong = body.starts_with('\1');
    const std::size_t width = isLong ? 8 : 4;
    const bool pauses = wordAt(body, 8 + width) == UINT32_MAX;
    if (wordAt(body, 4) != (pauses ? 2 : 1))
        return std::nullopt;
    const std::size_t entry = 8 + (pauses ? 2 * width + 4 : 0);
    return Edit{numberOfWidth(body, entry, isLong), numberOfWidth(body, entry + width, isLong)};
}

class TableCheck {
public:
    explicit TableCheck(const InputFile& file) : m_file(file) {}

    void walk(std::int64_t offset, std::int64_t end, int depth) {
        constexpr int deepestBox = 12;
        constexpr std::array containerBoxes{"moov"sv, "trak"sv, "mdia"sv, "minf"sv, "stbl"sv, "moof"sv,
                                            "traf"sv, "edts"sv, "udta"sv, "mvex"sv, "dinf"sv, "tref"sv};
        if (depth >= deepestBox)
            return;
        for (auto box = boxAt(m_file, offset, end); box; box = boxAt(m_file, box->end, end)) {
            if (std::ranges::count(containerBoxes, box->type) > 0)
                walk(box->body, box->end, depth + 1);
            else
                readTable(box->type, m_file.bytesAt(box->body, 16));
            if (box->type == "trak" || depth == 0)
                endTrack();
        }
    }

private:
    // A table with an entry for each sample cannot claim more than its size allows. These boxes can claim any number of
    // samples with one field. In MP4, a "sample" is a packet.
    void readTable(std::string_view type, std::string_view body) {
        if (type == "trun")
            m_samples += wordAt(body, 4);
        else if (type == "stsz" && wordAt(body, 4) > 0)
            m_trackSamples = std::max(m_trackSamples, wordAt(body, 8));
        else if (type == "stts")
            m_countsFrames = wordAt(body, 4) == 1 && wordAt(body, 12) == 1;
        else if (type == "stsc")
            m_firstChunkSamples = wordAt(body, 12);
    }

    void endTrack() {
        // For QuickTime's older codecs the tables count audio frames, and libavformat indexes those in groups.
        constexpr std::int64_t smallestGroup = 64;
        m_samples += m_countsFrames ? std::max(m_trackSamples, m_firstChunkSamples) / smallestGroup : m_trackSamples;
        m_trackSamples = m_firstChunkSamples = 0;
        m_countsFrames = false;
        // A sample takes a byte or more. The allowance is for a file that was cut short.
        constexpr std::int64_t allowance = 1 << 20;
        if (m_samples > m_file.size() + allowance)
            m_file.fail(fmt::format("it is damaged: it claims {} packets, which it is too small to hold", m_samples));
    }

    const InputFile& m_file;
    std::int64_t m_samples = 0;
    std::int64_t m_trackSamples = 0;
    std::int64_t m_firstChunkSamples = 0;
    bool m_countsFrames = false;
};

} // namespace

void requirePlausibleMp4Tables(const InputFile& file) {
    TableCheck(file).walk(0, file.size(), 0);
}

std::optional<Frames> mp4TrackLength(const InputFile& file, int trackId, int rate) {
    const std::optional<Box> track = findTrack(file, trackId);
    const std::optional<Box> times = findBox(file, track, {"mdia", "minf", "stbl", "stts"});
    const std::optional<Edit> edit = onlyEdit(file, findBox(file, track, {"edts", "elst"}));
    const auto trackScale = double(fieldAfterTimes(file, findBox(file, track, {"mdia", "mdhd"})));
    const auto movieScale = double(fieldAfterTimes(file, findBox(file, findMovie(file), {"mvhd"})));
    if (!times || !edit || trackScale == 0 || movieScale == 0 || findBox(file, findMovie(file), {"mvex"}))
        return std::nullopt;
    double seconds = (ticksInTimeTable(file, *times) - double(edit->start)) / trackScale;
    // The edit's length is rounded to the movie's ticks, so it counts only where it cuts off more than that.
    if (edit->duration > 0 && double(edit->duration) + 1 < seconds * movieScale)
        seconds = double(edit->duration) / movieScale;
    return seconds > 0 && seconds < 1e9 ? std::optional(Frames(std::llround(seconds * rate))) : std::nullopt;
}

std::optional<Mp4SizeTable> mp4SizeTable(const InputFile& file, int trackId) {
    constexpr std::int64_t headerBytes = 12;
    const std::optional<Box> table = findBox(file, findTrack(file, trackId), {"mdia", "minf", "stbl", "stsz"});
    if (!table)
        return std::nullopt;
    const std::string header = file.bytesAt(table->body, headerBytes);
    return Mp4SizeTable{
        .offset = table->body + headerBytes, .count = wordAt(header, 8), .commonSize = wordAt(header, 4)};
}

std::int64_t Mp4PacketSizes::of(std::int64_t packet) {
    constexpr std::int64_t piecePackets = 512;
    if (packet >= m_table.count)
        return 0;
    if (m_table.commonSize > 0)
        return m_table.commonSize;
    if (const std::int64_t first = packet - packet % piecePackets; first != m_first) {
        m_piece = m_file->bytesAt(m_table.offset + 4 * first, 4 * piecePackets);
        m_first = first;
    }
    return wordAt(m_piece, std::size_t(4 * (packet - m_first)));
}

} // namespace sonoloom
