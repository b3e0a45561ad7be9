#include "core/measure/findings.h"

#include "core/chain/phrase.h"
#include "core/chain/step_walk.h"
#include "core/measure/speech_loss.h"
#include "core/measure/statistics.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

namespace sonoloom {
namespace {

using FindingKind = SurveyFinding::Kind;
using TitleOf = std::function<std::string(const std::string&)>;

constexpr double nearSilentLufs = -55;
constexpr int fewestDrawsToReport = 10;

// Adds a finding if any draw has a badness above 0. One that has none at all is not counted.
void findWorst(FindingKind kind, std::span<const SurveyDraw> draws, std::vector<SurveyFinding>& findings,
               const std::function<std::optional<double>(std::size_t, const SurveyDraw&)>& badnessOf) {
    SurveyFinding finding{.kind = kind};
    double worst = 0;
    for (std::size_t index = 0; index < draws.size(); ++index) {
        const std::optional<double> badness = badnessOf(index, draws[index]);
        finding.among += badness ? 1 : 0;
        finding.count += badness > 0 ? 1 : 0;
        if (badness.value_or(0) > worst) {
            worst = badness.value_or(0);
            finding.worstDraw = int(index);
            finding.detail = draws[index].error;
        }
    }
    if (finding.count > 0)
        findings.push_back(finding);
}

void findStepProblems(const Step& step, std::size_t place, std::span<const SurveyDraw> draws,
                      std::vector<SurveyFinding>& findings) {
    int chances = 0;
    int fired = 0;
    std::map<std::string, std::vector<int>> drawsOfFile;
    for (std::size_t index = 0; index < draws.size(); ++index) {
        const std::vector<StepRecord>& steps = draws[index].record.steps;
        if (place >= steps.size() || (steps[place].parent >= 0 && !steps[std::size_t(steps[place].parent)].applied))
            continue;
        ++chances;
        fired += steps[place].applied ? 1 : 0;
        for (const DrawnValue& drawn : steps[place].values) {
            const auto* text = std::get_if<std::string>(&drawn.value);
            if (text == nullptr || !std::filesystem::path(*text).has_extension())
                continue;
            if (std::vector<int>& uses = drawsOfFile[*text]; uses.empty() || uses.back() != int(index))
                uses.push_back(int(index));
        }
    }
    if (step.enabled && fired == 0 && chances >= fewestDrawsToReport)
        findings.push_back({.kind = FindingKind::NeverFires, .among = chances, .stepId = step.id});
    std::size_t allUses = 0;
    for (const auto& [file, uses] : drawsOfFile)
        allUses += uses.size();
    for (const auto& [file, uses] : drawsOfFile) {
        if (fired >= fewestDrawsToReport && uses.size() * 3 > allUses * 2)
            findings.push_back({.kind = FindingKind::MostlyOneFile,
                                .count = int(uses.size()),
                                .among = fired,
                                .worstDraw = uses.front(),
                                .stepId = step.id,
                                .detail = file});
    }
}

void findReferenceProblems(const Reference& reference, const std::optional<SetComparison>& comparison,
                           std::vector<SurveyFinding>& findings) {
    const auto size = int(reference.clips.size());
    if (reference.clips.size() < enoughReferenceClips)
        findings.push_back({.kind = FindingKind::SmallReference, .count = size});
    if (reference.leftOut > 0)
        findings.push_back({.kind = FindingKind::ReferenceLeftOut,
                            .count = reference.leftOut,
                            .among = size + reference.leftOut,
                            .detail = reference.firstProblem});
    if (!comparison)
        return;
    const auto otherRates = int(std::ranges::count_if(
        comparison->augmented, [&](const ClipMeasures& clip) { return clip.shape.rate != reference.set.usualRate(); }));
    const auto usualRates = std::ranges::count(reference.set.clips(), reference.set.usualRate(),
                                               [](const ClipMeasures& clip) { return clip.shape.rate; });
    if (const auto outputs = int(comparison->augmented.size());
        4 * otherRates > outputs && 10 * usualRates >= 9L * size)
        findings.push_back({.kind = FindingKind::OtherSampleRate, .count = otherRates, .among = outputs});

    const SetDistance& distance = comparison->augmentedDistance;
    std::multimap<double, std::size_t, std::greater<>> differing;
    for (std::size_t measure = 0; measure < distance.byMeasure.size(); ++measure)
        if (reference.set.differsIn(distance, measure))
            differing.emplace(distance.byMeasure[measure], measure);
    for (const auto& [by, measure] : differing)
        findings.push_back({.kind = FindingKind::DiffersFromReference, .measure = measure});
}

std::string nameOfStep(const Survey& survey, const std::string& id, const TitleOf& titleOf) {
    return titleOf ? titleOf(id)
                   : fmt::format("\"{}\" ({})", printable(id), findStep(survey.job.chain, id)->schema->type);
}

std::string nameOfParameter(const Parameter& parameter, const TitleOf& titleOf) {
    if (!titleOf)
        return std::string(parameter.name);
    const bool isAcronym = parameter.label.size() > 1 && static_cast<unsigned char>(parameter.label[1]) < 'a';
    return isAcronym ? std::string(parameter.label) : lowerCase(parameter.label);
}

bool isFixedAtDefault(const Step& step, const Parameter& parameter) {
    const Setting& setting = step.setting(parameter.name);
    return setting.values.front() == setting.values.back() && setting == makeStep(*step.schema).setting(parameter.name);
}

// "snr_db -27 dB", with the first few values that the step drew in that draw.
std::string drawnValuesOf(const Step& step, const Record& record, const TitleOf& titleOf) {
    const std::vector<DrawnValue>& values = std::ranges::find(record.steps, step.id, &StepRecord::id)->values;
    if (titleOf)
        return phraseOf(step, &values);
    std::vector<std::string> parts;
    for (const Parameter* parameter : step.schema->parameters) {
        const auto drawn = std::ranges::find(values, parameter->name, &DrawnValue::name);
        if (drawn == values.end() || parts.size() == 3 || isFixedAtDefault(step, *parameter))
            continue;
        const double* number = std::get_if<double>(&drawn->value);
        const auto* option = std::get_if<std::string>(&drawn->value);
        if (number != nullptr || option != nullptr)
            parts.push_back(
                fmt::format("{} {}", parameter->name,
                            number != nullptr ? formatValue(*parameter, *number, false) : printable(*option)));
    }
    return parts.empty() ? printable(phraseOf(step, &values)) : fmt::format("{}", fmt::join(parts, ", "));
}

std::string describeSpeechLoss(const SurveyFinding& finding, const Survey& survey, const TitleOf& titleOf) {
    const bool isAnyFiltered = std::ranges::any_of(survey.draws, [](const SurveyDraw& draw) {
        return draw.isSpeech && (draw.isCutAway || isFilteredAway(draw.before, draw.after));
    });
    std::string text =
        fmt::format("{} of {} draws lose the speech, with ESTOI under {}{}.", finding.count, finding.among, lostEstoi,
                    isAnyFiltered ? " or nearly all of it cut or filtered away" : "");
    for (const SpeechLossCause& cause : finding.causes) {
        const Step& step = *findStep(survey.job.chain, cause.stepId);
        text += fmt::format(" {} {}", &cause == finding.causes.data() ? "The damage comes from" : "Also from",
                            nameOfStep(survey, step.id, titleOf));
        if (const Parameter* parameter = step.schema->find(cause.parameter))
            text += fmt::format(", where {} is {} {}", nameOfParameter(*parameter, titleOf),
                                cause.isUnderLimit ? "under" : "over",
                                formatValue(*parameter, cause.limit, titleOf != nullptr));
        text += fmt::format("; in its worst draw: {}.",
                            drawnValuesOf(step, survey.draws[std::size_t(cause.draw)].record, titleOf));
    }
    return text;
}

// "-31 to -18 LUFS", for the middle 80% of the clips.
std::string spreadOf(const SetMeasure& measure, std::span<const ClipMeasures> set) {
    const std::vector<double> values = shownValuesOf(measure, set);
    const auto at = [&](double share) { return formatNumber(std::round(100 * quantileOfSorted(values, share)) / 100); };
    return withSymbol(at(0.1) == at(0.9) ? at(0.1) : at(0.1) + " to " + at(0.9), measure.unit);
}

std::string describeDifference(const SurveyFinding& finding, const Survey& survey) {
    const SetMeasure& measure = setMeasures()[finding.measure];
    const SetComparison& comparison = survey.comparison.value();
    std::string text = finding.kind == FindingKind::CannotReach
                           ? fmt::format("The chain cannot reach the reference in {}", measure.label)
                           : fmt::format("The outputs differ from the reference in {}", measure.label);
    text += fmt::format(" (distance {:.2f})", comparison.augmentedDistance.byMeasure[finding.measure]);
    if (measure.shownValue != nullptr)
        text +=
            fmt::format(": most outputs have {}, and most of the reference {}", spreadOf(measure, comparison.augmented),
                        spreadOf(measure, survey.job.reference->set.clips()));
    if (finding.kind != FindingKind::CannotReach)
        return text + '.';
    return fmt::format("{}. {}{}. It depends on {}.", text,
                       finding.isMovable ? "No tuning closes the gap" : "Nothing that Fit may tune moves it",
                       finding.count > 0 ? ", but a locked value may" : "", measure.steps);
}

} // namespace

std::vector<SurveyFinding> findProblems(const Survey& survey) {
    using Badness = std::optional<double>;
    const std::span<const SurveyDraw> draws = survey.draws;
    const std::vector<std::optional<double>> estois = estoiOfSpeech(draws);
    std::vector<SurveyFinding> findings;
    findWorst(FindingKind::Unintelligible, draws, findings, [&](std::size_t index, const SurveyDraw&) {
        return estois[index] ? Badness(lostEstoi - estois[index].value_or(0)) : std::nullopt;
    });
    findWorst(FindingKind::Fails, draws, findings, [](std::size_t, const SurveyDraw& draw) {
        return draw.error.empty() ? 0 : draw.isRejected ? 1 : 2;
    });
    findWorst(FindingKind::Clips, draws, findings,
              [](std::size_t, const SurveyDraw& draw) { return draw.after.levels.peakDb; });
    findWorst(FindingKind::NearSilent, draws, findings, [](std::size_t, const SurveyDraw& draw) {
        return draw.error.empty() ? nearSilentLufs - draw.after.levels.loudnessLufs : 0;
    });
    findWorst(FindingKind::Unnatural, draws, findings, [&](std::size_t index, const SurveyDraw& draw) {
        return estois[index] ? Badness(draw.isUnnatural ? 1 : 0) : std::nullopt;
    });
    std::size_t place = 0;
    forEachStep(survey.job.chain.root,
                [&](const Step& step, int) { findStepProblems(step, place++, draws, findings); });
    if (survey.job.reference)
        findReferenceProblems(*survey.job.reference, survey.comparison, findings);
    return findings;
}

std::string_view codeOf(FindingKind kind) {
    constexpr std::array codes{"unintelligible",   "no_output",          "clipped",           "near_silent",
                               "unnatural_timing", "never_fires",        "mostly_one_file",   "differs_from_reference",
                               "small_reference",  "reference_left_out", "other_sample_rate", "cannot_reach"};
    static_assert(codes.size() == std::size_t(FindingKind::CannotReach) + 1);
    return codes[std::size_t(kind)];
}

bool isAboutReference(FindingKind kind) {
    return kind >= FindingKind::DiffersFromReference;
}

std::string formatValue(const Parameter& parameter, double value, bool asShown) {
    const ShownUnit unit = asShown ? shownUnitOf(parameter) : ShownUnit{1, symbolOf(parameter.unit)};
    return withSymbol(formatNumber(value * unit.scale), unit.symbol);
}

std::string describeFinding(const SurveyFinding& finding, const Survey& survey, const TitleOf& titleOf) {
    const std::string share = fmt::format("{} of {}", finding.count, finding.among);
    switch (finding.kind) {
    case FindingKind::Unintelligible:
        return describeSpeechLoss(finding, survey, titleOf);
    case FindingKind::Fails:
        return fmt::format("{} draws give no output. {}", share, finding.detail);
    case FindingKind::Clips:
        return share + " outputs clip.";
    case FindingKind::NearSilent:
        return share + " outputs are near silent.";
    case FindingKind::Unnatural:
        return share + " draws play the speech backwards, or change its tempo or pitch by over 2.5 times. ESTOI does "
                       "not see that.";
    case FindingKind::NeverFires:
        return fmt::format("{} never fired in {} draws.", nameOfStep(survey, finding.stepId, titleOf), finding.among);
    case FindingKind::MostlyOneFile:
        return fmt::format("{} used {} in {} draws.", nameOfStep(survey, finding.stepId, titleOf),
                           printable(std::filesystem::path(finding.detail).filename().string()), share);
    case FindingKind::DiffersFromReference:
    case FindingKind::CannotReach:
        return describeDifference(finding, survey);
    case FindingKind::SmallReference:
        return fmt::format("The reference is too small: with {} clip{}, chance decides much of the distance and of a "
                           "fit. Give it at least {}, and 100 for the ends of ranges.",
                           finding.count, finding.count == 1 ? "" : "s", enoughReferenceClips);
    case FindingKind::ReferenceLeftOut:
        return fmt::format("{} clips of the reference are left out. {}", share, finding.detail);
    case FindingKind::OtherSampleRate:
        return fmt::format("{} outputs do not have the reference's sample rate; a Resample step to {} Hz gives it.",
                           share, survey.job.reference->set.usualRate());
    }
    return {};
}

} // namespace sonoloom
