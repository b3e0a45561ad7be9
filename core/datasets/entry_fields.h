// What a list says of an entry, in one form for all layouts, so that a clip can be mixed with those of any other list.
#pragma once

#include "core/datasets/clip_list.h"

#include <nlohmann/json.hpp>

#include <optional>

namespace sonoloom {

struct EntryFields {
    // A row of a table of events.
    struct Event {
        Span span;
        std::string label;
        Json values;
    };

    Json values = Json::object(); // By their names. A table's are all text.
    std::string text;             // Its main transcript.
    std::string classField;       // The name of the value that ListedClip::className comes from.
    std::optional<std::vector<Event>> events;
    Json supervisions; // Of a lhotse cut.
};

// Null if there is no such member.
const Json& memberOf(const Json& object, std::string_view name);

// Text as it is, and a number as JSON writes it. Empty for any other value.
std::string scalarText(const Json& value);

// Finds an entry's speaker, class and transcript among its fields: those that the user names, else by the usual names.
class ClipDescriber {
public:
    // Throws UsageError.
    explicit ClipDescriber(const ListOptions& options);

    // Whether the list's reader is asked to describe its entries.
    explicit operator bool() const { return m_isWanted; }

    // `otherSpeakerField` names the speaker if no usual field does, and the user has not called it a class.
    void describe(ListedClip& clip, EntryFields fields, const std::string& otherSpeakerField = {}) const;

private:
    bool m_isWanted;
    bool m_keepsFields;
    std::vector<std::string> m_speakers; // These three are the user's.
    std::vector<std::string> m_classes;
    std::vector<std::string> m_texts;
};

} // namespace sonoloom
