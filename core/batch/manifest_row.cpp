#include "core/batch/manifest_row.h"

#include "core/base/json_fields.h"
#include "core/base/text_limits.h"
#include "core/batch/batch.h"
#include "core/engine/record_json.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace sonoloom {
namespace {

constexpr int manifestVersion = 1;

// In the order of ManifestRow::Status.
constexpr std::array<std::string_view, 3> statusNames{"ok", "failed", "rejected"};

// The keys of a source's file and hash, in the order of SourceRecord::Role.
constexpr std::array<std::pair<const char*, const char*>, 2> sourceKeys{
    {{"source", "source_hash"}, {"pair_source", "pair_hash"}}};

constexpr std::array<std::pair<std::string_view, bool AudioChanges::*>, 4> changeNames{
    {{"timing", &AudioChanges::timing},
     {"pitch", &AudioChanges::pitch},
     {"words", &AudioChanges::words},
     {"channels", &AudioChanges::channels}}};

Json jsonOf(const Conversion& conversion) {
    Json json{{"speed", conversion.speed}, {"gain", conversion.gain}, {"sample_rate", conversion.rate}};
    if (const std::optional<Conversion::Padding>& padding = conversion.padding)
        json["padding"] = {{"start", padding->startSeconds},
                           {"duration", padding->seconds},
                           {"offset", padding->offsetSeconds},
                           {"total", padding->totalSeconds}};
    return json;
}

Conversion readConversion(const JsonField& field) {
    Conversion conversion{.speed = field["speed"].valueOr(1.0),
                          .gain = field["gain"].valueOr(1.0),
                          .rate = field["sample_rate"].valueOr(0)};
    if (const JsonField padding = field["padding"])
        conversion.padding = {.startSeconds = padding["start"].as<double>(),
                              .seconds = padding["duration"].as<double>(),
                              .offsetSeconds = padding["offset"].as<double>(),
                              .totalSeconds = padding["total"].as<double>()};
    return conversion;
}

void writeUnlessEmpty(Json& object, const char* key, const std::string& text) {
    if (!text.empty())
        object[key] = text;
}

constexpr std::array<std::pair<const char*, std::string InputOptions::*>, 3> inputOptionKeys{
    {{"job_columns", &InputOptions::columns},
     {"job_audio_root", &InputOptions::audioRoot},
     {"job_pair", &InputOptions::pair}}};

void writeInputOptions(const InputOptions& options, Json& json) {
    for (const auto& [key, member] : inputOptionKeys)
        if ((options.*member).empty())
            json.erase(key);
        else
            json[key] = options.*member;
}

std::string textOfOptions(const Json& options) {
    return options.empty() ? "" : toJsonText(options);
}

void addSource(const SourceFile& source, Json& json) {
    const auto [fileKey, hashKey] = sourceKeys.at(std::size_t(source.role));
    writeUnlessEmpty(json, fileKey, source.file);
    writeUnlessEmpty(json, hashKey, source.hash);
    if (source.role != SourceRecord::Role::Clip)
        return;
    if (source.part.seconds) {
        json["source_offset"] = source.part.startSeconds;
        json["source_duration"] = *source.part.seconds;
    }
    if (!source.part.channels.empty())
        json["source_channels"] = source.part.channels;
    if (!source.part.conversion.isNone())
        json["source_conversion"] = jsonOf(source.part.conversion);
}

std::vector<SourceFile> readSources(const Json& json) {
    std::vector<SourceFile> sources;
    for (int role = 0; const auto& [fileKey, hashKey] : sourceKeys) {
        SourceFile source{
            .role = SourceRecord::Role(role++), .file = textAt(json, fileKey), .hash = textAt(json, hashKey)};
        // The clip is always a source, and the pair only if the row names one.
        if (sources.empty() || !source.file.empty())
            sources.push_back(std::move(source));
    }
    return sources;
}

// Throws FileError for a value of the wrong type. The row then keeps only what identifies it, and its texts.
void readFieldsThatMayBeDamaged(const JsonField& fields, ManifestRow& row) {
    for (const auto& [tap, file] : fields["taps"].members())
        row.tapFiles[tap] = file.as<std::string>();
    row.labelFiles = fields["label_files"].listOf<std::string>();
    row.record = readRecordSummary(fields.json());
    row.record.warnings = fields["warnings"].listOf<std::string>();
    row.clippedSamples = fields["clipped_samples"].valueOr<std::int64_t>(0);
    row.soundsUsed = fields["sounds_used"].listOf<int>();
    Excerpt& part = row.sources.front().part;
    part.startSeconds = fields["source_offset"].valueOr(0.0);
    if (const JsonField seconds = fields["source_duration"])
        part.seconds = seconds.as<double>();
    part.channels = fields["source_channels"].listOf<int>();
    part.conversion = readConversion(fields["source_conversion"]);
    if (textAt(fields.json(), "encoding") == nameOf(Encoding::Pcm16))
        row.encoding = Encoding::Pcm16;
    if (const JsonField shape = fields["source_shape"])
        row.sourceShape =
            Shape{shape["channels"].as<int>(), shape["frames"].as<Frames>(), shape["sample_rate"].as<int>(1)};
    const std::vector<std::string> changed = fields["changed"].listOf<std::string>();
    for (const auto& [name, member] : changeNames)
        row.changed.*member = std::ranges::count(changed, name) > 0;
    if (const JsonField map = fields["time_map"]) {
        std::vector<TimeMap::Segment>& segments = row.timeMap.emplace().segments;
        for (const JsonField& segment : map.entries()) {
            const Json& times = segment.json();
            segment.require(times.is_array() && times.size() >= 4 &&
                                std::all_of(times.begin(), times.begin() + 4, std::mem_fn(&Json::is_number)),
                            "must be a list of four times");
            segments.push_back({times[0], times[1], times[2], times[3]});
        }
    }
}

// A drawn file keeps its name when its bank moves. Of several with that name, it is the one whose folders end alike.
std::optional<std::string> mostAlike(const std::string& old, const std::set<std::string>& files) {
    std::optional<std::string> best;
    std::ptrdiff_t most = 0;
    for (const std::string& file : files) {
        const auto differs = std::mismatch(old.rbegin(), old.rend(), file.rbegin(), file.rend()).first;
        const std::ptrdiff_t sharedNames = std::count(old.rbegin(), differs, '/');
        if (sharedNames > most)
            best = file;
        else if (sharedNames == most)
            best.reset();
        most = std::max(most, sharedNames);
    }
    return best;
}

// Where the names leave a doubt, the row goes on saying where the file lay when it was drawn.
void followMovedSounds(Json& values, const std::string& stepId, const ManifestRow& row) {
    std::set<std::string> unclaimed;
    for (auto [drawn, end] = row.soundFiles.equal_range(stepId); drawn != end; ++drawn)
        unclaimed.insert(drawn->second);
    std::map<std::string, std::vector<Json*>> uses;
    for (Json& value : values)
        if (value.is_string() && value.get_ref<const std::string&>().starts_with('/'))
            uses[value.get<std::string>()].push_back(&value);
    // Each file that is found may settle a tie for another.
    for (std::size_t before = 0; std::exchange(before, uses.size()) != uses.size();) {
        std::map<std::string, std::vector<std::string>> claims;
        for (const auto& [old, places] : uses)
            if (const std::optional<std::string> file = mostAlike(old, unclaimed))
                claims[*file].push_back(old);
        for (const auto& [file, claimants] : claims) {
            const std::optional<std::string> old = mostAlike(file, {claimants.begin(), claimants.end()});
            if (!old)
                continue;
            for (Json* value : uses.at(*old))
                *value = file;
            uses.erase(*old);
            unclaimed.erase(file);
        }
    }
}

} // namespace

std::vector<std::string> ManifestRow::files() const {
    std::vector<std::string> names(output.empty() ? 0 : 1, output);
    for (const auto& [tap, file] : tapFiles)
        names.push_back(file);
    names.insert(names.end(), labelFiles.begin(), labelFiles.end());
    return names;
}

std::vector<std::string> ManifestRow::members() const {
    std::vector<std::string> names = files();
    for (std::string& name : names)
        name.erase(0, shard.size() + 1);
    return names;
}

Json writeRow(const ManifestRow& row, bool costs) {
    Json json = Json::object();
    // Reserved first: growing would copy every member, because const keys cannot be moved.
    json.get_ref<Json::object_t&>().reserve(40);
    const bool ok = row.status == ManifestRow::Status::Ok;
    json["sonoloom"] = manifestVersion;
    json["input"] = row.input;
    writeUnlessEmpty(json, "output", row.output);
    if (!row.shard.empty()) {
        json["shard"] = row.shard;
        json["member"] = row.output.substr(row.shard.size() + 1);
    }
    json["status"] = statusNames.at(std::size_t(row.status));
    if (ok) {
        writeRecord(row.record, costs, json);
        if (!row.tapFiles.empty())
            json["taps"] = row.tapFiles;
        json["clipped_samples"] = row.clippedSamples;
        writeUnlessEmpty(json, "checksum", row.checksum);
    } else {
        json["error"] = describe(row.diagnostic);
        json["seed"] = row.record.identity.seed;
        json["copy"] = row.record.identity.copy;
    }
    writeUnlessEmpty(json, "version", row.version);
    writeUnlessEmpty(json, "vector_target", row.vectorTarget);
    for (const SourceFile& source : row.sources)
        addSource(source, json);
    writeUnlessEmpty(json, "sounds_hash", row.soundsHash);
    if (!row.soundsUsed.empty())
        json["sounds_used"] = row.soundsUsed;
    writeUnlessEmpty(json, "job_input", row.jobInput);
    writeInputOptions(row.inputOptions, json);
    writeUnlessEmpty(json, "inputs_stamp", row.inputsStamp);
    writeUnlessEmpty(json, "inputs_hash", row.inputsHash);
    if (!row.options.empty())
        json["options"] = fromJsonText(row.options);
    if (ok && !row.labelsHash.empty()) {
        const LabelCounts& counts = row.labels;
        json["label_files"] = row.labelFiles;
        json["labels_hash"] = row.labelsHash;
        json["labels"] = {
            {"moved", counts.moved}, {"cut", counts.cut}, {"split", counts.split}, {"dropped", counts.dropped}};
    }
    if (ok && row.encoding)
        json["encoding"] = nameOf(*row.encoding);
    if (const std::optional<Shape>& shape = row.sourceShape; ok && shape) {
        json["source_shape"] = {{"sample_rate", shape->rate}, {"channels", shape->rows}, {"frames", shape->frames}};
        Json& changed = json["changed"] = Json::array();
        for (const auto& [name, member] : changeNames)
            if (row.changed.*member)
                changed.push_back(name);
    }
    if (ok && row.timeMap) {
        Json& segments = json["time_map"] = Json::array();
        for (const TimeMap::Segment& segment : row.timeMap->segments)
            segments.push_back({segment.inputBegin, segment.inputEnd, segment.outputBegin, segment.outputEnd});
    }
    return json;
}

// A line over longestLineBytes could not be read again, so the job could not be resumed. Such a line is written without
// its drawn values, which the seed reproduces.
std::string writeRowLine(const ManifestRow& row) {
    if (std::string text = toJsonText(writeRow(row, /*costs=*/false)); text.size() <= longestLineBytes)
        return text + '\n';
    ManifestRow shorter = row;
    for (StepRecord& step : shorter.record.steps)
        step.values.clear();
    shorter.record.warnings.emplace_back("The drawn values are too many for one row, and are left out.");
    return toJsonText(writeRow(shorter, /*costs=*/false)) + '\n';
}

std::string withNewPlaces(std::string_view line, const ManifestRow& row) {
    Json json = fromJsonText(line);
    for (const SourceFile& source : row.sources)
        json[sourceKeys.at(std::size_t(source.role)).first] = source.file;
    if (json.contains("steps") && json["steps"].is_array())
        for (Json& step : json["steps"])
            if (step.contains("values"))
                followMovedSounds(step["values"], textAt(step, "id"), row);
    writeUnlessEmpty(json, "sounds_hash", row.soundsHash);
    json["job_input"] = row.jobInput;
    writeInputOptions(row.inputOptions, json);
    json["inputs_stamp"] = row.inputsStamp;
    return toJsonText(json) + '\n';
}

std::string withUnknownDigests(std::string line, const ManifestRow& row) {
    for (const std::string& digest : {row.inputsStamp, row.inputsHash})
        if (const std::size_t place = line.rfind(digest); digest.size() == unknownDigest.size() && place != line.npos)
            line.replace(place, digest.size(), unknownDigest);
    return line;
}

ManifestRow readRowSummary(const Json& json) {
    const JsonField fields(json);
    if (!json.contains("sonoloom") || !fields["input"].json().is_string() ||
        !fields["copy"].json().is_number_integer() || !fields["seed"].json().is_number_unsigned())
        throw FileError("this is not a row of a batch's manifest");
    if (json["sonoloom"] != manifestVersion)
        throw FileError("a later release of Sonoloom wrote this manifest");
    const auto status = std::ranges::find(statusNames, textAt(json, "status"));
    if (status == statusNames.end())
        throw FileError(R"(its status is not "ok", "failed" or "rejected")");
    return {.input = textAt(json, "input"),
            .output = textAt(json, "output"),
            .status = ManifestRow::Status(status - statusNames.begin()),
            .record = {.identity = {.seed = json["seed"], .copy = json["copy"]}}};
}

ManifestRow readRow(const Json& json) {
    const JsonField fields(json);
    ManifestRow row = readRowSummary(json);
    if (const std::string shard = textAt(json, "shard"); !shard.empty() && row.output.starts_with(shard + '/'))
        row.shard = shard;
    row.diagnostic.message = textAt(json, "error");
    row.checksum = textAt(json, "checksum");
    row.version = textAt(json, "version");
    row.vectorTarget = textAt(json, "vector_target");
    row.sources = readSources(json);
    row.soundsHash = textAt(json, "sounds_hash");
    row.options = textOfOptions(fields["options"].json());
    row.labelsHash = textAt(json, "labels_hash");
    row.jobInput = textAt(json, "job_input");
    for (const auto& [key, member] : inputOptionKeys)
        row.inputOptions.*member = textAt(json, key);
    row.inputsStamp = textAt(json, "inputs_stamp");
    row.inputsHash = textAt(json, "inputs_hash");
    try {
        readFieldsThatMayBeDamaged(fields, row);
    } catch (const FileError& error) {
        row.defect = error.diagnostic().message;
    }
    return row;
}

ManifestRow readRowWithSteps(const Json& json) {
    ManifestRow row = readRow(json);
    try {
        if (row.defect.empty() && json.contains("steps"))
            row.record.steps = readRecord(json).steps;
    } catch (const FileError& error) {
        row.defect = error.diagnostic().message;
    }
    return row;
}

std::string optionsOf(const BatchJob& job) {
    Json options;
    if (job.format)
        options["format"] = nameOf(*job.format);
    if (job.encoding)
        options["encoding"] = nameOf(*job.encoding);
    if (job.segments.seconds > 0)
        options["segment"] = job.segments.seconds;
    if (job.segments.hopSeconds > 0 && job.segments.hopSeconds != job.segments.seconds)
        options["segment_hop"] = job.segments.hopSeconds;
    if (job.segments.leastSeconds > 0)
        options["segment_min"] = job.segments.leastSeconds;
    if (job.labels)
        options["labels"] = true;
    if (!job.pair.empty())
        options["pair"] = true;
    return textOfOptions(options);
}

bool hasOptionsOf(const ManifestRow& row, const BatchJob& job) {
    const std::string options = optionsOf(job);
    return row.options == options || Json::diff(fromJsonText(row.options), fromJsonText(options)).empty();
}

void adoptOptions(const ManifestRow& row, BatchJob& job) {
    const Json options = fromJsonText(row.options);
    job.seed = row.record.identity.seed;
    if (const std::string format = textAt(options, "format"); !format.empty())
        job.format = containerNamed(format);
    if (const std::string encoding = textAt(options, "encoding"); !encoding.empty())
        job.encoding = encodingNamed(encoding);
}

std::string hashToHex(std::uint64_t hash) {
    return fmt::format("{:016x}", hash);
}

} // namespace sonoloom
