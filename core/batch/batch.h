// Runs a chain over many files, on a worker for each of the engine's threads.
#pragma once

#include "core/base/error.h"
#include "core/base/warning_counts.h"
#include "core/batch/manifest_row.h"
#include "core/batch/output_rate.h"
#include "core/batch/segmenting.h"
#include "core/datasets/list_input.h"
#include "core/engine/engine.h"
#include "core/trace/tracer.h"

namespace sonoloom {

// Part `index` of `count`, from 1. A hash of an input's key picks its shard, or of the name of its tar file.
struct Shard {
    int index = 1;
    int count = 1;

    // Reads "2/8". Throws UsageError.
    static Shard parse(std::string_view text);

    bool holds(std::string_view key) const;
    bool operator==(const Shard&) const = default;
};

struct ParquetJob;

struct BatchJob {
    Chain chain;
    std::filesystem::path chainFile; // Where the chain was read, so that nothing is written over it; or empty.
    std::filesystem::path input;     // A file, a folder, or a list in one of the layouts of core/datasets.
    ListOptions list;
    std::filesystem::path outputFolder;
    std::uint64_t seed = 0;
    int copies = 1;
    std::optional<Container> format;  // Default: FLAC for FLAC input, else WAV.
    std::optional<Encoding> encoding; // Default: the input's where the format has it, else Pcm16.
    bool overwrite = false;           // Start afresh, and remove the outputs that the folder's manifests list.
    Shard shard;
    Segmenting segments;
    bool labels = false;             // Move time labels with the audio, and copy transcripts.
    std::filesystem::path labelPath; // A file or a folder of labels; empty for those beside each input.
    std::filesystem::path pair;      // The file, or the folder of files, with each clip's pair; or empty.
    bool writesList = true;          // False for a shard whose caller writes one list for the whole job later.
    std::shared_ptr<const ParquetJob> parquet; // Null unless the input is unpacked from Parquet files.
};

// A row of the manifest as its job reports it, with what the file does not keep.
struct BatchRow : ManifestRow {
    std::filesystem::path source;     // The clip's file.
    Excerpt part;                     // What was asked for of that file.
    std::vector<std::string> changes; // In a replay: what is not as it was, as sentences.
    bool differs = false;             // In a replay: the samples are known not to be the same.
};

// Counts are of outputs, so of inputs times copies.
struct BatchProgress {
    // Failures that differ only in their files and numbers.
    struct Cause {
        BatchRow::Status status = BatchRow::Status::Failed;
        std::string kind; // kindOfMessage().
        // With no file or line. It is that of `input`, but of several shortfalls it has the largest.
        Diagnostic diagnostic;
        std::int64_t count = 0;
        std::string input;   // The clip key that sorts first.
        bool varies = false; // The others do not all have that message.
    };
    struct LongOutput {
        std::string output;
        double seconds = 0;
    };

    std::int64_t total = 0; // It grows as long inputs are cut into segments.
    std::int64_t written = 0;
    std::int64_t kept = 0;    // Already there from an earlier run of the same job.
    std::int64_t removed = 0; // Outputs of an earlier run that this job no longer makes.
    std::int64_t others = 0;  // Outputs of other inputs, which stay in the folder.
    std::int64_t failed = 0;
    std::int64_t rejected = 0;
    std::int64_t clipped = 0;   // Outputs with saturated samples.
    std::int64_t differing = 0; // In a replay.
    std::int64_t skipped = 0;   // Files among the inputs that are not audio.
    double underWay = 0;        // Of the long clips that are running, the sum of the shares that are done.
    double audioSeconds = 0;    // Written in this run.
    double elapsedSeconds = 0;  // Without pauses.
    double decodeMs = 0;        // These three are summed over workers.
    double transformMs = 0;
    double encodeMs = 0;
    bool cancelled = false;
    LabelCounts labels;
    RateCounts rates;                   // Of the outputs that were written or kept.
    std::vector<Cause> causes;          // The first few; the rest count as "other causes".
    std::vector<WarningCount> warnings; // Of the outputs that were written or kept.
    std::vector<LongOutput> longest;    // A few, the longest first.
    std::filesystem::path manifest;
    std::filesystem::path list;    // The list of the outputs, if the input was a list and the job is done.
    std::string listReading;       // ListReading::description(), if the input is a list.
    std::vector<Diagnostic> notes; // On the reading of the list, and at the end on the new one.

    std::int64_t done() const { return written + kept + failed + rejected; }
};

// Called from the job's threads, one call at a time. Any may be empty.
struct BatchObserver {
    std::function<void(const BatchRow&)> finished; // Once for an input whose copies all fail alike.
    std::function<void(const BatchProgress&)> progress;
    std::function<bool()> paused;   // Asked ten times a second. The workers wait between clips or tiles.
    std::shared_ptr<Tracer> tracer; // Gets every worker's events. The caller finishes it.
};

// Returns when the job is done or `stop` is requested. A bad input becomes a failed row and the job goes on.
// Throws Error, or one of its kinds, when the job as a whole cannot run or go on.
BatchProgress runBatch(Engine& engine, const BatchJob& job, const BatchObserver& observer = {},
                       const std::stop_token& stop = {});

struct ReplayJob {
    std::filesystem::path manifest; // With its chain.json beside it.
    std::filesystem::path outputFolder;
    bool overwrite = false;
};

// Makes the audio that a manifest lists again, under the same names. Otherwise as runBatch().
BatchProgress replayBatch(Engine& engine, const ReplayJob& job, const BatchObserver& observer = {},
                          const std::stop_token& stop = {});

// What a job would do, for a chain that keeps the length of its clips.
struct BatchEstimate {
    std::int64_t inputs = 0;
    std::int64_t outputs = 0;
    int tapsPerOutput = 0; // At most, with rests, speakers' tracks and the pair.
    int inputRates = 0;    // How many rates the outputs would take over from the inputs; 0 if the chain resamples.
    std::int64_t skipped = 0;
    double inputSeconds = 0;
    LongestClips longest; // Of those that were opened.
    std::uint64_t diskBytes = 0;
    std::optional<std::uint64_t> freeDiskBytes;
    bool sampled = false;    // Outputs, seconds and bytes are scaled up from a few hundred of the inputs.
    std::string firstInput;  // The clip key of the first input that could be opened.
    std::string firstOutput; // The name of its first output. Both are empty if there is none.
    std::string listReading; // These two are as BatchProgress's.
    std::vector<Diagnostic> notes;
};

// Writes nothing. Throws as runBatch() does, and Cancelled.
BatchEstimate estimateBatch(const BatchJob& job, const std::stop_token& stop = {});

} // namespace sonoloom
