// Gathers a job's outputs into shards: tar files, or Parquet files that the job's caller writes.
//
// Outputs finish in any order, so they wait in a file that has no name. The worker that adds the last one of a shard
// puts them in order, with the members of the earlier shard that are up to date, and only then do their rows go into
// the manifest. So a job that is killed leaves no part of a shard, and no row for a member that is not there.
#pragma once

#include "core/base/tar_writer.h"
#include "core/batch/job_context.h"
#include "core/batch/manifest.h"
#include "core/batch/progress_counter.h"
#include "core/batch/source_entries.h"

#include <mutex>
#include <span>
#include <vector>

namespace sonoloom {

// A member that an output has made. Its content is the range, or the text if the range has no descriptor.
struct NewMember {
    std::string name;
    FileRange range;
    std::string_view text;
};

// Any thread may use it, and an item that goes into no shard is passed over. Failures are StorageError and Cancelled.
class ShardPacker {
public:
    ShardPacker(const JobContext& context, Manifest& manifest, ProgressCounter& progress);

    // Call it once for each item, before any of its outputs is added.
    void expect(std::int64_t item, std::int64_t outputs);

    // Call it for each output. One that has failed, was rejected or is kept has no new members, and the caller has put
    // its row into the manifest.
    void add(OutputIndex index, const ManifestRow& row, std::span<const NewMember> members,
             const std::stop_token& stop);

    // These two are for when the workers have ended. Outputs in shards that are not finished are lost.
    std::int64_t unfinishedOutputs() const;
    const ListReport& report() const { return m_report; }

private:
    // An output in the spool: its members with their headers, if they are new, and then its row.
    struct Entry {
        OutputIndex index;
        std::int64_t offset = 0;
        std::int64_t memberBytes = 0;
        std::int64_t rowBytes = 0;
        std::vector<FileRange> contents; // Of its new members, only for a Parquet file.

        bool isNew() const { return memberBytes > 0; }
    };

    struct OpenShard {
        std::int64_t itemsLeft = 0; // That expect() has not been called for.
        std::int64_t outputsLeft = 0;
        Descriptor spool{-1};
        std::int64_t spoolBytes = 0;
        std::vector<Entry> entries;
        AudioChanges changes; // Of all its outputs together.
    };

    class Assembly;

    void pack(const OutputShard& target, OpenShard shard, const std::stop_token& stop);

    const JobContext& m_context;
    Manifest& m_manifest;
    ProgressCounter& m_progress;
    mutable std::mutex m_mutex;
    std::vector<OpenShard> m_shards; // One for each of WorkList::shards.
    std::int64_t m_unfinishedOutputs = 0;
    PartnerLists m_partnerLists;
    ListReport m_report;
};

} // namespace sonoloom
