// Runs a chain on one file, exactly as a batch would.
#pragma once

#include "core/audio/excerpt.h"
#include "core/batch/batch.h"
#include "core/datasets/clip_list.h"

#include <functional>

namespace sonoloom {

struct ApplyJob {
    // Its input is the file. Its output folder, copies, format, shard and segment length are not used.
    BatchJob settings;
    std::filesystem::path output;   // Its extension picks the format. A file that is there is replaced, but no input.
    std::optional<std::string> key; // Default: the input's name.
    std::int64_t copy = 0;
    Excerpt excerpt;
    std::filesystem::path report; // Where the row goes, with times and bytes; or empty.

    // The clip as its list or folder has it, with its speaker, labels and pair. It stands for `key` and `excerpt`.
    std::optional<ListedClip> entry;
    bool singleInput = true; // False if `settings.labelPath` was given for other recordings too.

    // If set, a tap or a file of labels replaces an existing file only where this allows it. Else the row fails.
    std::function<bool(const std::filesystem::path&)> mayReplace;
};

// A bad input becomes a failed row; warnings are in the row's record. With `control.audioOnly`, a chain that makes
// features writes its audio instead. Throws UsageError, BudgetError, StorageError and Cancelled.
BatchRow applyChain(Engine& engine, const ApplyJob& job, const RunControl& control = {});

} // namespace sonoloom
