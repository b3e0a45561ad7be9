#include "core/batch/shard_items.h"

#include "core/base/file_error.h"
#include "core/base/text.h"
#include "core/batch/parquet_job.h"
#include "core/datasets/tar_shard.h"

#include <set>

namespace sonoloom {
namespace {

// The audio of all a shard's outputs has one format, so that their examples have the same fields.
void addItemsOfShard(const BatchJob& job, const ShardPath& path, TarShard::Findings& findings, WorkList& work) {
    const ParquetShard* parquet = job.parquet ? &job.parquet->shards.at(path.name) : nullptr;
    OutputShard output{.name = safeRelativePath(path.name), .parquet = parquet};
    // From here on, a change to the shard shows in its stamp.
    settledStampOf(path.file);
    bool isAllFlac = true;
    bool hasAudio = false;
    output.input =
        std::make_shared<const TarShard>(path, job.list, findings, [&](ListedClip&& clip, std::int64_t place) {
            WorkItem& item = work.items.emplace_back(WorkItem{std::move(clip), {}, place});
            item.stem = item.id;
            if (item.failure)
                return;
            hasAudio = true;
            item.shard = int(work.shards.size());
            if (parquet != nullptr && parquet->failedRows.contains(place))
                item.fail(badFile(item.file, parquet->failedRows.at(place)).diagnostic());
            else
                isAllFlac = isAllFlac && lowerCase(item.id).ends_with(".flac");
        });
    for (std::size_t part = 0; parquet != nullptr && part < parquet->damage.size(); ++part) {
        const std::string id = part == 0 ? path.name : path.name + '~' + std::to_string(part + 1);
        work.items.emplace_back(WorkItem{{.id = id}, id, -1})
            .fail(badFile(path.file, parquet->damage[part]).diagnostic());
    }
    if (!hasAudio)
        return;
    output.container = job.format.value_or(isAllFlac ? Container::Flac : Container::Wav);
    work.shards.push_back(std::move(output));
}

std::vector<ShardPath> inputShardsOf(const BatchJob& job) {
    if (!job.parquet)
        return shardsNamedBy(job.input);
    std::vector<ShardPath> paths;
    for (const auto& [name, shard] : job.parquet->shards)
        paths.push_back(shard.unpacked);
    return paths;
}

} // namespace

void listShardItems(const BatchJob& job, const std::stop_token& stop, WorkList& work) {
    TarShard::Findings findings;
    std::set<std::string> outputNames;
    for (const ShardPath& path : inputShardsOf(job)) {
        if (stop.stop_requested())
            throw Cancelled();
        work.listFiles.emplace_back(path.file);
        if (!outputNames.insert(safeRelativePath(path.name)).second)
            throw badFile(path.file, "its output would have the name of another shard's; rename it");
        if (job.shard.holds(path.name))
            addItemsOfShard(job, path, findings, work);
    }
    for (WorkItem& item : work.items)
        if (const OutputShard* shard = work.shardOf(item)) {
            const std::string_view member = shard->input->index().nameOf(*shard->input->example(item.listIndex).audio);
            item.stem = shard->name + '/' + safeRelativePath(keyOfMember(member));
        }
    work.reading = job.parquet ? job.parquet->reading : findings.reading();
    if (job.parquet)
        std::ranges::copy(job.parquet->files, std::back_inserter(work.listFiles));
    work.skipped = findings.skipped;
    if (job.shard.count == 1 && work.shards.empty() && !work.items.empty())
        throw FileError(*work.items.front().failure);
}

} // namespace sonoloom
