// What a job needs if its chain takes partners or labels events.
#pragma once

#include "core/batch/job_sounds.h"
#include "core/batch/work_item.h"

namespace sonoloom {

// The job, with "input:" standing for all of its input, whatever its shard. Its list is read with its speakers. Throws
// UsageError.
BatchJob withPartners(BatchJob job);

// Where a clip is from, for the engine. `part` is what was read of the item's file.
ClipOrigin originOf(const WorkItem& item, const Excerpt& part);

// A partner or an event as an item, by which its audio and its labels are found. Throws std::out_of_range.
WorkItem itemOfSource(const JobSounds& sounds, const SourceRecord& source);

// A source is heard if some of it is in the output.
bool isHeardPartner(const SourceRecord& source);
bool isHeardPartnerOrEvent(const SourceRecord& source);

// Throws UsageError if a conversation would lack speakers for some item, or if clips that have pairs would be joined.
// Gives notes on partners that the user may not have meant.
std::vector<Diagnostic> checkPartners(Engine& engine, const BatchJob& job, const WorkList& work);

} // namespace sonoloom
