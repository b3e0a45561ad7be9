// A background thread for the window, which must never wait for the engine or a disk.
#pragma once

#include "core/base/error.h"

#include <QObject>
#include <QString>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

class QEvent;

namespace sonoloom::ui {

// Declare one after the members that its jobs use: it stops and joins when destroyed.
class Worker : public QObject {
    Q_OBJECT
public:
    // What a job has of its worker.
    struct Task {
        std::stop_token stop;
        Worker* worker = nullptr;
        std::int64_t serial = 0;

        // Runs `result` on the window's thread, unless the job is cancelled first. Any thread may call it.
        void post(std::function<void()> result) const;
    };
    using Job = std::function<void(const Task&)>;

    enum class Priority { Normal, Low };

    explicit Worker(QObject* parent, Priority priority = Priority::Normal);
    ~Worker() override;

    // Cancels every earlier job.
    void replace(Job job);

    // Lets the running job finish, and drops those that wait.
    void follow(Job job);

    // Runs after all earlier jobs.
    void append(Job job);

    // Stops the jobs and drops their results.
    void cancel();

    // Asks the jobs so far to stop, also one that has not begun, and still delivers what they post.
    void requestStop();

    // Blocks until the jobs have run. Only for closing.
    void finish();

    bool busy() const;

signals:
    // A job threw something other than Cancelled.
    void failed(const QString& message);

    // Just before failed(), if that was the cause.
    void exceededCeiling(const sonoloom::Shortfall& shortfall);

protected:
    void customEvent(QEvent* event) override;

private:
    void serve(Priority priority);

    mutable std::mutex m_mutex;
    std::condition_variable m_changed;
    std::deque<std::pair<Task, Job>> m_jobs;
    std::deque<std::pair<std::int64_t, std::function<void()>>> m_results;
    std::stop_source m_stop;
    std::int64_t m_lastSerial = 0;
    std::int64_t m_lastCancelled = 0;
    bool m_running = false;
    bool m_closing = false;
    std::thread m_thread;
};

} // namespace sonoloom::ui
