#include "gpu/queue.h"

#include "core/base/error.h"

#include <algorithm>
#include <cstring>
#include <thread>
#include <utility>

namespace sonoloom::gpu {
namespace {

constexpr std::size_t stageAlignment = 64;

// These bound the events and callbacks that a long run of small launches keeps.
constexpr std::size_t mostUnsubmittedActions = 128;
constexpr std::size_t mostPendingActions = 768;

DurationMs timeBetween(cudaEvent_t start, cudaEvent_t stop) {
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start, stop), "time a step");
    return DurationMs(milliseconds);
}

Instant after(Instant instant, DurationMs time) {
    return instant + std::chrono::round<Instant::duration>(time);
}

} // namespace

Queue::Queue(int card, std::size_t stagingBytes)
    : m_card(card), m_stream(makeStream()),
      m_partBytes(stagingBytes / std::tuple_size_v<decltype(m_partsBusyUntil)> / stageAlignment * stageAlignment) {
    if (m_partBytes == 0)
        throw DeviceError("The GPU was given no memory for transfers.");
    m_pinned = makePinnedMemory(m_partBytes * m_partsBusyUntil.size());
}

Queue::~Queue() {
    synchronise(stream());
}

std::byte* Queue::stage(std::size_t bytes) {
    if (bytes > m_partBytes)
        throw DeviceError("One frame of this signal is larger than the GPU's memory for transfers.");
    const bool isFull = m_usedBytes + bytes > m_partBytes;
    if (isFull || m_actions.size() >= mostUnsubmittedActions)
        submit();
    while (m_pendingActions > mostPendingActions)
        collect(*m_pending.front().fence);
    if (isFull) {
        m_current = (m_current + 1) % m_partsBusyUntil.size();
        m_usedBytes = 0;
        if (const auto fence = std::exchange(m_partsBusyUntil[m_current], nullptr))
            collect(*fence);
    }
    std::byte* memory = m_pinned.get() + m_current * m_partBytes + m_usedBytes;
    m_usedBytes += (bytes + stageAlignment - 1) / stageAlignment * stageAlignment;
    return memory;
}

void Queue::afterwards(std::function<void()> action) {
    m_actions.push_back({std::move(action)});
}

void Queue::timed(const WorkTimer& timer, const std::function<void()>& enqueue) {
    const Instant queued = timer.watcher ? Instant::clock::now() : Instant();
    cudaEvent_t start = recordTime();
    enqueue();
    cudaEvent_t stop = recordTime();
    const auto report = [this, start, stop, queued, timer] {
        const DurationMs duration = timeBetween(start, stop);
        cudaEvent_t spare = stop;
        Instant begin;
        if (timer.watcher) {
            begin = beginOf(start, queued, duration);
            m_lastWatchedEnd = after(begin, duration);
            std::swap(spare, m_lastWatched);
        }
        timer.add(begin, duration.count());
        m_idleTimers.push_back(start);
        if (spare != nullptr)
            m_idleTimers.push_back(spare);
    };
    m_actions.push_back({report, timer.watcher ? stop : nullptr});
}

// CUDA gives only the time between two events, so each start is measured from the last end. Work begins after it was
// queued and ends before now, which places the first piece and corrects any drift between the two clocks.
Instant Queue::beginOf(cudaEvent_t start, Instant queued, DurationMs duration) const {
    const Instant latest = after(Instant::clock::now(), -duration);
    const Instant measured = m_lastWatched != nullptr ? after(m_lastWatchedEnd, timeBetween(m_lastWatched, start))
                             : m_sawItEnd             ? latest
                                                      : queued;
    return std::min(std::max(measured, queued), latest);
}

void Queue::upload(void* device, const void* host, std::size_t bytes) {
    for (std::size_t offset = 0; offset < bytes; offset += m_partBytes) {
        const std::size_t count = std::min(m_partBytes, bytes - offset);
        std::byte* staged = stage(count);
        std::memcpy(staged, static_cast<const std::byte*>(host) + offset, count);
        copy(static_cast<std::byte*>(device) + offset, staged, count, cudaMemcpyHostToDevice);
    }
}

void Queue::copy(void* target, const void* source, std::size_t bytes, cudaMemcpyKind direction) {
    check(cudaMemcpyAsync(target, source, bytes, direction, stream()), "copy memory");
}

std::shared_ptr<const EventFence> Queue::submit() {
    auto fence = std::make_shared<const EventFence>(m_card, stream());
    m_pendingActions += m_actions.size();
    m_pending.push_back({fence, std::exchange(m_actions, {})});
    return m_partsBusyUntil[m_current] = std::move(fence);
}

void Queue::collect(const Fence& fence) {
    const auto own = std::ranges::find_if(m_pending, [&](const PendingFence& it) { return it.fence.get() == &fence; });
    if (own == m_pending.end())
        return;
    const auto count = std::size_t(own - m_pending.begin()) + 1;
    m_waitWrapper([&] { waitFor(count); });
    for (std::size_t index = 0; index < count; ++index)
        completeOldest();
}

// The host has to wait here anyway, so it uses the time to tell watchers of each piece of work as it ends.
void Queue::waitFor(std::size_t fences) {
    constexpr std::chrono::microseconds pause{50};
    for (std::size_t index = 0; index < fences; ++index) {
        for (Action& action : m_pending[index].actions) {
            if (action.watched == nullptr)
                continue;
            // No sleep comes before the second query, so short work is not delayed.
            while (!isReached(action.watched))
                if (std::exchange(m_sawItEnd, true))
                    std::this_thread::sleep_for(pause);
            std::exchange(action, {}).run();
            m_sawItEnd = false;
        }
    }
    m_pending[fences - 1].fence->wait();
}

// Newest first, since a card that keeps up then needs one query.
void Queue::poll() {
    for (auto pending = m_pending.rbegin(); pending != m_pending.rend(); ++pending)
        if (pending->fence->reached())
            return collect(*pending->fence);
}

void Queue::completeOldest() {
    const PendingFence oldest = std::move(m_pending.front());
    m_pending.pop_front();
    m_pendingActions -= oldest.actions.size();
    oldest.fence->markReached();
    for (const Action& action : oldest.actions)
        if (action.run)
            action.run();
}

cudaEvent_t Queue::recordTime() {
    if (m_idleTimers.empty())
        m_idleTimers.push_back(m_timers.emplace_back(makeEvent(cudaEventDefault)).get());
    cudaEvent_t event = m_idleTimers.back();
    m_idleTimers.pop_back();
    check(cudaEventRecord(event, stream()), "record an event");
    return event;
}

} // namespace sonoloom::gpu
