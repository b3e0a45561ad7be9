// A job's inputs as a list of work, and the names of their clips and outputs.
#pragma once

#include "core/batch/batch.h"
#include "core/batch/draw_hashes.h"
#include "core/datasets/clip_list.h"

#include <deque>

namespace sonoloom {

class TarShard;
struct ParquetShard;

// In a replay: what the manifest's row says of the output that is to be made again. A whole row would be too large to
// keep for each item.
struct EarlierOutput {
    std::int64_t copy = 0;
    std::string device;
    std::string version;
    std::string vectorTarget;
    DrawHashes draws;
    std::string checksum;
    std::string soundsHash;
    std::vector<SourceFile> sources;
    std::optional<Encoding> encoding;
    std::string field; // Of its member, if it lies in a tar shard: "noisy.flac".
};

// One input. Its id is the clip key.
struct WorkItem : ListedClip {
    std::string stem;                                   // The output's path in the output folder, up to ".aug0".
    std::int64_t listIndex = 0;                         // Its place in the list or the tar shard that named it.
    std::unique_ptr<const EarlierOutput> earlier;       // In a replay.
    SourceRecord::Role role = SourceRecord::Role::Clip; // A partner or an event is an item only to find its labels.
    int shard =
        -1; // The place in WorkList::shards of the tar that its outputs go into. Its stem starts with that name.
};

// A tar file of outputs.
struct OutputShard {
    std::string name;                      // From the output folder.
    std::shared_ptr<const TarShard> input; // Null in a replay.
    Container container = Container::Wav;
    const ParquetShard* parquet = nullptr; // If it is written as a Parquet file.
};

struct WorkList {
    std::deque<WorkItem> items;         // Those of the job's shard.
    const ListLayout* layout = nullptr; // Null unless the job's input is a list.
    ListReading reading;
    std::vector<std::filesystem::path> listFiles; // Those that were read.
    std::int64_t skipped = 0;                     // Files that are not audio.
    bool singleInput = false;                     // All items, of all shards, are of one file.
    bool isReplay = false;
    bool idsAreRelativePaths = false;            // Of outputs of several clips, if files in two folders have one name.
    std::string jobInput;                        // As ManifestRow::jobInput. A replay keeps that of its manifest.
    InputOptions inputOptions;                   // The same.
    std::vector<std::uint64_t> otherShardsStems; // Their hashes, sorted.
    std::vector<OutputShard> shards;

    // Null if the item's outputs are files of their own.
    const OutputShard* shardOf(const WorkItem& item) const {
        return item.shard < 0 ? nullptr : &shards[std::size_t(item.shard)];
    }
};

// For an entry that is taken apart from its list or folder. Its stem finds its pair and labels, and need not be unique.
WorkItem itemOfEntry(ListedClip entry);

// The job's sources besides the clip. Each names a file, or a folder with a file for each clip.
std::vector<SourceFile> otherSourcesOf(const BatchJob& job);

// Every item gets a key and a stem of its own, which do not depend on the shard, and a stem never leaves the output
// folder. Throws Error if there is no input at all, UsageError for a bad option, and Cancelled.
WorkList listWork(const BatchJob& job, const std::stop_token& stop);

// As estimateBatch() and runBatch(), for inputs that are listed already. runWork() needs a chain that Engine::check()
// has passed.
BatchEstimate estimateWork(const BatchJob& job, const WorkList& work, const std::stop_token& stop);
BatchProgress runWork(Engine& engine, const BatchJob& job, const WorkList& work, const BatchObserver& observer,
                      const std::stop_token& stop);

// Whether `path` is `folder` or lies in it, once links are resolved. Neither need exist.
bool liesWithin(const std::filesystem::path& path, const std::filesystem::path& folder);

std::string_view withoutExtension(std::string_view path);

// A relative path in which no part is "..", starts with a dot, holds a control character or is too long.
std::string safeRelativePath(std::string_view path);

// `segment` is -1 for an input that is not cut. The name has no extension.
std::string clipKey(const WorkItem& item, std::int64_t segment);
std::string outputName(const WorkItem& item, std::int64_t segment, std::int64_t copy);

// What an output is called in a data set, a CTM or an RTTM file.
std::string outputId(const WorkList& work, const WorkItem& item, std::int64_t segment, std::int64_t copy);

// That of the item's tar shard, else the format that the job wants, else FLAC for FLAC input, else WAV.
Container outputContainer(const BatchJob& job, const WorkList& work, const WorkItem& item, Container input);

// What stands between an output's name and its extension: ".noisy" if it is made of a member "b.noisy.flac".
std::string fieldPrefixOf(const WorkList& work, const WorkItem& item);

} // namespace sonoloom
