// Surveys, fits and evaluations, which reach Python as JSON text.
#include "app/python/native/binding.h"
#include "core/base/error.h"
#include "core/measure/evaluate/chart.h"
#include "core/measure/evaluate/evaluate.h"
#include "core/measure/evaluate/tables.h"
#include "core/measure/survey_json.h"

#include <nanobind/ndarray.h>
#include <nlohmann/json.hpp>

namespace sonoloom::python {
namespace {

using Samples = nb::ndarray<const float, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

// A data set, as Python describes it.
struct DataPaths {
    explicit DataPaths(nb::handle data)
        : list{.columns = bytesOf(data["columns"]), .audioRoot = bytesOf(data["audio_root"])} {
        std::ranges::copy(stringsOf(data["paths"]), std::back_inserter(paths));
    }

    DataSet read(std::vector<std::string>& notes, const std::stop_token& stop) const {
        DataSet set = listDataSets(paths, list, stop);
        std::ranges::transform(set.notes, std::back_inserter(notes), describeForPython);
        return set;
    }

    std::vector<std::filesystem::path> paths;
    ListOptions list;
};

// With `locks`, it is a fit.
nb::tuple surveyOrFit(const ProcessEngine& holder, const BoundChain& chain, const nb::dict& settings) {
    SurveyJob job{
        .chain = chain, .seed = nb::cast<std::uint64_t>(settings["seed"]), .draws = nb::cast<int>(settings["draws"])};
    if (job.draws > mostSurveyDraws)
        throw UsageError("draws may be at most " + std::to_string(mostSurveyDraws) + '.');
    if (!settings["speech"].is_none())
        job.isSpeech = nb::cast<bool>(settings["speech"]);
    const DataPaths data(settings["data"]);
    const DataPaths reference(settings["reference"]);
    const bool fits = settings.contains("locks");
    const std::vector<std::string> locks = fits ? stringsOf(settings["locks"]) : std::vector<std::string>();
    std::string text;
    runInterruptibly([&](const std::stop_token& stop) {
        Engine& engine = holder.get();
        std::vector<std::string> notes;
        job.clips = data.read(notes, stop).sample(std::size_t(job.draws));
        if (!reference.paths.empty())
            job.reference = measureReference(engine, reference.read(notes, stop).sample(mostReferenceClips), stop);
        Json report;
        if (fits) {
            const Fit fit = fitChain(engine, job, locks, {}, stop);
            report = fitToJson(fit);
            job.chain = fit.chain();
        } else {
            report = surveyToJson(runSurvey(engine, job, {}, stop));
        }
        text = toJsonText(Json::array({report, notes}));
    });
    return nb::make_tuple(textOf(text), BoundChain{job.chain});
}

// The function gives the answer's line, or the cause and the traceback of its failure. The caller keeps it alive.
Scorer scorerOf(nb::handle name, nb::handle command, nb::handle function) {
    Scorer scorer{bytesOf(name), bytesOf(command)};
    if (function.is_none())
        return scorer;
    scorer.call = [function](const std::string& request) {
        const WithGil gil;
        const nb::object result = function(textOf(request));
        if (nb::isinstance<nb::tuple>(result))
            throw ScorerFailure(bytesOf(result[0]), bytesOf(result[1]));
        return bytesOf(result);
    };
    return scorer;
}

Json reportOf(const EvaluationRun& run) {
    const Evaluation& evaluation = run.evaluation;
    const Summary summary = summarise(evaluation);
    Json rows = Json::array();
    for (std::size_t index = 0; index < evaluation.rows.size(); ++index)
        rows.push_back(rowToJson(evaluation, evaluation.placeOf(index)));
    return {{"summary", summaryTable(evaluation, summary)},
            {"comparisons", comparisonTable(evaluation, summary)},
            {"rows", std::move(rows)},
            {"table", summaryAsText(evaluation, summary)},
            {"chart", chartAsSvg(evaluation, summary)},
            {"scored", run.scored},
            {"kept", run.kept},
            {"failed", run.failed},
            {"seconds", run.elapsedSeconds},
            {"scorer_seconds", run.scorerSeconds},
            {"notes", run.notes}};
}

// On the calling thread, so that a scorer sees that thread's state, such as torch.no_grad().
nb::str evaluate(const ProcessEngine& holder, const BoundChain& chain, const nb::dict& settings) {
    const std::string suite = bytesOf(settings["suite"]);
    EvaluationJob job{.conditions =
                          suite.empty() ? conditionsOf(chain, stringsOf(settings["sweeps"])) : conditionsOfSuite(suite),
                      .seed = nb::cast<std::uint64_t>(settings["seed"]),
                      .encoding = encodingNamed(bytesOf(settings["encoding"])),
                      .outputFolder = bytesOf(settings["output"]),
                      .overwrite = nb::cast<bool>(settings["overwrite"])};
    if (!settings["timeout"].is_none())
        job.timeoutSeconds = nb::cast<double>(settings["timeout"]);
    for (const nb::handle scorer : settings["scorers"])
        job.scorers.push_back(scorerOf(scorer[0], scorer[1], scorer[2]));
    const DataPaths data(settings["data"]);
    const auto most = nb::cast<std::size_t>(settings["clips"]);
    std::vector<std::string> notes;
    runInterruptibly([&](const std::stop_token& stop) { takeClips(job, data.read(notes, stop), most, stop); });
    std::string text;
    {
        const WithoutGil released;
        const auto keeper = holder.keepCurrentCard();
        EvaluationRun run = runEvaluation(holder.get(), std::move(job), {.waiting = checkSignals});
        run.notes.insert(run.notes.begin(), notes.begin(), notes.end());
        text = toJsonText(reportOf(run));
    }
    return textOf(text);
}

nb::tuple intelligibility(const Samples& clean, const Samples& degraded, int rate) {
    const auto audioOf = [rate](const Samples& samples) {
        Audio audio(checkedShape(std::int64_t(samples.shape(0)), Frames(samples.shape(1)), rate));
        std::copy_n(samples.data(), samples.size(), audio.row(0));
        return audio;
    };
    Intelligibility found;
    {
        const WithoutGil released;
        found = measureIntelligibility(audioOf(clean), audioOf(degraded));
    }
    const auto orNone = [](const std::optional<double>& value) { return value ? nb::cast(*value) : nb::none(); };
    return nb::make_tuple(orNone(found.stoi), orNone(found.estoi), orNone(found.siSdrDb));
}

} // namespace

void bindMeasures(nb::module_& module, nb::class_<ProcessEngine>& engine) {
    engine.def("survey_or_fit", surveyOrFit).def("evaluate", evaluate);
    module.def("intelligibility", intelligibility);
}

} // namespace sonoloom::python
