// What all the outputs of a job share.
#pragma once

#include "core/batch/input_guard.h"
#include "core/batch/manifest.h"
#include "core/batch/pair_finder.h"

namespace sonoloom {

// What goes into one output, besides the chain.
struct OutputInputs {
    OutputIndex index;
    Shape fileShape;                     // Of the item's file. Only a segment needs it.
    std::span<const SourceFile> sources; // With their stamps.
    std::span<const LabelSource> labels;
    std::span<const int> sounds;         // Places in JobSounds::files().
    std::span<const SourceRecord> heard; // The record's sources.
};

// Any thread may use it. The engine, the job and its items outlive it.
struct JobContext {
    // Throws UsageError if the sounds, the labels or the other sources cannot be used, and Cancelled.
    JobContext(Engine& engine, const BatchJob& batchJob, const WorkList& workList, const std::stop_token& stop);

    const BatchJob& job;
    const WorkList& work;
    std::string options; // As a row has them.
    JobSounds sounds;
    std::unique_ptr<LabelFinder> labels;
    InputGuard guard;
    AudioChanges possibleChanges;         // By the chain's steps, for rows of the first release, which do not say.
    std::deque<PairFinder> sourceFinders; // One for each source besides the clip.
    std::vector<Diagnostic> notes;        // For the user, from before the job starts.
    mutable ContentHashes contentHashes;
    std::filesystem::path fixedOutput; // The name of the only output, where the user gave one.

    // Whether a row keeps its run's time map, and whether that is made at all, to tell what the run has changed.
    bool needsTimeMaps() const { return labels || (work.layout != nullptr && work.layout->holdsTimes); }
    bool judgesChanges() const { return labels || work.layout != nullptr; }

    // The files that go into a run besides the item's own. Throws Error if one is not found.
    std::vector<SourceFile> otherSourcesFor(const WorkItem& item) const;

    // Empty unless the job moves labels. An example of a tar shard has its members that hold some.
    std::vector<LabelSource> labelSourcesOf(const WorkItem& item) const;

    // Making an output and checking an earlier one both use this, so that they cannot disagree on what counts.
    InputDigest digestOf(const OutputInputs& inputs) const;
};

} // namespace sonoloom
