// Reads a trace file in the background, and goes on as a job adds to it or replaces it.
#pragma once

#include "core/trace/trace_reader.h"
#include "ui/model/profiled_run.h"
#include "ui/model/wording.h"
#include "ui/model/worker.h"

#include <QElapsedTimer>
#include <QObject>
#include <QTimer>

namespace sonoloom::ui {

// Whether the file looks like a trace, ours or not, or a report. It reads the disk, and does not throw.
bool holdsProfile(const Path& file);

class TraceFollower : public QObject {
    Q_OBJECT
public:
    explicit TraceFollower(QObject* parent);

    // A report from "apply --report" opens too. If the file cannot be opened, the one before is still followed.
    void open(const Path& file);
    void stop();

    // No event has come for a while, though a running job writes ten times a second.
    bool isSilent() const;

    // Why the rest of the file cannot be read; else empty.
    const QString& problem() const { return m_problem; }

signals:
    void opened();

    // After opened(), and whenever the file has been replaced.
    void traceBegun(const QString& fileName, const std::shared_ptr<SharedTrace>& trace);
    void changed();
    void failed(const QString& message);

private:
    // Only the worker touches it.
    struct Reading {
        Path file;
        std::optional<TraceReader> reader;
        std::shared_ptr<SharedTrace> trace;
        QString problem;

        // Gives whether there was anything new.
        bool readOn(const std::stop_token& stop);
    };

    void look();
    void announce(const std::shared_ptr<Reading>& reading, bool grew, const Worker::Task& task);

    std::shared_ptr<Reading> m_reading;
    std::shared_ptr<SharedTrace> m_announced;
    QString m_problem;
    QElapsedTimer m_sinceGrowth;
    bool m_openedIdle = false;
    bool m_wasSilent = false;
    QTimer m_timer;
    Worker m_worker{this, Worker::Priority::Low};
};

} // namespace sonoloom::ui
