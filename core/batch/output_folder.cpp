#include "core/batch/output_folder.h"

#include "core/audio/audio_folder.h"
#include "core/base/file_error.h"
#include "core/base/tar_index.h"
#include "core/base/text.h"
#include "core/batch/list_writer.h"
#include "core/batch/moved_sounds.h"
#include "core/batch/parquet_job.h"
#include "core/chain/chain_file.h"
#include "core/datasets/parquet_paths.h"
#include "core/transforms/catalogue.h"

#include <fmt/core.h>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

namespace sonoloom {
namespace {

namespace fs = std::filesystem;

bool existsOrIsLink(const fs::path& path) {
    std::error_code unknown;
    return fs::exists(fs::symlink_status(path, unknown));
}

enum class StoredChain { Same, SoundsMoved, OtherSounds, Other };

StoredChain compareStoredChain(const JobContext& context, const std::stop_token& stop) {
    const fs::path& folder = context.job.outputFolder;
    const Chain& chain = context.job.chain;
    try {
        Chain stored = loadChain(catalogue(), folder / "chain.json");
        stored.name = chain.name;
        stored.description = chain.description;
        if (chainToJson(stored, stored.folder) == chainToJson(chain, folder) ||
            chainToJson(stored, "/") == chainToJson(chain, "/"))
            return StoredChain::Same;
        if (textWithoutSoundPaths(stored) != textWithoutSoundPaths(chain))
            return StoredChain::Other;
        // A job that overwrites keeps nothing, so it need not read the sounds.
        return !context.job.overwrite && hasSameSounds(context, stored, stop) ? StoredChain::SoundsMoved
                                                                              : StoredChain::OtherSounds;
    } catch (const Error&) {
        return StoredChain::Other;
    }
}

// Why a manifest is another job's; empty if it could be this one's.
std::string differenceOf(const fs::path& manifest, Shard shard, const BatchJob& job) {
    std::string difference;
    if (shard.count != job.shard.count)
        return "the results of a job with another number of shards";
    try {
        forEachManifestRow(manifest, [&](const ManifestRow& row) {
            if (row.record.identity.seed != job.seed)
                difference = fmt::format("the results of seed {}", row.record.identity.seed);
            else if (!hasOptionsOf(row, job))
                difference = fmt::format("results made with other options ({})",
                                         row.options.empty() ? "the defaults" : printable(row.options));
            return false;
        });
    } catch (const Error&) {
        return fmt::format("a {} that is not a batch's", manifest.filename().string());
    }
    return difference;
}

void removeOutputs(const fs::path& manifest, const fs::path& folder, const InputGuard& guard) {
    std::string lastShard;
    try {
        forEachManifestRow(manifest, [&](const ManifestRow& row) {
            if (row.shard.empty())
                for (const std::string& name : row.files())
                    removeOutputFile(name, folder, guard);
            else if (std::exchange(lastShard, row.shard) != row.shard)
                removeOutputFile(row.shard, folder, guard);
            return true;
        });
    } catch (const Error&) {
        // The rest of the file is not a manifest, so it names no outputs.
    }
}

// If outputs went into a folder of sounds, a resumed job would draw them as sounds.
void requireApartFromSounds(const BatchJob& job, const WorkList& work) {
    for (const fs::path& sounds : soundPathsOf(job.chain)) {
        std::error_code unknown;
        if (!fs::is_directory(sounds, unknown) || !liesWithin(sounds, job.outputFolder))
            continue;
        const fs::path inside = fs::relative(sounds, job.outputFolder, unknown);
        const std::string prefix = inside == "." ? "" : (inside / "").string();
        if (std::ranges::any_of(work.items, [&](const WorkItem& item) { return item.stem.starts_with(prefix); }))
            throw UsageError(Diagnostic{.file = sounds,
                                        .message = "the chain draws sounds from this folder, so outputs cannot go into "
                                                   "it; choose another output folder"});
    }
}

// The outputs of inputs that now fail are removed. A mistyped path, or a disk that is not mounted, must not cost all.
void requireSomeInput(const JobContext& context) {
    const auto isThere = [](const std::string& file) { return stampOf(file) != FileStamp::Missing; };
    const auto hasOtherSources = [&](const WorkItem& item) {
        try {
            return std::ranges::all_of(context.otherSourcesFor(item), isThere, &SourceFile::file);
        } catch (const Error&) {
            return false;
        }
    };
    const std::deque<WorkItem>& items = context.work.items;
    const bool hasClip = std::ranges::any_of(items, isThere, &WorkItem::file);
    if (!items.empty() && (!hasClip || std::ranges::none_of(items, hasOtherSources)))
        throw badFile(context.job.input,
                      fmt::format("none of {} can be found, so the earlier outputs are left as they are",
                                  hasClip ? "its clips' pairs" : "the files that it lists"));
}

// For a folder with no manifest: the name of a file there that the job would replace; else empty.
std::string findUnlistedOutput(const JobContext& context) {
    const BatchJob& job = context.job;
    if (const fs::path list = listDestination(context); !list.empty() && existsOrIsLink(list))
        return list.filename().string();
    for (const fs::path& list : conversationListsOf(context))
        if (existsOrIsLink(list))
            return list.filename().string();
    for (const OutputShard& shard : context.work.shards)
        if (existsOrIsLink(job.outputFolder / shard.name))
            return shard.name;
    std::vector<std::string> names = scanFolder(job.outputFolder, false).files;
    std::erase_if(names, [](const std::string& name) { return !isOutputName(name); });
    for (const WorkItem& item : context.work.items)
        for (const std::string& start : {item.stem + ".aug", item.stem + ".seg"})
            if (const auto found = std::ranges::lower_bound(names, start);
                found != names.end() && found->starts_with(start))
                return *found;
    return {};
}

} // namespace

bool removeOutputFile(const std::string& name, const fs::path& folder, const InputGuard& guard) {
    const fs::path file = folder / name;
    if (!(isOutputName(file.filename().string()) || isTarName(name) || isParquetName(name)) ||
        !liesWithin(file.parent_path(), folder) || !guard.remove(file))
        return false;
    for (fs::path above = file.parent_path(); !liesWithin(folder, above) && rmdir(above.c_str()) == 0;)
        above = above.parent_path();
    return true;
}

std::unique_ptr<Manifest> claimOutputFolder(const JobContext& context, const std::stop_token& stop) {
    const BatchJob& job = context.job;
    const InputGuard& guard = context.guard;
    const fs::path& folder = job.outputFolder;
    if (folder.empty())
        throw UsageError("No output folder is named.");
    requireApartFromSounds(job, context.work);
    for (const OutputShard& shard : context.work.shards)
        if (guard.isInput(folder / shard.name))
            throw UsageError(Diagnostic{.file = folder / shard.name,
                                        .message = "it is an input, and a shard of outputs would get its name; choose "
                                                   "another output folder"});
    // A later scan of the input folder passes over the tar files in an output folder.
    if (!context.work.shards.empty() && liesWithin(folder, job.input))
        for (const fs::path& shard : context.work.listFiles)
            if (liesWithin(shard, folder))
                throw UsageError(Diagnostic{.file = folder,
                                            .message = "it holds shards of the input; choose another output folder"});
    std::error_code problem;
    fs::create_directories(folder, problem);
    if (problem)
        throw StorageError(
            Diagnostic{.file = folder, .message = "the output folder cannot be made: " + problem.message()});
    // Shards that start together look at the folder one after the other. Closing the descriptor ends the lock.
    Descriptor folderLock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    folderLock.lock(LOCK_EX);
    const fs::path ownPath = guard.writable(folder / manifestName(job.shard));
    const StoredChain stored = compareStoredChain(context, stop);
    const bool sameChain = stored == StoredChain::Same || stored == StoredChain::SoundsMoved;
    // These two are written later, but a refusal must come before anything is removed or made.
    guard.writable(listDestination(context));
    for (const fs::path& list : conversationListsOf(context))
        guard.writable(list);
    if (stored != StoredChain::Same)
        guard.writable(folder / "chain.json");
    const std::string chainText = chainToJson(job.chain, folder);

    bool hasManifest = false;
    std::string difference = !sameChain && existsOrIsLink(folder / "chain.json") ? "another chain" : "";
    std::vector<fs::path> otherJobsManifests;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, problem)) {
        const auto shard = shardOfManifest(entry.path().filename().string());
        if (!shard || guard.isInput(entry.path()))
            continue;
        hasManifest = true;
        // A job that was killed as it began leaves an empty manifest and no chain.
        const bool started = existsOrIsLink(folder / "chain.json") || entry.file_size(problem) > 0;
        const std::string reason = sameChain || !started ? differenceOf(entry.path(), *shard, job)
                                   : stored == StoredChain::OtherSounds
                                       ? "results made with other noises, responses or partners"
                                       : "another chain's results";
        if (!reason.empty())
            difference = reason;
        if (!reason.empty() && *shard != job.shard)
            otherJobsManifests.push_back(entry.path());
    }
    if (const std::string unlisted = hasManifest || job.overwrite ? "" : findUnlistedOutput(context); !unlisted.empty())
        difference = fmt::format("\"{}\", which this job would replace", printable(unlisted));
    if (!difference.empty() && !job.overwrite)
        throw Error(Diagnostic{
            .code = Diagnostic::Code::OutputExists, .file = folder, .message = "the folder holds " + difference});

    std::vector<Descriptor> locks(otherJobsManifests.size());
    std::ranges::transform(otherJobsManifests, locks.begin(), openLocked);
    auto manifest = std::make_unique<Manifest>(ownPath);
    if (job.parquet)
        manifest->showFolderAs(job.input / "", job.parquet->root);
    for (const fs::path& other : otherJobsManifests) {
        removeOutputs(other, folder, guard);
        guard.remove(other);
    }
    if (job.overwrite) {
        removeOutputs(ownPath, folder, guard);
        manifest->clear();
    } else {
        manifest->loadEarlierRows();
        if (manifest->hasEarlierRows())
            requireSomeInput(context);
    }
    if (stored != StoredChain::Same)
        guard.write(folder / "chain.json", chainText);
    return manifest;
}

} // namespace sonoloom
