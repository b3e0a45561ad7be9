#include "core/batch/job_context.h"

#include "core/base/hash.h"
#include "core/base/text_file.h"
#include "core/batch/job_partners.h"
#include "core/batch/tap_notes.h"
#include "core/chain/step_walk.h"
#include "core/datasets/shard_fields.h"

#include <algorithm>

namespace sonoloom {
namespace {

// A segment depends on its own frames, and not on where the rest of its excerpt ends.
std::uint64_t hashOfPart(const WorkItem& item, std::int64_t segment, const Segmenting& segments, const Shape& file) {
    Excerpt part = item.excerpt;
    if (segment < 0)
        return hashOf(part, 0);
    const FrameRange frames = segments.framesOf(part.framesIn(file, item.file), file.rate, segment);
    if (frames.end < file.frames)
        part.seconds.reset();
    return hashOf(part, hashOfValues({frames.begin, frames.end}));
}

std::string folderNameOf(const WorkItem& item) {
    return std::filesystem::path(item.file).parent_path().filename();
}

// Rows of the first release do not say what their run changed, so that is told from the chain. The names are those of
// that release's steps, and need no additions.
AudioChanges possibleChangesOf(const Chain& chain) {
    AudioChanges changes;
    forEachStep(chain.root, [&](const Step& step, int) {
        const auto isAmong = [&](std::string_view types) {
            return step.enabled && std::ranges::count(wordsOf(types), step.schema->type) > 0;
        };
        changes.words = changes.words || isAmong("AdjustDuration Padding RepeatPart Reverse Shift SpliceOut");
        changes.pitch = changes.pitch || isAmong("PitchShift Speed");
        changes.timing = changes.timing || changes.words ||
                         isAmong("ApplyImpulseResponse Resample RoomSimulator Speed TimeStretch Trim");
        changes.channels = changes.channels || isAmong("ShuffleChannels");
    });
    return changes;
}

} // namespace

JobContext::JobContext(Engine& engine, const BatchJob& batchJob, const WorkList& workList, const std::stop_token& stop)
    : job(batchJob), work(workList), options(optionsOf(job)), sounds(engine, job.chain, stop),
      labels(job.labels ? std::make_unique<LabelFinder>(job.labelPath, work.singleInput, engine.threads()) : nullptr),
      guard(job, work, sounds, labels.get()), possibleChanges(possibleChangesOf(job.chain)) {
    notes = work.reading.notes;
    std::ranges::move(checkPartners(engine, job, work), std::back_inserter(notes));
    std::ranges::move(notesOnLastTaps(job.chain), std::back_inserter(notes));
    for (const SourceFile& source : otherSourcesOf(job))
        sourceFinders.emplace_back(source, job.outputFolder, work.singleInput, stop);
}

InputDigest JobContext::digestOf(const OutputInputs& inputs) const {
    const OutputIndex index = inputs.index;
    const WorkItem& item = work.items[std::size_t(index.item)];
    InputDigest digest;
    digest.addDetail(stableHash(work.jobInput));
    digest.addSetting(hashOfPart(item, index.segment, job.segments, inputs.fileShape));
    for (const SourceFile& source : inputs.sources)
        digest.addFile(source.file, source.stamp);
    if (const OutputShard* shard = work.shardOf(item); shard != nullptr && shard->input) {
        const TarShard& input = *shard->input;
        digest.addSetting(stableHash(nameOf(shard->container), stableHash(job.list.columns)));
        for (const TarShard::Member* member : input.example(item.listIndex).others)
            if (member->problem == TarShard::Member::Problem::None) {
                digest.addSetting(stableHash(input.fieldOf(*member)));
                digest.addFile(input.pathOf(*member), stampOfMember(input.index().stamp(), member->offset));
            }
    }
    sounds.addTo(digest, inputs.sounds);
    if (labels) {
        digest.addSetting(stableHash(outputId(work, item, index.segment, index.copy)));
        labels->addTo(digest, item, inputs.labels);
    }
    // A clip's speaker decides its partners, and where no list names one, its folder does.
    if (takesPartners(job.chain))
        digest.addSetting(stableHash(item.speaker.empty() ? folderNameOf(item) : item.speaker));
    std::set<std::pair<std::string_view, std::size_t>> seen;
    for (const SourceRecord& source : inputs.heard) {
        if (!isHeardPartnerOrEvent(source) || !seen.emplace(source.step, source.entry).second)
            continue;
        const WorkItem other = itemOfSource(sounds, source);
        if (source.role == SourceRecord::Role::Event)
            digest.addSetting(stableHash(other.className.empty() ? folderNameOf(other) : other.className));
        if (labels)
            labels->addTo(digest, other, labels->sourcesOf(other));
    }
    return digest;
}

std::vector<LabelSource> JobContext::labelSourcesOf(const WorkItem& item) const {
    if (!labels)
        return {};
    std::vector<LabelSource> sources = labels->sourcesOf(item);
    if (const OutputShard* shard = work.shardOf(item); shard != nullptr && shard->input) {
        const TarShard& input = *shard->input;
        const std::size_t firstMember = sources.size();
        for (const TarShard::Member* member : input.example(item.listIndex).others)
            if (member->problem == TarShard::Member::Problem::None && holdsTimeLabels(input, *member))
                sources.push_back({.suffix = '.' + std::string(input.fieldOf(*member)),
                                   .file = input.pathOf(*member),
                                   .stamp = stampOfMember(input.index().stamp(), member->offset)});
        std::ranges::sort(std::span(sources).subspan(firstMember), {}, &LabelSource::suffix);
    }
    return sources;
}

std::vector<SourceFile> JobContext::otherSourcesFor(const WorkItem& item) const {
    if (item.earlier)
        return {item.earlier->sources.begin() + 1, item.earlier->sources.end()};
    if (!item.pairFile.empty())
        return {{.role = SourceRecord::Role::Pair, .file = item.pairFile}};
    std::vector<SourceFile> sources;
    sources.reserve(sourceFinders.size());
    for (const PairFinder& finder : sourceFinders)
        sources.push_back({.role = finder.role(), .file = finder.find(item)});
    return sources;
}

} // namespace sonoloom
