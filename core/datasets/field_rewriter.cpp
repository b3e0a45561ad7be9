#include "core/datasets/field_rewriter.h"

#include "core/audio/audio_folder.h"
#include "core/datasets/file_names.h"
#include "core/datasets/list_readers.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cmath>

namespace sonoloom {
namespace {

using Kind = FieldMeaning::Kind;

constexpr std::array timedExtensions{".ctm", ".json", ".lab", ".mid", ".midi", ".phn",      ".rttm",
                                     ".srt", ".stm",  ".txt", ".uem", ".vtt",  ".textgrid", ".wrd"};
constexpr std::array arrayExtensions{".ark", ".h5", ".hdf5", ".npy", ".npz", ".pkl", ".pt", ".pth", ".safetensors"};

// Empty unless the text names a file that follows the audio: other audio, labels or an array.
std::string extensionOfDependentFile(const Json& value) {
    if (!value.is_string())
        return {};
    const auto& text = value.get_ref<const std::string&>();
    const std::size_t dot = text.rfind('.');
    if (dot == std::string::npos || dot == 0 || text.find("://") != std::string::npos)
        return {};
    // An entry of a Kaldi archive is "FILE.ark:OFFSET".
    std::string extension = lowerCase(text.substr(dot, text.find(':', dot) - dot));
    const bool isKnown = isAudioExtension(extension) || std::ranges::count(timedExtensions, extension) > 0 ||
                         std::ranges::count(arrayExtensions, extension) > 0;
    return isKnown ? extension : "";
}

std::optional<double> quantityIn(const Json& value) {
    return value.is_number()   ? value.get<double>()
           : value.is_string() ? parseSeconds(value.get<std::string>())
                               : std::nullopt;
}

// As pandas writes a list into a cell.
bool isListInText(const Json& value) {
    return value.is_string() && value.get_ref<const std::string&>().find_first_of("[{(") == 0;
}

// A date is no time in the audio, nor is a count of seconds since 1970.
bool mayBeTimes(const Json& value, TimeUnit unit) {
    if (const std::optional<double> number = quantityIn(value))
        return *number < 1e9 || unit != TimeUnit::Unstated;
    if (!value.is_string())
        return value.is_structured();
    const std::vector<std::string_view> words = wordsOf(value.get_ref<const std::string&>());
    return isListInText(value) ||
           std::ranges::all_of(words, [](std::string_view word) { return parseSeconds(word).has_value(); });
}

// "-" and "_" stand for no transcript.
bool holdsWords(const Json& value) {
    return !value.is_string() || value.get_ref<const std::string&>().find_first_not_of("-_ ") != std::string::npos;
}

std::optional<Json> leftOutIf(bool isStale) {
    return isStale ? std::optional(Json()) : std::nullopt;
}

std::optional<Json> newLength(const Json& before, TimeUnit unit, const ListedOutput& output) {
    const std::optional<double> length = quantityIn(before);
    const std::optional<TimeUnit> found = length ? unitOfLength(*length, output.sourceShape) : std::nullopt;
    if (found)
        return lengthIn(*found, output.shape);
    if (length && unit != TimeUnit::Unstated && unit != TimeUnit::FramesOfAnyLength)
        return lengthIn(unit, output.shape);
    return leftOutIf(output.changes.timing && mayBeTimes(before, unit));
}

std::optional<Json> newScalar(FieldMeaning meaning, const Json& before, const ListedOutput& output) {
    const std::optional<double> number = quantityIn(before);
    switch (meaning.kind) {
    case Kind::Duration:
        if (meaning.isOfClip)
            return newLength(before, meaning.unit, output);
        [[fallthrough]];
    case Kind::Start:
    case Kind::End:
    case Kind::Time:
        return leftOutIf(output.changes.timing && mayBeTimes(before, meaning.unit));
    case Kind::OutputSeconds:
        return output.shape.seconds();
    case Kind::Rate:
        return number >= lowestFileRate ? std::optional<Json>(output.shape.rate) : leftOutIf(output.changes.timing);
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
    case Kind::Measure:
        return Json();
    default:
        return leftOutIf(output.changes.timing && isListInText(before) &&
                         before.get_ref<const std::string&>().find("start") != std::string::npos);
    }
}

} // namespace

FieldMeaning FieldRewriter::cachedMeaningOf(const std::string& name) {
    constexpr std::size_t mostKept = 10000;
    if (const auto known = m_meanings.find(name); known != m_meanings.end())
        return known->second;
    const FieldMeaning meaning = meaningOf(name);
    if (m_meanings.size() < mostKept)
        m_meanings[name] = meaning;
    return meaning;
}

void FieldRewriter::countTranscriptOf(const ListedOutput& output) {
    if (std::exchange(m_lastCounted, output.absolutePath) != output.absolutePath)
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
    if (output.changes.timing || output.changes.pitch || std::ranges::count(arrayExtensions, extension) > 0)
        return Json();
    // The new list lies in another folder.
    return path.starts_with('/') ? std::nullopt : std::optional<Json>(isFile(file) ? Json(file) : Json());
}

// A list stays only if all its items do.
std::optional<Json> FieldRewriter::newList(const std::string& name, const Json& before, const ListedOutput& output) {
    ListReport unreported;
    FieldRewriter items(m_input, unreported);
    return leftOutIf(std::ranges::any_of(before, [&](const Json& item) {
        return (item.is_structured() || item.is_string()) && items.newValue(name, item, output).value_or(item) != item;
    }));
}

std::optional<Json> FieldRewriter::newValue(const std::string& name, const Json& before, const ListedOutput& output) {
    const FieldMeaning meaning = cachedMeaningOf(name);
    if (before.empty() || before == "" || before.is_boolean() || meaning.kind == Kind::Origin)
        return std::nullopt;
    std::optional<Json> after;
    const bool isSentence = meaning.kind == Kind::Text && before.is_string() &&
                            before.get_ref<const std::string&>().find(' ') != std::string::npos;
    if (!isSentence && !extensionOfDependentFile(before).empty()) {
        after = newPath(before.get<std::string>(), output);
    } else if (meaning.kind == Kind::Text && output.changes.words && holdsWords(before)) {
        if (before.is_string() && !quantityIn(before))
            countTranscriptOf(output);
        else
            m_report.leaveOut(name);
        return before.is_string() ? Json("") : Json();
    } else if (after = newScalar(meaning, before, output); !after && before.is_array()) {
        after = newList(name, before, output);
    } else if (!after && before.is_object()) {
        rewrite(after.emplace(before), output);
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
    for (auto& [name, value] : object.get_ref<Json::object_t&>()) {
        std::optional<Json> after = std::ranges::count(known, name) > 0 ? std::nullopt : newValue(name, value, output);
        if (!after || !after->is_null())
            members.emplace_back(name, after ? std::move(*after) : std::move(value));
    }
    object = std::move(members);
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
