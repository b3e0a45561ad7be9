#include "core/measure/survey_json.h"

#include "core/chain/literal_json.h"
#include "core/measure/findings.h"

namespace sonoloom {
namespace {

Json drawToJson(const SurveyDraw& draw) {
    Json measures = Json::object();
    for (const auto& [name, value] : measuresOf(draw))
        measures[std::string(name)] = value ? Json(*value) : Json();
    Json entry{{"input", draw.clip.key}, {"copy", draw.record.identity.copy}, {"measures", measures}};
    if (!draw.error.empty()) {
        entry["error"] = draw.error;
        return entry;
    }
    entry["speech"] = draw.isSpeech;
    entry["seconds"] = draw.after.shape.seconds();
    Json& steps = entry["steps"] = Json::object();
    for (const StepRecord& step : draw.record.steps) {
        if (!step.applied)
            continue;
        Json& values = steps[step.id] = Json::object();
        for (const DrawnValue& drawn : step.values)
            values[drawn.name] = toJson(drawn.value);
    }
    return entry;
}

Json findingsToJson(const Survey& survey) {
    Json findings = Json::array();
    for (const SurveyFinding& finding : survey.findings) {
        Json entry{{"code", codeOf(finding.kind)}, {"message", describeFinding(finding, survey)}};
        if (finding.among > 0)
            entry.update({{"count", finding.count}, {"among", finding.among}});
        if (!finding.stepId.empty())
            entry["step"] = finding.stepId;
        if (finding.worstDraw >= 0) {
            const ClipIdentity& worst = survey.draws[std::size_t(finding.worstDraw)].record.identity;
            entry["worst"] = {{"input", worst.key}, {"copy", worst.copy}};
        }
        if (finding.kind == SurveyFinding::Kind::DiffersFromReference ||
            finding.kind == SurveyFinding::Kind::CannotReach)
            entry["measure"] = setMeasures()[finding.measure].name;
        for (const SpeechLossCause& cause : finding.causes) {
            Json& written = entry["causes"].emplace_back(Json{{"step", cause.stepId}});
            if (!cause.parameter.empty())
                written.update({{"parameter", cause.parameter}, {cause.isUnderLimit ? "under" : "over", cause.limit}});
        }
        findings.push_back(std::move(entry));
    }
    return findings;
}

Json distanceToJson(const Survey& survey) {
    const Reference& reference = *survey.job.reference;
    Json distance{{"source", nullptr},
                  {"augmented", nullptr},
                  {"by_chance", reference.set.byChance().total},
                  {"reference_clips", reference.clips.size()}};
    if (!survey.comparison)
        return distance;
    const SetComparison& comparison = *survey.comparison;
    distance["source"] = comparison.sourceDistance.total;
    distance["augmented"] = comparison.augmentedDistance.total;
    distance["differs_most"] = setMeasures()[comparison.augmentedDistance.largest()].name;
    for (std::size_t index = 0; index < setMeasures().size(); ++index)
        distance["measures"][std::string(setMeasures()[index].name)] = {
            {"source", comparison.sourceDistance.byMeasure[index]},
            {"augmented", comparison.augmentedDistance.byMeasure[index]}};
    return distance;
}

} // namespace

std::vector<std::pair<std::string_view, std::optional<double>>> measuresOf(const SurveyDraw& draw) {
    using Value = std::optional<double>;
    const ClipMeasures& clip = draw.after;
    const auto ifHeard = [&](double value) { return clip.isSilent() ? Value() : value; };
    return {{"estoi", draw.intelligibility.estoi},
            {"stoi", draw.intelligibility.stoi},
            {"si_sdr_db", draw.intelligibility.siSdrDb},
            {"lufs", ifHeard(clip.levels.loudnessLufs)},
            {"peak_db", ifHeard(clip.levels.peakDb)},
            {"bandwidth_hz", clip.spectral ? clip.spectral->bandwidthHz : Value()},
            {"snr_db", clip.spectral ? clip.spectral->snrDb : Value()},
            {"clipped_percent", ifHeard(100 * clip.clippedShare)}};
}

Json surveyToJson(const Survey& survey) {
    Json report{{"seed", survey.job.seed}, {"draws", Json::array()}, {"findings", findingsToJson(survey)}};
    for (const SurveyDraw& draw : survey.draws)
        report["draws"].push_back(drawToJson(draw));
    if (survey.job.reference)
        report["distance"] = distanceToJson(survey);
    return report;
}

Json fitToJson(const Fit& fit) {
    Json report{
        {"changes", Json::array()}, {"distance", distanceToJson(fit.survey)}, {"findings", findingsToJson(fit.survey)}};
    report["distance"]["before"] = std::isfinite(fit.distanceBefore) ? Json(fit.distanceBefore) : Json();
    for (const FitChange& change : fit.changes) {
        const auto written = [&](Interval value) {
            return change.tunable.parameter != nullptr ? Json::array({toJson(value.low), toJson(value.high)})
                                                       : toJson(value.low);
        };
        report["changes"].push_back({{"step", change.tunable.stepId},
                                     {"parameter", change.tunable.name()},
                                     {"before", written(change.before)},
                                     {"after", written(change.after)}});
    }
    return report;
}

} // namespace sonoloom
