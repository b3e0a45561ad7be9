// Claims an output folder for a job. Results of the same chain, seed and options are kept, so that the job resumes. Any
// others are refused, or removed if BatchJob::overwrite is set.
#pragma once

#include "core/batch/job_context.h"
#include "core/batch/manifest.h"

namespace sonoloom {

// Returns the locked manifest, with chain.json beside it. On failure it throws Error and leaves existing outputs
// untouched. The code is OutputExists if the folder holds other results. Throws Cancelled too.
std::unique_ptr<Manifest> claimOutputFolder(const JobContext& context, const std::stop_token& stop);

// A manifest can be edited, so a file is removed only if it lies in `folder`, is named like an output or a tar shard
// and is not one of the job's inputs. Subfolders that it leaves empty go too. Returns whether it was removed.
bool removeOutputFile(const std::string& name, const std::filesystem::path& folder, const InputGuard& guard);

} // namespace sonoloom
