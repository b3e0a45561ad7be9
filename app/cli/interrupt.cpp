#include "app/cli/interrupt.h"

#include <atomic>
#include <csignal>
#include <cstdio>
#include <thread>

namespace sonoloom::cli {
namespace {

std::atomic<int> receivedSignal = 0;

sigset_t interruptSignals() {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    // A blocked signal arrives even where nohup has set it to be ignored.
    if (struct sigaction hangUp{}; sigaction(SIGHUP, nullptr, &hangUp) == 0 && hangUp.sa_handler != SIG_IGN)
        sigaddset(&signals, SIGHUP);
    return signals;
}

} // namespace

std::stop_token listenForInterrupts() {
    // A limit on file size then shows as a failed write, with its message.
    std::signal(SIGXFSZ, SIG_IGN);
    const sigset_t signals = interruptSignals();
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    std::stop_source source;
    // The listener owns all that it uses, so it may still be waiting when the program ends.
    std::thread([signals, source]() mutable {
        for (int number = 0; sigwait(&signals, &number) == 0;) {
            if (receivedSignal.exchange(number) != 0)
                reraiseInterrupt();
            source.request_stop();
        }
    }).detach();
    return source.get_token();
}

void reraiseInterrupt() {
    const int number = receivedSignal;
    if (number == 0)
        return;
    std::fflush(nullptr);
    const sigset_t signals = interruptSignals();
    std::signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    std::raise(number);
}

} // namespace sonoloom::cli
