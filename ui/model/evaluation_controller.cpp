#include "ui/model/evaluation_controller.h"

#include "core/base/error.h"
#include "core/measure/evaluate/results_folder.h"

#include <nlohmann/json.hpp>

#include <map>

namespace sonoloom::ui {
namespace {

// The window keeps only the names of its clips, so their lists are read again for the transcripts and classes.
QStringList describeClips(EvaluationJob& job, const std::stop_token& stop) {
    QStringList notes;
    std::map<Path, std::map<std::string, DataSetClip*>> byRoot;
    for (DataSetClip& clip : job.clips)
        byRoot[clip.ref.root][clip.ref.key] = &clip;
    for (const auto& [root, wanted] : byRoot) {
        const DataSet set = listDataSet(root, wanted.begin()->second->ref.list, stop);
        for (const DataSetClip& listed : set.clips) {
            if (const auto found = wanted.find(listed.ref.key); found != wanted.end()) {
                found->second->transcript = listed.transcript;
                found->second->className = listed.className;
            }
        }
        std::ranges::copy(set.listFiles, std::back_inserter(job.inputFiles));
        std::ranges::transform(set.notes, std::back_inserter(notes), diagnosticText);
    }
    addTranscriptsBesideFiles(job.clips, stop);
    return notes;
}

} // namespace

EvaluationController::EvaluationController(ChainDocument& document, ClipList& clips, EngineHost& engines,
                                           Session& session, QObject* parent)
    : QObject(parent), m_document(document), m_clips(clips), m_engines(engines), m_session(session) {
    for (const Json& stored : session.object("scorers"))
        if (Scorer scorer{textAt(stored, "name"), textAt(stored, "command")};
            !scorer.name.empty() && !scorer.command.empty())
            m_scorers.push_back(std::move(scorer));
    connect(&m_disk, &Worker::failed, this, &EvaluationController::exportFailed);
    connect(&m_worker, &Worker::failed, this, [this](const Diagnostic& diagnostic) {
        m_problem = diagnosticText(diagnostic);
        stop();
    });
}

void EvaluationController::setScorers(std::vector<Scorer> scorers) {
    m_scorers = std::move(scorers);
    Json stored = Json::array();
    for (const Scorer& scorer : m_scorers)
        stored.push_back({{"name", scorer.name}, {"command", scorer.command}});
    m_session.setObject("scorers", stored);
    emit changed();
}

void EvaluationController::start(const SweepRequest& request) {
    if (m_clips.rowCount() == 0)
        return emit informed(tr("Open some clips first, with their transcripts or classes if you have them."));
    EvaluationJob job{.seed = m_document.seed()};
    try {
        job.conditions = request.isSuite
                             ? conditionsOfSuite(robustnessSuite)
                             : conditionsOf(m_document.chain(), {&request.sweep, request.sweep.empty() ? 0U : 1U});
    } catch (const Error& error) {
        return emit informed(diagnosticText(error.diagnostic()));
    }
    for (const std::size_t row : nestedSample(std::size_t(m_clips.rowCount()), request.mostClips))
        job.clips.push_back({m_clips.clipAt(int(row))});
    m_evaluation = {};
    m_sweptChain = request.isSuite ? std::nullopt : std::optional(m_document.chain());
    m_hasUnsavedAnswers = false;
    run(std::move(job), describeClips);
}

bool EvaluationController::isStale() const {
    return m_sweptChain && *m_sweptChain != m_document.chain();
}

bool EvaluationController::canResume() const {
    return !m_running && std::ranges::any_of(m_evaluation.rows, [](const std::optional<ResultRow>& row) {
        return !row || (row->hasFailed() && !row->isRejected);
    });
}

void EvaluationController::resume() {
    EvaluationJob job{.conditions = m_evaluation.conditions,
                      .clips = m_evaluation.clips,
                      .seed = m_evaluation.seed,
                      .inputFiles = m_inputFiles};
    for (const std::optional<ResultRow>& row : m_evaluation.rows)
        if (row)
            job.earlierRows.push_back(*row);
    run(std::move(job), [](EvaluationJob&, const std::stop_token&) { return QStringList(); });
}

void EvaluationController::run(EvaluationJob job,
                               const std::function<QStringList(EvaluationJob&, const std::stop_token&)>& findClips) {
    if (!m_engines.engine())
        return;
    job.scorers = m_scorers;
    m_running = true;
    m_problem.clear();
    m_notes.clear();
    m_worker.replace(
        [this, job = std::move(job), findClips, engine = m_engines.engine()](const Worker::Context& context) mutable {
            const QStringList notes = findClips(job, context.stop);
            EvaluationObserver observer;
            observer.began = [&, files = job.inputFiles](const Evaluation& evaluation) {
                context.post([this, files, first = std::make_shared<Evaluation>(evaluation)] {
                    m_evaluation = std::move(*first);
                    m_inputFiles = files;
                    emit changed();
                });
            };
            observer.finished = [&](const Evaluation& evaluation, RowPlace place) {
                context.post([this, index = evaluation.indexOf(place), row = *evaluation.rowAt(place)] {
                    m_evaluation.rows[index] = row;
                    m_hasUnsavedAnswers = m_hasUnsavedAnswers || (!m_scorers.empty() && !row.hasFailed());
                    emit changed();
                });
            };
            const auto done =
                std::make_shared<EvaluationRun>(runEvaluation(*engine, std::move(job), observer, context.stop));
            context.post([this, done, notes] {
                m_evaluation = std::move(done->evaluation);
                m_notes = notes + textList(done->notes);
                m_running = false;
                emit changed();
            });
        });
    emit changed();
}

void EvaluationController::stop() {
    m_worker.cancel();
    m_running = false;
    emit changed();
}

std::int64_t EvaluationController::rowsDone() const {
    return std::ranges::count_if(m_evaluation.rows, &std::optional<ResultRow>::has_value);
}

std::int64_t EvaluationController::rowsFailed() const {
    return std::ranges::count_if(m_evaluation.rows,
                                 [](const std::optional<ResultRow>& row) { return row && row->hasFailed(); });
}

void EvaluationController::exportTo(const Path& folder) {
    m_disk.append([this, folder, evaluation = m_evaluation, inputs = m_inputFiles](const Worker::Context& context) {
        try {
            ResultsFolder results(folder, inputs, false);
            results.begin(evaluation);
            results.finish(evaluation);
        } catch (const UsageError& error) {
            Diagnostic diagnostic = error.diagnostic();
            if (std::exchange(diagnostic.code, Diagnostic::Code::BadRequest) == Diagnostic::Code::OutputExists)
                diagnostic.message += tr("; choose another folder").toStdString();
            throw UsageError(diagnostic);
        }
        context.post([this, folder] {
            m_hasUnsavedAnswers = m_running;
            emit exported(tr("Saved the results and the chart in %1").arg(shortPathText(folder)));
        });
    });
}

} // namespace sonoloom::ui
