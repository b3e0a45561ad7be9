// Relates the rows of an earlier run to the inputs of this job.
#pragma once

#include "core/base/error.h"
#include "core/base/stored_file.h"
#include "core/base/text.h"
#include "core/batch/job_context.h"
#include "core/datasets/parquet_paths.h"

#include <charconv>
#include <unordered_map>

namespace sonoloom {

inline bool hasSameJobInput(const JobContext& context, const ManifestRow& row) {
    return !row.jobInput.empty() && row.jobInput == context.work.jobInput;
}

// A row of a Parquet file cannot be looked for, so it is taken to be there while the file is.
inline bool isStillThere(const std::string& source) {
    return storedSizeOf(source) || isParquetName(archiveOf(source));
}

inline StorageError otherInputsError(const JobContext& context, const std::string& source) {
    return StorageError(Diagnostic{
        .code = Diagnostic::Code::OutputExists,
        .file = context.job.outputFolder,
        .message = "the folder holds the results of other inputs with the same names, such as " + printable(source)});
}

inline std::unordered_map<std::string_view, const OutputShard*> shardsByName(const WorkList& work) {
    std::unordered_map<std::string_view, const OutputShard*> shards;
    for (const OutputShard& shard : work.shards)
        shards.emplace(shard.name, &shard);
    return shards;
}

// Finds the item and the segment that a clip key names.
class KeyFinder {
public:
    explicit KeyFinder(const WorkList& work) {
        for (std::int64_t index = 0; const WorkItem& item : work.items)
            m_items.emplace(item.id, index++);
    }

    std::optional<OutputIndex> find(std::string_view key, std::int64_t copy) const {
        OutputIndex index{.copy = copy};
        auto item = m_items.find(key);
        if (const std::size_t mark = key.rfind('#');
            item == m_items.end() && mark != std::string_view::npos &&
            std::from_chars(&key[mark] + 1, key.end(), index.segment).ptr == key.end())
            item = m_items.find(key.substr(0, mark));
        if (item == m_items.end())
            return std::nullopt;
        index.item = item->second;
        return index;
    }

private:
    std::unordered_map<std::string_view, std::int64_t> m_items;
};

} // namespace sonoloom
