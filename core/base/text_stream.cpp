#include "core/base/text_stream.h"

#include "core/base/characters.h"
#include "core/base/file_error.h"
#include "core/base/fork_safety.h"
#include "core/base/stored_file.h"
#include "core/base/text.h"
#include "core/base/text_limits.h"

#include <fmt/core.h>
#include <zlib.h>

#include <array>
#include <cstdint>
#include <fcntl.h>
#include <iconv.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <utility>

namespace sonoloom {
namespace {

int closeConverter(iconv_t converter) {
    const ForkGuard guard;
    return iconv_close(converter);
}

// zlib reads up to the end of a descriptor, so a member of an archive is copied into memory first.
gzFile openText(const std::filesystem::path& file) {
    gzFile stream = gzopen(file.c_str(), "rbe");
    if (stream != nullptr || errno != ENOTDIR)
        return stream;
    const StoredFile member = StoredFile::open(file);
    if (std::size_t(member.size) > largestWholeTextBytes)
        throw badFile(file, fmt::format("a text in an archive may have at most {}", formatSize(largestWholeTextBytes)));
    const Descriptor copy(memfd_create("member", MFD_CLOEXEC));
    for (off_t place = member.offset, end = place + member.size; place < end;)
        if (const ssize_t copied = sendfile(copy.get(), member.descriptor.get(), &place, std::size_t(end - place));
            copied == 0 || (copied < 0 && errno != EINTR))
            throw readError(file, copied == 0 ? EIO : errno);
    lseek(copy.get(), 0, SEEK_SET);
    return gzdopen(fcntl(copy.get(), F_DUPFD_CLOEXEC, 0), "rb");
}

} // namespace

TextStream::TextStream(std::filesystem::path file)
    : m_file(std::move(file)), m_stream(openText(m_file), gzclose), m_converter(nullptr, closeConverter) {
    if (!m_stream)
        throw readError(m_file);
    readBytes();
    // iconv must be told the encoding. UTF-16 starts with its mark, or with the zero half of an ASCII letter.
    m_bigEndian = m_pending.starts_with("\xfe\xff") || m_pending.starts_with('\0');
    if (m_bigEndian || m_pending.starts_with("\xff\xfe") || m_pending.find('\0') == 1) {
        const ForkGuard guard; // The C library's converters share a lock.
        iconv_t converter = iconv_open("UTF-8", m_bigEndian ? "UTF-16BE" : "UTF-16LE");
        if (reinterpret_cast<std::intptr_t>(converter) == -1)
            throw badFile(m_file, "it is UTF-16, which this system's iconv cannot convert");
        m_converter.reset(converter);
    }
}

bool TextStream::readBytes() {
    std::array<char, 16384> piece;
    // The file may have grown since its end was reached.
    gzclearerr(m_stream.get());
    const int count = gzread(m_stream.get(), piece.data(), piece.size());
    int status = Z_OK;
    gzerror(m_stream.get(), &status);
    if (count < 0 || status != Z_OK)
        throw status == Z_ERRNO ? readError(m_file) : badFile(m_file, "its gzip data is damaged or cut short");
    m_pending.append(piece.data(), std::size_t(count));
    m_readBytes += std::size_t(count);
    if (gzdirect(m_stream.get()) == 0 && m_readBytes > smallGunzippedBytes &&
        m_readBytes / greatestGzipRatio > std::size_t(gzoffset(m_stream.get())))
        throw badFile(m_file, fmt::format("its gzip data expands more than {} times; if that is right, unpack it first",
                                          greatestGzipRatio));
    return count > 0;
}

bool TextStream::appendTo(std::string& text) {
    const std::size_t sizeBefore = text.size();
    const bool readMore = readBytes();
    if (!m_converter)
        text += std::exchange(m_pending, {});
    char* input = m_pending.data();
    std::size_t inputBytes = m_pending.size();
    for (int failure = 0; inputBytes > 0 && failure != EINVAL;) { // After EINVAL, a cut character waits for its end.
        std::array<char, 16384> converted;
        char* output = converted.data();
        std::size_t roomBytes = converted.size();
        failure = iconv(m_converter.get(), &input, &inputBytes, &output, &roomBytes) == std::size_t(-1) ? errno : 0;
        text.append(converted.data(), output);
        // Windows allows half a surrogate pair in a file name. It passes as stray bytes, as any other bad text does.
        if (failure == EILSEQ) {
            text += utf8Of(std::uint8_t(input[m_bigEndian ? 0 : 1]) << 8 | std::uint8_t(input[m_bigEndian ? 1 : 0]));
            input += 2;
            inputBytes -= 2;
        }
    }
    m_pending.erase(0, m_pending.size() - inputBytes);
    return readMore || text.size() > sizeBefore;
}

std::filesystem::path requireRegularFile(const std::filesystem::path& file) {
    if (std::error_code problem; !std::filesystem::is_regular_file(file, problem) && !StoredFile::openIfMember(file))
        throw problem ? readError(file, problem.value()) : badFile(file, "cannot be read: it is not a regular file");
    return file;
}

std::string readTextFile(const std::filesystem::path& file, std::size_t mostBytes, std::string_view kind) {
    std::string text;
    for (TextStream stream(file); stream.appendTo(text);)
        if (text.size() > mostBytes)
            throw badFile(file, fmt::format("{} may have at most {}", kind, formatSize(mostBytes)));
    return text.starts_with(byteOrderMark) ? text.substr(byteOrderMark.size()) : text;
}

} // namespace sonoloom
