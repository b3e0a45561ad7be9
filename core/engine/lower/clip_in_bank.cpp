#include "core/engine/lower/clip_in_bank.h"

#include "core/base/hash.h"
#include "core/base/stored_file.h"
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
double overlapOf(const Excerpt& one, const Excerpt& other) {
    constexpr double roundingOfTimes = 1e-3;
    if (!one.channels.empty() && !other.channels.empty() &&
        std::ranges::find_first_of(one.channels, other.channels) == one.channels.end())
        return 0;
    const Span a = storedSpanOf(one);
    const Span b = storedSpanOf(other);
    const double shared = std::min(a.end, b.end) - std::max(a.begin, b.begin);
    return shared > roundingOfTimes ? shared / (a.seconds() + b.seconds() - shared) : 0;
}

std::span<const BankClips::Index::value_type> placesAt(const BankClips::Index& index, std::uint64_t hash) {
    constexpr auto hashOfPlace = &BankClips::Index::value_type::first;
    return {std::ranges::lower_bound(index, hash, {}, hashOfPlace),
            std::ranges::upper_bound(index, hash, {}, hashOfPlace)};
}

// The entry that overlaps the clip most comes first.
std::vector<std::size_t> entriesOfFile(const SoundBank& bank, const BankClips& clips, const ClipIdentity& clip) {
    const Excerpt& part = clip.origin.part;
    std::vector<std::size_t> entries;
    for (const auto& [file, entry] : placesAt(clips.entriesByFile, fileIdentityOf(clip.origin.file).value_or(0)))
        if (overlapOf(part, bank.excerptAt(entry)) > 0)
            entries.push_back(entry);
    std::ranges::stable_sort(entries, std::greater(),
                             [&](std::size_t entry) { return overlapOf(part, bank.excerptAt(entry)); });
    return entries;
}

// Samples in memory are the call's own clip, or else the file that their key names.
std::vector<std::size_t> entriesOfSamples(const BankClips& clips, std::string_view key, const SampleSource* samples) {
    std::vector<std::size_t> entries;
    for (const auto& [hash, index] : placesAt(clips.entriesByKey, stableHash(key)))
        if (const BankClips::Entry& entry = clips.entries[index]; !entry.samples || entry.samples.get() == samples)
            entries.push_back(index);
    return entries;
}

} // namespace

bool holdsClip(const SoundBank& bank, std::size_t entry, const ClipOrigin& clip) {
    return !clip.file.empty() && overlapOf(clip.part, bank.excerptAt(entry)) > 0 &&
           fileIdentityOf(bank.files[entry]).value_or(0) == fileIdentityOf(clip.file).value_or(1);
}

ClipInBank findInBank(const SoundBank& bank, const ClipIdentity& clip, const SampleSource* samples) {
    const BankClips& clips = bank.clips.value();
    const ClipOrigin& origin = clip.origin;
    ClipInBank found{.entries = origin.file.empty() ? entriesOfSamples(clips, clip.key, samples)
                                                    : entriesOfFile(bank, clips, clip),
                     .speakerName = origin.speaker,
                     .speakerIsNamed = !origin.speaker.empty()};
    const auto findSpeaker = [&](const std::string& text, const BankClips::Index& index) {
        if (const auto places = placesAt(index, stableHash(text)); !found.speaker && !places.empty())
            found.speaker = places.front().second;
    };
    if (found.speakerIsNamed)
        findSpeaker(origin.speaker, clips.speakersByName);
    if (!found.speaker && !found.entries.empty())
        found.speaker = clips.entries[found.entries.front()].speaker;
    if (!found.speaker && !origin.file.empty()) {
        const std::filesystem::path folder = speakerFolderOf(origin.file);
        findSpeaker(folder, clips.speakersByFolder);
        if (!found.speakerIsNamed)
            found.speakerName = folder.filename();
    }
    if (found.speakerName.empty())
        found.speakerName = clip.key;
    // Two speakers of one name would be one in the labels.
    if (!found.speaker)
        findSpeaker(found.speakerName, clips.speakersByName);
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
                                areFolders ? "; each folder counts as one, so give each speaker a folder, or list the "
                                             "clips in a CSV file with the columns path and speaker"
                                           : "")});
}

} // namespace sonoloom
