// Spreads independent pieces of work over threads.
#pragma once

#include <cstddef>
#include <functional>

namespace sonoloom {

// Calls `work` with each index under `count`, the lowest first, on up to `threads` threads, of which the caller's is
// one. After an exception no more are begun, and the first is thrown again.
void forEachInParallel(std::size_t count, int threads, const std::function<void(std::size_t)>& work);

} // namespace sonoloom
