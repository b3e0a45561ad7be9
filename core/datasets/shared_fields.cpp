// The part of FieldRewriter that joins the transcripts of an output's clips, and keeps what else is true of them all.
#include "core/datasets/entry_fields.h"
#include "core/datasets/field_rewriter.h"
#include "core/datasets/field_values.h"
#include "core/datasets/kaldi_tables.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace sonoloom {
namespace {

// A table has text where JSON has a number.
bool saysTheSame(const Json& one, const Json& other) {
    return one == other || (!scalarText(one).empty() && scalarText(one) == scalarText(other));
}

// Text, or a list of words or tokens. False if `part` is neither, or is not of the kind that `joined` is.
bool appendTranscript(Json& joined, const Json& part) {
    if (part.type() != joined.type() || transcriptLooksTimed(part) || !holdsWords(part) || part.empty())
        return false;
    if (part.is_string()) {
        auto& text = joined.get_ref<std::string&>();
        const auto& words = part.get_ref<const std::string&>();
        text += (text.empty() ? "" : " ") + words;
        // Two lists that are written into cells would not make one.
        return !words.starts_with("['") && !words.starts_with("[\"");
    }
    joined.insert(joined.end(), part.begin(), part.end());
    return std::ranges::all_of(part, &Json::is_string);
}

} // namespace

const Json& FieldRewriter::likeObjectOf(const ListedSource& partner) const {
    static const Json none;
    const Json* object = partner.entry && partner.entry->fields ? &partner.entry->fields->values : &none;
    for (const std::string& name : m_parents)
        object = &memberOf(*object, name);
    return *object;
}

const Json& FieldRewriter::likeValueOf(const ListedSource& partner, const std::string& name) const {
    const Json& object = likeObjectOf(partner);
    return memberOf(object, object.contains(name) ? name : fieldOfKaldiTable(name));
}

std::optional<Json> FieldRewriter::joinedTranscript(const std::string& name, const Json& before,
                                                    const ListedOutput& output) {
    if (!before.is_string() && !before.is_array())
        return std::nullopt;
    Json joined(before.type());
    for (const ListedSource& source : output.clips) {
        Json part = source.isOwn ? before : likeValueOf(source, name);
        if (part.is_null() && roleOf(name).isTranscript && source.entry && source.entry->fields)
            part = source.entry->fields->text;
        if ((source.isOwn ? output.changes.words : !source.keepsWords) || !appendTranscript(joined, part))
            return std::nullopt;
    }
    return joined;
}

bool FieldRewriter::isTrueOfPartners(const std::string& name, const Json& value, const ListedOutput& output) {
    const auto own = std::ranges::find_if(output.clips, &ListedSource::isOwn);
    const bool isSpeaker = roleOf(name).isSpeaker;
    return std::ranges::all_of(output.clips, [&](const ListedSource& source) {
        const Json& like = likeValueOf(source, name);
        if (source.isOwn || !like.is_null() || !isSpeaker || !source.entry)
            return source.isOwn || saysTheSame(value, like);
        // Another layout has another name for the field.
        return !source.entry->speaker.empty() && own != output.clips.end() && own->speaker == source.speaker;
    });
}

std::optional<Json> FieldRewriter::newValueWithPartners(const std::string& name, const Json& before,
                                                        const ListedOutput& output) {
    const Role role = roleOf(name);
    const bool isSentence = looksLikeSentence(before, 2);
    const bool isPath = !isSentence && !extensionOfDependentFile(before).empty();
    const bool isText =
        role.meaning.kind == FieldMeaning::Kind::Text || (isSentence && squashedName(name) == "utterance");
    if (role.isKept || before.is_null() || isEmptyText(before))
        return std::nullopt;
    std::optional<Json> after;
    if (role.isCount) {
        const bool isKnown = role.countsSpeakers && output.isConversation && quantityIn(before) <= 1.0;
        after = isKnown ? Json(output.speakerCount()) : Json();
    } else if (isText && !isPath) {
        if (!holdsWords(before))
            return std::nullopt;
        after = joinedTranscript(name, before, output).value_or(Json());
        if (after->is_null() && before.is_string()) {
            countTranscriptOf(output);
            return "";
        }
    } else if (after = newValueOfClip(name, before, output); !after && !isTrueOfPartners(name, before, output)) {
        after = Json();
    }
    if (after && after->is_null())
        m_report.leaveOut(name);
    return after;
}

} // namespace sonoloom
