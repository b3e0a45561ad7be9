// Tells a transcript from text that holds times in no known layout, which a copy would make stale.
#pragma once

#include "core/datasets/label_lines.h"

#include <string_view>

namespace sonoloom {

// Whether this line alone shows a time in the audio. A number within a sentence does not.
bool showsTime(std::string_view line);

// Reads the remaining lines. Throws FileError for what is nearly Audacity's format, and UnclearLabels for other times.
void requireNoTimes(LabelLines& lines);

} // namespace sonoloom
