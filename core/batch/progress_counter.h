// Counts what a job has done, tells its observer, and holds the workers while the observer wants a pause.
#pragma once

#include "core/base/stopwatch.h"
#include "core/batch/batch.h"

#include <atomic>
#include <condition_variable>
#include <unordered_set>

namespace sonoloom {

// Any thread may call any method.
class ProgressCounter {
public:
    ProgressCounter(const BatchObserver& observer, BatchProgress start)
        : m_observer(observer), m_progress(std::move(start)) {}

    void add(const BatchRow& row, double transformMs);
    void addEarlier(const ManifestRow& row);
    void expectMore(std::int64_t outputs);

    // For outputs that counted as written, and whose tar shard was not.
    void takeBack(std::int64_t outputs);

    // Adds to BatchProgress::underWay; a negative share takes back that of clips which have ended.
    void advanceUnderWay(double share);

    // Reports the time, and asks the observer whether it wants a pause.
    void tick();
    void waitWhilePaused(const std::stop_token& stop);

    BatchProgress progress();

private:
    void countCause(const ManifestRow& row);
    void report();

    const BatchObserver& m_observer;
    std::mutex m_mutex;
    BatchProgress m_progress;
    std::unordered_set<std::uint64_t> m_reportedFailures; // Hashes of the clip key and the error.
    Stopwatch m_clock;
    double m_lastMs = 0;
    std::atomic<bool> m_paused = false; // Set under the lock, and read without it before every clip.
    std::condition_variable_any m_resumed;
};

} // namespace sonoloom
