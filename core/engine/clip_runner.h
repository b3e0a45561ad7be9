// Takes clips from their draws to their results: it lowers each, has its questions answered, and runs its program.
#pragma once

#include "core/engine/schedule/schedulers.h"

namespace sonoloom {

// For one call of the engine, whose arguments outlive it.
class ClipRunner {
public:
    ClipRunner(Schedulers& schedulers, SoundLibrary& sounds, const std::filesystem::path& scratchFolder,
               const Chain& chain, const RunControl& control)
        : m_schedulers(schedulers), m_sounds(sounds), m_scratchFolder(scratchFolder), m_chain(chain),
          m_control(control) {}

    // As Engine::start().
    StartedClips start(std::span<const Clip> clips);

private:
    void lower(const Clip& clip, bool defersQuestions, ClipState& run);
    std::vector<ClipState*> lowerAll(std::span<const Clip> clips, std::span<ClipState> runs);
    void execute(std::span<ClipState* const> runs, const RunControl& control, const std::shared_ptr<void>& owner = {});
    void offerEnoughForAnyDraw(const Budget& budget, ClipState& run);

    Schedulers& m_schedulers;
    SoundLibrary& m_sounds;
    const std::filesystem::path& m_scratchFolder;
    const Chain& m_chain;
    const RunControl& m_control;
};

} // namespace sonoloom
