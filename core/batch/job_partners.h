// What a job must do before it starts if its chain takes partners.
#pragma once

#include "core/batch/work_item.h"

namespace sonoloom {

// The job, with "input:" standing for all of its input, whatever its shard. Its list is read with its speakers. Throws
// UsageError.
BatchJob withPartners(BatchJob job);

// Where a clip is from, for the engine. `part` is what was read of the item's file.
ClipOrigin originOf(const WorkItem& item, const Excerpt& part);

// Throws UsageError if a conversation would lack speakers for some item, or if clips that have pairs would be joined.
void checkPartners(Engine& engine, const BatchJob& job, const WorkList& work);

} // namespace sonoloom
