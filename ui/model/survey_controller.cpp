#include "ui/model/survey_controller.h"

#include "core/base/error.h"
#include "core/measure/data_set.h"
#include "core/measure/findings.h"

#include <utility>

namespace sonoloom::ui {

SurveyController::SurveyController(ChainDocument& document, ClipList& clips, EngineHost& engines, Session& session,
                                   QObject* parent)
    : QObject(parent), m_document(document), m_clips(clips), m_engines(engines), m_session(session),
      m_referencePath(pathFrom(session.value("reference"))) {
    connect(&m_worker, &Worker::failed, this, [this](const Diagnostic& diagnostic) {
        m_problem = diagnosticText(diagnostic);
        stop();
    });
}

void SurveyController::setReferencePath(const Path& path) {
    stop();
    m_referencePath = path;
    m_session.setValue("reference", pathText(path));
    m_survey.job.reference = nullptr;
    m_survey.comparison.reset();
    std::erase_if(m_survey.findings, [](const SurveyFinding& finding) { return isAboutReference(finding.kind); });
    m_fitOutcome.reset();
    m_problem.clear();
    emit changed();
}

void SurveyController::begin(Task task, const Work& work) {
    if (m_clips.rowCount() == 0)
        emit informed(tr("Open a folder of clips first: the survey samples them."));
    if (m_clips.rowCount() == 0 || !m_engines.engine())
        return;
    SurveyJob job{.chain = m_document.chain(), .seed = m_document.seed(), .draws = m_drawCount, .isSpeech = m_isSpeech};
    for (const std::size_t row : spreadSample(std::size_t(m_clips.rowCount()), std::size_t(m_drawCount)))
        job.clips.push_back(m_clips.clipAt(int(row)));
    if (task == Task::Survey) {
        m_survey = {job};
        m_fitOutcome.reset();
        m_wasStopped = false;
    }
    m_problem.clear();
    m_fitShare = 0;
    m_task = task;
    m_worker.replace(
        [=, this, path = m_referencePath, engine = m_engines.engine()](const Worker::Context& context) mutable {
            try {
                if (!path.empty())
                    job.reference = measureReference(
                        *engine, listDataSet(path, {}, context.stop).sample(mostReferenceClips), context.stop);
            } catch (const Error& error) {
                // A reference that has gone since the last session must not keep the chain from being surveyed.
                if (task == Task::Fit)
                    throw;
                context.post([this, diagnostic = error.diagnostic()] { m_problem = diagnosticText(diagnostic); });
            }
            work(*engine, job, context);
        });
    emit changed();
}

void SurveyController::start() {
    begin(Task::Survey, [this](Engine& engine, const SurveyJob& job, const Worker::Context& context) {
        const auto drawn = [&](const SurveyDraw& draw) {
            context.post([this, draw] {
                m_survey.draws.push_back(draw);
                emit changed();
            });
        };
        context.post([this, survey = std::make_shared<Survey>(runSurvey(engine, job, drawn, context.stop))] {
            m_survey = std::move(*survey);
            m_task = Task::None;
            emit changed();
        });
    });
}

void SurveyController::startFit(const std::vector<std::string>& locks) {
    m_locks = locks;
    begin(Task::Fit, [this, locks](Engine& engine, const SurveyJob& job, const Worker::Context& context) {
        const auto progress = [&](double share, double) {
            context.post([this, share] {
                m_fitShare = share;
                emit changed();
            });
        };
        context.post([this, fit = std::make_shared<Fit>(fitChain(engine, job, locks, progress, context.stop))] {
            m_task = Task::None;
            m_wasStopped = false;
            m_fitOutcome = {fit->changes, fit->distanceBefore, applyFit(*fit)};
            m_survey = std::move(fit->survey);
            emit changed();
        });
    });
}

// The user may have gone on editing, so only the values that are still as Fit found them change.
std::vector<bool> SurveyController::applyFit(const Fit& fit) {
    Chain chain = m_document.chain();
    const std::vector<Tunable> present = tunablesOf(chain);
    std::vector<bool> applied;
    for (const FitChange& change : fit.changes) {
        const Tunable& tunable = change.tunable;
        const auto isUnchanged = [&](const Tunable& other) {
            const Interval now = other.valueIn(chain);
            return other.fullName() == tunable.fullName() && other.parameter == tunable.parameter &&
                   now.low == change.before.low && now.high == change.before.high;
        };
        applied.push_back(std::ranges::any_of(present, isUnchanged));
        if (applied.back())
            tunable.setIn(chain, change.after);
    }
    if (chain != m_document.chain())
        m_document.setChain(tr("fit to the reference"), chain);
    if (const auto left = std::count(applied.begin(), applied.end(), false); left > 0)
        emit informed(tr("The chain changed during the fit, so %1 of the %2 fitted values were not applied.")
                          .arg(left)
                          .arg(applied.size()));
    return applied;
}

void SurveyController::stop() {
    m_worker.cancel();
    if (std::exchange(m_task, Task::None) == Task::Survey) {
        m_wasStopped = true;
        m_survey.findings = findProblems(m_survey);
    }
    emit changed();
}

} // namespace sonoloom::ui
