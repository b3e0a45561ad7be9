// Tells whether a job differs from the one in its output folder only in where its sounds lie.
#pragma once

#include "core/batch/job_context.h"

namespace sonoloom {

// The chain as JSON, with one name in place of each path of noises, responses or partners. "input:" stays.
std::string textWithoutSoundPaths(Chain chain);

// Whether the manifests in the output folder were made with the files that the job's banks hold now. `earlier` is that
// folder's chain. It reads the sounds that were drawn, and for each an input. Throws Cancelled.
bool hasSameSounds(const JobContext& context, const Chain& earlier, const std::stop_token& stop);

} // namespace sonoloom
