// Picks how a clip runs within a budget: whole, or in the largest tiles that fit.
#pragma once

#include "core/engine/device/device_description.h"
#include "core/engine/schedule/clip_state.h"

namespace sonoloom {

// How the user's ceiling for one kind of device is divided.
struct Budget {
    const DeviceDescription* device = nullptr;
    std::size_t ceilingBytes = 0; // As the user gave it.
    std::size_t clipBytes = 0;    // For all running clips together.
    std::size_t shareBytes = 0;   // For one thread's.

    static Budget of(DeviceKind kind, std::size_t ceilingBytes, int threads);

    // What is set aside for decoded noises and responses.
    std::size_t cacheBytes() const { return std::size_t(double(ceilingBytes) * device->soundCacheShare); }

    std::size_t tiledBytes() const { return std::min(shareBytes, device->tiledBytes); }

    // For each program of a clip. One of a clip that cannot run whole takes no more than tiles would, even if it is a
    // small part that could.
    std::size_t allowedFor(const Shape& clip) const {
        return sizeof(float) * std::size_t(clip.rows * roundUp(clip.frames, 16)) > shareBytes ? tiledBytes()
                                                                                              : shareBytes;
    }

    // Throws the BudgetError that names the step, if any, and the smallest ceiling that would do.
    [[noreturn]] void refuse(std::size_t neededBytes, const std::string& stepId, const std::string& stepType) const;
};

struct Schedule {
    Frames tileFrames = 0; // 0 for whole signals.
    std::size_t peakBytes = 0;
    int peakStep = -1;
};

inline constexpr Frames smallestTile = 4096;

// Every op of a sweep holds a window, so a very long chain is cut into several sweeps.
inline constexpr int mostOpsInASweep = 48;

// Leaves the count in the clip's recorder, and for whole signals the plan in the clip.
Schedule count(ClipState& clip, const DeviceDescription& device, Frames tileFrames);

// The quickest schedule within `allowedBytes`, or else the one that needs least. Leaves its count in the recorder.
Schedule chooseSchedule(ClipState& clip, const Budget& budget, std::size_t allowedBytes);

} // namespace sonoloom
