#include "core/base/tar_writer.h"

#include "core/base/file_error.h"
#include "core/base/tar_index.h"
#include "core/base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <unistd.h>

namespace sonoloom {
namespace {

constexpr std::size_t tarBufferBytes = 256 * kibibyte;

std::string paddingAfter(std::int64_t size) {
    std::string zeros(std::size_t(-size & (tarBlockBytes - 1)), '\0');
    return zeros;
}

// The length at the start of a record counts its own digits.
std::string paxRecord(std::string_view key, std::string_view value) {
    const std::string rest = fmt::format(" {}={}\n", key, value);
    const std::size_t digits = std::to_string(rest.size() + std::to_string(rest.size()).size()).size();
    return std::to_string(rest.size() + digits) + rest;
}

// The owner is root and the time is 1970, so that they are the same in every run.
std::string ustarHeader(std::string_view name, std::int64_t size, char type) {
    std::string header(tarBlockBytes, '\0');
    const auto put = [&](std::size_t place, std::string_view text) { header.replace(place, text.size(), text); };
    put(0, name);
    put(100, "0000644");
    put(108, "0000000");
    put(116, "0000000");
    put(124, fmt::format("{:011o}", size));
    put(136, "00000000000");
    put(148, "        ");
    header[156] = type;
    put(257, "ustar");
    put(263, "00");
    const int sum = std::accumulate(header.begin(), header.end(), 0,
                                    [](int before, char byte) { return before + static_cast<unsigned char>(byte); });
    put(148, fmt::format("{:06o}", sum) + '\0');
    return header;
}

std::string headersOfMember(std::string_view name, std::int64_t size) {
    constexpr std::size_t longestName = 100;
    const bool isTooLarge = size >= std::int64_t{8 * gibibyte};
    const std::string records = (name.size() > longestName ? paxRecord("path", name) : "") +
                                (isTooLarge ? paxRecord("size", std::to_string(size)) : "");
    const std::string header = ustarHeader(name.substr(0, longestName), isTooLarge ? 0 : size, '0');
    return records.empty() ? header
                           : ustarHeader("././@PaxHeader", std::ssize(records), 'x') + records +
                                 paddingAfter(std::ssize(records)) + header;
}

} // namespace

TarWriter::TarWriter(int descriptor, std::int64_t offset, std::filesystem::path file, std::stop_token stop)
    : m_descriptor(descriptor), m_offset(offset), m_file(std::move(file)), m_stop(std::move(stop)) {}

std::int64_t TarWriter::storedBytes(std::string_view name, std::int64_t size) {
    return std::ssize(headersOfMember(name, size)) + size + std::ssize(paddingAfter(size));
}

void TarWriter::add(std::string_view name, std::string_view content) {
    append(headersOfMember(name, std::ssize(content)));
    append(content);
    append(paddingAfter(std::ssize(content)));
}

void TarWriter::add(std::string_view name, FileRange content) {
    append(headersOfMember(name, content.size));
    append(content);
    append(paddingAfter(content.size));
}

void TarWriter::append(std::string_view bytes) {
    m_buffer += bytes;
    if (m_buffer.size() >= tarBufferBytes)
        flush();
}

void TarWriter::append(FileRange bytes) {
    while (bytes.size > 0) {
        const std::size_t start = m_buffer.size();
        m_buffer.resize(std::min(start + std::size_t(bytes.size), tarBufferBytes));
        const ssize_t got = pread(bytes.descriptor, &m_buffer[start], m_buffer.size() - start, bytes.offset);
        if (got == 0)
            throw unwritable<StorageError>(m_file, "a file that goes into it changed while it was read");
        if (got < 0 && errno != EINTR)
            throw writeError(m_file);
        const ssize_t done = std::max<ssize_t>(got, 0);
        m_buffer.resize(start + std::size_t(done));
        bytes = {bytes.descriptor, bytes.offset + done, bytes.size - done};
        if (m_buffer.size() >= tarBufferBytes)
            flush();
    }
}

void TarWriter::flush() {
    if (m_stop.stop_requested())
        throw Cancelled();
    for (std::string_view left = m_buffer; !left.empty();) {
        const ssize_t written = pwrite(m_descriptor, left.data(), left.size(), m_offset);
        if (written < 0 && errno != EINTR)
            throw writeError(m_file);
        left.remove_prefix(std::size_t(std::max<ssize_t>(written, 0)));
        m_offset += std::max<ssize_t>(written, 0);
    }
    m_buffer.clear();
}

void TarWriter::finish() {
    append(std::string(2 * tarBlockBytes, '\0'));
    flush();
}

} // namespace sonoloom
