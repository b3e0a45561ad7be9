#include "core/batch/job_partners.h"

#include "core/audio/audio_folder.h"
#include "core/base/text.h"
#include "core/base/text_file.h"
#include "core/chain/chain_rules.h"
#include "core/chain/step_walk.h"
#include "core/engine/lower/clip_in_bank.h"
#include "core/transforms/placement.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace sonoloom {
namespace {

// A list that is one speaker short does if the job's clips are all of other speakers.
void requireSpeakersForAll(const Step& step, const SoundBank& bank, const WorkList& work) {
    if (std::ssize(bank.clips.value().speakers) >= step.schema->speakersNeeded(step))
        return;
    for (const WorkItem& item : work.items)
        if (!item.failure) {
            const ClipInBank clip = findInBank(bank, {.key = item.id, .origin = originOf(item, item.excerpt)}, nullptr);
            requireEnoughSpeakers(step, bank, &clip);
        }
}

// Judged by the words in the names of the clips' folders and shards.
bool holdsTrainingAndTestClips(const BankClips& clips) {
    bool hasTraining = false;
    bool hasTest = false;
    std::string_view lastFolder;
    for (const BankClips::Entry& entry : clips.entries) {
        const std::string_view folder = std::string_view(entry.key).substr(0, entry.key.rfind('/') + 1);
        if (std::exchange(lastFolder, folder) == folder)
            continue;
        std::string words = lowerCase(folder);
        std::ranges::replace_if(
            words, [](char letter) { return letter < 'a' || letter > 'z'; }, ' ');
        for (const std::string_view word : wordsOf(words)) {
            hasTraining = hasTraining || word == "train" || word == "training";
            hasTest = hasTest || std::ranges::count(wordsOf("test testing dev val valid validation eval"), word) > 0;
        }
    }
    return hasTraining && hasTest;
}

} // namespace

BatchJob withPartners(BatchJob job) {
    job.list.describesClips = takesPartners(job.chain);
    if (!takesPartnersFromInput(job.chain) || job.chain.inputClips)
        return job;
    std::error_code unknown;
    const bool isFolder = std::filesystem::is_directory(job.input, unknown);
    // A folder's name may stand for a speaker, so it is taken as a replay will find it: with links resolved.
    const std::filesystem::path input =
        isFolder ? std::filesystem::canonical(job.input, unknown) : std::filesystem::absolute(job.input, unknown);
    // The job's own outputs and pairs may lie in its input folder, and are not its clips.
    const bool holdsOutputs = isFolder && !job.parquet && liesWithin(input, job.outputFolder);
    const bool holdsPairs = isFolder && liesWithin(job.pair, input) && !liesWithin(input, job.pair);
    BankBuilder bank(BankBuilder::Kind::Partners);
    bank.addPath(input, job.list, [&](const ListedClip& clip) {
        return (holdsOutputs && isOutputName(std::filesystem::path(clip.file).filename().native())) ||
               (holdsPairs && liesWithin(clip.file, job.pair));
    });
    job.chain.inputClips = std::make_shared<const SoundBank>(std::move(bank).finish());
    return job;
}

ClipOrigin originOf(const WorkItem& item, const Excerpt& part) {
    return {.file = item.file, .part = part, .speaker = item.speaker};
}

WorkItem itemOfSource(const JobSounds& sounds, const SourceRecord& source) {
    const SoundBank& bank = sounds.bankOf(source);
    WorkItem item{{.id = source.key, .file = bank.files[source.entry], .excerpt = bank.excerptAt(source.entry)}};
    item.role = source.role;
    item.className = bank.classNames.empty() ? "" : bank.classNames[source.entry];
    if (bank.clips) {
        const BankClips::Entry& entry = bank.clips->entries[source.entry];
        item.recording = entry.recording;
        item.labelFiles = entry.labelFiles;
        item.hasOwnId = entry.hasOwnId;
        item.stem = safeRelativePath(entry.hasOwnId ? entry.key : withoutExtension(entry.key));
    }
    return item;
}

bool isHeardPartner(const SourceRecord& source) {
    return source.role == SourceRecord::Role::Partner && !source.map.segments.empty();
}

bool isHeardPartnerOrEvent(const SourceRecord& source) {
    return isHeardPartner(source) || (source.role == SourceRecord::Role::Event && !source.map.segments.empty());
}

std::vector<Diagnostic> checkPartners(Engine& engine, const BatchJob& job, const WorkList& work) {
    // No partner could be read, and this says why.
    for (const Diagnostic& note : work.reading.notes)
        if (note.code == Diagnostic::Code::AudioNotFound && takesPartnersFromInput(job.chain))
            throw UsageError(note);
    std::vector<Diagnostic> notes;
    forEachEnabledStep(job.chain.root, [&](const Step& step) {
        if (step.schema->clipsParameter() == nullptr)
            return;
        const std::string place = fmt::format("step {}", inQuotes(step.id));
        if (!job.pair.empty() && step.schema->appendsClips)
            failAsBadChain({.place = place, .step = step.id, .message = std::string(pairCannotBeJoined)});
        const std::shared_ptr<const SoundBank> bank = engine.soundBankOf(job.chain, step.id);
        if (!bank)
            return;
        const std::filesystem::path demo = resolvePath({}, "demo:");
        if (liesWithin(bank->files.front(), demo) && !liesWithin(work.jobInput, demo))
            notes.push_back(
                {.place = place,
                 .step = step.id,
                 .message = fmt::format(R"(the other clips are the demo's; set clips_path to your own, or to "{}")",
                                        inputPath)});
        if (bank == job.chain.inputClips && holdsTrainingAndTestClips(bank->clips.value()))
            notes.push_back({.place = place,
                             .step = step.id,
                             .message =
                                 "partners come from all of the input, so its test or validation clips are heard "
                                 "in the training outputs; run each split as a job of its own"});
        if (step.schema->speakersNeeded == nullptr)
            return;
        requireSpeakersForAll(step, *bank, work);
        const auto folders = std::ranges::count(bank->clips.value().speakers, false, &BankClips::Speaker::isNamed);
        if (folders > 0)
            notes.push_back({.place = place,
                             .step = step.id,
                             .message = fmt::format(
                                 "each of {} folders is taken to be one speaker, since no list names them", folders)});
    });
    return notes;
}

} // namespace sonoloom
