// Turns a manifest back into a job.
#include "core/audio/audio_writer.h"
#include "core/audio/npy_writer.h"
#include "core/base/file_error.h"
#include "core/batch/job_partners.h"
#include "core/batch/manifest.h"
#include "core/batch/work_item.h"
#include "core/chain/chain_file.h"
#include "core/datasets/parquet_paths.h"
#include "core/datasets/tar_shard.h"
#include "core/transforms/catalogue.h"

#include <fmt/core.h>

namespace sonoloom {
namespace {

// Throws UsageError if the row does not say enough.
WorkItem itemOf(const ManifestRow& row) {
    const SourceFile& clip = row.sources.front();
    if (!row.defect.empty() || clip.file.empty() || row.output.empty())
        throw UsageError(row.defect.empty() ? "it names no source or no output" : row.defect);
    WorkItem item{{.id = row.input, .file = clip.file, .excerpt = clip.part},
                  row.shard.empty() ? row.output.substr(0, row.output.rfind(".aug"))
                                    : row.output.substr(0, keyOfMember(row.output).rfind("_aug"))};
    if (row.record.listsSources)
        item.speaker = row.record.sources.front().speaker;
    // A manifest can be edited, and no name in it may lead out of the output folder.
    const std::filesystem::path stem = item.stem;
    if (stem.is_absolute() || std::ranges::count(stem, "..") > 0 || item.stem.find('\0') != std::string::npos)
        item.stem = safeRelativePath(item.stem);
    item.earlier = std::make_unique<EarlierOutput>(EarlierOutput{.copy = row.record.identity.copy,
                                                                 .device = row.record.device,
                                                                 .version = row.version,
                                                                 .vectorTarget = row.vectorTarget,
                                                                 .draws = DrawHashes(row.record),
                                                                 .checksum = row.checksum,
                                                                 .soundsHash = row.soundsHash,
                                                                 .sources = row.sources,
                                                                 .encoding = row.encoding,
                                                                 .field = std::string(fieldOfMember(row.output))});
    return item;
}

// Throws UsageError. For a chain that makes features, only the taps tell the format.
OutputShard outputShardOf(const ManifestRow& row, const WorkItem& item) {
    OutputShard shard{.name = row.shard};
    if (!isTarName(shard.name) || safeRelativePath(shard.name) != shard.name ||
        !item.stem.starts_with(shard.name + '/'))
        throw UsageError("its shard has a name that no batch gives");
    if (!row.output.ends_with(NpyWriter::extension))
        shard.container = containerFor(row.output);
    return shard;
}

} // namespace

BatchProgress replayBatch(Engine& engine, const ReplayJob& replay, const BatchObserver& observer,
                          const std::stop_token& stop) try {
    BatchJob job{.input = replay.manifest, .outputFolder = replay.outputFolder, .overwrite = replay.overwrite};
    if (std::error_code unknown; std::filesystem::is_directory(job.input, unknown))
        job.input /= manifestName({});
    job.shard = shardOfManifest(job.input.filename().string()).value_or(Shard());

    WorkList work{.isReplay = true};
    // An unfinished job may have made an output twice; the later row counts.
    std::map<std::pair<std::string, std::int64_t>, std::size_t> places;
    std::map<std::string, int> shards; // Their places in work.shards.
    try {
        const auto addRow = [&](const ManifestRow& row) {
            if (row.status != ManifestRow::Status::Ok)
                return true;
            if (work.items.empty()) {
                adoptOptions(row, job);
                work.jobInput = row.jobInput;
                work.inputOptions = row.inputOptions;
            }
            if (row.record.identity.seed != job.seed)
                throw badFile(job.input, "its rows have different seeds, so they are not one job's");
            if (isParquetName(row.shard))
                throw badFile(job.input, "its inputs are Parquet files, which a replay cannot read; run "
                                         "sonoloom.batch in Python again, with the folder's chain.json");
            WorkItem item = itemOf(row);
            if (!row.shard.empty()) {
                const OutputShard shard = outputShardOf(row, item);
                item.shard = shards.try_emplace(shard.name, int(shards.size())).first->second;
                if (shards.size() > work.shards.size())
                    work.shards.push_back(shard);
                if (!row.tapFiles.empty())
                    work.shards[std::size_t(item.shard)].container = containerFor(row.tapFiles.begin()->second);
            }
            const auto [place, isNew] = places.try_emplace({item.id, item.earlier->copy}, work.items.size());
            (isNew ? work.items.emplace_back() : work.items[place->second]) = std::move(item);
            return !stop.stop_requested();
        };
        forEachManifestRow(job.input, addRow, readRowWithSteps);
    } catch (const UsageError& error) {
        throw badFile(job.input, fmt::format("output {} is not described as a batch describes it ({})",
                                             work.items.size() + 1, error.what()));
    }
    places.clear();
    if (stop.stop_requested())
        throw Cancelled();
    if (work.items.empty())
        throw badFile(job.input, "it lists no outputs");
    job.chainFile = job.input.parent_path() / "chain.json";
    job.chain = loadChain(catalogue(), job.chainFile);
    engine.rescanSounds();
    engine.check(job.chain);
    const InputOptions& read = work.inputOptions;
    job.chain = withPartners({.chain = job.chain,
                              .input = work.jobInput,
                              .list = {.columns = read.columns, .audioRoot = read.audioRoot},
                              .outputFolder = job.input.parent_path(),
                              .pair = read.pair})
                    .chain;
    return runWork(engine, job, work, observer, stop);
} catch (const Cancelled&) {
    return {.cancelled = true};
}

} // namespace sonoloom
