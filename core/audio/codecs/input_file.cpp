#include "core/audio/codecs/input_file.h"

#include "core/base/file_error.h"
#include "core/base/hash.h"
#include "core/base/stored_file.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <sys/stat.h>
#include <unistd.h>

namespace sonoloom {

InputFile::InputFile(std::filesystem::path path, std::stop_token stop)
    : m_path(std::move(path)), m_stop(std::move(stop)) {
    StoredFile file = StoredFile::open(m_path);
    if (!S_ISREG(file.status.st_mode))
        fail(S_ISDIR(file.status.st_mode) ? "it is a folder, not a file" : "it is not a regular file");
    m_descriptor = std::move(file.descriptor);
    m_start = file.offset;
    m_size = file.size;
    m_stamp = file.stamp;
    m_settled = sonoloom::isSettled(file.status);
    m_contents = {m_head.data(), readAt(0, m_head.data(), m_head.size())};
}

InputFile::InputFile(std::filesystem::path name, std::string_view contents, std::stop_token stop)
    : m_path(std::move(name)), m_contents(contents), m_size(std::ssize(contents)), m_stop(std::move(stop)) {}

std::int64_t InputFile::tryReadAt(std::int64_t offset, void* target, std::size_t bytes) const noexcept {
    if (m_stop.stop_requested()) {
        errno = ECANCELED;
        return -1;
    }
    const std::int64_t wanted = std::min(std::int64_t(bytes), m_size - offset);
    if (wanted > 0 && offset >= 0 && offset + wanted <= std::ssize(m_contents)) {
        std::memcpy(target, m_contents.data() + offset, std::size_t(wanted));
        return wanted;
    }
    // Before a member's start lie other members.
    if (wanted > 0 && offset < 0) {
        errno = m_readError = EINVAL;
        return -1;
    }
    std::int64_t done = 0;
    while (done < wanted) {
        const ssize_t got = pread(m_descriptor.get(), static_cast<char*>(target) + done, std::size_t(wanted - done),
                                  m_start + offset + done);
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR) {
            m_readError = errno;
            return -1;
        }
        done += std::max<ssize_t>(got, 0);
    }
    return done;
}

std::size_t InputFile::readAt(std::int64_t offset, void* target, std::size_t bytes) const {
    const std::int64_t got = tryReadAt(offset, target, bytes);
    if (got < 0)
        requireNoFailedRead();
    return std::size_t(got);
}

std::string InputFile::bytesAt(std::int64_t offset, std::size_t bytes) const {
    std::string text(bytes, '\0');
    text.resize(readAt(offset, text.data(), bytes));
    return text;
}

std::uint64_t InputFile::fingerprint() const {
    std::uint64_t hash = stableHash(head(), std::uint64_t(size()));
    std::array<char, 1024> bytes{};
    const std::int64_t lastPlace = std::max<std::int64_t>(size() - std::int64_t(bytes.size()), 0);
    for (const std::int64_t place : {lastPlace / 2, lastPlace})
        hash = stableHash({bytes.data(), readAt(place, bytes.data(), bytes.size())}, hash);
    return hash;
}

void InputFile::fail(std::string_view cause) const {
    requireNoFailedRead();
    throw badFile(m_path, cause);
}

void InputFile::requireNoFailedRead() const {
    if (m_stop.stop_requested())
        throw Cancelled();
    if (m_readError != 0)
        throw readError(m_path, m_readError);
}

std::int64_t FileCursor::read(void* target, std::size_t bytes) noexcept {
    const std::int64_t got = file->tryReadAt(position, target, bytes);
    position += std::max<std::int64_t>(got, 0);
    return got;
}

std::int64_t FileCursor::seek(std::int64_t offset, int whence) noexcept {
    const std::int64_t origin = whence == SEEK_CUR ? position : whence == SEEK_END ? file->size() : 0;
    if (offset < -origin || offset > INT64_MAX / 2 - origin)
        return -1;
    position = origin + offset;
    return position;
}

} // namespace sonoloom
