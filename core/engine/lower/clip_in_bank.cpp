#include "core/engine/lower/clip_in_bank.h"

#include "core/base/text.h"
#include "core/chain/chain_rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace sonoloom {
namespace {

// In the file as it is stored, before a list's change of speed.
Span storedSpanOf(const Excerpt& part) {
    constexpr double toTheEnd = 1e9;
    Span span{part.startSeconds, part.seconds ? part.startSeconds + *part.seconds : toTheEnd};
    if (const auto& padding = part.conversion.padding)
        span = {padding->startSeconds, padding->startSeconds + padding->seconds};
    return {span.begin * part.conversion.speed, span.end * part.conversion.speed};
}

// For two parts of one file: from 0 if they share no audio, to 1 if they are the same.
double likenessOf(const Excerpt& one, const Excerpt& other) {
    constexpr double roundingOfTimes = 1e-3;
    if (!one.channels.empty() && !other.channels.empty() &&
        std::ranges::find_first_of(one.channels, other.channels) == one.channels.end())
        return 0;
    const Span a = storedSpanOf(one);
    const Span b = storedSpanOf(other);
    const double shared = std::min(a.end, b.end) - std::max(a.begin, b.begin);
    return shared > roundingOfTimes ? shared / (a.seconds() + b.seconds() - shared) : 0;
}

// The likest comes first.
std::vector<std::size_t> entriesOfFile(const SoundBank& bank, const BankClips& clips, FileStamp stamp,
                                       const Excerpt& part) {
    std::vector<std::size_t> entries;
    for (const auto& [same, entry] :
         std::ranges::equal_range(clips.stamps, stamp, {}, &std::pair<FileStamp, std::size_t>::first))
        if (likenessOf(part, bank.excerptAt(entry)) > 0)
            entries.push_back(entry);
    std::ranges::stable_sort(entries, std::greater(),
                             [&](std::size_t entry) { return likenessOf(part, bank.excerptAt(entry)); });
    return entries;
}

// Samples in memory are the call's own clip, or else the file that their key names.
std::vector<std::size_t> entriesOfSamples(const BankClips& clips, std::string_view key, const SampleSource* samples) {
    std::vector<std::size_t> entries;
    for (std::size_t index = 0; index < clips.entries.size(); ++index)
        if (const BankClips::Entry& entry = clips.entries[index];
            entry.samples ? entry.samples.get() == samples : entry.key == key)
            entries.push_back(index);
    return entries;
}

} // namespace

ClipInBank findInBank(const SoundBank& bank, const ClipIdentity& clip, const SampleSource* samples) {
    const BankClips& clips = bank.clips.value();
    const ClipOrigin& origin = clip.origin;
    const FileStamp stamp = !origin.file.empty() ? stampOf(origin.file) : samples->stamp();
    ClipInBank found{.entries = stamp != FileStamp::Unknown ? entriesOfFile(bank, clips, stamp, origin.part)
                                                            : entriesOfSamples(clips, clip.key, samples),
                     .speakerName = origin.speaker,
                     .speakerIsNamed = !origin.speaker.empty()};
    const auto findSpeaker = [&](const auto& value, auto member) {
        const auto speaker = std::ranges::find(clips.speakers, value, member);
        if (!found.speaker && speaker != clips.speakers.end())
            found.speaker = std::size_t(speaker - clips.speakers.begin());
    };
    if (found.speakerIsNamed)
        findSpeaker(origin.speaker, &BankClips::Speaker::name);
    if (!found.speaker && !found.entries.empty())
        found.speaker = clips.entries[found.entries.front()].speaker;
    if (!found.speaker && !origin.file.empty()) {
        const std::filesystem::path folder = std::filesystem::absolute(origin.file).lexically_normal().parent_path();
        findSpeaker(folder, &BankClips::Speaker::folder);
        if (!found.speakerIsNamed)
            found.speakerName = folder.filename();
    }
    if (found.speakerName.empty())
        found.speakerName = clip.key;
    // Two speakers of one name would be one in the labels.
    if (!found.speaker)
        findSpeaker(found.speakerName, &BankClips::Speaker::name);
    if (found.speaker) {
        found.speakerName = clips.speakers[*found.speaker].name;
        found.speakerIsNamed = clips.speakers[*found.speaker].isNamed;
    }
    return found;
}

void requireEnoughSpeakers(const Step& step, const SoundBank& bank, const ClipInBank* clip) {
    if (step.schema->speakersNeeded == nullptr)
        return;
    const std::vector<BankClips::Speaker>& speakers = bank.clips.value().speakers;
    const int needed = step.schema->speakersNeeded(step);
    if (std::ssize(speakers) + (clip != nullptr && clip->speaker ? 0 : 1) >= needed)
        return;
    const std::string_view parameter = step.schema->clipsParameter()->name;
    const bool areFolders = std::ranges::any_of(speakers, [](const auto& speaker) { return !speaker.folder.empty(); });
    failAsBadChain(
        {.place = fmt::format("step \"{}\", {}", printable(step.id), parameter),
         .step = step.id,
         .parameter = std::string(parameter),
         .message = fmt::format("up to {} speakers are asked for, and the clips have {}{}", needed, speakers.size(),
                                areFolders ? "; where no list names a clip's speaker, each folder is one" : "")});
}

} // namespace sonoloom
