// Puts the engine's warnings, which use a chain file's ids and keys, into the window's own words.
#pragma once

#include "core/chain/chain.h"

#include <QString>

namespace sonoloom::ui {

// A step of that chain is named by its title, its parameters by their labels, and a file without its folder.
QString warningText(const QString& warning, const Chain& chain);

} // namespace sonoloom::ui
