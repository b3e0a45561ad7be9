// Sums an evaluation's rows into rates with 95% intervals, and compares its scorers on the clips that both have done.
#pragma once

#include "core/measure/evaluate/evaluation.h"

namespace sonoloom {

struct Estimate {
    double value = 0;
    std::optional<Interval> interval; // One clip has none.
    std::int64_t clips = 0;
};

struct Metric {
    std::string name; // "wer", "cer", "accuracy", "agreement", "wer_to_clean", or that of a scorer's number.
    std::string label;
    bool isShare = true; // People read it as a percentage.

    bool countsErrors() const { return isShare && name != "accuracy" && name != "agreement"; }

    // "12.5%", or with `isChange` "+1.5 points".
    std::string format(double value, bool isChange = false) const;
};

struct Summary {
    struct Cell {
        std::int64_t clips = 0;                         // That were scored.
        std::int64_t failed = 0;                        // They count in no metric.
        std::vector<std::optional<Estimate>> estimates; // One for each of the metrics.
    };

    // The first scorer's value less the second's.
    struct Comparison {
        std::size_t condition = 0;
        std::size_t first = 0;
        std::size_t second = 0;
        std::size_t metric = 0;
        Estimate difference;

        bool isClear() const { return difference.interval && difference.interval->low * difference.interval->high > 0; }
    };

    std::vector<Metric> metrics;          // Those that any row has, the most telling first.
    std::vector<std::vector<Cell>> cells; // By condition, and then by scorer.
    std::vector<Comparison> comparisons;  // For each pair of scorers, in the first metric that both have.

    // The first that the scorer has; nothing if it has none.
    std::optional<std::size_t> mainMetricOf(std::size_t scorer) const;
};

// A rate is a sum over a sum, such as errors over words. The words of one clip fail together, so its interval takes the
// clips as the independent samples.
Summary summarise(const Evaluation& evaluation);

// What one row adds to the two sums of that metric; nothing if it does not count.
std::optional<std::pair<double, double>> partsOf(const Metric& metric, const ResultRow* row);

} // namespace sonoloom
