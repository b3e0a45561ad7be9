// Runs one batch at a time in the background, and gathers its progress for the window.
#pragma once

#include "ui/model/batch_settings.h"
#include "ui/model/batch_table.h"
#include "ui/model/profiler.h"

#include <QString>
#include <QTimer>

namespace sonoloom::ui {

class BatchController : public QObject {
    Q_OBJECT
public:
    enum class Phase { Idle, Running, Paused, Cancelling, Done, Cancelled, Failed };

    BatchController(EngineHost& engines, Profiler& profiler, CeilingAlert& alert, QObject* parent = nullptr);

    // Answers with estimated().
    void estimate(const BatchRequest& job);

    void start(const BatchRequest& job);
    void setPaused(bool paused);
    void cancel();

    // Clears the results of a batch that has ended.
    void dismiss();

    Phase phase() const { return m_phase; }
    bool active() const {
        return m_phase == Phase::Running || m_phase == Phase::Paused || m_phase == Phase::Cancelling;
    }
    const BatchRequest& job() const { return m_job; }
    const BatchProgress& progress() const { return m_progress; }
    const QString& problem() const { return m_problem; }
    BatchTable& table() { return m_table; }

signals:
    void changed();
    void estimated(const QString& summary, bool possible, const QString& warning = {});
    // With each estimate: whether the input is a list, or seems to be meant as one.
    void inputRecognised(bool isList);

private:
    // What the batch's threads have reported since the window last polled.
    struct Pending {
        std::mutex mutex;
        std::vector<BatchTable::Row> rows;
        Diagnostic largestShortfall;
        LongestClips longest;
        BatchProgress progress;
    };

    void collect();
    void forecast();
    void finish(Phase phase, OutputSamples outputs);

    EngineHost& m_engines;
    Profiler& m_profiler;
    CeilingAlert& m_alert;
    std::atomic<Phase> m_phase = Phase::Idle; // The batch's threads read it, to pause.
    BatchRequest m_job;
    std::shared_ptr<Engine> m_engine;
    BatchProgress m_progress;
    QString m_problem;
    BatchTable m_table;
    Pending m_pending;
    QTimer m_pollTimer;
    BatchRequest m_estimatedJob;
    LongestClips m_estimatedClips; // From a sample of that job's inputs.
    LongestClips m_longest;        // Among that sample and the clips that the running job has finished.
    std::int64_t m_forecastClips = 0;
    Worker m_forecastWorker{this, Worker::Priority::Low};
    Worker m_estimateWorker{this, Worker::Priority::Low};
    Worker m_worker{this, Worker::Priority::Low};
};

} // namespace sonoloom::ui
