// Reads a text file by lines, with any line ending, and takes the words and numbers out of a line.
#pragma once

#include "core/base/diagnostic.h"
#include "core/base/text_stream.h"

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sonoloom {

// Reads a regular file in any encoding that TextStream reads, and never holds it whole. Failures are FileError.
class LineReader {
public:
    // As TextStream::appendTo().
    using TextSource = std::function<bool(std::string& text)>;

    explicit LineReader(const std::filesystem::path& file);

    // The text comes from `source`, and `file` is only named in errors.
    LineReader(std::filesystem::path file, TextSource source) : m_file(std::move(file)), m_source(std::move(source)) {}

    // Without the line ending. False at the end of the file.
    bool next(std::string& line);

    // The same, but a long line comes in parts of 64 KiB. completeLine() appends the remaining parts of the line.
    bool nextPart(std::string& part);
    void completeLine(std::string& line);

    // All lines that are left, each ended by "\n".
    std::string rest();

    // These name the file and the line that was read last.
    Diagnostic diagnostic(std::string_view cause) const;
    [[noreturn]] void fail(std::string_view cause) const;

private:
    bool refill();

    std::filesystem::path m_file;
    TextSource m_source;
    std::string m_buffer;
    std::size_t m_position = 0;
    std::int64_t m_line = 0;
    bool m_withinLine = false;
};

// Throws FileError for a file that is too large to be held in memory.
void requireFitsWhole(const std::filesystem::path& file);

std::string_view trimmed(std::string_view text);

// Takes the first word off `text`, and the spaces after it.
std::string_view takeWord(std::string_view& text);
std::vector<std::string_view> wordsOf(std::string_view text);

// A finite number, with a decimal point or comma.
std::optional<double> parseNumber(std::string_view text);

// The same, or a time such as 1:02:03.5.
std::optional<double> parseSeconds(std::string_view text);

// To a microsecond, without trailing zeros: "1.25".
std::string formatSeconds(double seconds);

} // namespace sonoloom
