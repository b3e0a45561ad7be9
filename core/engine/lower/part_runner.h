// Runs a part of a clip's program while the rest is still being lowered.
#pragma once

#include "core/engine/lower/program.h"
#include "core/engine/memory/spill_file.h"

#include <memory>
#include <span>

namespace sonoloom {

class PartRunner {
public:
    virtual ~PartRunner() = default;

    // With a sink for each output. Throws what the clip would fail with.
    virtual Measurements run(Program part, std::span<SampleSink* const> sinks) = 0;

    // Room for a signal, which counts as the clip's scratch disk while it lives.
    virtual std::shared_ptr<Spill> makeSpill(const Shape& shape) = 0;
};

} // namespace sonoloom
