// Lends a device's back ends to threads, and lets any thread wait for work that a run left with one.
#pragma once

#include "core/ops/backend.h"

#include <atomic>
#include <mutex>
#include <vector>

namespace sonoloom {

struct PooledBackend {
    std::mutex mutex; // Held while it is lent.
    std::unique_ptr<Backend> backend;
    std::shared_ptr<const Fence> leftRunning; // The end of the last run that did not wait.
};

// The end of a run that did not wait for the device. It may outlive the pool.
class Completion {
public:
    // Returns when the run's times and measurements have arrived. Throws DeviceError.
    void wait();
    bool hasArrived() const { return m_arrived; }

private:
    friend class BackendPool;

    std::shared_ptr<PooledBackend> m_owner;
    std::weak_ptr<const Fence> m_fence; // Weak, so that letting go of a result never calls into the driver.
    std::atomic<bool> m_arrived = false;
};

// Any thread may call any method.
class BackendPool {
public:
    class Lease {
    public:
        Lease(BackendPool& pool, std::shared_ptr<PooledBackend> pooled);
        Lease(const Lease&) = delete;
        Lease& operator=(const Lease&) = delete;

        // Unless the work was finished or left running, this waits for it and destroys the back end, so that nothing
        // is called back into a run that an error has ended. What that work names must outlive the lease.
        ~Lease();

        Backend& backend() const { return *m_pooled->backend; }

        // `kept` lives until the work is done.
        void finish();
        std::shared_ptr<Completion> leaveRunning(std::shared_ptr<void> kept);
        const std::shared_ptr<const Fence>& leftRunning() const { return m_pooled->leftRunning; }

    private:
        BackendPool& m_pool;
        std::shared_ptr<PooledBackend> m_pooled;
        std::unique_lock<std::mutex> m_lock;
        bool m_endedWell = false;
    };

    BackendPool(Device& device, std::size_t stagingBytes) : m_device(device), m_stagingBytes(stagingBytes) {}
    ~BackendPool();

    // Throws DeviceError.
    Lease borrow();

    // Waits for the work that was left running on the back ends that are not lent.
    void collectAll();

private:
    Device& m_device;
    std::size_t m_stagingBytes;
    std::mutex m_mutex;
    std::vector<std::shared_ptr<PooledBackend>> m_idle;
};

} // namespace sonoloom
