#include "core/measure/parallel.h"

#include <atomic>
#include <exception>
#include <thread>
#include <vector>

namespace sonoloom {

void forEachInParallel(std::size_t count, int threads, const std::function<void(std::size_t)>& work) {
    std::atomic<std::size_t> next = 0;
    std::atomic<bool> hasFailed = false;
    std::exception_ptr failure;
    const auto serve = [&] {
        try {
            for (std::size_t index = next++; index < count && !hasFailed; index = next++)
                work(index);
        } catch (...) {
            if (!hasFailed.exchange(true))
                failure = std::current_exception();
        }
    };
    {
        std::vector<std::jthread> others;
        while (others.size() + 1 < std::min(count, std::size_t(threads)))
            others.emplace_back(serve);
        serve();
    }
    if (failure)
        std::rethrow_exception(failure);
}

} // namespace sonoloom
