// Finds what a list says of a few of its clips. The window keeps only their names, so the list is read again.
#pragma once

#include "core/datasets/clip_list.h"
#include "core/measure/rendered_clip.h"

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace sonoloom {

using SharedEntry = std::shared_ptr<const ListedClip>;

// One for each clip, with all its fields; null if no list describes it. The clips are all of one root. Throws Error and
// Cancelled.
std::vector<SharedEntry> listEntriesOf(std::span<const ClipRef> clips, const std::stop_token& stop);

// Empty if it has none.
std::string transcriptOf(const ListedClip& entry);

// The names and values of its fields, but for its transcript.
std::vector<std::pair<std::string, std::string>> otherFieldsOf(const ListedClip& entry);

// The events of a DCASE table or the supervisions of a lhotse cut, in seconds of the clip.
LabelTrack labelsInEntry(const ListedClip& entry);

} // namespace sonoloom
