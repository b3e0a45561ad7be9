#include "core/datasets/field_rewriter.h"

#include "core/audio/audio_folder.h"
#include "core/base/text_file.h"
#include "core/datasets/columns.h"
#include "core/datasets/field_values.h"
#include "core/datasets/file_names.h"
#include "core/datasets/kaldi_tables.h"
#include "core/datasets/list_readers.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

namespace sonoloom {
namespace {

using Kind = FieldMeaning::Kind;

std::optional<Json> leftOutIf(bool isStale) {
    return isStale ? std::optional(Json()) : std::nullopt;
}

bool changesRate(const ListedOutput& output) {
    return output.sourceShape.rate != 0 && output.sourceShape.rate != output.shape.rate;
}

bool areStale(const Json& times, TimeUnit unit, const ListedOutput& output) {
    return output.changes.timing || (changesRate(output) && mayCountSamples(times, unit));
}

std::optional<Json> newTimes(const Json& before, TimeUnit unit, const ListedOutput& output) {
    const double clipSeconds = output.entry->excerpt.startSeconds + output.sourceShape.seconds();
    return leftOutIf(mayBeTimes(before, unit, output.sourceShape.rate > 0 ? clipSeconds : INFINITY) &&
                     areStale(before, unit, output));
}

std::optional<Json> newLength(const Json& before, TimeUnit unit, const ListedOutput& output) {
    const std::optional<double> length = quantityIn(before);
    const std::optional<TimeUnit> found = length ? unitOfLength(*length, output.sourceShape) : std::nullopt;
    if (found)
        return lengthIn(*found, output.shape);
    if (length && unit != TimeUnit::Unstated && unit != TimeUnit::FramesOfAnyLength)
        return lengthIn(unit, output.shape);
    return newTimes(before, unit, output);
}

// An object within an entry may describe other audio, as "noise": {"duration_s": 30} does. Its values then differ from
// the clip's.
bool isOfOtherAudio(FieldMeaning meaning, const Json& before, const Shape& clip) {
    const std::optional<double> number = quantityIn(before);
    if (meaning.kind == Kind::Duration)
        return number && !unitOfLength(*number, clip);
    return meaning.kind == Kind::Rate && number >= lowestFileRate && clip.rate != 0 && number != clip.rate;
}

std::optional<Json> newScalar(FieldMeaning meaning, const Json& before, const ListedOutput& output) {
    if (meaning.mayBeMusical && output.changes.pitch && namesMusicalPitch(before))
        return Json();
    const std::optional<double> number = quantityIn(before);
    switch (meaning.kind) {
    case Kind::Duration:
        if (meaning.isOfClip)
            return newLength(before, meaning.unit, output);
        [[fallthrough]];
    case Kind::Start:
    case Kind::End:
    case Kind::Time:
        return newTimes(before, meaning.unit, output);
    case Kind::OutputSeconds:
        return output.shape.seconds();
    case Kind::Rate:
        return number >= lowestFileRate ? std::optional<Json>(output.shape.rate)
                                        : leftOutIf(output.changes.timing || changesRate(output));
    case Kind::Channels:
        return number ? std::optional<Json>(output.shape.rows)
                      : leftOutIf(output.shape.rows != output.sourceShape.rows);
    case Kind::FileBytes: {
        std::error_code unknown;
        const std::uintmax_t bytes = std::filesystem::file_size(output.absolutePath, unknown);
        return unknown ? Json() : Json(bytes);
    }
    case Kind::Format: {
        const std::string text = before.is_string() ? lowerCase(before.get<std::string>()) : "";
        const std::string extension = extensionOf(output.absolutePath);
        return isAudioExtension(text)         ? std::optional<Json>(extension)
               : isAudioExtension('.' + text) ? std::optional<Json>(extension.substr(1))
                                              : std::nullopt;
    }
    case Kind::Pitch:
        return leftOutIf(output.changes.pitch || (output.changes.timing && before.is_structured()));
    case Kind::Text:
        return leftOutIf(transcriptLooksTimed(before) && areStale(before, TimeUnit::Unstated, output));
    case Kind::Measure:
        return Json();
    default:
        return leftOutIf(looksTimed(before) && areStale(before, TimeUnit::Unstated, output));
    }
}

} // namespace

FieldRewriter::FieldRewriter(ListInput input, ListReport& report, ClassForm form)
    : m_input(std::move(input)), m_report(report), m_classForm(form) {
    const GivenColumns given(m_input.options().columns);
    for (const std::string& name : given.texts())
        m_roles.emplace(name, Role{.meaning = {.kind = Kind::Text}, .isTranscript = true});
    for (const std::string& name : given.kept())
        m_roles.emplace(name, Role{.meaning = {.kind = Kind::Origin}, .isKept = true});
    for (const std::string& name : given.tokens())
        m_roles.emplace(name, Role{.meaning = {.kind = Kind::Text}, .isCount = true});
    for (const std::string& name : given.speakers())
        m_roles.emplace(name, Role{.isSpeaker = true});
    for (const std::string& name : given.classes())
        m_roles.emplace(name, Role{.isClass = true});
}

void FieldRewriter::define(const std::string& name, Kind kind) {
    // A table with no header calls its columns so.
    m_roles.emplace(name, Role{.meaning = {.kind = kind}, .isTranscript = name.starts_with("column ")});
}

void FieldRewriter::noteOnce(std::string message) {
    constexpr std::size_t mostNotes = 40;
    const Diagnostic note{.message = std::move(message)};
    if (m_report.otherNotes.size() < mostNotes && std::ranges::count(m_report.otherNotes, note) == 0)
        m_report.otherNotes.push_back(note);
}

// Only the user knows whether such a field holds the words.
void FieldRewriter::noteSentence(const std::string& name) {
    noteOnce(fmt::format(
        "{} is copied, though speech was cut. If it is a transcript, name it among the columns, as text=NAME",
        quotedName(name.substr(0, 80))));
}

FieldRewriter::Role FieldRewriter::roleOf(const std::string& name) {
    constexpr std::size_t mostKept = 10000;
    if (const auto known = m_roles.find(name); known != m_roles.end())
        return known->second;
    const std::string field = fieldOfKaldiTable(name);
    const FieldMeaning meaning = meaningOf(field);
    const auto isAmong = [squashed = squashedName(field)](std::string_view names) {
        return std::ranges::count(wordsOf(names), squashed) > 0;
    };
    const Role role{.meaning = field == name ? meaning : FieldMeaning{.kind = meaning.kind},
                    .isTranscript = isAmong(transcriptNames) || isAmong("utterance"),
                    .isCount = meaning.kind == Kind::Text && !meaning.isOfClip,
                    .countsSpeakers = namesSpeakerCount(field),
                    .isSpeaker = isAmong(speakerNames),
                    .isClass = meaning.kind == Kind::Other && namesClass(field)};
    if (m_roles.size() < mostKept)
        m_roles[name] = role;
    return role;
}

void FieldRewriter::countTranscriptOf(const ListedOutput& output) {
    if (const std::string name = output.absolutePath + output.id; std::exchange(m_lastCounted, name) != name)
        ++m_report.leftOutTranscripts;
}

std::optional<Json> FieldRewriter::newPath(const std::string& path, const ListedOutput& output) const {
    const std::string extension = extensionOfDependentFile(path);
    std::string file;
    try {
        file = m_input.locateAudio(path);
    } catch (const BadEntry&) {
        return Json();
    }
    if (std::ranges::count(output.entry->labelFiles, file) > 0)
        for (const std::string& moved : output.labelFiles)
            if (extensionOf(moved) == extension)
                return moved;
    if (file == output.entry->file)
        return output.absolutePath;
    // A bare name that is not there is only a name, such as that of the recording that the clip was cut from.
    if (!isFile(file) && path.find('/') == std::string::npos)
        return isAudioExtension(extension) ? std::nullopt : std::optional(Json());
    if (output.changes.timing || output.changes.pitch || changesRate(output) || isArrayExtension(extension))
        return Json();
    // The new list lies in another folder.
    return path.starts_with('/') ? std::nullopt : std::optional<Json>(isFile(file) ? Json(file) : Json());
}

// A list stays only if all its items do.
std::optional<Json> FieldRewriter::newList(const std::string& name, const Json& before, const ListedOutput& output) {
    ListReport unreported;
    FieldRewriter items(m_input, unreported);
    items.m_roles.emplace(name, roleOf(name));
    const ListedOutput alone = output.withOnly(nullptr);
    return leftOutIf(std::ranges::any_of(before, [&](const Json& item) {
        return (item.is_structured() || item.is_string()) && items.newValue(name, item, alone).value_or(item) != item;
    }));
}

std::optional<Json> FieldRewriter::newValue(const std::string& name, const Json& before, const ListedOutput& output) {
    if (m_report.leavesOutEverywhere(name))
        return Json();
    if ((output.takesPartners || !output.events.empty()) && isClass(name))
        if (std::optional<Classes> classes = newClasses({{name, before}}, name, output))
            return classes->value != before ? std::optional(std::move(classes->value)) : std::nullopt;
    return output.hasPartners() ? newValueWithPartners(name, before, output) : newValueOfClip(name, before, output);
}

std::optional<Json> FieldRewriter::newValueOfClip(const std::string& name, const Json& before,
                                                  const ListedOutput& output) {
    FieldMeaning meaning = roleOf(name).meaning;
    if (meaning.kind == Kind::Other && output.changes.words && !output.hasPartners() && looksLikeSentence(before, 2)) {
        // An utterance may be an id as well as the words.
        if (squashedName(name) == "utterance")
            meaning.kind = Kind::Text;
        else if (looksLikeSentence(before, 3))
            noteSentence(name);
    }
    if ((before.is_string() ? before.get_ref<const std::string&>().empty() : before.empty()) || before.is_boolean() ||
        meaning.kind == Kind::Origin)
        return std::nullopt;
    std::optional<Json> after;
    const bool isSentence = meaning.kind == Kind::Text && looksLikeSentence(before, 2);
    if (!isSentence && !extensionOfDependentFile(before).empty()) {
        after = newPath(before.get<std::string>(), output);
    } else if (meaning.kind == Kind::Text && output.changes.words && holdsWords(before)) {
        if (before.is_string() && !quantityIn(before))
            countTranscriptOf(output);
        else
            m_report.leaveOut(name);
        return before.is_string() ? Json("") : Json();
    } else if (!m_parents.empty() && isOfOtherAudio(meaning, before, output.sourceShape)) {
        after = meaning.kind == Kind::Rate ? leftOutIf(changesRate(output)) : newTimes(before, meaning.unit, output);
    } else if (after = newScalar(meaning, before, output); !after && before.is_array()) {
        after = newList(name, before, output);
    } else if (!after && before.is_object()) {
        m_parents.push_back(name);
        rewrite(after.emplace(before), output);
        m_parents.pop_back();
    }
    if (after && after->is_null())
        m_report.leaveOut(name);
    return after;
}

void FieldRewriter::rewrite(Json& object, const ListedOutput& output, std::span<const std::string_view> known) {
    if (!object.is_object())
        return;
    Json::object_t members;
    members.reserve(object.size());
    std::map<std::string, Classes> united; // By the names of their weights.
    for (const auto& [name, value] : object.get_ref<const Json::object_t&>())
        if (std::optional<Classes> classes =
                std::ranges::count(known, name) > 0 ? std::nullopt : newClasses(object, name, output))
            united.emplace(weightsFieldOf(name), std::move(*classes));
    for (auto& [name, value] : object.get_ref<Json::object_t&>()) {
        if (const auto classes = united.empty() ? united.end() : united.find(weightsFieldOf(name));
            classes != united.end()) {
            if (!classes->second.value.is_null())
                members.emplace_back(name, std::move(classes->second.value));
            if (!classes->second.weights.is_null())
                members.emplace_back(classes->first, std::move(classes->second.weights));
            continue;
        }
        if (united.contains(name))
            continue;
        std::optional<Json> after = std::ranges::count(known, name) > 0 ? std::nullopt : newValue(name, value, output);
        if (!after || !after->is_null())
            members.emplace_back(name, after ? std::move(*after) : std::move(value));
    }
    object = std::move(members);
}

void FieldRewriter::rewriteExample(Json& object, const ListedOutput& output, const std::string& audio) {
    const auto baseName = [](const std::string& path) { return path.substr(path.rfind('/') + 1); };
    std::vector<std::string> renamed;
    for (auto& [key, value] : object.get_ref<Json::object_t&>())
        if (!audio.empty() && (value == audio || value == baseName(audio)) &&
            roleOf(key).meaning.kind != Kind::Origin) {
            value = value == audio ? output.relativePath : baseName(output.relativePath);
            renamed.push_back(key);
        }
    rewrite(object, output, std::vector<std::string_view>(renamed.begin(), renamed.end()));
}

Json lengthIn(TimeUnit unit, const Shape& shape) {
    if (unit == TimeUnit::Milliseconds)
        return std::llround(1000 * shape.seconds());
    return unit == TimeUnit::Samples ? Json(shape.frames) : Json(shape.seconds());
}

std::optional<TimeUnit> unitOfLength(double length, const Shape& shape) {
    if (shape.rate == 0)
        return std::nullopt;
    // Lists round, and lossy decoders differ by a frame of the codec or two.
    const double toleratedSeconds = std::min(0.06, shape.seconds() / 10);
    for (const auto& [unit, perSecond] :
         {std::pair{TimeUnit::Seconds, 1}, {TimeUnit::Milliseconds, 1000}, {TimeUnit::Samples, shape.rate}})
        if (std::abs(length / perSecond - shape.seconds()) <= toleratedSeconds)
            return unit;
    return std::nullopt;
}

} // namespace sonoloom
