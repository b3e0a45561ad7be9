#include "core/datasets/field_values.h"

#include "core/audio/audio_folder.h"
#include "core/base/text.h"
#include "core/base/text_file.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

namespace sonoloom {
namespace {

constexpr std::array timedExtensions{".ctm", ".json", ".lab", ".mid", ".midi", ".phn",      ".rttm",
                                     ".srt", ".stm",  ".txt", ".uem", ".vtt",  ".textgrid", ".wrd"};
constexpr std::array arrayExtensions{".ark", ".h5", ".hdf5", ".npy", ".npz", ".pkl", ".pt", ".pth", ".safetensors"};

constexpr std::string_view digitSigns = "0123456789";
constexpr std::size_t manyValues = 16;

// Empty unless it is a string.
std::string_view textIn(const Json& value) {
    return value.is_string() ? value.get_ref<const std::string&>() : std::string_view();
}

// As pandas writes a list into a cell.
bool isListInText(std::string_view text) {
    return text.find_first_of("[{(") == 0;
}

// As in "'start_time': 3", "start=3" and "start 0.5", but not in "[noise] it started in 1990".
bool hasStartKey(std::string_view text) {
    for (std::size_t place = 0; (place = text.find("start", place)) != text.npos;) {
        place = text.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_", place);
        const std::string_view rest = text.substr(std::min(text.find_first_not_of("'\"\\ ", place), text.size()));
        const std::size_t digits = rest.find_first_not_of(digitSigns);
        if (rest.find_first_of(":=") == 0 || (digits != rest.npos && digits > 0 && rest[digits] == '.' &&
                                              rest.find_first_of(digitSigns, digits) == digits + 1))
            return true;
    }
    return false;
}

// Transcribers put unclear words between double brackets: "(( maybe )) in 1990".
bool isListOfLists(std::string_view text) {
    return text.find_first_of("[(", 1) == 1 && text.find_first_of(digitSigns) != text.npos &&
           (!text.starts_with("((") || text.find_first_of(digitSigns) < text.find(')'));
}

bool isFlagForEachFrame(std::string_view text) {
    return text.size() >= 7 && text.find_first_not_of("01 ") == text.npos &&
           std::size_t(std::ranges::count(text, ' ')) == text.size() / 2;
}

} // namespace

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

bool isArrayExtension(std::string_view extension) {
    return std::ranges::count(arrayExtensions, extension) > 0;
}

bool mayBeTimes(const Json& value, TimeUnit unit, double clipSeconds) {
    const std::string_view text = textIn(value);
    if (const std::optional<double> number = quantityIn(value)) {
        const bool isTimeOfDay =
            text.find(':') != text.npos && text.find_first_of(".,") == text.npos && *number > clipSeconds;
        return !isTimeOfDay && (*number < 1e9 || unit != TimeUnit::Unstated);
    }
    if (!value.is_string())
        return value.is_structured();
    const bool isDate = text.find_first_not_of(digitSigns) == 4 && text[4] == '-' && std::ranges::count(text, '-') >= 2;
    return isListInText(text) || (!isDate && text.find_first_of(digitSigns) != text.npos &&
                                  text.find_first_not_of("0123456789.,:;-|\" s") == text.npos);
}

bool looksTimed(const Json& value) {
    if (value.is_array()) {
        const auto isSpan = [](const Json& item) {
            return item.is_array() && std::ranges::count_if(item, &Json::is_number) >= 2;
        };
        return std::ranges::any_of(value, isSpan) ||
               (value.size() > manyValues && std::ranges::all_of(value, &Json::is_number));
    }
    const std::string_view text = textIn(value);
    // Whisper's time stamps are "<|3.80|>".
    if (const std::size_t stamp = text.find("<|");
        stamp != text.npos && text.find_first_of(digitSigns, stamp) == stamp + 2)
        return true;
    return isFlagForEachFrame(text) || text.starts_with("start:") ||
           (isListInText(text) && (hasStartKey(text) || isListOfLists(text)));
}

bool transcriptLooksTimed(const Json& value) {
    const std::string_view text = textIn(value);
    return isFlagForEachFrame(text) ? text.size() > 2 * manyValues : looksTimed(value);
}

bool namesMusicalPitch(const Json& value) {
    if (value.is_array())
        return !value.empty() && namesMusicalPitch(value.front());
    static constexpr std::array<std::string_view, 17> marks{
        "sharp", "flat", "major", "minor", "maj", "min", "dim", "aug", "sus", "m", "#", "b", "♯", "♭", ":", "_", "-"};
    std::string_view rest = textIn(value);
    const auto startsWithLetter = [&] { return rest.find_first_of("ABCDEFG") == 0; };
    if (!startsWithLetter())
        return false;
    // Only letters of notes, their marks and short numbers may follow, which leaves out "A dog barks" and "B0042".
    while (!rest.empty()) {
        const auto* mark = std::ranges::find_if(marks, [&](std::string_view one) { return rest.starts_with(one); });
        const std::size_t digits = std::min(rest.find_first_not_of(digitSigns), rest.size());
        if (mark != marks.end())
            rest.remove_prefix(mark->size());
        else if (digits == 1 || digits == 2)
            rest.remove_prefix(digits);
        else if (startsWithLetter() || rest.find_first_of(" ,;/()") == 0)
            rest.remove_prefix(1);
        else
            return false;
    }
    return true;
}

bool mayCountSamples(const Json& value, TimeUnit unit) {
    if (unit != TimeUnit::Unstated)
        return unit >= TimeUnit::Samples;
    const std::string text = value.is_string() ? value.get<std::string>() : toJsonText(value);
    for (std::size_t begin = 0; (begin = text.find_first_of(digitSigns, begin)) != text.npos;) {
        const std::size_t end = std::min(text.find_first_not_of(digitSigns, begin), text.size());
        if (end - begin >= 4 && (begin == 0 || text[begin - 1] != '.'))
            return true;
        begin = end;
    }
    return false;
}

bool isEmptyText(const Json& value) {
    return value.is_string() && textIn(value).empty();
}

bool holdsWords(const Json& value) {
    return !value.is_string() || value.get_ref<const std::string&>().find_first_not_of("-_ ") != std::string::npos;
}

bool looksLikeSentence(const Json& value, std::size_t leastWords) {
    const std::string_view text = textIn(value);
    // In a script without spaces, a word is two or three characters of three bytes each.
    const auto wideBytes = std::size_t(std::ranges::count_if(text, [](char letter) { return (letter & 0x80) != 0; }));
    if (text.find(' ') == text.npos)
        return wideBytes >= 8 * leastWords;
    return !isListInText(text) && std::size_t(std::ranges::count_if(wordsOf(text), [](std::string_view word) {
                                      return word.find_first_of(digitSigns) == word.npos;
                                  })) >= leastWords;
}

} // namespace sonoloom
