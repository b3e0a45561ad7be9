// The sentences above the profile's graphs.
#pragma once

#include "ui/look/controls.h"
#include "ui/model/profile.h"

namespace sonoloom::ui {

// "Batch on CPU (AVX2)".
QString titleOf(const ProfiledRun& run);

// Which step costs most, and whether a GPU is kept waiting.
QString headlineOf(const ProfiledRun& run);

// The size, speed and memory of the run on show.
QString factsOf(const Profile& profile);

// Empty unless a run is pinned.
QString comparisonOf(const Profile& profile);

// A soak's verdict, or the state of a file. Its words are empty if there is nothing to say.
struct Remark {
    QString words;
    Tone tone = Tone::Muted;
};
Remark remarkOn(const Profile& profile);

} // namespace sonoloom::ui
