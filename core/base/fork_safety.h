// Keeps process-wide state whole across fork(). A child has only the thread that forked, so it would find another
// thread's lock held for ever, or its work half done.
#pragma once

#include <mutex>

namespace sonoloom {

// fork() waits until no other thread holds one of these. Hold one over a call that takes a global lock inside another
// library. They nest, and any number of threads may hold them. The holder must finish soon, and may wait only for a
// ProcessMutex.
class ForkGuard {
public:
    ForkGuard() { acquire(); }
    ~ForkGuard() { release(); }
    ForkGuard(const ForkGuard&) = delete;
    ForkGuard& operator=(const ForkGuard&) = delete;

    // For a hold that is not a scope. Both are called on one thread.
    static void acquire();
    static void release();

    // Returns once all that other threads hold now have been released.
    static void waitForOthers();
};

// The mutex for anything that the whole process shares. It holds a ForkGuard while it is locked. What belongs to one
// engine needs only a std::mutex, because a child makes engines of its own.
class ProcessMutex {
public:
    void lock() {
        ForkGuard::acquire();
        m_mutex.lock();
    }

    void unlock() {
        m_mutex.unlock();
        ForkGuard::release();
    }

private:
    std::mutex m_mutex;
};

} // namespace sonoloom
