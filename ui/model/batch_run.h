// Runs one batch at a time in the background, and gathers its progress for the window.
#pragma once

#include "ui/model/batch_table.h"
#include "ui/model/profile.h"

#include <QObject>
#include <QString>
#include <QTimer>

namespace sonoloom::ui {

// A job from the form. In a replay the input is a manifest, and only the output folder and `overwrite` also count.
struct BatchRequest : BatchJob {
    bool replay = false;
};

class BatchRun : public QObject {
    Q_OBJECT
public:
    enum class Phase { Idle, Running, Paused, Cancelling, Done, Cancelled, Failed };

    BatchRun(EngineHost& engines, Profile& profile, CeilingAlert& alert, QObject* parent = nullptr);

    // Answers with estimated().
    void estimate(const BatchRequest& job);

    void start(const BatchRequest& job);
    void setPaused(bool paused);
    void cancel();

    // Puts a finished run away.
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
    void estimated(const QString& summary, bool possible);

private:
    // What the batch's workers leave for the window's next look.
    struct Inbox {
        std::mutex mutex;
        std::vector<BatchTable::Row> rows;
        std::optional<Shortfall> shortfall; // The largest.
        LongestClips longest;
        BatchProgress progress;
    };

    void collect();
    void forecast();
    void finish(Phase phase, OutputSamples outputs);

    EngineHost& m_engines;
    Profile& m_profile;
    CeilingAlert& m_alert;
    Phase m_phase = Phase::Idle;
    BatchRequest m_job;
    std::shared_ptr<Engine> m_engine;
    BatchProgress m_progress;
    QString m_problem;
    BatchTable m_table;
    Inbox m_inbox;
    std::atomic<bool> m_paused = false;
    QTimer m_look;
    BatchRequest m_estimatedJob;
    LongestClips m_estimatedClips; // From a sample of that job's inputs.
    LongestClips m_longest;        // Those, and all that the running job has met.
    std::int64_t m_forecastClips = 0;
    Worker m_forecaster{this, Worker::Priority::Low};
    Worker m_estimator{this, Worker::Priority::Low};
    Worker m_runner{this, Worker::Priority::Low};
};

} // namespace sonoloom::ui
