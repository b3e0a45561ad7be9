// The chain on show as a command and as Python, to paste into a pipeline.
#pragma once

#include "core/measure/rendered_clip.h"
#include "ui/model/batch_settings.h"
#include "ui/model/wording.h"

#include <QString>

namespace sonoloom::ui {

struct SnippetFacts {
    Path chainFile; // Empty if it has none yet.
    ClipRef clip;
    ClipIdentity identity;
    bool makesFeatures = false;
    BatchRequest batch;
};

// Quoted, if a shell would read it as anything but one word.
QString shellWord(QString word);

QString commandSnippet(const SnippetFacts& facts);
QString pythonSnippet(const SnippetFacts& facts);

} // namespace sonoloom::ui
