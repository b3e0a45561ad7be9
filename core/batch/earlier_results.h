// Judges whether what an earlier run left in the output folder is what this run would make.
#pragma once

#include "core/batch/clip_input.h"
#include "core/batch/job_context.h"
#include "core/batch/manifest.h"

#include <set>

namespace sonoloom {

class EarlierResults {
public:
    EarlierResults(const JobContext& context, Manifest& manifest) : m_context(context), m_manifest(manifest) {}

    // If the output is up to date, the manifest keeps its row, which is returned. Any thread may call it. Throws
    // Cancelled, and StorageError with the code OutputExists if the row is of another input with the same key.
    std::optional<ManifestRow> keepIfUpToDate(OutputIndex index, InputOpener& opener);

    // Call it when all outputs are made. It removes the rows and the files that a fresh run would not have made, and
    // returns how many outputs went with their inputs. Those of jobs with another input stay.
    std::int64_t removeStale(InputOpener& opener);

private:
    // The row as it would be written now; nothing if the output would differ.
    std::optional<ManifestRow> upToDate(const ManifestRow& row, OutputIndex index, InputOpener& opener) const;
    bool isOfThisJob(const ManifestRow& row) const;
    void removeReplacedFiles() const;

    const JobContext& m_context;
    Manifest& m_manifest;
    std::mutex m_mutex;
    std::set<std::string> m_jobInputsMet; // Of the earlier rows that this run has reached.
};

} // namespace sonoloom
