// Runs the work of one call on several threads. They end with the call, so a fork finds none left over.
#pragma once

#include <functional>
#include <stop_token>

namespace sonoloom::python {

// Calls `work` on this thread and on up to `count` - 1 others, and waits for them. The first exception stops the
// others, and is thrown again.
void runOnThreads(int count, const std::stop_token& stop, const std::function<void(const std::stop_token&)>& work);

} // namespace sonoloom::python
