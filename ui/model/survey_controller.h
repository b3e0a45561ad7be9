// Surveys the chain on a sample of the open clips, and fits it to a reference set, in the background.
#pragma once

#include "core/measure/fit/fit.h"
#include "ui/model/clip_list.h"
#include "ui/model/engine_host.h"
#include "ui/model/session.h"

#include <QObject>
#include <QString>

namespace sonoloom::ui {

class SurveyController : public QObject {
    Q_OBJECT
public:
    enum class Task { None, Survey, Fit };

    struct FitOutcome {
        std::vector<FitChange> changes;
        double distanceBefore = 0;
        std::vector<bool> isApplied; // For each change. One is not if the user has edited that value meanwhile.
    };

    SurveyController(ChainDocument& document, ClipList& clips, EngineHost& engines, Session& session,
                     QObject* parent = nullptr);

    // Empty for none. It is read anew for each survey and fit.
    const Path& referencePath() const { return m_referencePath; }
    void setReferencePath(const Path& path);

    int drawCount() const { return m_drawCount; }
    void setDrawCount(int draws) { m_drawCount = draws; }

    void setIsSpeech(std::optional<bool> isSpeech) { m_isSpeech = isSpeech; }

    void start();

    // The fitted values go into the chain as one edit. `locks` are as withoutLocked() takes them.
    void startFit(const std::vector<std::string>& locks);
    const std::vector<std::string>& locks() const { return m_locks; }

    void stop();

    Task task() const { return m_task; }
    bool running() const { return m_task != Task::None; }
    double fitShare() const { return m_fitShare; }

    // While a survey runs it has the draws so far, in any order, and no findings.
    const Survey& survey() const { return m_survey; }
    bool isStale() const { return m_survey.job.chain != m_document.chain(); }
    bool wasStopped() const { return m_wasStopped; }

    // If the survey is the one that followed a fit.
    const std::optional<FitOutcome>& fitOutcome() const { return m_fitOutcome; }
    const QString& problem() const { return m_problem; }

signals:
    void changed();
    void informed(const QString& message);

private:
    using Work = std::function<void(Engine&, const SurveyJob&, const Worker::Context&)>;

    void begin(Task task, const Work& work);
    std::vector<bool> applyFit(const Fit& fit);

    ChainDocument& m_document;
    ClipList& m_clips;
    EngineHost& m_engines;
    Session& m_session;
    Path m_referencePath;
    int m_drawCount = usualSurveyDraws;
    std::optional<bool> m_isSpeech;
    std::vector<std::string> m_locks;
    Task m_task = Task::None;
    double m_fitShare = 0;
    Survey m_survey;
    bool m_wasStopped = false;
    std::optional<FitOutcome> m_fitOutcome;
    QString m_problem;
    Worker m_worker{this, Worker::Priority::Low};
};

} // namespace sonoloom::ui
