#include "core/base/json_records.h"

#include "core/base/text.h"
#include "core/base/text_limits.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <utility>

namespace sonoloom {

JsonRecords::JsonRecords(const std::filesystem::path& file, const std::filesystem::path& copy) : m_reader(file, copy) {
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

bool JsonRecords::readEntry() {
    do {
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
            m_depth += letter == '{' ? 1 : letter == '}' ? -1 : 0;
    } while (m_depth > 0);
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
            record = fromJsonText(line);
            m_offset = m_part.size();
            return true;
        }
        if (m_part[m_offset] != '{')
            m_reader.fail("an entry of the list is not a JSON object");
    }
    if (!readEntry())
        return false;
    record = fromJsonText(std::exchange(m_entry, {}));
    return true;
}

} // namespace sonoloom
