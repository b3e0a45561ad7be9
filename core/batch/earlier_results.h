// Judges whether what an earlier run left in the output folder is what this run would make.
#pragma once

#include "core/batch/clip_input.h"
#include "core/batch/job_context.h"
#include "core/batch/manifest.h"

#include <set>

namespace sonoloom {

// The row with the inputs' places and stamps as they are now; nothing if their contents have changed. It is not for a
// row of the first release. Throws Error, Cancelled and std::out_of_range.
std::optional<ManifestRow> withSameInputs(const JobContext& context, ManifestRow row, OutputIndex index,
                                          InputOpener& opener);

class EarlierResults {
public:
    struct Counts {
        std::int64_t removed = 0;
        std::int64_t others = 0;
    };

    EarlierResults(const JobContext& context, Manifest& manifest) : m_context(context), m_manifest(manifest) {}

    // Call it first. A tar shard is written whole, so it must hold no outputs of another folder's shard of that name.
    // Throws StorageError with the code OutputExists.
    void requireNoShardOfOtherInput() const;

    // Call it once the rows of other inputs are set apart. A tar file that has a shard's name must be this job's own.
    // Throws as above.
    void requireNoUnknownShard() const;

    // Call it next. A script may fill one folder or list with new inputs for each run. If no input is one of the last
    // run's, the earlier rows stop naming that folder or list, so that no later run takes them for stale.
    void setApartIfAllInputsAreNew(InputOpener& opener);

    // If the output is up to date, the manifest keeps its row, which is returned. Any thread may call it. Throws
    // Cancelled, and StorageError with the code OutputExists if the row is of another input with the same key.
    std::optional<ManifestRow> keepIfUpToDate(OutputIndex index, InputOpener& opener);

    // Call it when all outputs are made. It removes the rows and the files that a fresh run would not have made. The
    // outputs of other inputs stay.
    Counts removeStale(InputOpener& opener);

private:
    // The row as it would be written now; nothing if the output would differ.
    std::optional<ManifestRow> upToDate(const ManifestRow& row, OutputIndex index, InputOpener& opener) const;
    bool isOfThisJob(const ManifestRow& row) const;
    std::int64_t removeReplacedFiles() const;

    const JobContext& m_context;
    Manifest& m_manifest;
    std::mutex m_mutex;
    std::set<std::string> m_formerJobInputs; // Of the rows that were kept, where that is not this job's input.
};

} // namespace sonoloom
