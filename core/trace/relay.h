// Brings the events of worker processes, such as a data loader's, into their parent's trace.
#pragma once

#include "core/trace/tracer.h"

#include <sys/types.h>
#include <thread>

namespace sonoloom {

// Takes in workers' events for as long as it lives, and at its end all that they have sent so far.
class RelayListener {
public:
    explicit RelayListener(std::shared_ptr<Tracer> tracer);

private:
    std::jthread m_thread;
};

// A tracer whose events go to that process's listener; null if it has none. The tracer fails when the listener ends.
std::shared_ptr<Tracer> relayTo(pid_t parent);

} // namespace sonoloom
