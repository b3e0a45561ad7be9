// Finds the taps of a chain, and those that can only repeat its output.
#pragma once

#include "core/base/diagnostic.h"
#include "core/chain/chain.h"

#include <vector>

namespace sonoloom {

// Those that an output may have, apart from its pair.
std::vector<std::string> tapNamesOf(const Chain& chain);

// One for each tap that no step that changes the audio follows. Such a "clean" file would hold all the noise.
std::vector<Diagnostic> notesOnLastTaps(const Chain& chain);

} // namespace sonoloom
