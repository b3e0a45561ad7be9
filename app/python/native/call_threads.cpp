#include "app/python/native/call_threads.h"

#include "core/base/error.h"

#include <exception>
#include <system_error>
#include <thread>
#include <vector>

namespace sonoloom::python {

void runOnThreads(int count, const std::stop_token& stop, const std::function<void(const std::stop_token&)>& work) {
    if (count <= 1) {
        work(stop);
        return;
    }
    std::stop_source stopping;
    std::exception_ptr failure;
    const auto guarded = [&] {
        try {
            work(stopping.get_token());
        } catch (const std::exception&) {
            if (stopping.request_stop())
                failure = std::current_exception();
        }
    };
    {
        const std::stop_callback passOn(stop, [&] { stopping.request_stop(); });
        std::vector<std::jthread> others;
        try {
            while (std::ssize(others) + 1 < count)
                others.emplace_back(guarded);
        } catch (const std::system_error&) { // NOLINT(bugprone-empty-catch): those that did start do all the work.
        }
        guarded();
    }
    if (failure)
        std::rethrow_exception(failure);
    if (stop.stop_requested())
        throw Cancelled();
}

} // namespace sonoloom::python
