// The names in a trace file, which is in the Trace Event format. docs/profile.md describes it.
#pragma once

#include "core/trace/trace.h"

namespace sonoloom::traceFormat {

inline constexpr int version = 1;
inline constexpr int hostProcess = 1;
inline constexpr int cardProcess = 2;

// Metadata events of our own, which other viewers skip.
inline constexpr std::string_view headerEvent = "sonoloom";
inline constexpr std::string_view stepEvent = "sonoloom_step";
inline constexpr std::string_view totalsEvent = "sonoloom_totals";

struct CounterName {
    std::string_view name;
    int process;
    std::string_view onlyKey; // Empty if it has a value for each activity.
};

// By Counter.
inline constexpr std::array<CounterName, counterCount> counters{{{"Host memory in use", hostProcess},
                                                                 {"Host memory reserved", hostProcess, "bytes"},
                                                                 {"Host memory growth", hostProcess},
                                                                 {"Process memory", hostProcess, "bytes"},
                                                                 {"GPU memory in use", cardProcess},
                                                                 {"GPU memory reserved", cardProcess, "bytes"},
                                                                 {"GPU memory growth", cardProcess},
                                                                 {"Whole card", cardProcess, "bytes"},
                                                                 {"Clips finished", hostProcess, "clips"},
                                                                 {"Time per clip (ns)", hostProcess}}};

// These list the fields once for the writer and the reader. `visit` gets a key and a reference to the value.
template <class AnyTotals, class Visit>
void forEachTotal(AnyTotals& totals, const Visit& visit) {
    visit("finished", totals.finished);
    visit("stopped", totals.stopped);
    visit("elapsed_ns", totals.elapsed);
    visit("device", totals.device);
    visit("clips", totals.clips);
    visit("tiled_clips", totals.tiledClips);
    visit("audio_seconds", totals.audioSeconds);
    visit("worker_ms", totals.workerMs);
    visit("gpu_busy_ms", totals.cardBusyMs);
    visit("ceiling_bytes", totals.hostCeilingBytes);
    visit("gpu_ceiling_bytes", totals.cardCeilingBytes);
    visit("verdict", totals.verdict);
    visit("leaks", totals.leaks);
}

template <class AnyActivityTotals, class Visit>
void forEachCost(AnyActivityTotals& costs, const Visit& visit) {
    visit("time_ms", costs.totalMs);
    visit("finished_ms", costs.finishedMs);
    visit("audio_seconds", costs.audioSeconds);
    visit("clips", costs.perClip.clips);
    visit("median_ms", costs.perClip.medianMs);
    visit("p10_ms", costs.perClip.lowMs);
    visit("p90_ms", costs.perClip.highMs);
    visit("peak_bytes", costs.peakBytes);
    visit("clip_peak_bytes", costs.clipPeakBytes);
    visit("growth_bytes", costs.growthBytes);
}

} // namespace sonoloom::traceFormat
