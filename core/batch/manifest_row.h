// One row of a manifest, with the only code that knows its JSON keys. docs/output-folder.md describes them.
#pragma once

#include "core/audio/excerpt.h"
#include "core/base/diagnostic.h"
#include "core/base/file_stamp.h"
#include "core/base/json_text.h"
#include "core/datasets/audio_changes.h"
#include "core/engine/record.h"
#include "core/time/labels.h"

#include <map>

namespace sonoloom {

struct BatchJob;

// A file that went into a run.
struct SourceFile {
    SourceRecord::Role role = SourceRecord::Role::Clip;
    std::string file;
    std::string hash; // Of the file's fingerprint; empty if it could not be opened.
    Excerpt part;     // On whole frames, and with no length if all were read. Only the clip's is written.
    FileStamp stamp = FileStamp::Unknown; // It is written only as a part of ManifestRow::inputsStamp.
};

// How a job read its input, which a replay needs if partners came from there. The paths are absolute.
struct InputOptions {
    std::string columns;
    std::string audioRoot;
    std::string pair; // Its files are no partners, if they lie in the input folder.
};

struct ManifestRow {
    enum class Status { Ok, Failed, Rejected };

    std::string input;  // The clip key.
    std::string output; // This and the other files that were written are relative to the output folder.
    std::string shard;  // The tar file that they lie in, with which their paths start; or empty.
    Status status = Status::Ok;
    Diagnostic diagnostic; // Why it failed or was rejected. A manifest keeps it as one sentence, the message.
    Record record;
    std::string version;      // Of the program that made it. Rows of the first release have neither this nor the next.
    std::string vectorTarget; // cpu::vectorName().
    std::map<std::string, std::string> tapFiles; // By the tap's name.
    std::int64_t clippedSamples = 0;
    std::string checksum;                                         // Of the samples; empty unless the CPU made them.
    std::vector<SourceFile> sources = std::vector<SourceFile>(1); // The clip comes first.
    std::string soundsHash; // Of the names and sizes of the chain's sounds; empty if it has none.
    std::string options;    // optionsOf() the job.
    std::string labelsHash; // Of the input's labels; empty unless labels were moved.
    std::vector<std::string> labelFiles;
    LabelCounts labels;
    std::optional<TimeMap> timeMap;
    std::optional<Encoding> encoding; // Only if the layout of the job's list chose it, and not the job or the input.

    // For writing the new list. A row of the first release, or of a job without a list, has neither.
    std::optional<Shape> sourceShape; // Of the whole file.
    AudioChanges changed;

    // For a rerun to judge the output by. They are empty in a report, in a failed row and in one of the first release.
    std::string jobInput;        // The folder, list or file that the job was given.
    InputOptions inputOptions;   // Only if the chain has "input:".
    std::vector<int> soundsUsed; // Places in JobSounds::files().
    std::string inputsStamp;     // InputDigest's two hashes, or unknownDigest.
    std::string inputsHash;

    // For withNewPlaces(): where the files of soundsUsed lie now, by the id of each step that may have drawn them.
    std::multimap<std::string, std::string> soundFiles;

    // In a row that was read: which number or list is wrong, if one is. Other numbers and lists may then be unset.
    std::string defect;

    // The output, its taps and its labels.
    std::vector<std::string> files() const;

    // The same as they are called in the shard.
    std::vector<std::string> members() const;
};

// It matches no inputs, so a rerun makes the output again.
inline constexpr std::string_view unknownDigest = "0000000000000000";

// With `costs`, the record's times and bytes too, as a report has them.
Json writeRow(const ManifestRow& row, bool costs);

// The row as a line that a manifest can hold, with its line ending.
std::string writeRowLine(const ManifestRow& row);

// The line of an earlier run, with the places and the stamp of its inputs taken from `row`. Its other keys stay.
std::string withNewPlaces(std::string_view line, const ManifestRow& row);

// The same line with unknownDigest for both digests. It keeps its length.
std::string withUnknownDigests(std::string line, const ManifestRow& row);

// Reads what a job needs to resume or replay, which leaves out the counts of labels and the record's steps.
// Unknown keys are ignored. Throws FileError, which names no file, if this is no row or is one of a later version.
ManifestRow readRow(const Json& json);

// The same with the steps, for a replay to check the draws.
ManifestRow readRowWithSteps(const Json& json);

// Quicker than readRow(): only the input, the output, the status, the seed and the copy.
ManifestRow readRowSummary(const Json& json);

// How every row's line starts, also one that was cut off.
inline constexpr std::string_view rowStart = "{\"sonoloom\"";

// The job's choices, besides chain and seed, that decide what its outputs are: a JSON object, or empty for the
// defaults.
std::string optionsOf(const BatchJob& job);

// The order of the keys does not matter. An option that only a later release knows is a difference.
bool hasOptionsOf(const ManifestRow& row, const BatchJob& job);

// Gives a replay the row's seed, format and encoding. Throws UsageError for a name that this release does not know.
void adoptOptions(const ManifestRow& row, BatchJob& job);

// Sixteen hexadecimal digits, since not every reader of JSON keeps 64 bits of a number.
std::string hashToHex(std::uint64_t hash);

} // namespace sonoloom
