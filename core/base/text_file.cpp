#include "core/base/text_file.h"

#include "core/base/file_error.h"
#include "core/base/text.h"
#include "core/base/text_limits.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

namespace sonoloom {
namespace {

constexpr std::string_view spaces = " \t\r\n\v\f";

std::string tooLargeCause() {
    return fmt::format("a TextGrid or a transcript may have at most {}", formatSize(largestWholeTextBytes));
}

} // namespace

LineReader::LineReader(const std::filesystem::path& file)
    : LineReader(file, [stream = std::make_shared<TextStream>(requireRegularFile(file))](std::string& text) {
          return stream->appendTo(text);
      }) {}

bool LineReader::refill() {
    m_buffer.erase(0, std::exchange(m_position, 0));
    try {
        return m_source(m_buffer);
    } catch (const FileError& error) {
        fail(error.diagnostic().message); // Adds the line.
    }
}

bool LineReader::nextPart(std::string& part) {
    constexpr std::size_t partBytes = 65536;
    const auto endsLine = [](char letter) { return letter == '\n' || letter == '\r'; };
    std::size_t length = 0;
    // The buffer must hold one byte past the line's end, to tell CR from CR LF.
    do {
        const auto start = m_buffer.begin() + std::ptrdiff_t(m_position);
        length = std::size_t(std::find_if(start + std::ptrdiff_t(length), m_buffer.end(), endsLine) - start);
    } while (length <= partBytes && m_position + length + 1 >= m_buffer.size() && refill());
    if (m_position == m_buffer.size())
        return false;
    const bool startsLine = !std::exchange(m_withinLine, length > partBytes);
    std::string_view text = std::string_view(m_buffer).substr(m_position, std::min(length, partBytes));
    m_position += text.size();
    if (!m_withinLine)
        m_position = std::min(m_buffer.size(), m_position + (m_buffer.compare(m_position, 2, "\r\n") == 0 ? 2 : 1));
    m_line += startsLine ? 1 : 0;
    // Files that were concatenated have byte-order marks in the middle.
    while (startsLine && text.starts_with(byteOrderMark))
        text.remove_prefix(byteOrderMark.size());
    if (text.find('\0') != std::string_view::npos)
        fail("it holds binary data, not text");
    part = text;
    return true;
}

void LineReader::completeLine(std::string& line) {
    for (std::string part; m_withinLine && nextPart(part); line += part)
        if (line.size() + part.size() > longestLineBytes)
            fail(fmt::format("a line may have at most {}", formatSize(longestLineBytes)));
}

bool LineReader::next(std::string& line) {
    if (!nextPart(line))
        return false;
    completeLine(line);
    return true;
}

std::string LineReader::rest() {
    requireFitsWhole(m_file);
    std::string text;
    for (std::string line; next(line); text.append(line).push_back('\n'))
        if (text.size() + line.size() > largestWholeTextBytes)
            fail(tooLargeCause());
    return text;
}

Diagnostic LineReader::diagnostic(std::string_view cause) const {
    return {.code = Diagnostic::Code::BadFile, .file = m_file.string(), .line = m_line, .message = std::string(cause)};
}

void LineReader::fail(std::string_view cause) const {
    throw FileError(diagnostic(cause));
}

void requireFitsWhole(const std::filesystem::path& file) {
    std::error_code unknown;
    if (const auto bytes = std::filesystem::file_size(file, unknown); !unknown && bytes > largestWholeTextBytes)
        throw badFile(file, tooLargeCause());
}

std::string_view trimmed(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
    return text.substr(0, text.find_last_not_of(spaces) + 1);
}

std::string_view takeWord(std::string_view& text) {
    text = trimmed(text);
    const std::string_view word = text.substr(0, text.find_first_of(spaces));
    text = trimmed(text.substr(word.size()));
    return word;
}

std::vector<std::string_view> wordsOf(std::string_view text) {
    std::vector<std::string_view> words;
    for (std::string_view word = takeWord(text); !word.empty(); word = takeWord(text))
        words.push_back(word);
    return words;
}

std::optional<double> parseNumber(std::string_view text) {
    std::string digits(trimmed(text));
    std::ranges::replace(digits, ',', '.');
    const char* end = digits.data() + digits.size();
    double number = 0;
    const auto parsed = std::from_chars(digits.data() + (digits.starts_with('+') ? 1 : 0), end, number);
    return parsed.ec == std::errc() && parsed.ptr == end && std::isfinite(number) ? std::optional(number)
                                                                                  : std::nullopt;
}

std::optional<double> parseSeconds(std::string_view text) {
    const std::size_t colon = text.rfind(':');
    if (colon == std::string_view::npos)
        return parseNumber(text);
    if (std::ranges::count(text, ':') > 2)
        return std::nullopt;
    const auto minutes = parseSeconds(text.substr(0, colon));
    const auto seconds = parseNumber(text.substr(colon + 1));
    const double sum = minutes && seconds ? *minutes * 60 + *seconds : NAN;
    return std::isfinite(sum) ? std::optional(sum) : std::nullopt;
}

std::string formatSeconds(double seconds) {
    std::string text = fmt::format("{:.6f}", seconds + 0.0);
    text.erase(std::max(text.find_last_not_of('0'), text.find('.') + 1) + 1);
    return text;
}

} // namespace sonoloom
