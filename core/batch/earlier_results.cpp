#include "core/batch/earlier_results.h"

#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/base/stored_file.h"
#include "core/batch/earlier_rows.h"
#include "core/batch/output_folder.h"
#include "core/batch/parquet_job.h"

#include <limits>
#include <sys/stat.h>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

namespace sonoloom {
namespace {

const WorkItem& itemAt(const JobContext& context, OutputIndex index) {
    return context.work.items[std::size_t(index.item)];
}

// Whether the row has all that the list of the outputs needs. An edited manifest may not.
bool isComplete(const JobContext& context, const ManifestRow& row) {
    // A row of the first release never says what its run changed. That matters if it may have cut a transcript's
    // speech.
    const bool needsChanges = row.inputsHash.empty()
                                  ? context.possibleChanges.words && !context.work.reading.text.empty()
                                  : context.work.layout != nullptr;
    return row.defect.empty() && (row.status != ManifestRow::Status::Ok ||
                                  (!row.output.empty() && row.record.output.rate > 0 &&
                                   (row.sourceShape || !needsChanges) && (row.timeMap || !context.needsTimeMaps())));
}

// When the last of the row's files was written; nothing if one of them is gone.
std::optional<timespec> timeOfFiles(const JobContext& context, const WorkItem& item, const ManifestRow& row) {
    // Joining strings is much quicker than joining paths, and this runs for every output.
    const std::string folder = context.job.outputFolder.native() + '/';
    struct stat status {};
    // A rejected clip has no files, and no input is newer than this.
    status.st_mtim.tv_sec = std::numeric_limits<time_t>::max();
    if (!row.shard.empty()) {
        const auto isThere = [&](const std::string& member) {
            const OutputShard* shard = context.work.shardOf(item);
            return shard != nullptr && shard->parquet != nullptr
                       ? std::ranges::binary_search(shard->parquet->earlierMembers, member)
                       : storedSizeOf(folder + row.shard + '/' + member).has_value();
        };
        return std::ranges::all_of(row.members(), isThere) ? std::optional(status.st_mtim) : std::nullopt;
    }
    for (const std::string& name : row.files())
        if (stat((folder + name).c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
            (status.st_size == 0 && name == row.output))
            return std::nullopt;
    return status.st_mtim;
}

// Another folder or list may have a file of the same name, whose outputs this job must not replace.
void requireNoOtherInput(const JobContext& context, const ManifestRow& row, const WorkItem& item, InputOpener& opener) {
    const SourceFile& earlier = row.sources.front();
    if (earlier.file != item.file && !hasSameJobInput(context, row) &&
        earlier.hash != hashToHex(opener.fingerprint(item.file, earlier.role)) && isStillThere(earlier.file))
        throw otherInputsError(context, earlier.file);
}

// The next three judge a row of the first release, which has only fingerprints of its inputs.

bool hasSameFingerprints(const JobContext& context, const ManifestRow& row, const WorkItem& item, InputOpener& opener) {
    const auto isUnchanged = [&](const SourceFile& earlier, const SourceFile& now) {
        return earlier.role == now.role && earlier.hash == hashToHex(opener.fingerprint(now.file, now.role));
    };
    return isUnchanged(row.sources.front(), {.file = item.file}) &&
           row.soundsHash == context.sounds.hashOfNamesAndSizes() &&
           std::ranges::equal(std::span(row.sources).subspan(1), context.otherSourcesFor(item), isUnchanged) &&
           (!context.labels || row.labelsHash.empty() ||
            row.labelsHash == hashToHex(context.labels->hashOf(item, context.labels->sourcesOf(item))));
}

// Copying a file changes only ctime, and a wrong clock only mtime. An edit makes both newer than the output.
bool wasEditedAfter(const std::string& file, const timespec& written) {
    const auto isLater = [&](const timespec& time) {
        return std::tie(time.tv_sec, time.tv_nsec) > std::tie(written.tv_sec, written.tv_nsec);
    };
    struct stat status {};
    return stat(file.c_str(), &status) == 0 && isLater(status.st_mtim) && isLater(status.st_ctim);
}

bool hasSamePart(const JobContext& context, const ManifestRow& row, const WorkItem& item, std::int64_t segment,
                 InputOpener& opener) {
    const Excerpt& wanted = item.excerpt;
    const Excerpt& earlier = row.sources.front().part;
    if (earlier.channels != wanted.channels || !wanted.conversion.isNone())
        return false;
    if (segment < 0 && wanted.startSeconds == 0 && !wanted.seconds)
        return !earlier.seconds;
    const Shape shape = opener.shapeOf(item);
    const FrameRange frames = context.job.segments.framesOf(wanted.framesIn(shape, item.file), shape.rate, segment);
    return std::llround(earlier.startSeconds * shape.rate) == frames.begin &&
           std::llround(earlier.seconds.value_or(shape.seconds()) * shape.rate) == frames.size();
}

// A link to a folder on a disk that is not mounted hides inputs that have not left the job.
bool liesBehindDeadLink(const std::filesystem::path& file) {
    std::error_code unknown;
    std::filesystem::path folder = file.parent_path();
    while (folder.has_relative_path() && !exists(symlink_status(folder, unknown)))
        folder = folder.parent_path();
    return !folder.empty() && !exists(folder, unknown);
}

} // namespace

std::optional<ManifestRow> withSameInputs(const JobContext& context, ManifestRow row, OutputIndex index,
                                          InputOpener& opener) {
    const WorkItem& item = itemAt(context, index);
    const std::vector<SourceFile> others = context.otherSourcesFor(item);
    if (others.size() + 1 != row.sources.size())
        return std::nullopt;
    for (std::size_t place = 0; SourceFile & source : row.sources) {
        source.file = place == 0 ? item.file : others[place - 1].file;
        source.stamp = settledStampOf(source.file);
        ++place;
    }
    const std::vector<LabelSource> labels = context.labelSourcesOf(item);
    const InputDigest digest = context.digestOf({.index = index,
                                                 .fileShape = index.segment < 0 ? Shape() : opener.shapeOf(item),
                                                 .sources = row.sources,
                                                 .labels = labels,
                                                 .sounds = row.soundsUsed,
                                                 .heard = row.record.sources});
    const std::string stamp = hashToHex(digest.stamp());
    if (stamp == row.inputsStamp)
        return row;
    const std::optional<std::uint64_t> content = digest.contentHash(context.contentHashes, opener.stopToken());
    if (!content || hashToHex(*content) != row.inputsHash)
        return std::nullopt;
    row.inputsStamp = stamp;
    row.jobInput = context.work.jobInput;
    row.inputOptions = context.work.inputOptions;
    row.soundsHash = context.sounds.hashOfNamesAndSizes();
    row.soundFiles = context.sounds.filesByStep(row.soundsUsed);
    return row;
}

std::optional<ManifestRow> EarlierResults::upToDate(const ManifestRow& row, OutputIndex index,
                                                    InputOpener& opener) const {
    const WorkItem& item = itemAt(m_context, index);
    try {
        const std::optional<timespec> written = timeOfFiles(m_context, item, row);
        if (!written || item.failure)
            return std::nullopt;
        requireNoOtherInput(m_context, row, item, opener);
        // A name depends on the other inputs: on the folder that they share, and on which have the same stem.
        const bool sameName =
            row.output.empty() || withoutExtension(row.output) ==
                                      outputName(item, index.segment, index.copy) + fieldPrefixOf(m_context.work, item);
        if (!sameName || !isComplete(m_context, row))
            return std::nullopt;
        if (!row.inputsHash.empty())
            return withSameInputs(m_context, row, index, opener);
        if (!(row.sources.front().file == item.file && wasEditedAfter(item.file, *written)) &&
            hasSameFingerprints(m_context, row, item, opener) &&
            hasSamePart(m_context, row, item, index.segment, opener))
            return row;
        return std::nullopt;
    } catch (const StorageError&) {
        throw;
    } catch (const Cancelled&) {
        throw;
    } catch (const std::exception&) {
        // Making the output again meets the same error, and reports it in a row.
        return std::nullopt;
    }
}

std::optional<ManifestRow> EarlierResults::keepIfUpToDate(OutputIndex index, InputOpener& opener) {
    const std::optional<ManifestRow> earlier =
        m_manifest.earlierRow(clipKey(itemAt(m_context, index), index.segment), index.copy);
    if (!earlier)
        return std::nullopt;
    std::optional<ManifestRow> row = upToDate(*earlier, index, opener);
    if (row && !earlier->jobInput.empty() && !hasSameJobInput(m_context, *earlier)) {
        const std::lock_guard lock(m_mutex);
        m_formerJobInputs.insert(earlier->jobInput);
    }
    if (!row)
        m_manifest.markOutdated(*earlier);
    else if (row->inputsStamp == earlier->inputsStamp)
        m_manifest.keep(index, *row);
    else
        m_manifest.keepWithNewPlaces(index, *row);
    return row;
}

void EarlierResults::setApartIfAllInputsAreNew(InputOpener& opener) {
    const auto wasInput = [&](const WorkItem& item) {
        std::optional<ManifestRow> row = m_manifest.earlierRow(clipKey(item, -1), 0);
        if (!row)
            row = m_manifest.earlierRow(clipKey(item, 0), 0);
        try {
            return row &&
                   row->sources.front().hash == hashToHex(opener.fingerprint(item.file, SourceRecord::Role::Clip));
        } catch (const Error&) {
            return false;
        }
    };
    if (m_context.work.isReplay || !m_manifest.hasEarlierRows() || std::ranges::any_of(m_context.work.items, wasInput))
        return;
    const KeyFinder keys(m_context.work);
    m_manifest.clearJobInputIf(
        [&](const ManifestRow& row) { return hasSameJobInput(m_context, row) && !keys.find(row.input, 0); });
}

// Whether the row was made from this job's folder or list, also before that was moved.
bool EarlierResults::isOfThisJob(const ManifestRow& row) const {
    if (hasSameJobInput(m_context, row))
        return true;
    // A pattern of tar shards is no file, so it seems to be gone even while its shards are there.
    return m_formerJobInputs.contains(row.jobInput) && stampOf(row.jobInput) == FileStamp::Missing &&
           (row.shard.empty() || archiveOf(row.sources.front().file).empty());
}

EarlierResults::Counts EarlierResults::removeStale(InputOpener& opener) {
    // The files in a subfolder that cannot be read are not listed, though they may all be there.
    const bool allListed = std::ranges::none_of(
        m_context.work.items, [](const WorkItem& item) { return item.failure && item.failure->errorNumber != 0; });
    std::optional<KeyFinder> keys;
    Counts counts;
    const auto shards = shardsByName(m_context.work);
    m_manifest.dropUnreachedRowsIf([&](const ManifestRow& row) {
        // A tar shard holds only what this run has made or kept.
        if (shards.contains(row.shard))
            return true;
        // A replay may be of only some of a manifest's rows.
        if (m_context.work.isReplay)
            return false;
        if (!keys)
            keys.emplace(m_context.work);
        const std::optional<OutputIndex> index = keys->find(row.input, row.record.identity.copy);
        bool isStale = allListed && isOfThisJob(row) && !liesBehindDeadLink(row.sources.front().file);
        // An earlier run may have asked for more copies. Any other row of an input is of a segment that it lacks now.
        if (index && (hasSameJobInput(m_context, row) || row.sources.front().file == itemAt(m_context, *index).file))
            isStale = index->copy < m_context.job.copies || !upToDate(row, *index, opener);
        counts.others += !index && !isStale && !row.output.empty() ? 1 : 0;
        return isStale;
    });
    counts.removed = removeReplacedFiles();
    return counts;
}

// Returns how many of them were outputs themselves, and not their taps or labels.
std::int64_t EarlierResults::removeReplacedFiles() const {
    std::unordered_map<std::string, bool> names; // With whether each is an output.
    std::unordered_set<std::uint64_t>
        members; // Hashes of the outputs in tar shards, which go with their shard's earlier version.
    m_manifest.forEachReplacedRow([&](const ManifestRow& row) {
        if (!row.shard.empty()) {
            names.emplace(row.shard, false);
            members.insert(stableHash(row.output));
            return;
        }
        // Another shard may have written that name since.
        const std::string stem = row.output.substr(0, row.output.rfind(".aug"));
        const auto isOthers = [&](const std::string& name) {
            return std::ranges::binary_search(m_context.work.otherShardsStems, stableHash(name));
        };
        if (!isOthers(stem) && !isOthers(stem.substr(0, stem.rfind(".seg"))))
            for (const std::string& name : row.files())
                names.emplace(name, name == row.output);
    });
    if (!names.empty())
        m_manifest.forEachCurrentRow([&](const ManifestRow& row) {
            for (const std::string& name : row.files())
                names.erase(name);
            names.erase(row.shard);
            members.erase(stableHash(row.output));
        });
    std::int64_t removed = std::ssize(members);
    for (const auto& [name, isOutput] : names)
        removed += removeOutputFile(name, m_context.job.outputFolder, m_context.guard) && isOutput ? 1 : 0;
    return removed;
}

} // namespace sonoloom
