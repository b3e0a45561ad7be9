// The commands that measure a chain's outputs and write no audio: survey and fit.
#include "app/cli/commands.h"
#include "app/cli/terminal.h"
#include "core/batch/job_sounds.h"
#include "core/chain/chain_file.h"
#include "core/chain/phrase.h"
#include "core/measure/data_set.h"
#include "core/measure/findings.h"
#include "core/measure/speech_loss.h"
#include "core/measure/statistics.h"
#include "core/measure/survey_json.h"
#include "core/transforms/catalogue.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace sonoloom::cli {
namespace {

// `inputs` gets the files that are read.
SurveyJob surveyJobOf(const Options& options, Engine& engine, Terminal& terminal,
                      std::vector<std::filesystem::path>& inputs) {
    const BatchJob& settings = options.apply.settings;
    SurveyJob job{.chain = loadChain(catalogue(), options.chain),
                  .seed = settings.seed,
                  .draws = options.draws,
                  .isSpeech = options.isSpeech};
    const auto sampleOf = [&](const std::string& path, const ListOptions& list, std::size_t most) {
        const DataSet set = listDataSet(path, list, options.stop);
        terminal.sayReading(set.reading, set.notes);
        std::ranges::copy(set.listFiles, std::back_inserter(inputs));
        for (const DataSetClip& clip : set.clips)
            inputs.push_back(clip.ref.file);
        return set.sample(most);
    };
    terminal.sayDevice(engine);
    job.clips = sampleOf(options.input, settings.list, std::size_t(job.draws));
    if (!options.reference.empty())
        job.reference = measureReference(engine, sampleOf(options.reference, options.referenceList, mostReferenceClips),
                                         options.stop);
    return job;
}

void printSpreads(const Survey& survey) {
    const auto speech = std::ranges::count_if(estoiOfSpeech(survey.draws), &std::optional<double>::has_value);
    fmt::print("{} from {}; {} judged as speech.\n\n", counted(std::ssize(survey.draws), "draw"),
               counted(std::ssize(survey.job.clips), "clip"), speech);
    std::vector<std::pair<std::string_view, std::vector<double>>> columns;
    for (const SurveyDraw& draw : survey.draws) {
        const auto measures = measuresOf(draw);
        columns.resize(measures.size());
        for (std::size_t index = 0; index < measures.size(); ++index) {
            const auto& [name, value] = measures[index];
            columns[index].first = name;
            if (value)
                columns[index].second.push_back(*value);
        }
    }
    fmt::print("{:<16}{:>9}{:>9}{:>9}{:>9}{:>9}\n", "Measure", "Least", "10%", "Median", "90%", "Most");
    for (auto& [name, values] : columns) {
        std::ranges::sort(values);
        fmt::print("{:<16}", name);
        for (const double share : {0.0, 0.1, 0.5, 0.9, 1.0})
            fmt::print("{:>9}",
                       values.empty() ? "-" : formatNumber(std::round(1000 * quantileOfSorted(values, share)) / 1000));
        fmt::print("\n");
    }
}

void printDistances(const Survey& survey) {
    if (!survey.comparison)
        return;
    const ReferenceSet& reference = survey.job.reference->set;
    const SetComparison& sets = *survey.comparison;
    fmt::print("\n{:<24}{:^30}{:^20}\n{:<24}{:>10}{:>10}{:>10}{:>10}{:>10}\n", "", "Median", "Distance", "", "Source",
               "Augmented", "Reference", "Source", "Augmented");
    for (std::size_t index = 0; index < setMeasures().size(); ++index) {
        const SetMeasure& measure = setMeasures()[index];
        fmt::print("{:<24}", measure.name);
        for (const std::vector<ClipMeasures>* set : {&sets.source, &sets.augmented, &reference.clips()}) {
            const std::vector<double> values = shownValuesOf(measure, *set);
            fmt::print("{:>10}",
                       values.empty() ? "" : formatNumber(std::round(100 * quantileOfSorted(values, 0.5)) / 100));
        }
        fmt::print("{:>10.2f}{:>10.2f}\n", sets.sourceDistance.byMeasure[index],
                   sets.augmentedDistance.byMeasure[index]);
    }
    fmt::print("\nDistance to the reference's {}: source {:.2f}, augmented {:.2f}. Chance alone gives {:.2f}.\n"
               "The outputs differ most in {}.\n",
               counted(std::ssize(reference.clips()), "clip"), sets.sourceDistance.total, sets.augmentedDistance.total,
               reference.byChance().total, setMeasures()[sets.augmentedDistance.largest()].label);
}

void printFindings(const Survey& survey) {
    fmt::print("\n{}\n", survey.findings.empty() ? "No findings." : "Findings:");
    for (const SurveyFinding& finding : survey.findings) {
        fmt::print("- {}: {}\n", codeOf(finding.kind), printable(describeFinding(finding, survey)));
        if (finding.worstDraw < 0 || finding.kind == SurveyFinding::Kind::Fails)
            continue;
        const ClipIdentity& worst = survey.draws[std::size_t(finding.worstDraw)].record.identity;
        fmt::print("  Hear it: {}, copy {}.\n", printable(worst.key), worst.copy);
    }
}

ExitStatus statusOf(const Survey& survey) {
    const auto hasFailed = [](const SurveyDraw& draw) { return !draw.error.empty() && !draw.isRejected; };
    return std::ranges::any_of(survey.draws, hasFailed) ? failed : done;
}

} // namespace

ExitStatus survey(const Options& options) {
    Engine engine(options.engine);
    const Survey survey = [&] {
        Terminal terminal(options.quiet);
        std::vector<std::filesystem::path> inputs;
        int count = 0;
        const auto drawn = [&](const SurveyDraw&) {
            ++count;
            terminal.showProgress(double(count) / options.draws, fmt::format("{}/{}", count, options.draws));
        };
        return runSurvey(engine, surveyJobOf(options, engine, terminal, inputs), drawn, options.stop);
    }();
    if (options.json) {
        fmt::print("{}\n", toJsonText(surveyToJson(survey), 2));
    } else {
        printSpreads(survey);
        printDistances(survey);
        printFindings(survey);
    }
    return statusOf(survey);
}

ExitStatus fit(const Options& options) {
    Engine engine(options.engine);
    const Fit fit = [&] {
        Terminal terminal(options.quiet);
        std::vector<std::filesystem::path> inputs{options.chain};
        const SurveyJob job = surveyJobOf(options, engine, terminal, inputs);
        std::ranges::copy(soundPathsOf(job.chain), std::back_inserter(inputs));
        std::error_code unknown;
        if (std::filesystem::is_directory(options.output, unknown))
            throw UsageError(
                Diagnostic{.file = options.output, .message = "it is a folder; name the chain file to write"});
        for (const std::filesystem::path& input :
             std::filesystem::exists(options.output, unknown) ? inputs : decltype(inputs)())
            if (std::filesystem::equivalent(input, options.output, unknown))
                throw UsageError(
                    Diagnostic{.file = options.output,
                               .message = "it is an input, and inputs are never overwritten; choose another name"});
        const auto progress = [&](double share, double distance) {
            terminal.showProgress(share, fmt::format("distance {:.2f}", distance));
        };
        return fitChain(engine, job, options.locks, progress, options.stop);
    }();
    saveChain(fit.chain(), options.output);
    if (options.json) {
        fmt::print("{}\n", toJsonText(fitToJson(fit), 2));
        return statusOf(fit.survey);
    }
    for (const FitChange& change : fit.changes)
        fmt::print("{}: {}, was {}\n", printable(change.tunable.fullName()),
                   formatTunable(change.tunable, change.after, false),
                   formatTunable(change.tunable, change.before, false));
    if (fit.changes.empty())
        fmt::print("No change brings the chain nearer, so it is written as it was.\n");
    printDistances(fit.survey);
    fmt::print("Those are fresh draws, on which the chain had {:.2f} before the fit.\n", fit.distanceBefore);
    printFindings(fit.survey);
    fmt::print("\nWrote {}.\n", printable(options.output));
    return statusOf(fit.survey);
}

} // namespace sonoloom::cli
