// Work without the GIL, and how it ends when Python exits while a daemon thread is in a call.
#pragma once

#include <functional>
#include <stop_token>

namespace sonoloom::python {

// Use these in place of nanobind's guards: exit waits for the work that they count, and nanobind's gil_scoped_acquire
// crashes once the interpreter is gone.
class WithoutGil {
public:
    WithoutGil();
    ~WithoutGil();
    WithoutGil(const WithoutGil&) = delete;
    WithoutGil& operator=(const WithoutGil&) = delete;
};

// Only within a WithoutGil of the same thread.
class WithGil {
public:
    WithGil();
    ~WithGil();
    WithGil(const WithGil&) = delete;
    WithGil& operator=(const WithGil&) = delete;
};

// Within a WithoutGil, takes the GIL and throws if Ctrl+C has been pressed.
void checkSignals();

// Runs `work` on other threads, while this one lets go of the GIL and looks out for Ctrl+C. Exit stops it too, and so
// does an exception on any of them, of which the first is thrown again. They end with the call, so a fork finds none.
void runInterruptibly(const std::function<void(const std::stop_token&)>& work, int threads = 1);

// Call it once, as the module loads.
void stopWorkAtExit();

} // namespace sonoloom::python
