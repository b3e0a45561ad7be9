#include "ui/model/worker.h"

#include "core/base/error.h"

#include <QCoreApplication>
#include <QEvent>

#ifdef __linux__
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

namespace sonoloom::ui {

void Worker::Context::post(std::function<void()> result) const {
    const std::scoped_lock lock(worker->m_mutex);
    worker->m_results.emplace_back(serial, std::move(result));
    if (worker->m_results.size() == 1)
        QCoreApplication::postEvent(worker, new QEvent(QEvent::User));
}

Worker::Worker(QObject* parent, Priority priority)
    : QObject(parent), m_thread([this, priority](const std::stop_token& closing) { serve(priority, closing); }) {}

void Worker::replace(Function function) {
    cancel();
    append(std::move(function));
}

void Worker::replacePending(Function function) {
    std::unique_lock lock(m_mutex);
    m_queue.clear();
    lock.unlock();
    append(std::move(function));
}

void Worker::append(Function function) {
    const std::scoped_lock lock(m_mutex);
    m_queue.emplace_back(Context{m_stop.get_token(), this, ++m_lastSerial}, std::move(function));
    m_changed.notify_all();
}

void Worker::cancel() {
    std::unique_lock lock(m_mutex);
    m_queue.clear();
    m_lastCancelled = m_lastSerial;
    lock.unlock();
    requestStop();
}

void Worker::requestStop() {
    std::unique_lock lock(m_mutex);
    std::stop_source stop = std::exchange(m_stop, {});
    lock.unlock();
    stop.request_stop();
}

void Worker::finish() {
    std::unique_lock lock(m_mutex);
    m_changed.wait(lock, [this] { return !m_running && m_queue.empty(); });
}

bool Worker::busy() const {
    const std::scoped_lock lock(m_mutex);
    return m_running || !m_queue.empty() || !m_results.empty();
}

void Worker::customEvent(QEvent* /*event*/) {
    std::unique_lock lock(m_mutex);
    const auto results = std::exchange(m_results, {});
    lock.unlock();
    for (const auto& [serial, result] : results) {
        if (serial > m_lastCancelled)
            result();
    }
}

void Worker::serve([[maybe_unused]] Priority priority, const std::stop_token& closing) {
#ifdef __linux__
    // Threads that a function starts inherit this priority, so a batch does not hold up the window or playback.
    if (priority == Priority::Low)
        setpriority(PRIO_PROCESS, id_t(syscall(SYS_gettid)), getpriority(PRIO_PROCESS, 0) + 10);
#endif
    std::unique_lock lock(m_mutex);
    while (m_changed.wait(lock, closing, [this] { return !m_queue.empty(); })) {
        auto [context, function] = std::move(m_queue.front());
        m_queue.pop_front();
        m_running = true;
        lock.unlock();
        try {
            function(context);
        } catch (const Cancelled&) {
        } catch (const std::exception& error) {
            context.post([this, diagnostic = diagnosticOf(error)] { emit failed(diagnostic); });
        }
        function = nullptr;
        lock.lock();
        m_running = false;
        m_changed.notify_all();
    }
}

} // namespace sonoloom::ui
