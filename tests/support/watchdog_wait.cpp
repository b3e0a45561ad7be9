// Qt Test's watchdog thread frees its data after the test has stopped waiting for it. A leak check at that moment
// reports the data as lost, so a test waits for the thread to end before it exits.
#include <chrono>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>

namespace {

bool watchdogRuns() {
    std::error_code error;
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", error)) {
        std::string name;
        if (std::getline(std::ifstream(task.path() / "comm"), name) && name == "QtTest Watchdog")
            return true;
    }
    return false;
}

// The wait has a limit, since the watchdog goes on running when a test calls exit().
const struct WatchdogWait {
    ~WatchdogWait() {
        for (int tries = 0; tries < 2000 && watchdogRuns(); ++tries)
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
} watchdogWait;

} // namespace
