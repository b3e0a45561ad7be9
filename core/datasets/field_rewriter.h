// Keeps the fields of a list true that its layout does not define: those that the list's makers added.
#pragma once

#include "core/datasets/clip_list.h"
#include "core/datasets/field_names.h"

#include <unordered_map>

namespace sonoloom {

// A field that describes the audio gets its new value where that is known, and stays where the run has not changed what
// it describes. Else it is left out, and reported.
class FieldRewriter {
public:
    FieldRewriter(ListInput input, ListReport& report);

    // For a field whose name does not tell what it holds. What the user says of it comes first.
    void define(const std::string& name, FieldMeaning::Kind kind) {
        m_meanings.emplace(name, FieldMeaning{.kind = kind});
    }

    // Nothing if the field stays as it is, and null if it is left out. A transcript that is left out is empty.
    std::optional<Json> newValue(const std::string& name, const Json& before, const ListedOutput& output);

    // Rewrites the members of `object`, but for those in `known`.
    void rewrite(Json& object, const ListedOutput& output, std::span<const std::string_view> known = {});

private:
    void countTranscriptOf(const ListedOutput& output); // Once for all its fields.
    void noteSentence(const std::string& name);
    FieldMeaning cachedMeaningOf(const std::string& name);
    std::optional<Json> newPath(const std::string& path, const ListedOutput& output) const;
    std::optional<Json> newList(const std::string& name, const Json& before, const ListedOutput& output);

    ListInput m_input;
    ListReport& m_report;
    std::unordered_map<std::string, FieldMeaning> m_meanings;
    std::string m_lastCounted; // The output's path.
};

// The output's length in that unit. Only seconds are not a whole number.
Json lengthIn(TimeUnit unit, const Shape& shape);

// The unit in which `length` is that of `shape`; nothing if there is none.
std::optional<TimeUnit> unitOfLength(double length, const Shape& shape);

} // namespace sonoloom
