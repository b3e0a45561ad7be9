#include "ui/model/batch_settings.h"

#include "core/base/places.h"
#include "ui/model/session.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <span>
#include <utility>

namespace sonoloom::ui {
namespace {

// The next start may have another working folder.
std::string storedPath(const Path& path) {
    return path.empty() ? std::string() : absolutePath(path).string();
}

Json settingsToJson(const BatchSettings::Values& values) {
    return {{"input", storedPath(values.input)},
            {"columns", values.list.columns},
            {"audio_root", storedPath(values.list.audioRoot)},
            {"keep_speakers", values.list.keepSpeakers},
            {"output", storedPath(values.outputFolder)},
            {"copies", values.copies},
            {"format", values.format ? nameOf(*values.format) : ""},
            {"encoding", values.encoding ? nameOf(*values.encoding) : ""},
            {"shard", values.shard.index},
            {"shards", values.shard.count},
            {"segment", values.segments.seconds},
            {"segment_hop", values.segments.hopSeconds},
            {"segment_min", values.segments.leastSeconds},
            {"labels", values.labels},
            {"label_path", storedPath(values.labelPath)},
            {"pair", storedPath(values.pair)},
            {"replay", values.replay}};
}

template <class Choice>
std::optional<Choice> choiceNamed(const std::string& name, std::span<const Choice> choices) {
    const auto found = std::ranges::find_if(choices, [&](Choice choice) { return nameOf(choice) == name; });
    return found == choices.end() ? std::nullopt : std::optional(*found);
}

BatchSettings::Values settingsFromJson(const Json& stored) {
    const auto flag = [&](const char* key) { return stored.contains(key) && stored.at(key) == true; };
    const auto number = [&](const char* key, double least, double most) {
        const double value = stored.contains(key) && stored.at(key).is_number() ? stored.at(key).get<double>() : least;
        return value >= least && value <= most ? value : least;
    };
    const int shards = int(number("shards", 1, BatchSettings::mostShards));
    return {.input = textAt(stored, "input"),
            .list = {.columns = textAt(stored, "columns"),
                     .audioRoot = textAt(stored, "audio_root"),
                     .keepSpeakers = flag("keep_speakers")},
            .outputFolder = textAt(stored, "output"),
            .copies = int(number("copies", 1, BatchSettings::mostCopies)),
            .format = choiceNamed<Container>(textAt(stored, "format"), BatchSettings::formats),
            .encoding = choiceNamed<Encoding>(textAt(stored, "encoding"), BatchSettings::encodings),
            .shard = {int(number("shard", 1, shards)), shards},
            .segments = {.seconds = number("segment", 0, BatchSettings::mostSeconds),
                         .hopSeconds = number("segment_hop", 0, BatchSettings::mostSeconds),
                         .leastSeconds = number("segment_min", 0, BatchSettings::mostSeconds)},
            .labels = flag("labels"),
            .labelPath = textAt(stored, "label_path"),
            .pair = textAt(stored, "pair"),
            .replay = flag("replay")};
}

} // namespace

BatchSettings::BatchSettings(const ChainDocument& document, Session& session, QObject* parent)
    : QObject(parent), m_document(document), m_session(session), m_values(settingsFromJson(session.object("batch"))),
      m_suggestedFor(textAt(session.object("batch"), "suggested_for")) {}

void BatchSettings::setValues(Values values) {
    if (values == m_values)
        return;
    m_values = std::move(values);
    remember();
    emit changed();
}

void BatchSettings::remember() {
    Json stored = settingsToJson(m_values);
    stored["suggested_for"] = m_suggestedFor.string();
    m_session.setObject("batch", stored);
}

BatchRequest BatchSettings::job() const {
    return {{.chain = m_document.chain(),
             .input = m_values.input,
             .list = m_values.list,
             .outputFolder = m_values.outputFolder,
             .seed = m_document.seed(),
             .copies = m_values.copies,
             .format = m_values.format,
             .encoding = m_values.encoding,
             .overwrite = m_values.overwrite,
             .shard = m_values.shard,
             .segments = m_values.segments.seconds > 0 ? m_values.segments : Segmenting(),
             .labels = m_values.labels,
             .labelPath = m_values.labels ? m_values.labelPath : Path(),
             .pair = m_values.pair},
            m_values.replay};
}

void BatchSettings::suggestFolders(const ClipRef& clip, const std::vector<Path>& roots) {
    if (std::ranges::find(roots, m_suggestedFor) == roots.end())
        suggest(clip.root, clip.root / clip.key == clip.file ? clip.root.filename() : clip.root.stem(), clip.list);
}

void BatchSettings::suggestList(const Path& list) {
    suggest(list, list.stem(), {});
}

void BatchSettings::suggest(const Path& input, const Path& name, const ListOptions& list) {
    if (input.empty() || std::exchange(m_suggestedFor, input) == input)
        return;
    remember();
    // An input that the user has typed keeps the output folder that goes with it.
    const bool isSameInput = !m_values.input.empty() && absolutePath(m_values.input).lexically_normal() == input;
    if (list != ListOptions() && isSameInput)
        return;
    const bool demo = pathText(input).startsWith(pathText(resourceFolder()));
    Values values = m_values;
    values.input = input;
    values.outputFolder = (demo ? pathFrom("~") : input.parent_path()) / (name.string() + "-augmented");
    values.list.columns = list.columns;
    values.list.audioRoot = list.audioRoot;
    // Both were ticked for other folders.
    values.overwrite = values.replay = false;
    if (!isSameInput) {
        values.pair = values.labelPath = Path();
        values.shard = {};
        values.segments = {};
    }
    setValues(std::move(values));
}

} // namespace sonoloom::ui
