// Finds a clip, and its speaker, in a bank of partners.
#pragma once

#include "core/engine/record.h"
#include "core/sounds/sound_bank.h"

namespace sonoloom {

struct ClipInBank {
    std::vector<std::size_t> entries;   // Those that hold some of the clip's own audio.
    std::optional<std::size_t> speaker; // Nothing if the bank has no clip of theirs.
    std::string speakerName;
    bool speakerIsNamed = false; // By a list, and not after a folder.
};

// `samples` may be null if the origin names a file.
ClipInBank findInBank(const SoundBank& bank, const ClipIdentity& clip, const SampleSource* samples);

// Whether the entry holds some of the clip's audio now. A file may have been replaced since the bank was listed.
bool holdsClip(const SoundBank& bank, std::size_t entry, const ClipOrigin& clip);

// Throws UsageError if some draw of the step would need more speakers than there are. With no `clip`, its speaker is
// taken to be none of the bank's.
void requireEnoughSpeakers(const Step& step, const SoundBank& bank, const ClipInBank* clip = nullptr);

} // namespace sonoloom
