// Lists the examples of WebDataset shards as a job's items.
#pragma once

#include "core/batch/work_item.h"

namespace sonoloom {

// Only the tar shards that the job's own shard holds are opened, so each output shard has one writer. Throws FileError
// if a whole job has no example that can be used, UsageError and Cancelled.
void listShardItems(const BatchJob& job, const std::stop_token& stop, WorkList& work);

} // namespace sonoloom
