// Keeps a job from replacing shards in its output folder that are not its own.
#include "core/base/stored_file.h"
#include "core/batch/earlier_results.h"
#include "core/batch/earlier_rows.h"
#include "core/batch/parquet_job.h"
#include "core/datasets/tar_shard.h"

#include <algorithm>
#include <unordered_set>

namespace sonoloom {
namespace {

// Whether a shard's file holds an output of one of these stems. So it does after a job was killed before it wrote the
// rows.
bool holdsOutputOf(const std::string& file, const OutputShard& shard,
                   const std::unordered_set<std::string_view>& stems) {
    const auto isOutput = [&](std::string_view member) {
        const std::string key = shard.name + '/' + std::string(keyOfMember(member));
        const std::string stem = key.substr(0, key.rfind("_aug"));
        return stem != key && (stems.contains(stem) || stems.contains(stem.substr(0, stem.rfind("_seg"))));
    };
    if (shard.parquet != nullptr)
        return std::ranges::any_of(shard.parquet->earlierMembers, isOutput);
    try {
        const std::shared_ptr<const TarIndex> index = cachedTarIndex(StoredFile::open(file).descriptor.get(), file);
        return std::ranges::any_of(index->members(),
                                   [&](const TarIndex::Member& member) { return isOutput(index->nameOf(member)); });
    } catch (const FileError&) {
        return false;
    }
}

} // namespace

void EarlierResults::requireNoShardOfOtherInput() const {
    if (m_context.work.shards.empty())
        return;
    const auto shards = shardsByName(m_context.work);
    std::optional<KeyFinder> keys;
    m_manifest.forEachCurrentRow([&](const ManifestRow& row) {
        const auto shard = shards.find(row.shard);
        const std::string& source = row.sources.front().file;
        if (shard == shards.end() || hasSameJobInput(m_context, row) ||
            (m_context.job.parquet && source.starts_with(m_context.job.parquet->root + row.shard + '/')) ||
            (shard->second->input && source.starts_with(shard->second->input->file() + '/')))
            return;
        if (!keys)
            keys.emplace(m_context.work);
        // A row with one of this job's keys is judged when the job reaches it.
        if (!keys->find(row.input, 0) && isStillThere(source))
            throw otherInputsError(m_context, source);
    });
}

void EarlierResults::requireNoUnknownShard() const {
    auto unknown = shardsByName(m_context.work);
    if (unknown.empty() || m_context.job.overwrite)
        return;
    m_manifest.forEachCurrentRow([&](const ManifestRow& row) {
        if (hasSameJobInput(m_context, row))
            unknown.erase(row.shard);
    });
    std::unordered_set<std::string_view> stems;
    for (const auto& [name, shard] : unknown) {
        const std::string file = m_context.job.outputFolder / name;
        if (stampOf(file) == FileStamp::Missing)
            continue;
        if (stems.empty())
            for (const WorkItem& item : m_context.work.items)
                stems.insert(item.stem);
        if (!holdsOutputOf(file, *shard, stems))
            throw StorageError(
                Diagnostic{.code = Diagnostic::Code::OutputExists,
                           .file = m_context.job.outputFolder,
                           .message = "the folder holds \"" + printable(name) + "\", which this job would replace"});
    }
}

} // namespace sonoloom
