// Keeps the fields of a list true that its layout does not define: those that the list's makers added.
#pragma once

#include "core/datasets/class_lists.h"
#include "core/datasets/clip_list.h"
#include "core/datasets/field_names.h"

#include <nlohmann/json.hpp>

#include <unordered_map>

namespace sonoloom {

// How a list holds the classes of an output whose chain takes partners.
enum class ClassForm {
    List,          // Always a JSON list, for readers that need one type in all entries.
    ListIfSeveral, // For those that read each entry alone.
    Cell,
    TypedCell, // Numbers stand in brackets, so that a reader takes no cell for a number and the next for text.
};

// A field that describes the audio gets its new value where that is known, and stays where the run has not changed what
// it describes. Else it is left out, and reported. Where partners are heard, transcripts are joined, classes are
// united, and any other field stays only if they all have the same value.
class FieldRewriter {
public:
    // Each is null if it is left out.
    struct Classes {
        Json value;
        Json weights;
    };

    FieldRewriter(ListInput input, ListReport& report, ClassForm form = ClassForm::List);

    // For a field whose name does not tell what it holds. What the user says of it comes first.
    void define(const std::string& name, FieldMeaning::Kind kind);

    // Nothing if the field stays as it is, and null if it is left out. A transcript that is left out is empty.
    std::optional<Json> newValue(const std::string& name, const Json& before, const ListedOutput& output);

    // Rewrites the members of `object`, but for those in `known`. It puts their weights after its classes.
    void rewrite(Json& object, const ListedOutput& output, std::span<const std::string_view> known = {});

    // The same where the audio lies beside the object, under the name `audio`. A member that names it follows it.
    void rewriteExample(Json& object, const ListedOutput& output, const std::string& audio);

    bool isClass(const std::string& name);
    bool isSpeaker(const std::string& name) { return roleOf(name).isSpeaker; }

    // Call it with some of a column's cells, since one with a single class does not show how several are written.
    void learnClassStyle(const std::string& name, const Json& value);

    // For a member of `entry`. Nothing unless it holds classes to which partners or events may add; newValue() has the
    // answer then.
    std::optional<Classes> newClasses(const Json& entry, const std::string& name, const ListedOutput& output);

private:
    struct Role {
        FieldMeaning meaning;
        bool isKept = false;       // By the user's wish.
        bool isTranscript = false; // A plain one, for which another layout's can stand in.
        bool isCount = false;      // Of what a transcript holds.
        bool countsSpeakers = false;
        bool isSpeaker = false;
        bool isClass = false;
    };

    Role roleOf(const std::string& name);
    void countTranscriptOf(const ListedOutput& output); // Once for all its fields.
    void noteOnce(std::string message);
    void noteSentence(const std::string& name);
    std::optional<Json> newValueOfClip(const std::string& name, const Json& before, const ListedOutput& output);
    std::optional<Json> newPath(const std::string& path, const ListedOutput& output) const;
    std::optional<Json> newList(const std::string& name, const Json& before, const ListedOutput& output);

    std::optional<Json> newValueWithPartners(const std::string& name, const Json& before, const ListedOutput& output);
    std::optional<Json> joinedTranscript(const std::string& name, const Json& before, const ListedOutput& output);
    bool isTrueOfPartners(const std::string& name, const Json& value, const ListedOutput& output);

    // What a partner has in place of the object that is being rewritten, and of one of its members. Null if nothing.
    const Json& likeObjectOf(const ListedSource& partner) const;
    const Json& likeValueOf(const ListedSource& partner, const std::string& name) const;

    ListInput m_input;
    ListReport& m_report;
    ClassForm m_classForm;
    std::unordered_map<std::string, Role> m_roles;
    std::unordered_map<std::string, ClassStyle> m_classStyles;
    std::vector<std::string> m_parents; // The names of the objects that the one being rewritten lies in.
    std::string m_lastCounted;          // The output's path and id.
};

// "label_weights" for "label".
std::string weightsFieldOf(const std::string& name);

// The output's length in that unit. Only seconds are not a whole number.
Json lengthIn(TimeUnit unit, const Shape& shape);

// The unit in which `length` is that of `shape`; nothing if there is none.
std::optional<TimeUnit> unitOfLength(double length, const Shape& shape);

} // namespace sonoloom
