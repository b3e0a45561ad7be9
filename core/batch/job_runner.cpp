// Runs the items of a batch or a replay into an output folder.
#include "core/base/error.h"
#include "core/batch/earlier_results.h"
#include "core/batch/job_partners.h"
#include "core/batch/list_writer.h"
#include "core/batch/output_folder.h"
#include "core/batch/output_queue.h"
#include "core/batch/pending_output.h"
#include "core/batch/progress_counter.h"
#include "core/batch/shard_packer.h"
#include "core/trace/scopes.h"

#include <future>
#include <malloc.h>
#include <sys/resource.h>

namespace sonoloom {
namespace {

// How many clips a worker hands to the engine at once. Each holds its files open, so the limit on open files bounds it.
// A small job gets smaller groups, so that every worker has some clips to decode.
std::size_t groupSize(const Engine& engine, const JobContext& context) {
    constexpr rlim_t filesPerClip = 4;
    rlimit openFiles{1024, 1024};
    getrlimit(RLIMIT_NOFILE, &openFiles);
    const rlim_t withinFileLimit = openFiles.rlim_cur / filesPerClip / rlim_t(engine.threads());
    const Frames clips = std::ssize(context.work.items) * context.job.copies;
    const auto share = context.job.segments.seconds > 0 ? withinFileLimit : rlim_t(ceilDivide(clips, engine.threads()));
    return std::clamp<std::size_t>(std::min(withinFileLimit, share), 1, engine.clipsPerRun());
}

// Runs a worker on each of the engine's threads. The calling thread reports progress and asks about pauses.
class JobRunner {
public:
    JobRunner(Engine& engine, const JobContext& context, const BatchObserver& observer, const std::stop_token& stop)
        : m_engine(engine), m_tracer(observer.tracer), m_context(context),
          m_manifest(claimOutputFolder(m_context, stop)),
          m_progress(observer, {.total = std::ssize(context.work.items) * context.job.copies,
                                .skipped = context.work.skipped,
                                .manifest = m_manifest->path(),
                                .listReading = context.work.layout != nullptr ? context.work.reading.description() : "",
                                .notes = context.notes}),
          m_queue(std::ssize(context.work.items), engine.threads()) {}

    BatchProgress run(const std::stop_token& stop) {
        EarlierResults::Counts earlier;
        try {
            InputOpener opener({.stop = stop});
            m_earlier.requireNoShardOfOtherInput();
            m_earlier.setApartIfAllInputsAreNew(opener);
            m_earlier.requireNoUnknownShard();
            runWorkers(stop);
            earlier = m_earlier.removeStale(opener);
        } catch (const Cancelled&) {
            // The rows stay in the order in which they came, since a stop must be quick.
            m_progress.takeBack(m_packer.unfinishedOutputs());
            BatchProgress progress = m_progress.progress();
            progress.cancelled = true;
            return progress;
        }
        m_manifest->sortRows();
        ListReport report = m_packer.report();
        const std::filesystem::path list = writeList(m_context, *m_manifest, report);
        BatchProgress progress = m_progress.progress();
        progress.removed = earlier.removed;
        progress.others = earlier.others;
        progress.list = list;
        progress.labels += report.labels;
        std::ranges::copy(report.notes(), std::back_inserter(progress.notes));
        return progress;
    }

private:
    // Throws what stopped the job, if anything did.
    void runWorkers(const std::stop_token& stop) {
        const std::stop_callback forward(stop, [this] { m_stop.request_stop(); });
        std::vector<std::future<void>> workers;
        try {
            m_progress.tick();
            for (int worker = 0; worker < m_engine.threads(); ++worker)
                workers.push_back(std::async(std::launch::async, [this, worker] { workUntilDone(worker); }));
            for (const std::future<void>& worker : workers)
                while (worker.wait_for(std::chrono::milliseconds(100)) == std::future_status::timeout)
                    m_progress.tick();
        } catch (...) {
            stopWithCurrentException();
        }
        workers.clear(); // Waits for them.
        if (m_failure)
            std::rethrow_exception(m_failure);
    }

    // Call it in a catch block. Only the first failure is kept.
    void stopWithCurrentException() {
        std::call_once(m_failed, [this] { m_failure = std::current_exception(); });
        m_stop.request_stop();
    }

    void workUntilDone(int worker) {
        try {
            const TraceWorker traced(m_tracer);
            const BatchJob& job = m_context.job;
            InputOpener opener({.segments = job.segments,
                                .repeats = job.copies > 1,
                                .interleaved = m_groupSize > 1,
                                .settles = true,
                                .stop = m_stop.get_token()});
            while (runGroup(worker, opener)) {
            }
        } catch (...) {
            stopWithCurrentException();
        }
    }

    ItemOutputs outputsOf(std::int64_t index, InputOpener& opener) {
        const WorkItem& item = m_context.work.items[std::size_t(index)];
        const BatchJob& job = m_context.job;
        ItemOutputs outputs{.item = index, .firstCopy = item.earlier ? item.earlier->copy : 0, .copies = job.copies};
        try {
            if (job.segments.seconds > 0 && !item.failure) {
                const Shape shape = opener.shapeOf(item);
                outputs.segments = job.segments.countIn(item.excerpt.framesIn(shape, item.file), shape.rate);
            }
        } catch (const Cancelled&) {
            throw;
        } catch (...) {
            // Making the output meets the same error, and reports it in a row.
        }
        if (outputs.segments > 1)
            m_progress.expectMore((outputs.segments - 1) * outputs.copies);
        m_packer.expect(index, outputs.left());
        return outputs;
    }

    bool keepsEarlier(OutputIndex index, InputOpener& opener) {
        const std::optional<ManifestRow> row = m_earlier.keepIfUpToDate(index, opener);
        if (!row)
            return false;
        m_progress.addEarlier(*row);
        m_packer.add(index, *row, {}, m_stop.get_token());
        return true;
    }

    void addRow(const PendingOutput& output, double transformMs) {
        const TimedScope scope(Stage::Setup);
        const std::vector<NewMember> members = output.members();
        if (members.empty())
            m_manifest->add(output.index(), output.row());
        m_progress.add(output.row(), transformMs);
        m_packer.add(output.index(), output.row(), members, m_stop.get_token());
    }

    // False when there was nothing left to run.
    bool runGroup(int worker, InputOpener& opener) {
        // Short clips that were grouped with a long one would wait for it.
        constexpr double longestGroupSeconds = 1800;
        std::vector<std::unique_ptr<PendingOutput>> outputs;
        std::vector<Clip> clips;
        for (double seconds = 0; clips.size() < m_groupSize && seconds < longestGroupSeconds;) {
            m_progress.waitWhilePaused(m_stop.get_token());
            if (m_stop.stop_requested())
                throw Cancelled();
            const auto index = m_queue.next(
                worker, [&](std::int64_t item) { return outputsOf(item, opener); }, m_stop.get_token());
            if (!index)
                break;
            if (keepsEarlier(*index, opener))
                continue;
            auto output = std::make_unique<PendingOutput>(m_context, *index);
            if (std::optional<Clip> clip = output->prepare(opener)) {
                seconds += clip->sources.front().samples->shape().seconds();
                clips.push_back(std::move(*clip));
                outputs.push_back(std::move(output));
            } else {
                addRow(*output, 0);
            }
        }
        if (!clips.empty())
            runClips(outputs, clips);
        return !clips.empty();
    }

    void runClips(const std::vector<std::unique_ptr<PendingOutput>>& outputs, const std::vector<Clip>& clips) {
        double reported = 0;
        RunControl control{.stop = m_stop.get_token(), .mapsTime = m_context.judgesChanges()};
        control.progress = [&](double share) {
            m_progress.advanceUnderWay(share - std::exchange(reported, share));
            m_progress.waitWhilePaused(m_stop.get_token());
        };
        const Stopwatch clock;
        std::vector<ClipResult> results = m_engine.runTogether(m_context.job.chain, clips, control);
        double transformMs = clock.elapsedMs();
        if (reported > 0)
            m_progress.advanceUnderWay(-reported);
        for (const ClipResult& result : results)
            transformMs -= result.record.stages.decodeMs + result.record.stages.encodeMs;
        for (std::size_t index = 0; index < outputs.size(); ++index) {
            outputs[index]->complete(std::move(results[index]));
            addRow(*outputs[index], std::max(transformMs, 0.0) / double(outputs.size()));
        }
    }

    Engine& m_engine;
    std::shared_ptr<Tracer> m_tracer;
    const JobContext& m_context;
    std::unique_ptr<Manifest> m_manifest;
    ProgressCounter m_progress;
    OutputQueue m_queue;
    EarlierResults m_earlier{m_context, *m_manifest};
    ShardPacker m_packer{m_context, *m_manifest, m_progress};
    std::size_t m_groupSize = groupSize(m_engine, m_context);
    std::stop_source m_stop;
    std::once_flag m_failed;
    std::exception_ptr m_failure;
};

} // namespace

BatchProgress runWork(Engine& engine, const BatchJob& job, const WorkList& work, const BatchObserver& observer,
                      const std::stop_token& stop) {
    const JobContext context(engine, job, work, stop);
    engine.checkJob(
        job.chain, [&] { return estimateWork(job, work, stop).longest; }, stop);
#ifdef __GLIBC__
    // Naming the inputs has left free space in this heap, which the workers would never reuse: they have their own.
    if (constexpr std::size_t manyItems = 10000; work.items.size() > manyItems)
        malloc_trim(0);
#endif
    return JobRunner(engine, context, observer, stop).run(stop);
}

BatchProgress runBatch(Engine& engine, const BatchJob& given, const BatchObserver& observer,
                       const std::stop_token& stop) try {
    // The rows hash the sounds as they are on disk now, so the engine must not use an older listing.
    engine.rescanSounds();
    engine.check(given.chain);
    const BatchJob job = withPartners(given);
    return runWork(engine, job, listWork(job, stop), observer, stop);
} catch (const Cancelled&) {
    return {.cancelled = true};
}

} // namespace sonoloom
