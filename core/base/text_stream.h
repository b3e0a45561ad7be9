// Turns a file's bytes into text. Every text file that Sonoloom reads comes through here.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

struct gzFile_s;

namespace sonoloom {

inline constexpr std::string_view byteOrderMark = "\xef\xbb\xbf";

// zlib unpacks gzip, and iconv turns UTF-16 into UTF-8. Other bytes pass as they are, because a list must be able to
// name any file. Line endings and byte-order marks are kept. Failures are FileError.
class TextStream {
public:
    // Opening a pipe waits for its writer.
    explicit TextStream(std::filesystem::path file);

    // Appends a few kilobytes. False at the end of the file; if the file grows, a later call goes on.
    bool appendTo(std::string& text);

private:
    bool readBytes();

    std::filesystem::path m_file;
    std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> m_stream;
    std::unique_ptr<void, int (*)(void*)> m_converter; // Null unless the file is UTF-16.
    bool m_bigEndian = false;
    std::string m_pending; // Read, and not yet handed out.
    std::size_t m_readBytes = 0;
};

// Returns `file`. Throws FileError for a folder, and for a pipe or a device, on which a reader could wait for ever.
std::filesystem::path requireRegularFile(const std::filesystem::path& file);

// A whole file or pipe, without its byte-order mark. `kind` completes "... may have at most 16 MiB".
std::string readTextFile(const std::filesystem::path& file, std::size_t mostBytes, std::string_view kind);

} // namespace sonoloom
