// Corrects an Ogg file as libvorbisfile or libopusfile reads it. They take lengths and positions from the pages'
// granule positions, which FFmpeg and stream recorders derive from time stamps, so that they stray from the audio.
#pragma once

#include "core/audio/codecs/index_cache.h"
#include "core/audio/codecs/input_file.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace sonoloom {

struct OggRepairs final : FileIndex {
    struct Patch {
        std::int64_t offset = 0;
        std::array<unsigned char, 20> bytes{}; // As long as a page header from its granule position to its checksum.
    };

    std::vector<Patch> patches; // In order. There are none for most files.
    double gapSeconds = 0;      // How much longer the file says that it is than its packets are.

    // Vorbis that was cut without decoding has frames before time 0. libvorbis drops at most a packet of them, so the
    // corrected file keeps them all, for the reader to skip.
    std::int64_t leadFrames = 0;

    // The file is Opus with mapping family 255, which names no loudspeakers. libopusfile takes only families 0 and 1,
    // so it is shown family 1, which is decoded in the same way.
    bool discreteChannels = false;

    std::size_t bytes() const override { return sizeof *this + patches.capacity() * sizeof(Patch); }
};

// A FileCursor that reads the corrected file.
class OggCursor {
public:
    // Counts the frames in every packet, once for each file. Nothing is decoded.
    explicit OggCursor(const InputFile& file);

    const OggRepairs& repairs() const { return *m_repairs; }

    std::int64_t read(void* target, std::size_t bytes) noexcept;
    std::int64_t seek(std::int64_t offset, int whence) noexcept { return m_cursor.seek(offset, whence); }
    std::int64_t position() const { return m_cursor.position; }

    static OggCursor& of(void* handle) { return *static_cast<OggCursor*>(handle); }

private:
    FileCursor m_cursor;
    std::shared_ptr<const OggRepairs> m_repairs;
};

} // namespace sonoloom
