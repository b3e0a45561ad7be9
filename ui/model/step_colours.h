// Gives the steps of a chain their colours. They depend on the chain alone, so they are the same whenever it is opened.
#pragma once

#include "core/chain/chain.h"

#include <map>
#include <string>

namespace sonoloom::ui {

// The colours that Theme::step() has before it repeats them.
inline constexpr int stepColourCount = 10;

// By id. No two steps get the same number, nor the same colour while there are colours left.
std::map<std::string, int> colourIndicesOf(const Chain& chain);

} // namespace sonoloom::ui
