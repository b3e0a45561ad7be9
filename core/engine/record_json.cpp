#include "core/engine/record_json.h"

#include "core/base/json_fields.h"
#include "core/chain/chain_rules.h"
#include "core/chain/literal_json.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace sonoloom {
namespace {

// Inserting into a Json object takes linear time, and a step that adds short noises to hours of audio draws tens of
// thousands of values.
Json objectOf(const std::vector<DrawnValue>& values) {
    Json::object_t members;
    members.reserve(values.size());
    std::unordered_map<std::string_view, Json*> places;
    for (const DrawnValue& drawn : values) {
        Json*& place = places[drawn.name];
        if (place == nullptr)
            place = &members.emplace_back(drawn.name, nullptr).second;
        *place = toJson(drawn.value);
    }
    return members;
}

// JSON has no infinity, so one that was drawn is written as null.
Literal readLiteral(const JsonField& value) {
    if (value.json().is_string())
        return value.as<std::string>();
    if (value.json().is_boolean())
        return value.as<bool>();
    value.require(!value.json().is_structured(), "must be a number, text, true or false");
    return value ? value.json().get<double>() : NAN;
}

StepRecord readStep(const JsonField& entry, bool costs, const std::vector<StepRecord>& earlier) {
    StepRecord step{.id = entry["id"].as<std::string>(),
                    .type = entry["type"].as<std::string>(),
                    .applied = entry["applied"].as<bool>(),
                    .timeMs = costs ? entry["time_ms"].as<double>() : 0,
                    .peakBytes = costs ? entry["peak_bytes"].as<std::size_t>() : 0};
    if (const JsonField parent = entry["parent"]) {
        step.parent = int(std::ranges::find(earlier, parent.as<std::string>(), &StepRecord::id) - earlier.begin());
        parent.require(step.parent < std::ssize(earlier), "names no earlier step");
    }
    for (const auto& [name, value] : entry["values"].members())
        step.values.push_back({name, readLiteral(value)});
    return step;
}

// One segment that only delays the source's beginning is told by "start" and "duration" alone.
bool isOnlyDelay(const TimeMap& map) {
    if (map.segments.size() != 1)
        return map.segments.empty();
    const TimeMap::Segment& segment = map.segments.front();
    return segment.inputBegin == 0 && segment.pitchFactor == 1 &&
           std::abs(segment.inputEnd - map.heard().seconds()) < 1e-9;
}

Json jsonOf(const SourceRecord& source) {
    const Span heard = source.map.heard();
    Json json{
        {"key", source.key}, {"start", roundedSeconds(heard.begin)}, {"duration", roundedSeconds(heard.seconds())}};
    if (!source.label.empty())
        json["label"] = source.label;
    if (!source.speaker.empty())
        json["speaker"] = source.speaker;
    if (source.weight)
        json["weight"] = *source.weight;
    if (!source.step.empty()) {
        json["step"] = source.step;
        json["entry"] = source.entry;
    }
    if (!source.keepsWords)
        json["words_changed"] = true;
    if (!isOnlyDelay(source.map))
        for (const TimeMap::Segment& part : source.map.segments)
            json["time_map"].push_back(
                {part.inputBegin, part.inputEnd, part.outputBegin, part.outputEnd, part.pitchFactor});
    return json;
}

// Those that a later step has cut out are left out, but for the clip.
void writeSources(const Record& record, Json& row) {
    using Role = SourceRecord::Role;
    for (const SourceRecord& source : record.sources)
        if (source.role == Role::Clip ? record.listsSources : source.role != Role::Pair && !source.map.segments.empty())
            row[source.role == Role::Event ? "events" : "sources"].push_back(jsonOf(source));
    if (record.isConversation)
        row["conversation"] = true;
}

SourceRecord readSource(const JsonField& entry, SourceRecord::Role role) {
    SourceRecord source{.role = role,
                        .key = entry["key"].as<std::string>(),
                        .speaker = textAt(entry.json(), "speaker"),
                        .label = textAt(entry.json(), "label"),
                        .step = textAt(entry.json(), "step"),
                        .entry = entry["entry"].valueOr<std::size_t>(0),
                        .keepsWords = !entry["words_changed"].valueOr(false)};
    if (const JsonField weight = entry["weight"])
        source.weight = weight.as<double>();
    for (const JsonField& segment : entry["time_map"].entries()) {
        std::vector<double> numbers;
        for (const JsonField& number : segment.entries())
            numbers.push_back(number.as<double>(-INFINITY));
        segment.require(numbers.size() >= 5, "must be a list of four times and a factor");
        source.map.segments.push_back({numbers[0], numbers[1], numbers[2], numbers[3], 0, numbers[4]});
    }
    const auto start = entry["start"].as<double>(-INFINITY);
    if (const auto seconds = entry["duration"].as<double>(); source.map.segments.empty() && seconds > 0)
        source.map.segments.push_back({0, seconds, start, start + seconds});
    return source;
}

// The clip always comes first, and a pair is not listed.
void readOtherSources(const JsonField& row, Record& record) {
    using Role = SourceRecord::Role;
    for (const JsonField& entry : row["sources"].entries())
        record.sources.push_back(readSource(entry, record.sources.empty() ? Role::Clip : Role::Partner));
    record.listsSources = !record.sources.empty();
    record.isConversation = row["conversation"].valueOr(false);
    for (const JsonField& entry : row["events"].entries()) {
        record.sources.resize(std::max<std::size_t>(record.sources.size(), 1));
        record.sources.push_back(readSource(entry, Role::Event));
    }
}

void readCosts(const JsonField& row, Record& record) {
    record.peakBytes = row["peak_bytes"].as<std::size_t>();
    record.forecastBytes = row["forecast_bytes"].as<std::size_t>();
    record.reservedBytes = row["reserved_bytes"].valueOr<std::size_t>(0);
    record.scratchDiskBytes = row["scratch_disk_bytes"].valueOr<std::size_t>(0);
    record.tiled = row["tiled"].valueOr(false);
    if (const JsonField stages = row["stages"])
        record.stages = {.setupMs = stages["setup_ms"].as<double>(),
                         .decodeMs = stages["decode_ms"].as<double>(),
                         .transferMs = stages["transfer_ms"].as<double>(),
                         .encodeMs = stages["encode_ms"].as<double>()};
    for (const JsonField& event : row["memory"].entries()) {
        const int step = event["step"].as<int>(-1);
        event["step"].require(step < std::ssize(record.steps), "is the index of no step");
        record.memory.push_back({event["at_ms"].as<double>(), event["used_bytes"].as<std::size_t>(), step});
    }
    std::ranges::stable_sort(record.memory, {}, &MemoryEvent::atMs);
}

} // namespace

double roundedSeconds(double seconds) {
    return std::round(seconds * 1e9) / 1e9;
}

void writeRecord(const Record& record, bool costs, Json& row) {
    row["seed"] = record.identity.seed;
    row["copy"] = record.identity.copy;
    row["device"] = record.device;
    row["sample_rate"] = record.output.rate;
    row["channels"] = record.output.rows;
    row["frames"] = record.output.frames;
    if (record.features)
        row["features"] = {{"bands", record.features->bands},
                           {"frames", record.features->frames},
                           {"frame_rate", record.features->frameRate},
                           {"first_centre", record.features->firstCentreSeconds}};
    writeSources(record, row);
    row["warnings"] = record.warnings;
    Json steps = Json::array();
    for (const StepRecord& step : record.steps) {
        Json entry = Json::object();
        entry["id"] = step.id;
        entry["type"] = step.type;
        entry["applied"] = step.applied;
        entry["values"] = objectOf(step.values);
        if (costs) {
            entry["time_ms"] = step.timeMs;
            entry["peak_bytes"] = step.peakBytes;
            if (step.parent >= 0)
                entry["parent"] = record.steps[step.parent].id;
        }
        steps.push_back(std::move(entry));
    }
    row["steps"] = std::move(steps);
    if (!costs)
        return;
    row["peak_bytes"] = record.peakBytes;
    row["forecast_bytes"] = record.forecastBytes;
    row["reserved_bytes"] = record.reservedBytes;
    row["scratch_disk_bytes"] = record.scratchDiskBytes;
    row["tiled"] = record.tiled;
    row["stages"] = {{"setup_ms", record.stages.setupMs},
                     {"decode_ms", record.stages.decodeMs},
                     {"transfer_ms", record.stages.transferMs},
                     {"encode_ms", record.stages.encodeMs}};
    Json& events = row["memory"] = Json::array();
    for (const MemoryEvent& event : record.memory)
        events.push_back({{"at_ms", event.atMs}, {"used_bytes", event.usedBytes}, {"step", event.step}});
}

Record readRecordSummary(const Json& json) {
    const JsonField row(json);
    Record record{
        .identity = {.seed = row["seed"].wholeOr<std::uint64_t>(0), .copy = row["copy"].wholeOr<std::int64_t>(0)},
        .device = textAt(json, "device"),
        .output = {row["channels"].valueOr(0), row["frames"].valueOr<Frames>(0), row["sample_rate"].valueOr(0)}};
    if (const JsonField features = row["features"])
        record.features = {.bands = features["bands"].as<int>(),
                           .frames = features["frames"].as<Frames>(),
                           .frameRate = features["frame_rate"].as<double>(),
                           .firstCentreSeconds = features["first_centre"].as<double>(-INFINITY)};
    readOtherSources(row, record);
    return record;
}

Record readRecord(const Json& json) {
    const JsonField row(json);
    const bool costs = bool(row["peak_bytes"]);
    Record record = readRecordSummary(json);
    row["device"].require(!record.device.empty(), "must be text");
    record.warnings = row["warnings"].listOf<std::string>();
    for (const JsonField& entry : row["steps"].entries()) {
        entry.require(std::ssize(record.steps) <= mostSteps, "is one more step than a chain may have");
        record.steps.push_back(readStep(entry, costs, record.steps));
    }
    if (costs)
        readCosts(row, record);
    return record;
}

} // namespace sonoloom
