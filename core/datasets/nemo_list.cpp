// NeMo's manifests: a JSON object for each clip, with its path in "audio_filepath" or "audio_filename".
#include "core/datasets/entry_fields.h"
#include "core/datasets/field_rewriter.h"
#include "core/datasets/field_values.h"
#include "core/datasets/file_names.h"
#include "core/datasets/json_lists.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

namespace sonoloom {
namespace {

const char* nemoPathKey(const Json& entry) {
    return entry.contains("audio_filepath") ? "audio_filepath" : "audio_filename";
}

// "label" is the speaker in a set of speakers, and a class in others. These are NeMo's own words for neither.
bool mayNameSpeaker(const std::string& label) {
    constexpr std::array others{"infer", "speech", "background", "non-speech", "UNK"};
    return std::ranges::count(others, label) == 0;
}

// The fields that depend on the audio, and that NeMo defines.
Json withNemoAudioFields(Json entry, const ListedOutput& output, FieldRewriter& others) {
    constexpr std::array<std::string_view, 6> known{"audio_filepath", "audio_filename",   "offset",
                                                    "duration",       "channel_selector", "id"};
    const bool hasOneSpeaker = quantityIn(memberOf(entry, "num_speakers")) <= 1.0;
    others.rewrite(entry, output, known);
    if (output.isConversation && hasOneSpeaker)
        entry["num_speakers"] = output.speakerCount();
    for (const std::string& file : output.labelFiles)
        if (output.isConversation && extensionOf(file) == ".rttm")
            entry["rttm_filepath"] = file;
    if (output.features)
        entry.erase(nemoPathKey(entry));
    entry[output.features ? "feature_file" : nemoPathKey(entry)] = output.absolutePath;
    entry["duration"] = output.shape.seconds();
    entry.erase("channel_selector");
    if (entry.contains("offset"))
        entry["offset"] = 0.0;
    if (output.entry->hasOwnId)
        entry["id"] = output.id;
    return entry;
}

ListReading readNemo(const ListInput& input, const ClipVisitor& visit) {
    ListReading reading{.layout = "a NeMo manifest"};
    bool hasOffsets = false;
    bool hasDurations = false;
    const ClipDescriber describer(input.options());
    reading.text = readJsonList(input, visit, [&](const Json& entry, ListedClip& clip, std::string& path) {
        if (reading.path.empty())
            reading.path = quotedName(nemoPathKey(entry));
        path = textAt(entry, nemoPathKey(entry));
        clip.excerpt.startSeconds = numberAt(entry, "offset").value_or(0);
        clip.excerpt.seconds = numberAt(entry, "duration");
        // NeMo takes a duration of 0 for the whole file.
        if (clip.excerpt.seconds == 0.0)
            clip.excerpt.seconds.reset();
        clip.excerpt.channels = channelsAt(entry, "channel_selector");
        hasOffsets = hasOffsets || clip.excerpt.startSeconds > 0;
        hasDurations = hasDurations || clip.excerpt.seconds;
        for (const char* key : {"rttm_filepath", "rttm_file", "ctm_filepath"})
            if (const std::string labels = textAt(entry, key);
                !labels.empty() && labels.find("://") == std::string::npos)
                if (std::string file = input.locateAudio(labels); isFile(file))
                    clip.labelFiles.push_back(std::move(file));
        if (describer)
            describer.describe(clip, {.values = entry}, mayNameSpeaker(textAt(entry, "label")) ? "label" : "");
    });
    reading.times = hasOffsets     ? R"("offset" and "duration", in seconds)"
                    : hasDurations ? R"("duration", in seconds)"
                                   : "";
    reading.write = [input](const ListRewrite& rewrite) {
        FieldRewriter others(input, rewrite.report, ClassForm::ListIfSeveral);
        writeJsonList(input, rewrite, [&](const Json& entry, const ListedOutput& output) {
            return withNemoAudioFields(entry, output, others);
        });
    };
    return reading;
}

} // namespace

extern const ListLayout nemoLayout{
    .recognise = [](const ListInput&,
                    const ListStart& start) { return start.entry.contains(nemoPathKey(start.entry)); },
    .read = readNemo};

} // namespace sonoloom
