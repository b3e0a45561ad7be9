// The results of a call on CUDA tensors, which the card may still be working on. Use it under the GIL.
#pragma once

#include "app/python/native/warning_log.h"
#include "core/engine/engine.h"

#include <deque>
#include <future>
#include <memory>
#include <span>
#include <sys/types.h>
#include <vector>

namespace sonoloom::python {

class CardResults {
public:
    // Counts the warnings that are known without the samples.
    CardResults(const StartedClips& started, std::span<const Clip> clips, std::shared_ptr<WarningLog> warnings);

    // False in a forked child.
    bool isOfThisProcess() const;
    bool isReady() const { return !m_warnings || m_started.haveFinished(); }

    // The first call waits without the GIL, and raises the clips' other warnings.
    const std::vector<ClipResult>& get();

private:
    StartedClips m_started;
    std::vector<std::size_t> m_countedAtStart; // For each clip, how many of its warnings.
    std::shared_future<std::vector<ClipResult>> m_results;
    std::shared_ptr<WarningLog> m_warnings; // Null once they are counted.
    pid_t m_process;
};

// A chain's calls with warnings still to come. A training loop reads no records, so its later calls collect them.
class PendingCalls {
public:
    void add(std::shared_ptr<CardResults> call);
    void collectFinished() { collect(/*waits=*/false); }
    void collectAll() { collect(/*waits=*/true); }

private:
    void collect(bool waits);

    std::deque<std::shared_ptr<CardResults>> m_calls;
};

} // namespace sonoloom::python
