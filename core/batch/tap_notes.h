// Finds the taps of a chain that can only repeat its output.
#pragma once

#include "core/base/diagnostic.h"
#include "core/chain/chain.h"

#include <vector>

namespace sonoloom {

// One for each tap that no step that changes the audio follows. Such a "clean" file would hold all the noise.
std::vector<Diagnostic> notesOnLastTaps(const Chain& chain);

} // namespace sonoloom
