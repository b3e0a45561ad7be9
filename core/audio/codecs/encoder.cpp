#include "core/audio/codecs/encoder.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <unistd.h>

namespace sonoloom {

void EncoderSetup::limitChannels(std::string_view format, int most) const {
    if (shape.rows > most)
        fail(fmt::format("{} holds at most {} channels, not {}; choose WAV", format, most, shape.rows));
}

void EncoderSetup::requireSamples() const {
    if (shape.frames == 0)
        fail("this format cannot hold a clip with no samples; choose WAV or FLAC");
}

void appendLittleEndian(std::string& bytes, std::int64_t number, int width) {
    for (int index = 0; index < width; ++index)
        bytes += char(number >> (8 * index));
}

bool OutputCursor::writeBuffer() noexcept {
    try {
        if (!m_failure)
            m_file->write(m_buffer);
    } catch (...) {
        m_failure = std::current_exception();
    }
    m_buffer.clear();
    return !m_failure;
}

bool OutputCursor::write(const void* bytes, std::size_t count) noexcept {
    m_buffer.append(static_cast<const char*>(bytes), count);
    m_position += std::int64_t(count);
    m_size = std::max(m_size, m_position);
    return m_buffer.size() < 48 * kibibyte || writeBuffer();
}

std::int64_t OutputCursor::seek(std::int64_t offset, int whence) noexcept {
    const std::int64_t target = offset + (whence == SEEK_CUR ? m_position : whence == SEEK_END ? m_size : 0);
    if (target != m_position && (!writeBuffer() || lseek(m_file->descriptor(), target, SEEK_SET) < 0))
        return -1;
    m_position = target;
    return target;
}

void OutputCursor::check() const {
    if (m_failure)
        std::rethrow_exception(m_failure);
}

void OutputCursor::flush() {
    writeBuffer();
    check();
}

} // namespace sonoloom
