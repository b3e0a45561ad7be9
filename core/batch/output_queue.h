// Hands a job's outputs to its workers, in order, without ever listing them all.
#pragma once

#include "core/batch/manifest.h"

#include <algorithm>
#include <condition_variable>

namespace sonoloom {

// Those of one item: each copy of each segment.
struct ItemOutputs {
    std::int64_t item = 0;
    std::int64_t segments = 0; // If the item is not cut.
    std::int64_t firstCopy = 0;
    std::int64_t copies = 0;
    std::int64_t taken = 0;

    std::int64_t left() const { return std::max<std::int64_t>(segments, 1) * copies - taken; }

    OutputIndex take() {
        const std::int64_t index = taken++;
        return {item, segments == 0 ? -1 : index / copies, firstCopy + index % copies};
    }
};

// A worker stays with an input until its segments and copies are done, so that the file is opened once. Workers with
// no input left to begin help the others with theirs.
class OutputQueue {
public:
    OutputQueue(std::int64_t items, int workers) : m_items(items), m_started(std::size_t(workers)) {}

    // Nothing when the job has no more, or is stopped. `outputsOf` may open the item's file, so it is called with no
    // lock held. If it throws, the caller must stop the job, since other workers may be waiting for that item.
    std::optional<OutputIndex> next(int worker, const std::function<ItemOutputs(std::int64_t item)>& outputsOf,
                                    const std::stop_token& stop) {
        std::unique_lock lock(m_mutex);
        ItemOutputs& own = m_started[std::size_t(worker)];
        if (own.left() == 0 && m_nextItem < m_items) {
            const std::int64_t item = m_nextItem++;
            lock.unlock();
            const ItemOutputs outputs = outputsOf(item);
            lock.lock();
            own = outputs;
            ++m_countedItems;
            m_counted.notify_all();
        }
        if (own.left() > 0)
            return own.take();
        // No item is left to start, so this worker helps with the one that has most left, or waits for one being
        // counted.
        const auto busiest = [this] { return std::ranges::max_element(m_started, {}, &ItemOutputs::left); };
        m_counted.wait(lock, stop, [&] { return busiest()->left() > 0 || m_countedItems == m_items; });
        return busiest()->left() > 0 ? std::optional(busiest()->take()) : std::nullopt;
    }

private:
    std::mutex m_mutex;
    std::condition_variable_any m_counted;
    std::int64_t m_items;
    std::int64_t m_nextItem = 0;
    std::int64_t m_countedItems = 0;
    std::vector<ItemOutputs> m_started; // One for each worker.
};

} // namespace sonoloom
