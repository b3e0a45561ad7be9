#include "ui/model/batch_controller.h"

#include "core/base/error.h"
#include "ui/model/estimate_text.h"

#include <QStringList>

#include <algorithm>

namespace sonoloom::ui {
namespace {

// The first few outputs of a batch, to compare with another batch's. They are ordered by clip key and copy, so that
// both batches keep the same ones, in whichever order their threads finish.
class FirstOutputs {
public:
    void add(const BatchRow& row) {
        constexpr std::size_t mostOutputs = 8;
        if (row.status != BatchRow::Status::Ok || row.record.features)
            return;
        m_names[{row.input, row.record.identity.copy}] = row.output;
        if (m_names.size() > mostOutputs)
            m_names.erase(std::prev(m_names.end()));
    }

    // Call it as soon as the job ends, since the next job may overwrite the files.
    OutputSamples read(const Path& folder) const {
        constexpr Frames mostSamples = Frames{1} << 18;
        OutputSamples samples;
        for (const auto& [key, name] : m_names) {
            try {
                const std::unique_ptr<AudioFile> file = openAudio(folder / name);
                samples[key] = readFrames(*file, {0, mostSamples / file->shape().rows});
            } catch (const Error&) {
                // The file has been moved meanwhile. The other outputs are enough for a comparison.
            }
        }
        return samples;
    }

private:
    std::map<OutputSamples::key_type, std::string> m_names;
};

} // namespace

BatchController::BatchController(EngineHost& engines, Profiler& profiler, CeilingAlert& alert, QObject* parent)
    : QObject(parent), m_engines(engines), m_profiler(profiler), m_alert(alert) {
    m_pollTimer.setInterval(100);
    connect(&m_pollTimer, &QTimer::timeout, this, &BatchController::collect);
    connect(&m_estimateWorker, &Worker::failed, this, [this](const Diagnostic& diagnostic) {
        emit estimated(diagnosticText(diagnostic), false);
        if (diagnostic.code == Diagnostic::Code::UnclearColumns)
            emit inputRecognised(true);
    });
    connect(&m_worker, &Worker::failed, this, [this](const Diagnostic& diagnostic) {
        m_alert.report(diagnostic);
        m_problem = diagnosticText(diagnostic);
        finish(Phase::Failed, {});
    });
}

void BatchController::estimate(const BatchRequest& job) {
    if (!m_engines.engine())
        return;
    if (job.replay) {
        m_estimateWorker.cancel();
        emit estimated(
            tr("From is the manifest of an earlier batch. Its outputs are made again, with its own chain and seed."),
            true);
        return;
    }
    m_estimateWorker.replace([this, job, engine = m_engines.engine()](const Worker::Context& context) {
        BatchEstimate estimate = estimateBatch(job, context.stop);
        context.post([this, isList = !estimate.listReading.empty()] { emit inputRecognised(isList); });
        const bool cuts = job.segments.seconds > 0;
        QString summary = estimateText(estimate, job);
        QStringList warnings;
        engine->check(job.chain);
        if (!estimate.longest.shapes.empty()) {
            const Shape& clip = *std::ranges::max_element(estimate.longest.shapes, {}, &Shape::seconds);
            summary += '\n' + forecastText(engine->planJob(job.chain, estimate.longest, estimate.outputs, context.stop),
                                           clip, cuts);
            if (cuts)
                warnings << lengthWarning(
                    job.chain, clip, engine->plan(job.chain, clip, engine->device().kind, context.stop).longestOutput);
            warnings << snrWarning(job.chain, std::ranges::max(estimate.longest.shapes, {}, &Shape::rate).rate);
            warnings.removeAll(QString());
        }
        const bool fits = estimate.diskBytes <= estimate.freeDiskBytes.value_or(estimate.diskBytes);
        context.post([this, summary, warning = warnings.join('\n'), fits, job, longest = estimate.longest] {
            m_estimatedJob = job;
            m_estimatedClips = longest;
            emit estimated(summary, fits, warning);
        });
    });
}

void BatchController::start(const BatchRequest& job) {
    if (active() || !m_engines.engine())
        return;
    m_estimateWorker.cancel();
    m_job = job;
    m_engine = m_engines.engine();
    m_phase = Phase::Running;
    m_problem.clear();
    m_progress = m_pending.progress = {};
    m_table.clear();
    const bool isEstimated =
        job.input == m_estimatedJob.input && job.list == m_estimatedJob.list && job.segments == m_estimatedJob.segments;
    m_longest = isEstimated ? m_estimatedClips : LongestClips();
    m_longest.havePairs = m_longest.havePairs || !job.pair.empty();
    m_forecastClips = 0;
    m_forecastWorker.cancel();
    m_pollTimer.start();
    m_worker.append([this, job, engine = m_engine, tracer = m_profiler.beginBatch()](const Worker::Context& context) {
        BatchObserver observer{.tracer = tracer};
        FirstOutputs first;
        observer.finished = [&](const BatchRow& row) {
            first.add(row);
            const std::scoped_lock lock(m_pending.mutex);
            m_pending.rows.emplace_back(row);
            if (row.status == BatchRow::Status::Ok)
                m_pending.longest.add(row.record.input());
            if (neededBytes(row.diagnostic) > neededBytes(m_pending.largestShortfall))
                m_pending.largestShortfall = row.diagnostic;
        };
        observer.paused = [this] { return m_phase == Phase::Paused; };
        observer.progress = [this](const BatchProgress& progress) {
            const std::scoped_lock lock(m_pending.mutex);
            m_pending.progress = progress;
        };
        BatchProgress last{.cancelled = true};
        try {
            last =
                job.replay
                    ? replayBatch(*engine,
                                  {.manifest = job.input, .outputFolder = job.outputFolder, .overwrite = job.overwrite},
                                  observer, context.stop)
                    : runBatch(*engine, job, observer, context.stop);
            observer.progress(last);
        } catch (const Cancelled&) {
        } catch (...) {
            tracer->finish();
            throw;
        }
        if (last.cancelled)
            tracer->markStopped();
        tracer->finish();
        context.post([this, cancelled = last.cancelled, outputs = first.read(job.outputFolder)] {
            finish(cancelled ? Phase::Cancelled : Phase::Done, outputs);
        });
    });
    emit changed();
}

void BatchController::setPaused(bool paused) {
    if (m_phase != (paused ? Phase::Running : Phase::Paused))
        return;
    m_phase = paused ? Phase::Paused : Phase::Running;
    emit changed();
}

void BatchController::cancel() {
    if (!active())
        return;
    m_worker.requestStop();
    m_phase = Phase::Cancelling;
    emit changed();
}

void BatchController::dismiss() {
    if (active() || m_phase == Phase::Idle)
        return;
    m_phase = Phase::Idle;
    m_table.clear();
    emit changed();
}

void BatchController::collect() {
    std::unique_lock lock(m_pending.mutex);
    std::vector<BatchTable::Row> rows = std::exchange(m_pending.rows, {});
    const Diagnostic shortfall = std::exchange(m_pending.largestShortfall, {});
    const LongestClips newLongest = std::exchange(m_pending.longest, {});
    m_progress = m_pending.progress;
    lock.unlock();
    m_table.append(std::move(rows));
    m_profiler.setBatchTime(1000 * m_progress.elapsedSeconds);
    m_alert.report(shortfall);
    bool outgrown = std::exchange(m_forecastClips, m_progress.total) != m_progress.total;
    for (const Shape& shape : newLongest.shapes)
        outgrown = m_longest.add(shape) || outgrown;
    if (outgrown)
        forecast();
    emit changed();
}

// A replay gets no forecast, because it runs its manifest's chain, which the window does not have.
void BatchController::forecast() {
    if (m_job.replay || m_longest.shapes.empty())
        return;
    m_forecastWorker.replacePending([this, engine = m_engine, chain = m_job.chain, longest = m_longest,
                                     clips = m_forecastClips](const Worker::Context& context) {
        context.post([this, forecast = engine->planJob(chain, longest, clips, context.stop)] {
            m_profiler.setBatchForecast(forecast);
        });
    });
}

void BatchController::finish(Phase phase, OutputSamples outputs) {
    m_pollTimer.stop();
    m_phase = phase;
    collect();
    m_table.putInOrder();
    m_engine.reset();
    m_profiler.endBatch(std::move(outputs));
}

} // namespace sonoloom::ui
