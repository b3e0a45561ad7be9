// Runs the parts of a clip's program that its builder needs early, and adds their costs to the clip's record.
#pragma once

#include "core/engine/lower/part_runner.h"
#include "core/engine/schedule/clip_state.h"

#include <filesystem>
#include <functional>
#include <memory>
#include <vector>

namespace sonoloom {

class ClipParts final : public PartRunner {
public:
    // `execute` runs the clip's program, and waits for its measurements.
    ClipParts(ClipState& clip, const std::filesystem::path& scratchFolder, std::function<void()> execute)
        : m_clip(clip), m_scratchFolder(scratchFolder), m_execute(std::move(execute)) {}

    Measurements run(Program part, std::span<SampleSink* const> sinks) override;
    std::shared_ptr<Spill> makeSpill(const Shape& shape) override;

    // Notes in the clip how much of the disk its spills take now.
    void countSpills();

private:
    ClipState& m_clip;
    const std::filesystem::path& m_scratchFolder;
    std::function<void()> m_execute;
    std::vector<std::weak_ptr<Spill>> m_spills;
};

} // namespace sonoloom
