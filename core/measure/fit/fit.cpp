#include "core/measure/fit/fit.h"

#include "core/base/error.h"
#include "core/chain/phrase.h"
#include "core/measure/findings.h"
#include "core/measure/fit/search.h"

#include <limits>

namespace sonoloom {
namespace {

double distanceIn(const Survey& survey) {
    return survey.comparison ? survey.comparison->augmentedDistance.total : std::numeric_limits<double>::infinity();
}

} // namespace

Fit fitChain(Engine& engine, const SurveyJob& job, std::span<const std::string> locks,
             const std::function<void(double, double)>& progress, const std::stop_token& stop) {
    engine.check(job.chain);
    const std::vector<Tunable> tunables = withoutLocked(job.chain, locks);
    if (tunables.empty())
        throw UsageError(tunablesOf(job.chain).empty()
                             ? "The chain has nothing to fit. It needs a step of level, filtering, noise, rooms or "
                               "distortion."
                             : "Every range and probability of the chain is locked, so there is nothing to fit.");
    SearchResult found;
    SurveyJob fitted = job;
    {
        const Trials trials(engine, job, tunables, stop);
        const SearchSpace space(job.chain, tunables, trials.nyquistHz());
        found = searchNearest(space, trials, job.reference->set, progress);
        fitted.chain = space.chainAt(found.point);
    }

    Fit fit{.survey = runSurvey(engine, fitted, {}, stop)};
    fit.distanceBefore = distanceIn(fit.survey);
    if (fitted.chain != job.chain) {
        Survey unfitted = runSurvey(engine, job, {}, stop);
        fit.distanceBefore = distanceIn(unfitted);
        if (fit.distanceBefore <= distanceIn(fit.survey))
            fit.survey = std::move(unfitted);
    }
    for (const Tunable& tunable : tunables) {
        const FitChange change{tunable, tunable.valueIn(job.chain), tunable.valueIn(fit.chain())};
        if (change.before.low != change.after.low || change.before.high != change.after.high)
            fit.changes.push_back(change);
    }
    for (SurveyFinding& finding : fit.survey.findings) {
        if (finding.kind != SurveyFinding::Kind::DiffersFromReference)
            continue;
        finding.kind = SurveyFinding::Kind::CannotReach;
        finding.count = int(locks.size());
        finding.isMovable = 2 * found.reach[finding.measure] >
                            fit.survey.comparison.value().augmentedDistance.byMeasure[finding.measure];
    }
    return fit;
}

std::string formatTunable(const Tunable& tunable, Interval value, bool asShown) {
    if (tunable.parameter == nullptr)
        return asShown && tunable.kind == Tunable::Kind::Probability ? formatNumber(100 * value.low) + '%'
                                                                     : formatNumber(value.low);
    const std::string high = formatValue(*tunable.parameter, value.high, asShown);
    const double scale = asShown ? shownUnitOf(*tunable.parameter).scale : 1;
    return value.low == value.high ? high : formatNumber(scale * value.low) + " to " + high;
}

} // namespace sonoloom
