#include "core/batch/shard_items.h"

#include "core/base/file_error.h"
#include "core/base/text.h"
#include "core/datasets/tar_shard.h"

#include <set>

namespace sonoloom {
namespace {

// The audio of all a shard's outputs has one format, so that their examples have the same fields.
void addItemsOfShard(const BatchJob& job, const ShardPath& path, TarShard::Findings& findings, WorkList& work) {
    OutputShard output{.name = safeRelativePath(path.name)};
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
            isAllFlac = isAllFlac && lowerCase(item.id).ends_with(".flac");
            item.shard = int(work.shards.size());
        });
    if (!hasAudio)
        return;
    output.container = job.format.value_or(isAllFlac ? Container::Flac : Container::Wav);
    work.shards.push_back(std::move(output));
}

} // namespace

void listShardItems(const BatchJob& job, const std::stop_token& stop, WorkList& work) {
    TarShard::Findings findings;
    std::set<std::string> outputNames;
    for (const ShardPath& path : shardsNamedBy(job.input)) {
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
    work.reading = findings.reading();
    work.skipped = findings.skipped;
    if (job.shard.count == 1 && work.shards.empty() && !work.items.empty())
        throw FileError(*work.items.front().failure);
}

} // namespace sonoloom
