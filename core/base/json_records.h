// Reads a file of JSON records, one at a time.
#pragma once

#include "core/base/json_text.h"
#include "core/base/text_file.h"

namespace sonoloom {

// As fromJsonText(). Python writes NaN and Infinity, which JSON does not have; they are read as null.
Json recordFrom(std::string_view text);

// Gives the lines of a JSON Lines file, or the entries of a file that is one JSON list. It never holds the whole file.
class JsonRecords {
public:
    explicit JsonRecords(const std::filesystem::path& file) : JsonRecords(LineReader(file)) {}
    explicit JsonRecords(LineReader reader);

    // A record that is not JSON is given as a discarded value. False at the end. Throws FileError.
    bool next(Json& record);

    // The same for a file that may still grow. It also returns false if the last entry is incomplete, and a later call
    // goes on with that entry.
    bool nextComplete(Json& record);

    // For a file that is one JSON object: its next member, as an object with that one key. Call only this or only the
    // two above. A member that is not JSON is given as a discarded value.
    bool nextMember(Json& member);

    bool isList() const { return m_isList; }
    const LineReader& reader() const { return m_reader; }

private:
    bool skipToText();
    bool readEntry(bool isMember = false);

    LineReader m_reader;
    std::string m_part; // A part of a line, since a whole list may stand on one line.
    std::size_t m_offset = 0;
    bool m_isList = false;
    std::string m_entry; // The entry that is being read.
    int m_depth = 0;
    bool m_inString = false;
    bool m_escaped = false;
    bool m_inObject = false; // The opening brace of the whole file has been read.
};

} // namespace sonoloom
