// The command that has the user's models score a sweep.
#include "app/cli/commands.h"
#include "app/cli/terminal.h"
#include "core/base/text_file.h"
#include "core/chain/chain_file.h"
#include "core/measure/evaluate/evaluate.h"
#include "core/measure/evaluate/results_folder.h"
#include "core/measure/evaluate/tables.h"
#include "core/transforms/catalogue.h"

#include <fmt/core.h>

namespace sonoloom::cli {
namespace {

EvaluationJob evaluationJobOf(const Options& options, Terminal& terminal) {
    const BatchJob& settings = options.apply.settings;
    const bool isSuite = options.chain.starts_with(suitePrefix);
    if (isSuite && !options.sweeps.empty())
        throw UsageError("A suite has sweeps of its own; give --sweep with a chain file.");
    EvaluationJob job{.conditions = isSuite ? conditionsOfSuite(options.chain)
                                            : conditionsOf(loadChain(catalogue(), options.chain), options.sweeps),
                      .seed = settings.seed,
                      .encoding = options.encoding.empty() ? Encoding::Pcm16 : encodingNamed(options.encoding),
                      .timeoutSeconds = options.timeoutSeconds,
                      .outputFolder = options.output,
                      .overwrite = settings.overwrite,
                      .inputFiles = {options.chain}};
    std::ranges::transform(options.scorers, std::back_inserter(job.scorers), Scorer::parse);
    const DataSet set = listDataSet(options.input, settings.list, options.stop);
    takeClips(job, set, options.mostClips, options.stop);
    terminal.sayReading(set.reading, set.notes);
    return job;
}

void sayFailure(const Evaluation& evaluation, RowPlace place, Terminal& terminal) {
    const ResultRow& row = *evaluation.rowAt(place);
    // A clip that cannot be read fails alike in every condition.
    if (const ResultRow* first = evaluation.rowAt({place.clip}); first != nullptr && first != &row &&
                                                                 first->answer.error == row.answer.error &&
                                                                 first->lastOutput.empty() && row.lastOutput.empty())
        return;
    terminal.sayProblem(fmt::format("Failed: {}, {}, {}: {}", evaluation.clips[place.clip].ref.key,
                                    evaluation.conditions[place.condition].name, evaluation.scorers[place.scorer],
                                    row.answer.error));
    for (std::string_view rest = row.lastOutput; !rest.empty();) {
        const std::size_t end = std::min(rest.find_first_of("\r\n"), rest.size());
        if (end > 0)
            terminal.sayProblem(fmt::format("  | {}", rest.substr(0, end)));
        rest.remove_prefix(std::min(end + 1, rest.size()));
    }
}

void sayOutcome(const EvaluationRun& run, const Options& options, Terminal& terminal) {
    std::string counts = fmt::format("{}: {} scored", run.cancelled ? "Stopped" : "Done", counted(run.scored, "row"));
    if (run.kept > 0)
        counts += fmt::format(", {} kept from an earlier run", run.kept);
    counts += fmt::format(", {} failed", run.failed);
    if (run.rejected > 0)
        counts += fmt::format(", {} rejected", run.rejected);
    terminal.say(counts + '.');
    if (run.scorerSeconds > 0)
        terminal.say(fmt::format("Time: {}, of which {:.1f}% waiting for scorers.", formatDuration(run.elapsedSeconds),
                                 100 * run.scorerSeconds / run.elapsedSeconds));
    for (const std::string& note : run.notes)
        terminal.sayProblem("Note: " + note);
    if (run.cancelled)
        terminal.say("Run the same command again, without --overwrite, to finish.");
    else
        terminal.say(fmt::format("Output folder: {}, with {}, {} and {}.", options.output, ResultsFolder::resultsName,
                                 ResultsFolder::summaryName, ResultsFolder::chartName));
}

} // namespace

ExitStatus evaluate(const Options& options) {
    Terminal terminal(options.quiet);
    EvaluationJob job = evaluationJobOf(options, terminal);
    Engine engine(options.engine);
    terminal.sayDevice(engine);
    std::int64_t left = 0;
    std::int64_t made = 0;
    Stopwatch clock;
    EvaluationObserver observer;
    observer.began = [&](const Evaluation& evaluation) {
        left = std::ranges::count_if(evaluation.rows, [](const auto& row) { return !row; });
    };
    observer.finished = [&](const Evaluation& evaluation, RowPlace place) {
        if (const ResultRow& row = *evaluation.rowAt(place); row.hasFailed() && !row.isRejected)
            sayFailure(evaluation, place, terminal);
        const std::int64_t total = std::ssize(evaluation.rows);
        --left;
        // The scorers' first answers include the loading of their models.
        if (++made == std::ssize(evaluation.scorers))
            clock = {};
        const std::int64_t timed = made - std::ssize(evaluation.scorers);
        if (timed > 0 && terminal.wantsProgress())
            terminal.showProgress(double(total - left) / double(total),
                                  fmt::format("{}/{}, {} left", total - left, total,
                                              formatDuration(clock.elapsedMs() / 1000 * double(left) / double(timed))));
    };
    const EvaluationRun run = runEvaluation(engine, std::move(job), observer, options.stop);
    sayOutcome(run, options, terminal);
    if (!options.quiet && !run.cancelled)
        fmt::print("\n{}", summaryAsText(run.evaluation, summarise(run.evaluation)));
    return run.failed > 0 || run.cancelled ? failed : done;
}

} // namespace sonoloom::cli
