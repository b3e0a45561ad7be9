#include "core/measure/speech_loss.h"

#include "core/base/error.h"
#include "core/measure/data_set.h"
#include "core/measure/parallel.h"

#include <algorithm>
#include <map>

namespace sonoloom {
namespace {

constexpr std::size_t mostDrawsExamined = 12;
constexpr std::size_t mostCauses = 3;

// Well above the limit, so that a second step that does nearly as much damage is found too.
constexpr double restoredEstoi = 0.55;

// The steps that ran on the clip itself. One that runs on a noise or a part counts with the step that holds it.
std::vector<std::string> stepsThatRan(const Chain& chain, const Record& record) {
    const auto isGroup = [&](const StepRecord& step) { return findStep(chain, step.id)->schema->choose != nullptr; };
    std::vector<std::string> ids;
    for (const StepRecord& step : record.steps) {
        bool counts = step.applied && !step.gaveItsInput && !isGroup(step);
        for (int above = step.parent; counts && above >= 0; above = record.steps[std::size_t(above)].parent)
            counts = isGroup(record.steps[std::size_t(above)]);
        if (counts)
            ids.push_back(step.id);
    }
    return ids;
}

// The fewest steps that must go, the most harmful first. A step's draws depend on its id alone, so the others stay.
std::vector<std::string> stepsToBlame(Engine& engine, const Chain& chain, const SurveyDraw& draw,
                                      const std::stop_token& stop) {
    SharedAudio input;
    const auto estoiWithout = [&](const std::vector<std::string>& ids) {
        Chain fewer = chain;
        for (const std::string& id : ids)
            findStep(fewer, id)->p = 0;
        try {
            input = input ? input : readSurveyed(draw.clip, engine.options().memoryBytes, stop);
            const JudgedOutput output = renderAndJudge(engine, fewer, draw.clip, input, draw.record.identity, stop);
            return isFilteredAway(draw.before, measureClip(*output.rendered.audio))
                       ? 0
                       : output.intelligibility.estoi.value_or(-1);
        } catch (const Error&) {
            return -1.0;
        }
    };
    std::vector<std::string> left = stepsThatRan(chain, draw.record);
    std::vector<std::string> removed;
    double estoi = -1;
    while (estoi < restoredEstoi && !left.empty()) {
        std::vector<double> scores;
        for (const std::string& id : left) {
            removed.push_back(id);
            scores.push_back(estoiWithout(removed));
            removed.pop_back();
        }
        const auto best = std::ranges::max_element(scores) - scores.begin();
        estoi = scores[std::size_t(best)];
        removed.push_back(left[std::size_t(best)]);
        left.erase(left.begin() + best);
    }
    if (estoi < restoredEstoi)
        return {};
    // While two steps each leave nothing, taking out a harmless one looks as good as taking out either.
    for (const std::string& id : std::vector(removed.begin(), removed.end() - 1)) {
        std::vector<std::string> others = removed;
        std::erase(others, id);
        if (estoiWithout(others) >= restoredEstoi)
            removed = std::move(others);
    }
    return removed;
}

// Looks for the limit on one drawn value that best parts the lost draws from the others, by Youden's index.
void findLimit(const Survey& survey, std::span<const std::optional<double>> estois, SpeechLossCause& cause) {
    constexpr double fewestOnEachSide = 3;
    const Schema& schema = *findStep(survey.job.chain, cause.stepId)->schema;
    std::map<std::string, std::vector<std::pair<double, bool>>> outcomes;
    for (std::size_t index = 0; index < estois.size(); ++index)
        for (const StepRecord& step : survey.draws[index].record.steps)
            for (const DrawnValue& drawn : step.values)
                if (const double* value = std::get_if<double>(&drawn.value);
                    value != nullptr && estois[index] && step.id == cause.stepId && schema.find(drawn.name) != nullptr)
                    outcomes[drawn.name].emplace_back(*value, estois[index] < lostEstoi);
    double bestIndex = 0.5;
    for (auto& [name, values] : outcomes) {
        std::ranges::sort(values);
        const auto lost = double(std::ranges::count(values, true, &std::pair<double, bool>::second));
        const double kept = double(values.size()) - lost;
        double lostBelow = 0;
        for (std::size_t below = 1; below < values.size() && std::min(lost, kept) >= fewestOnEachSide; ++below) {
            lostBelow += values[below - 1].second ? 1 : 0;
            const double index = lostBelow / lost - (double(below) - lostBelow) / kept;
            // With few draws on one side, some value that has no effect will part them by chance.
            const double byChance = 1.7 * std::sqrt(1 / lost + 1 / kept);
            if (values[below - 1].first == values[below].first || std::abs(index) <= std::max(bestIndex, byChance))
                continue;
            bestIndex = std::abs(index);
            cause.parameter = name;
            cause.limit = (values[below - 1].first + values[below].first) / 2;
            cause.isUnderLimit = index > 0;
        }
    }
}

} // namespace

bool isFilteredAway(const ClipMeasures& before, const ClipMeasures& after) {
    constexpr double greatestLossDb = 35;
    const auto shareDb = [](const SpectralMeasures& measures) { return sumOfBandsDb(measures.meanDb, 500, 4000); };
    return before.spectral && after.spectral && shareDb(*before.spectral) - shareDb(*after.spectral) > greatestLossDb;
}

std::vector<std::optional<double>> estoiOfSpeech(std::span<const SurveyDraw> draws) {
    const auto hasSound = [](const SurveyDraw& draw) { return draw.before.spectral.has_value(); };
    const bool isSpeechSet =
        4 * std::ranges::count(draws, true, &SurveyDraw::isSpeech) >= std::ranges::count_if(draws, hasSound);
    std::vector<std::optional<double>> estois;
    for (const SurveyDraw& draw : draws) {
        // A step that turns the output down to nothing may do so to the clean signal too.
        const bool isMuted = draw.after.isSilent() && !draw.intelligibility.estoi && hasSound(draw);
        if (!isSpeechSet || !draw.isSpeech || !draw.error.empty())
            estois.emplace_back();
        else
            estois.push_back(
                isMuted || draw.isCutAway || isFilteredAway(draw.before, draw.after) ? 0 : draw.intelligibility.estoi);
    }
    return estois;
}

std::vector<SpeechLossCause> findCausesOfSpeechLoss(Engine& engine, const Survey& survey, const std::stop_token& stop) {
    const std::vector<std::optional<double>> estois = estoiOfSpeech(survey.draws);
    std::vector<std::size_t> lost;
    for (std::size_t index = 0; index < estois.size(); ++index)
        if (estois[index].value_or(1) < lostEstoi)
            lost.push_back(index);
    std::ranges::stable_sort(lost, {}, [&](std::size_t index) { return estois[index]; });
    const std::vector<std::size_t> examined = spreadSample(lost.size(), mostDrawsExamined);
    std::vector<std::vector<std::string>> blamed(examined.size());

    // Each thread holds a clip, its output and the clean signal.
    std::size_t largestBytes = 1;
    for (const std::size_t index : lost)
        largestBytes = std::max(largestBytes, bytesOf(survey.draws[index].before.shape));
    const auto threads = std::min(std::size_t(engine.threads()), 1 + engine.options().memoryBytes / 16 / largestBytes);
    forEachInParallel(examined.size(), int(threads), [&](std::size_t index) {
        blamed[index] = stepsToBlame(engine, survey.job.chain, survey.draws[lost[examined[index]]], stop);
    });

    std::vector<SpeechLossCause> causes;
    std::map<std::string, int> votes; // The most harmful step of a draw gets three, and the others one.
    for (std::size_t index = 0; index < blamed.size(); ++index) {
        for (const std::string& id : blamed[index]) {
            if (!votes.contains(id))
                causes.push_back({.stepId = id, .draw = int(lost[examined[index]])});
            votes[id] += id == blamed[index].front() ? 3 : 1;
        }
    }
    std::erase_if(causes,
                  [&](const SpeechLossCause& cause) { return votes[cause.stepId] < std::min(3, int(blamed.size())); });
    std::ranges::stable_sort(causes, {}, [&](const SpeechLossCause& cause) { return -votes[cause.stepId]; });
    causes.resize(std::min(causes.size(), mostCauses));
    for (SpeechLossCause& cause : causes)
        findLimit(survey, estois, cause);
    return causes;
}

} // namespace sonoloom
