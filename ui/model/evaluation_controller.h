// Has the user's scorers score a sweep on the open clips, in the background. Only start() and resume() start a scorer.
#pragma once

#include "core/measure/evaluate/evaluate.h"
#include "ui/model/clip_list.h"
#include "ui/model/engine_host.h"
#include "ui/model/session.h"

#include <QObject>
#include <QStringList>

namespace sonoloom::ui {

struct SweepRequest {
    bool isSuite = false; // The robustness suite, in place of the chain.
    std::string sweep;    // As conditionsOf() takes it; empty for the chain as it is.
    std::size_t mostClips = 0;
};

class EvaluationController : public QObject {
    Q_OBJECT
public:
    EvaluationController(ChainDocument& document, ClipList& clips, EngineHost& engines, Session& session,
                         QObject* parent = nullptr);

    // They are remembered for the next session.
    const std::vector<Scorer>& scorers() const { return m_scorers; }
    void setScorers(std::vector<Scorer> scorers);

    void start(const SweepRequest& request);
    void stop();

    // Scores the rows that are missing or have failed, with the scorers as they are now.
    bool canResume() const;
    void resume();

    // Writes what the command line would.
    void exportTo(const Path& folder);

    // Whether scorers have given answers that no export holds.
    bool hasUnsavedAnswers() const { return m_hasUnsavedAnswers; }

    // Whether the chain has been edited since its sweep began.
    bool isStale() const;

    bool running() const { return m_running; }
    const Evaluation& evaluation() const { return m_evaluation; }
    std::int64_t rowsDone() const;
    std::int64_t rowsFailed() const;
    const QStringList& notes() const { return m_notes; }
    const QString& problem() const { return m_problem; }

signals:
    void changed();
    void informed(const QString& message);
    void exported(const QString& message);
    void exportFailed(const sonoloom::Diagnostic& diagnostic);

private:
    // `findClips` runs in the background, and gives the notes on their lists.
    void run(EvaluationJob job, const std::function<QStringList(EvaluationJob&, const std::stop_token&)>& findClips);

    ChainDocument& m_document;
    ClipList& m_clips;
    EngineHost& m_engines;
    Session& m_session;
    std::vector<Scorer> m_scorers;
    bool m_running = false;
    bool m_hasUnsavedAnswers = false;
    Evaluation m_evaluation;
    std::optional<Chain> m_sweptChain; // None for the suite.
    std::vector<Path> m_inputFiles;
    QStringList m_notes;
    QString m_problem;
    Worker m_disk{this};
    Worker m_worker{this}; // A scorer would inherit a low priority.
};

} // namespace sonoloom::ui
