#include "core/datasets/entry_fields.h"

#include "core/base/text_file.h"
#include "core/datasets/class_lists.h"
#include "core/datasets/columns.h"
#include "core/datasets/field_values.h"

#include <algorithm>

namespace sonoloom {
namespace {

// Those of the fields whose squashed names are among `usual`, in that order.
std::vector<std::string> usualFieldsIn(const Json& values, const std::vector<std::string_view>& usual) {
    std::multimap<std::ptrdiff_t, std::string> ranked;
    for (const auto& [name, value] : values.items())
        if (const auto found = std::ranges::find(usual, squashedName(name)); found != usual.end())
            ranked.emplace(found - usual.begin(), name);
    std::vector<std::string> names;
    names.reserve(ranked.size());
    for (auto& [rank, name] : ranked)
        names.push_back(std::move(name));
    return names;
}

// Several classes stand between commas or semicolons. Empty for a value that names none, such as a one-hot vector.
std::string classNameIn(const Json& value, const std::string& name) {
    const std::optional<std::vector<Json>> items = classItemsIn(value, namesSeveralClasses(name));
    return items && !isClassVector(*items) ? ClassStyle().textOf(*items) : "";
}

} // namespace

const Json& memberOf(const Json& object, std::string_view name) {
    static const Json none;
    const auto found = object.find(name);
    return found != object.end() ? *found : none;
}

std::string scalarText(const Json& value) {
    return value.is_string() ? value.get<std::string>() : value.is_number() ? value.dump() : "";
}

ClipDescriber::ClipDescriber(const ListOptions& options)
    : m_isWanted(options.describesClips), m_keepsFields(options.keepsFields) {
    const GivenColumns given(options.columns);
    m_speakers = given.speakers();
    m_classes = given.classes();
    m_texts = given.texts();
}

void ClipDescriber::describe(ListedClip& clip, EntryFields fields, const std::string& otherSpeakerField) const {
    static const std::vector<std::string_view> usualSpeakers = wordsOf(speakerNames);
    static const std::vector<std::string_view> usualClasses =
        wordsOf("category class classname primarylabel label labelname eventlabel labels eventlabels classes "
                "categories tags scenelabel genre species target classid labelid cls");
    static const std::vector<std::string_view> usualTexts = wordsOf(transcriptNames);
    const auto candidates = [&](const std::vector<std::string>& given, const std::vector<std::string_view>& usual,
                                const std::vector<std::string>& others) {
        std::vector<std::string> names = given.empty() ? usualFieldsIn(fields.values, usual) : given;
        std::erase_if(names,
                      [&](const std::string& name) { return given.empty() && std::ranges::count(others, name); });
        return names;
    };
    std::vector<std::string> speakers = candidates(m_speakers, usualSpeakers, m_classes);
    if (m_speakers.empty() && !otherSpeakerField.empty() && std::ranges::count(m_classes, otherSpeakerField) == 0)
        speakers.push_back(otherSpeakerField);
    for (const std::string& name : speakers)
        if (clip.speaker.empty())
            clip.speaker = scalarText(memberOf(fields.values, name));
    // A class's name is better than its number.
    for (const std::string& name : candidates(m_classes, usualClasses, m_speakers))
        if (std::string own = classNameIn(memberOf(fields.values, name), name);
            !own.empty() && (clip.className.empty() || (parseNumber(clip.className) && !parseNumber(own)))) {
            clip.className = std::move(own);
            fields.classField = name;
        }
    if (!m_keepsFields)
        return;
    for (const std::string& name : candidates(m_texts, usualTexts, {}))
        if (const Json& text = memberOf(fields.values, name);
            fields.text.empty() && text.is_string() && holdsWords(text) && !transcriptLooksTimed(text) &&
            (looksLikeSentence(text, 2) || extensionOfDependentFile(text).empty()))
            fields.text = text.get<std::string>();
    clip.fields = std::make_shared<const EntryFields>(std::move(fields));
}

} // namespace sonoloom
