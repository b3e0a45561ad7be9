// Lists a job's outputs in the layout of the list that the job read.
#pragma once

#include "core/batch/job_context.h"

namespace sonoloom {

// The new list, or its main file if it is a folder. Empty if the job writes none. It gets another name where its
// usual one is an input's.
std::filesystem::path listDestination(const JobContext& context);

// lhotse's manifests of recordings and of supervisions, if the job makes labelled conversations; else empty.
std::vector<std::filesystem::path> conversationListsOf(const JobContext& context);

// It is made from the sorted manifest, so a resumed job's list is complete. It writes conversationListsOf() too.
// Returns listDestination().
std::filesystem::path writeList(const JobContext& context, const Manifest& manifest, ListReport& report);

} // namespace sonoloom
