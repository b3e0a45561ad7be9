#include "core/measure/evaluate/summary.h"

#include "core/chain/phrase.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace sonoloom {
namespace {

using Parts = std::pair<double, double>;

constexpr double normalQuantile = 1.959964;

// Student's t at 97.5%. From 3 degrees of freedom up it is Fisher's series, which is within 1%.
double studentQuantile(double freedom) {
    if (freedom < 3)
        return freedom < 2 ? 12.706 : 4.303;
    return normalQuantile + 2.372272 / freedom + 2.822499 / std::pow(freedom, 2) + 2.555849 / std::pow(freedom, 3);
}

Interval wilsonInterval(double count, double trials) {
    const double square = normalQuantile * normalQuantile;
    const double spread = normalQuantile * std::sqrt(count * (trials - count) / trials + square / 4);
    return {count == 0 ? 0 : (count + square / 2 - spread) / (trials + square),
            count == trials ? 1 : (count + square / 2 + spread) / (trials + square)};
}

struct Ratio {
    double above = 0;
    double below = 0;
    std::vector<double> influences; // By how much each clip moves it, to first order.

    explicit Ratio(std::span<const Parts> clips) {
        for (const auto& [top, bottom] : clips) {
            above += top;
            below += bottom;
        }
        for (const auto& [top, bottom] : clips)
            influences.push_back(below > 0 ? (top - value() * bottom) / below : 0);
    }

    double value() const { return above / below; }
};

Estimate estimateFrom(double value, std::span<const double> influences) {
    Estimate estimate{.value = value, .clips = std::ssize(influences)};
    const auto count = double(influences.size());
    double squares = 0;
    for (const double influence : influences)
        squares += influence * influence;
    if (count > 1) {
        const double reach = studentQuantile(count - 1) * std::sqrt(squares * count / (count - 1));
        estimate.interval = {value - reach, value + reach};
    }
    return estimate;
}

std::optional<Estimate> estimateOf(const Metric& metric, std::span<const Parts> clips) {
    const Ratio ratio(clips);
    if (ratio.below == 0)
        return std::nullopt;
    Estimate estimate = estimateFrom(ratio.value(), ratio.influences);
    if (metric.isShare && !metric.countsErrors()) {
        estimate.interval = wilsonInterval(ratio.above, ratio.below);
    } else if (metric.isShare && estimate.interval) {
        // Clips that all have the same rate, such as none, do not make it certain.
        const Interval least =
            ratio.above <= ratio.below ? wilsonInterval(ratio.above, ratio.below) : *estimate.interval;
        estimate.interval = {std::max(std::min(estimate.interval->low, least.low), 0.0),
                             std::max(estimate.interval->high, least.high)};
    }
    return estimate;
}

std::vector<Metric> metricsIn(const Evaluation& evaluation) {
    std::vector<Metric> metrics{{"wer", "Word errors"},
                                {"cer", "Character errors"},
                                {"accuracy", "Accuracy"},
                                {"wer_to_clean", "Words changed from clean"},
                                {"agreement", "Agreement with clean"}};
    std::set<std::string> numbers;
    for (const std::optional<ResultRow>& row : evaluation.rows)
        if (row && !row->hasFailed())
            for (const auto& [name, number] : row->answer.numbers)
                numbers.insert(name);
    std::erase_if(metrics, [&](const Metric& metric) {
        return std::ranges::none_of(evaluation.rows, [&](const auto& row) { return row && partsOf(metric, &*row); });
    });
    // A scorer that names its numbers after the clip would make a column for each.
    constexpr std::size_t mostMetrics = 64;
    for (const std::string& name : numbers)
        if (metrics.size() < mostMetrics)
            metrics.push_back({name, name, false});
    return metrics;
}

std::optional<Estimate> differenceOf(const Evaluation& evaluation, const Metric& metric,
                                     const Summary::Comparison& pair) {
    std::vector<Parts> firsts;
    std::vector<Parts> seconds;
    for (std::size_t clip = 0; clip < evaluation.clips.size(); ++clip) {
        const std::optional<Parts> first = partsOf(metric, evaluation.rowAt({clip, pair.condition, pair.first}));
        const std::optional<Parts> second = partsOf(metric, evaluation.rowAt({clip, pair.condition, pair.second}));
        if (first && second) {
            firsts.push_back(*first);
            seconds.push_back(*second);
        }
    }
    Ratio first(firsts);
    const Ratio second(seconds);
    if (first.below == 0 || second.below == 0)
        return std::nullopt;
    std::ranges::transform(first.influences, second.influences, first.influences.begin(), std::minus());
    Estimate estimate = estimateFrom(first.value() - second.value(), first.influences);
    if (metric.isShare && estimate.interval) {
        // Trials that all differ alike do not make it certain: this share of others might go either way.
        const double unseen = wilsonInterval(0, std::min(first.below, second.below)).high;
        estimate.interval = {std::min(estimate.interval->low, std::lerp(estimate.value, -1.0, unseen)),
                             std::max(estimate.interval->high, std::lerp(estimate.value, 1.0, unseen))};
    }
    return estimate;
}

void addComparison(const Evaluation& evaluation, Summary::Comparison pair, Summary& summary) {
    for (; pair.metric < summary.metrics.size(); ++pair.metric) {
        if (const std::optional<Estimate> difference = differenceOf(evaluation, summary.metrics[pair.metric], pair)) {
            pair.difference = *difference;
            return summary.comparisons.push_back(pair);
        }
    }
}

} // namespace

std::string Metric::format(double value, bool isChange) const {
    if (!isShare)
        return (isChange && value > 0 ? "+" : "") + formatNumber(value);
    return isChange ? fmt::format("{:+.1f} points", 100 * value) : fmt::format("{:.1f}%", 100 * value);
}

std::optional<Parts> partsOf(const Metric& metric, const ResultRow* row) {
    if (row == nullptr || row->hasFailed())
        return std::nullopt;
    if (!metric.isShare) {
        const auto found = row->answer.numbers.find(metric.name);
        return found != row->answer.numbers.end() ? std::optional(Parts{found->second, 1}) : std::nullopt;
    }
    if (!metric.countsErrors()) {
        const std::optional<bool>& holds = metric.name == "accuracy" ? row->isCorrect : row->agreesWithClean;
        return holds ? std::optional(Parts{*holds ? 1 : 0, 1}) : std::nullopt;
    }
    const std::optional<TextErrors>& errors = metric.name == "wer_to_clean" ? row->errorsToClean : row->errors;
    if (!errors)
        return std::nullopt;
    return metric.name == "cer" ? Parts{errors->characterErrors, errors->characters}
                                : Parts{errors->wordErrors(), errors->words};
}

std::optional<std::size_t> Summary::mainMetricOf(std::size_t scorer) const {
    for (std::size_t metric = 0; metric < metrics.size(); ++metric)
        for (const std::vector<Cell>& condition : cells)
            if (condition[scorer].estimates[metric])
                return metric;
    return std::nullopt;
}

Summary summarise(const Evaluation& evaluation) {
    Summary summary{.metrics = metricsIn(evaluation)};
    const std::size_t scorers = evaluation.scorers.size();
    for (std::size_t condition = 0; condition < evaluation.conditions.size(); ++condition) {
        std::vector<Summary::Cell>& cells = summary.cells.emplace_back(scorers);
        for (std::size_t scorer = 0; scorer < scorers; ++scorer) {
            std::vector<const ResultRow*> rows;
            for (std::size_t clip = 0; clip < evaluation.clips.size(); ++clip)
                if (const ResultRow* row = evaluation.rowAt({clip, condition, scorer})) {
                    ++(row->hasFailed() ? cells[scorer].failed : cells[scorer].clips);
                    rows.push_back(row);
                }
            for (const Metric& metric : summary.metrics) {
                std::vector<Parts> parts;
                for (const ResultRow* row : rows)
                    if (const std::optional<Parts> part = partsOf(metric, row))
                        parts.push_back(*part);
                std::optional<Estimate>& estimate = cells[scorer].estimates.emplace_back(estimateOf(metric, parts));
                // The clean clips agree with themselves for certain.
                if (estimate && condition == 0 && (metric.name == "agreement" || metric.name == "wer_to_clean"))
                    estimate->interval = {estimate->value, estimate->value};
            }
            for (std::size_t first = 0; first < scorer; ++first)
                addComparison(evaluation, {.condition = condition, .first = first, .second = scorer}, summary);
        }
    }
    return summary;
}

} // namespace sonoloom
