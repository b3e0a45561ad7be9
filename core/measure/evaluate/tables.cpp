#include "core/measure/evaluate/tables.h"

#include "core/base/spreadsheet_cell.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

namespace sonoloom {
namespace {

using TextRows = std::vector<std::vector<std::string>>;

void addEstimate(const std::string& name, const std::optional<Estimate>& estimate, Json& row) {
    row[name] = estimate ? Json(estimate->value) : Json();
    row[name + "_low"] = estimate && estimate->interval ? Json(estimate->interval->low) : Json();
    row[name + "_high"] = estimate && estimate->interval ? Json(estimate->interval->high) : Json();
}

std::string inColumns(const TextRows& rows) {
    std::vector<std::size_t> widths(rows.front().size());
    for (const std::vector<std::string>& row : rows)
        for (std::size_t column = 0; column < row.size(); ++column)
            widths[column] = std::max(widths[column], printable(row[column]).size());
    std::string text;
    for (const std::vector<std::string>& row : rows) {
        for (std::size_t column = 0; column < row.size(); ++column)
            text += fmt::format("{:<{}}  ", printable(row[column]), widths[column]);
        text.replace(text.find_last_not_of(' ') + 1, std::string::npos, "\n");
    }
    return text;
}

std::string scorerAsText(const Evaluation& evaluation, const Summary& summary, std::size_t scorer) {
    constexpr double barColumns = 20;
    const std::optional<std::size_t> main = summary.mainMetricOf(scorer);
    const Metric metric = main ? summary.metrics[*main] : Metric{.label = "Result"};
    const auto estimateIn = [&](const auto& cells) { return main ? cells[scorer].estimates[*main] : std::nullopt; };
    double longest = metric.isShare ? 1 : 0;
    for (const std::vector<Summary::Cell>& cells : summary.cells)
        longest = std::max(longest, metric.isShare ? 0 : estimateIn(cells).value_or(Estimate()).value);
    TextRows rows{{"Condition", "Clips", metric.label + " (95% interval)", ""}};
    for (std::size_t condition = 0; condition < summary.cells.size(); ++condition) {
        const Summary::Cell& cell = summary.cells[condition][scorer];
        const std::optional<Estimate> estimate = estimateIn(summary.cells[condition]);
        const double share = estimate && longest > 0 ? std::clamp(estimate->value / longest, 0.0, 1.0) : 0;
        rows.push_back({evaluation.conditions[condition].name,
                        std::to_string(cell.clips) + (cell.failed > 0 ? fmt::format(", {} failed", cell.failed) : ""),
                        estimate ? formatEstimate(metric, *estimate) : "-",
                        std::string(std::size_t(std::lround(share * barColumns)), '#')});
    }
    return fmt::format("Scorer {}\n{}", printable(evaluation.scorers[scorer]), inColumns(rows));
}

} // namespace

std::string formatEstimate(const Metric& metric, const Estimate& estimate, bool isChange) {
    std::string text = metric.format(estimate.value, isChange);
    if (!estimate.interval)
        return text;
    const auto end = [&](double value) {
        const std::string written = metric.format(value, isChange);
        return written.substr(0, written.find_first_of("% "));
    };
    return fmt::format("{} ({} to {})", text, end(estimate.interval->low), end(estimate.interval->high));
}

Json summaryTable(const Evaluation& evaluation, const Summary& summary) {
    Json table = Json::array();
    for (std::size_t condition = 0; condition < summary.cells.size(); ++condition) {
        for (std::size_t scorer = 0; scorer < evaluation.scorers.size(); ++scorer) {
            const Summary::Cell& cell = summary.cells[condition][scorer];
            Json row{{"condition", evaluation.conditions[condition].name},
                     {"scorer", evaluation.scorers[scorer]},
                     {"clips", cell.clips},
                     {"failed", cell.failed}};
            for (std::size_t metric = 0; metric < summary.metrics.size(); ++metric)
                addEstimate(summary.metrics[metric].name, cell.estimates[metric], row);
            table.push_back(std::move(row));
        }
    }
    return table;
}

Json comparisonTable(const Evaluation& evaluation, const Summary& summary) {
    Json table = Json::array();
    for (const Summary::Comparison& pair : summary.comparisons) {
        Json row{{"condition", evaluation.conditions[pair.condition].name},
                 {"scorer", evaluation.scorers[pair.first]},
                 {"other", evaluation.scorers[pair.second]},
                 {"metric", summary.metrics[pair.metric].name},
                 {"clips", pair.difference.clips}};
        addEstimate("difference", pair.difference, row);
        table.push_back(std::move(row));
    }
    return table;
}

std::string tableAsCsv(const Json& table) {
    std::string csv;
    const auto addLine = [&](const Json& row, bool isHeader) {
        for (const auto& [name, value] : row.items()) {
            const std::string text = isHeader ? name : value.is_string() ? value.get<std::string>() : "";
            const std::string quoted = spreadsheetCell(text);
            const bool isPlain = quoted.size() == text.size() + 2 && text.find_first_of(",;\r\n") == std::string::npos;
            csv += !isHeader && value.is_number() ? value.dump() : isPlain ? text : quoted;
            csv += ',';
        }
        csv.back() = '\n';
    };
    for (const Json& row : table) {
        if (csv.empty())
            addLine(row, true);
        addLine(row, false);
    }
    return csv;
}

std::string summaryAsText(const Evaluation& evaluation, const Summary& summary) {
    std::string text;
    for (std::size_t scorer = 0; scorer < evaluation.scorers.size(); ++scorer)
        text += (scorer > 0 ? "\n" : "") + scorerAsText(evaluation, summary, scorer);
    std::map<std::tuple<std::size_t, std::size_t, std::size_t>, TextRows> pairs;
    for (const Summary::Comparison& pair : summary.comparisons) {
        const Metric& metric = summary.metrics[pair.metric];
        TextRows& rows = pairs[{pair.first, pair.second, pair.metric}];
        if (rows.empty())
            rows.push_back({"Condition", "Clips", metric.label + " (95% interval)", ""});
        rows.push_back({evaluation.conditions[pair.condition].name, std::to_string(pair.difference.clips),
                        formatEstimate(metric, pair.difference, true),
                        pair.isClear() ? (pair.difference.value < 0 ? "lower" : "higher") : "no clear difference"});
    }
    for (const auto& [pair, rows] : pairs)
        text += fmt::format("\n{} minus {}, on the same clips\n{}", printable(evaluation.scorers[std::get<0>(pair)]),
                            printable(evaluation.scorers[std::get<1>(pair)]), inColumns(rows));
    return text;
}

} // namespace sonoloom
