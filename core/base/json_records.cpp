#include "core/base/json_records.h"

#include "core/base/text.h"
#include "core/base/text_limits.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <utility>

namespace sonoloom {

Json recordFrom(std::string_view text) {
    if (Json record = fromJsonText(text); !record.is_discarded())
        return record;
    std::string plain;
    for (bool inString = false; !text.empty();) {
        std::size_t length = inString && text.starts_with('\\') ? 2 : 1;
        inString = inString != text.starts_with('"');
        bool isNumber = false;
        for (const std::string_view word : {"NaN", "Infinity", "-Infinity"})
            if (!inString && text.starts_with(word)) {
                length = word.size();
                isNumber = true;
            }
        plain += isNumber ? "null" : text.substr(0, length);
        text.remove_prefix(std::min(length, text.size()));
    }
    return fromJsonText(plain);
}

JsonRecords::JsonRecords(LineReader reader) : m_reader(std::move(reader)) {
    m_isList = skipToText() && m_part[m_offset] == '[';
}

bool JsonRecords::skipToText() {
    while ((m_offset = m_part.find_first_not_of(m_isList ? " \t[,]" : " \t", m_offset)) == std::string::npos) {
        m_offset = 0;
        m_part.clear();
        if (!m_reader.nextPart(m_part))
            return false;
    }
    return true;
}

// A member ends with the comma or the brace that follows it.
bool JsonRecords::readEntry(bool isMember) {
    for (bool isWhole = false; !isWhole;) {
        for (; m_offset >= m_part.size(); m_offset = 0)
            if (!m_reader.nextPart(m_part))
                return false;
        if (m_entry.size() >= longestLineBytes)
            m_reader.fail(fmt::format("an entry may have at most {}", formatSize(longestLineBytes)));
        const char letter = m_part[m_offset++];
        m_entry += letter;
        if (std::exchange(m_escaped, false))
            continue;
        if (m_inString && letter == '\\')
            m_escaped = true;
        else if (letter == '"')
            m_inString = !m_inString;
        else if (!m_inString)
            m_depth += letter == '{' || (isMember && letter == '[')   ? 1
                       : letter == '}' || (isMember && letter == ']') ? -1
                                                                      : 0;
        isWhole = isMember ? m_depth < 0 || (m_depth == 0 && !m_inString && letter == ',') : m_depth <= 0;
    }
    return true;
}

bool JsonRecords::next(Json& record) {
    if (nextComplete(record))
        return true;
    if (!m_entry.empty())
        m_reader.fail("the JSON ends in the middle of an entry");
    return false;
}

bool JsonRecords::nextComplete(Json& record) {
    if (m_entry.empty()) {
        if (!skipToText())
            return false;
        if (!m_isList)
            m_reader.completeLine(m_part);
        // A record on one line is parsed without matching its braces, so that a broken one does not swallow the next.
        if (const auto line = trimmed(std::string_view(m_part).substr(m_offset)); !m_isList && line != "{") {
            record = recordFrom(line);
            m_offset = m_part.size();
            return true;
        }
        if (m_part[m_offset] != '{')
            m_reader.fail("an entry of the list is not a JSON object");
    }
    if (!readEntry())
        return false;
    record = recordFrom(std::exchange(m_entry, {}));
    return true;
}

bool JsonRecords::nextMember(Json& member) {
    if (m_depth < 0 && skipToText())
        m_reader.fail("more text follows the end of the JSON object");
    if (m_depth < 0 || (!m_inObject && (m_isList || !skipToText() || m_part[m_offset++] != '{')))
        return false;
    m_inObject = true;
    if (!readEntry(/*isMember=*/true))
        m_reader.fail("the JSON ends in the middle of an entry");
    m_entry.back() = '}';
    member = recordFrom('{' + std::exchange(m_entry, {}));
    return member.is_discarded() || !member.empty();
}

} // namespace sonoloom
