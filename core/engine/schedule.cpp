#include "core/engine/schedule.h"

#include "core/base/error.h"
#include "core/engine/machine.h"
#include "core/engine/whole_plan.h"

#include <fmt/core.h>

namespace sonoloom {

Budget Budget::of(DeviceKind kind, std::size_t ceilingBytes, int threads) {
    Budget budget{.device = &describe(kind), .ceilingBytes = ceilingBytes};
    budget.clipBytes = ceilingBytes - budget.cacheBytes();
    budget.shareBytes = budget.clipBytes / std::size_t(threads);
    return budget;
}

void Budget::refuse(std::size_t neededBytes, const Record& record, int step) const {
    const std::size_t transferBytes = ceilingBytes - cacheBytes() - clipBytes;
    const auto ceiling = std::size_t(std::ceil(double(neededBytes + transferBytes) / (1 - device->soundCacheShare)));
    const bool large = ceiling > 16 * mebibyte;
    const std::size_t unit = large ? mebibyte : kibibyte;
    const std::string who =
        step < 0 ? "the clip"
                 : fmt::format("step \"{}\" ({})", printable(record.steps[step].id), record.steps[step].type);
    BudgetError error(fmt::format("{} of {} is too little for {}; the smallest that would do is {} {}{}.",
                                  formatSize(ceilingBytes), device->memoryName, who, device->memoryOption,
                                  (ceiling + unit - 1) / unit, large ? "MiB" : "KiB"));
    error.shortfall = {.onCard = device->memory == MemorySpace::Card,
                       .ceilingBytes = ceilingBytes,
                       .neededBytes = (ceiling + unit - 1) / unit * unit,
                       .stepId = step < 0 ? "" : record.steps[step].id,
                       .stepType = step < 0 ? "" : record.steps[step].type};
    throw error;
}

Schedule count(ClipRun& clip, const DeviceDescription& device, Frames tileFrames) {
    Machine machine(device);
    ClipRun* const only = &clip;
    if (tileFrames == 0) {
        planWholeRun(clip, device);
        runWhole(machine, {&only, 1});
    } else {
        runTiled(machine, clip, tileFrames, {});
    }
    return {tileFrames, clip.memory.peakBytes(), clip.memory.greediestStep()};
}

Schedule chooseSchedule(ClipRun& clip, const Budget& budget, std::size_t allowedBytes) {
    const Schedule whole = count(clip, *budget.device, 0);
    if (whole.peakBytes <= allowedBytes)
        return whole;
    Schedule tiled;
    for (Frames tile = budget.device->largestTile; tile >= smallestTile; tile /= 2) {
        tiled = count(clip, *budget.device, tile);
        if (tiled.peakBytes <= std::min(allowedBytes, budget.tiledBytes()))
            return tiled;
    }
    return whole.peakBytes <= tiled.peakBytes ? count(clip, *budget.device, 0) : tiled;
}

} // namespace sonoloom
