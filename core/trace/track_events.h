// The events of one track that the tracer's thread has not collected yet.
#pragma once

#include "core/trace/trace.h"

#include <functional>
#include <mutex>
#include <optional>

namespace sonoloom {

// One run's memory goes from one activity and size to another.
struct MemoryChange {
    Nanoseconds time = 0;
    Activity from = 0;
    Activity to = 0;
    std::size_t fromBytes = 0;
    std::size_t toBytes = 0;
};

// Any thread may call any method. Each track has its own lock, so workers do not wait for each other.
class TrackEvents {
public:
    struct Collected {
        std::vector<TraceSpan> spans;
        std::vector<MemoryChange> changes;
        std::optional<Nanoseconds> dueFrom; // Set while a run may still report events, none earlier than this.
    };

    // `whenFull` is called, with no lock held, if events come faster than they are collected.
    TrackEvents(int index, bool onCard, std::function<void()> whenFull)
        : m_index(index), m_onCard(onCard), m_whenFull(std::move(whenFull)) {}

    bool onCard() const { return m_onCard; }

    // A span that would overlap the one before is moved, and keeps its length.
    void addSpan(Activity activity, Nanoseconds begin, Nanoseconds duration);

    // For a span that may last long. Each collection takes the part that has passed.
    void openSpan(Activity activity, Nanoseconds begin);
    void closeSpan(Nanoseconds end);

    // It takes effect no earlier than the end of the last span.
    void addChange(MemoryChange change);

    // Events of another track, whose times have been put in order there.
    void addAll(const Collected& events);

    void beginRun(Nanoseconds time);
    void endRun(Nanoseconds beginTime);

    Collected collect(Nanoseconds now);

private:
    void addOpenSpanUntil(Nanoseconds time);
    void relieve(std::unique_lock<std::mutex>& lock);

    int m_index;
    bool m_onCard;
    std::function<void()> m_whenFull;
    std::mutex m_mutex;
    Collected m_events;
    Nanoseconds m_end = 0;
    std::optional<Activity> m_open; // Since m_end.
    std::vector<Nanoseconds> m_runBeginnings;
};

} // namespace sonoloom
