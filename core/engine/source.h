// Audio that a caller gives to a run.
#pragma once

#include "core/audio/excerpt.h"
#include "core/engine/record.h"
#include "core/ops/samples.h"

#include <filesystem>

namespace sonoloom {

// Where a clip comes from, as far as that is known. It keeps the clip from being drawn as its own partner, and tells
// who speaks in it.
struct ClipOrigin {
    std::filesystem::path file;
    Excerpt part;
    std::string speaker; // As its list names them.
};

struct Source {
    std::shared_ptr<SampleSource> samples;
    SourceRecord::Role role = SourceRecord::Role::Clip;
    ClipOrigin origin;
};

} // namespace sonoloom
