// Says how two chains differ, by the titles of their steps.
#pragma once

#include "core/chain/chain.h"

#include <QString>

namespace sonoloom::ui {

// "Added: Gain. Changed: Codec (bitrate 8, was 12)." Two steps are the same one if they have the same id and type.
QString differencesText(const Chain& before, const Chain& after);

} // namespace sonoloom::ui
