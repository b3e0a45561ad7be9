// A fence that is a CUDA event.
#pragma once

#include "core/ops/backend.h"
#include "gpu/cuda_calls.h"

#include <atomic>

namespace sonoloom::gpu {

class EventFence final : public Fence {
public:
    // After the work so far on `stream`, which belongs to `card`, the current one.
    EventFence(int card, cudaStream_t stream);
    ~EventFence() override { cudaSetDevice(m_card); }

    bool reached() const override;
    void wait() const override;

    // For when a later fence of the stream has been reached.
    void markReached() const { m_reached = true; }

    // Later work on `stream` comes after the fence.
    void makeWait(cudaStream_t stream) const;

private:
    int m_card;
    Event m_event;
    mutable std::atomic<bool> m_reached = false;
};

// Does not wait. The event's card must be the current one.
bool isReached(cudaEvent_t event);

} // namespace sonoloom::gpu
