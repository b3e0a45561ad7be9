// Reads the tables of an MP4 file where libavformat is unsafe, inexact or slow with them.
#pragma once

#include "core/audio/codecs/input_file.h"
#include "core/ops/signal.h"

#include <cstdint>
#include <optional>
#include <string>

namespace sonoloom {

// libavformat fills an index for every packet that the tables claim before it reads any. This throws FileError if they
// claim more than the file could hold. A file of another format passes.
void requirePlausibleMp4Tables(const InputFile& file);

// A track's length in frames at `rate`, without the encoder's delay and padding. libavformat gives it only in the
// movie's units, often milliseconds. None if the track is in fragments or its edit list has several parts.
std::optional<Frames> mp4TrackLength(const InputFile& file, int trackId, int rate);

// Where a track's table of packet sizes lies.
struct Mp4SizeTable {
    std::int64_t offset = 0;
    std::int64_t count = 0;
    std::int64_t commonSize = 0; // If all packets have one size, which then stands in the place of the table.
};

std::optional<Mp4SizeTable> mp4SizeTable(const InputFile& file, int trackId);

// Reads a piece of that table at a time.
class Mp4PacketSizes {
public:
    Mp4PacketSizes(const InputFile& file, const Mp4SizeTable& table) : m_file(&file), m_table(table) {}

    // 0 after the last packet.
    std::int64_t of(std::int64_t packet);

private:
    const InputFile* m_file;
    Mp4SizeTable m_table;
    std::int64_t m_first = -1; // The packet that m_piece starts with.
    std::string m_piece;
};

} // namespace sonoloom
