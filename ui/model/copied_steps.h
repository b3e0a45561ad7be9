// Steps and chains as text for the clipboard, in the chain file's own JSON.
#pragma once

#include "core/chain/chain.h"
#include "ui/model/wording.h"

#include <QString>

#include <string_view>

namespace sonoloom::ui {

// One step of the chain, or all of it for null. Relative paths become absolute, so that they hold in any other chain.
// Throws UsageError.
QString copiedText(const Chain& chain, const Step* step);

struct CopiedSteps {
    Chain chain;
    bool isWhole = false; // Else the chain only carries the steps.
};

// Reads a chain, a step, a list of steps, or lines from within such a list. Throws UsageError.
CopiedSteps readCopiedText(std::string_view bytes, std::string_view origin, const Path& folder);

} // namespace sonoloom::ui
