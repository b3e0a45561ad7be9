#include "app/python/native/gil.h"

#include "core/base/owned.h"
#include "core/base/stopwatch.h"

#include <nanobind/nanobind.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <mutex>
#include <pthread.h>
#include <thread>
#include <vector>

namespace sonoloom::python {
namespace {

std::atomic<int> workingThreads = 0;
std::stop_source* exiting = nullptr;
thread_local PyThreadState* releasedState = nullptr;

void releaseGil() {
    ++workingThreads;
    releasedState = PyEval_SaveThread();
}

// Once Python has begun to exit, this never returns on a daemon thread.
void retakeGil() {
    --workingThreads;
    PyEval_RestoreThread(releasedState);
}

void requestStop(std::stop_source* source) {
    source->request_stop();
}

// The old source is abandoned, because its callbacks lie on the stacks of threads that a forked child lacks.
void forgetOtherThreads() {
    workingThreads = 0;
    exiting = new std::stop_source;
}

// Runs after the interpreter has ended and before other libraries' exit handlers, which may not expect to be in use.
// The wait is limited, since a thread may be stuck on a slow disk.
void stopAndWait() {
    constexpr double longestWaitMs = 2000;
    exiting->request_stop();
    for (const Stopwatch waited; workingThreads > 0 && waited.elapsedMs() < longestWaitMs;)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

} // namespace

WithoutGil::WithoutGil() {
    releaseGil();
}

WithoutGil::~WithoutGil() {
    retakeGil();
}

WithGil::WithGil() {
    retakeGil();
}

WithGil::~WithGil() {
    releaseGil();
}

void checkSignals() {
    const WithGil gil;
    if (PyErr_CheckSignals() != 0)
        throw nanobind::python_error();
}

void runInterruptibly(const std::function<void(const std::stop_token&)>& work, int threads) {
    std::stop_source stopping;
    std::once_flag hasFailed;
    std::exception_ptr failure;
    const auto guarded = [&] {
        ++workingThreads;
        try {
            work(stopping.get_token());
        } catch (...) {
            std::call_once(hasFailed, [&] { failure = std::current_exception(); });
            stopping.request_stop();
        }
        --workingThreads;
    };
    {
        const WithoutGil released;
        const std::stop_callback atExit(exiting->get_token(), [&] { stopping.request_stop(); });
        // Leaving this scope stops the threads and waits for them.
        std::vector<std::future<void>> workers;
        const Owned<std::stop_source, requestStop> stops(&stopping);
        while (std::ssize(workers) < std::max(threads, 1))
            workers.push_back(std::async(std::launch::async, guarded));
        for (const std::future<void>& done : workers)
            while (done.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready)
                checkSignals();
    }
    if (failure)
        std::rethrow_exception(failure);
}

void stopWorkAtExit() {
    forgetOtherThreads();
    pthread_atfork(nullptr, nullptr, forgetOtherThreads);
    Py_AtExit(stopAndWait);
}

} // namespace sonoloom::python
