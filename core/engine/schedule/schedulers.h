// The CPU's scheduler and a GPU's. With the device "auto", the CPU takes over the clips that the GPU fails.
#pragma once

#include "core/engine/engine.h"
#include "core/engine/schedule/scheduler.h"

#include <atomic>
#include <mutex>
#include <optional>
#include <span>

namespace sonoloom {

// Any thread may call any method.
class Schedulers {
public:
    // Throws as Engine's constructor does. The options have their threads and their scratch folder filled in.
    Schedulers(const EngineOptions& options, SoundLibrary& sounds);

    Scheduler& inUse() { return m_gpu && !m_gpuFailed ? *m_gpu : *m_cpu; }
    Scheduler& cpu() { return *m_cpu; }
    Scheduler* gpu() { return m_gpu ? &*m_gpu : nullptr; }

    // Why "auto" is on the CPU; else empty.
    std::string note() const;

    // For clips that `first` has run.
    void fallBackToCpu(const Scheduler& first, std::span<ClipState* const> runs, const RunControl& control);

private:
    void openGpu(int card, const EngineOptions& options, SoundLibrary& sounds, Budget& host);
    void handToCpu(ClipState& run, const RunControl& control);

    bool m_fallsBack;
    std::optional<Scheduler> m_cpu;
    std::optional<Scheduler> m_gpu;
    std::atomic<bool> m_gpuFailed = false;
    mutable std::mutex m_noteMutex;
    std::string m_note;
};

} // namespace sonoloom
