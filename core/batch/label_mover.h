// Moves the labels of an input to where its audio is in the output.
#pragma once

#include "core/batch/label_cache.h"
#include "core/batch/label_finder.h"

#include <optional>
#include <string>
#include <vector>

namespace sonoloom {

// Nothing if no caption is left because all lost words, since an empty file would say that nobody speaks. `notes` gains
// what was left out, as LabelFile::warnings. Throws UnclearLabels, and then counts nothing.
std::optional<LabelFile> moveLabelFile(const IndexedLabels& labels, const TrackChoice& tracks, const LabelledClip& clip,
                                       LabelCounts& counts, std::vector<std::string>& notes);

} // namespace sonoloom
