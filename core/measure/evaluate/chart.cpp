#include "core/measure/evaluate/chart.h"

#include "core/base/characters.h"
#include "core/base/text_file.h"
#include "core/chain/phrase.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace sonoloom {
namespace {
namespace svg {

constexpr int graphWidth = 330;
constexpr int graphHeight = 230;
constexpr int graphsInRow = 3;
constexpr int keyHeight = 20;
constexpr Interval plotX{52, graphWidth - 14};
constexpr Interval plotY{graphHeight - 36, 44};

// Okabe and Ito's, which people with any kind of colour blindness can tell apart.
constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"};

std::string text(double x, double y, std::string_view words, std::string_view attributes, std::size_t mostBytes = 60) {
    std::string escaped;
    const std::string safe = replaceCharacters(printable(words), [](char32_t point) {
        return isStrayByte(point) || point == 0xfffe || point == 0xffff ? "?" : std::string();
    });
    for (const char letter : truncatedToBytes(safe, mostBytes))
        escaped += letter == '&' ? "&amp;" : letter == '<' ? "&lt;" : letter == '>' ? "&gt;" : std::string(1, letter);
    return fmt::format("<text x='{:.1f}' y='{:.1f}' {}>{}</text>\n", x, y, attributes, escaped);
}

std::string line(double x1, double y1, double x2, double y2, std::string_view colour) {
    return fmt::format("<path d='M{:.1f} {:.1f}L{:.1f} {:.1f}' stroke='{}'/>\n", x1, y1, x2, y2, colour);
}

struct Axis {
    Interval range;
    double tick = 1;

    double placeOf(double value) const {
        return std::lerp(plotY.low, plotY.high, std::clamp((value - range.low) / (range.high - range.low), 0.0, 1.0));
    }
};

// All graphs of a metric share one. A recogniser that repeats itself can pass 100% many times over, and is cut off.
Axis axisOf(const Summary& summary, std::size_t metric) {
    Interval range{0, 0};
    for (const std::vector<Summary::Cell>& cells : summary.cells)
        for (const Summary::Cell& cell : cells)
            if (const std::optional<Estimate>& estimate = cell.estimates[metric]) {
                const Interval ends = estimate->interval.value_or(Interval{estimate->value, estimate->value});
                range = {std::min(range.low, ends.low), std::max(range.high, ends.high)};
            }
    if (summary.metrics[metric].isShare)
        range.high = std::min(range.high, 1.0);
    const double span = range.high > range.low ? range.high - range.low : 1;
    const double decade = std::pow(10, std::floor(std::log10(span / 5)));
    double tick = decade;
    for (const double factor : {2, 5, 10})
        tick = span / tick > 5.001 ? factor * decade : tick;
    const double low = tick * std::floor(range.low / tick);
    return {{low, std::max(tick * std::ceil(range.high / tick - 1e-9), low + tick)}, tick};
}

std::string graph(const Evaluation& evaluation, const Summary& summary, const SweepSeries& series, std::size_t index) {
    const Metric& metric = summary.metrics[index];
    const Axis axis = axisOf(summary, index);
    std::string drawn = text(plotX.low, 18, series.title, "font-weight='bold' font-size='13'", 36) +
                        text(plotX.low, 33, metric.label, "fill='#555'", 44);
    for (int tick = 0; tick <= 7 && axis.range.low + tick * axis.tick <= axis.range.high + axis.tick / 2; ++tick) {
        const double value = axis.range.low + tick * axis.tick;
        drawn += line(plotX.low, axis.placeOf(value), plotX.high, axis.placeOf(value), "#ddd") +
                 text(plotX.low - 6, axis.placeOf(value) + 4,
                      metric.isShare ? formatNumber(100 * value) + '%' : formatNumber(value), "text-anchor='end'");
    }
    const double slot = (plotX.high - plotX.low) / double(series.conditions.size());
    const auto scorers = double(evaluation.scorers.size());
    for (std::size_t place = 0; place < series.conditions.size(); ++place) {
        const Condition& condition = evaluation.conditions[series.conditions[place]];
        const bool isLower = slot < 42 && place % 2 == 1;
        drawn +=
            text(plotX.low + slot * (double(place) + 0.5), plotY.low + (isLower ? 28 : 15),
                 condition.value.empty() ? condition.name : std::filesystem::path(condition.value).filename().string(),
                 "text-anchor='middle'", std::size_t(std::max(slot / (slot < 42 ? 3 : 6), 4.0)));
    }
    for (std::size_t scorer = 0; scorer < evaluation.scorers.size(); ++scorer) {
        const char* colour = colours[scorer % colours.size()];
        std::string points;
        for (std::size_t place = 0; place < series.conditions.size(); ++place) {
            const std::optional<Estimate>& estimate = summary.cells[series.conditions[place]][scorer].estimates[index];
            if (!estimate)
                continue;
            const double x = plotX.low + slot * (double(place) + 0.5) + 5 * (double(scorer) - (scorers - 1) / 2);
            const double y = axis.placeOf(estimate->value);
            if (estimate->interval)
                drawn +=
                    line(x, axis.placeOf(estimate->interval->low), x, axis.placeOf(estimate->interval->high), colour);
            drawn += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='3' fill='{}'/>\n", x, y, colour);
            if (estimate->value > axis.range.high * 1.001 && metric.isShare)
                drawn += text(x - 5, y + 12 + 11 * double(scorer), formatNumber(100 * estimate->value) + '%',
                              fmt::format("text-anchor='end' fill='{}'", colour));
            // A line would suggest an order, which only the swept numbers have.
            if (parseNumber(evaluation.conditions[series.conditions[place]].value))
                points += fmt::format("{:.1f},{:.1f} ", x, y);
        }
        drawn += fmt::format("<polyline points='{}' fill='none' stroke='{}' stroke-width='1.5'/>\n", points, colour);
    }
    return drawn;
}

} // namespace svg
} // namespace

std::vector<SweepSeries> seriesOf(std::span<const Condition> conditions) {
    std::vector<SweepSeries> all;
    for (std::size_t index = 1; index < conditions.size(); ++index) {
        const std::string& title = conditions[index].sweep.empty() ? conditions[index].name : conditions[index].sweep;
        if (all.empty() || all.back().title != title)
            all.push_back({title, {0}});
        all.back().conditions.push_back(index);
    }
    return all;
}

std::string chartAsSvg(const Evaluation& evaluation, const Summary& summary) {
    std::set<std::size_t> metrics;
    std::string drawn;
    int top = 8;
    for (std::size_t scorer = 0; scorer < evaluation.scorers.size(); ++scorer, top += svg::keyHeight) {
        if (const std::optional<std::size_t> main = summary.mainMetricOf(scorer))
            metrics.insert(*main);
        drawn += fmt::format("<circle cx='16' cy='{}' r='4' fill='{}'/>\n", top + 8,
                             svg::colours[scorer % svg::colours.size()]) +
                 svg::text(26, top + 12, evaluation.scorers[scorer], "font-size='12'", 44);
    }
    drawn += svg::text(12, top + 10, fmt::format("{} clips. Bars are 95% intervals.", evaluation.clips.size()),
                       "fill='#555'");
    top += svg::keyHeight;
    int count = 0;
    for (const std::size_t metric : metrics) {
        for (const SweepSeries& series : seriesOf(evaluation.conditions)) {
            drawn += fmt::format(
                "<g transform='translate({} {})'>\n{}</g>\n", count % svg::graphsInRow * svg::graphWidth,
                top + count / svg::graphsInRow * svg::graphHeight, svg::graph(evaluation, summary, series, metric));
            ++count;
        }
    }
    return fmt::format("<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
                       "font-family='sans-serif' font-size='11' fill='#222'>\n"
                       "<rect width='{0}' height='{1}' fill='#fff'/>\n{2}</svg>\n",
                       std::clamp(count, 1, svg::graphsInRow) * svg::graphWidth,
                       top + (count + svg::graphsInRow - 1) / svg::graphsInRow * svg::graphHeight, drawn);
}

} // namespace sonoloom
