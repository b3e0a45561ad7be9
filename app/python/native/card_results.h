// The results of a call on CUDA tensors, which the card may still be working on. Use it under the GIL.
#pragma once

#include "app/python/native/warning_log.h"
#include "core/engine/engine.h"

#include <future>
#include <memory>
#include <sys/types.h>
#include <vector>

namespace sonoloom::python {

class CardResults {
public:
    CardResults(const StartedClips& started, std::size_t clips, std::shared_ptr<WarningLog> warnings);

    // The first call waits without the GIL, and raises the clips' warnings.
    const std::vector<ClipResult>& get();

private:
    std::shared_future<std::vector<ClipResult>> m_results;
    std::shared_ptr<WarningLog> m_warnings; // Null once they are counted.
    pid_t m_process;
};

} // namespace sonoloom::python
