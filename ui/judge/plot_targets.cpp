#include "ui/judge/plot_targets.h"

#include <QSharedPointer>

#include <algorithm>
#include <cmath>
#include <memory>

namespace sonoloom::ui {

void setTargets(Plot& plot, std::vector<PlotTarget> targets) {
    const auto targetAt = [&plot, all = std::make_shared<std::vector<PlotTarget>>(std::move(targets))](QPoint point) {
        const PlotTarget* nearest = nullptr;
        double leastPixels = 12;
        for (const PlotTarget& target : *all) {
            const double across = std::abs(plot.xAxis->coordToPixel(target.place.x()) - point.x());
            const double halfWidth = plot.xAxis->coordToPixel(target.width / 2) - plot.xAxis->coordToPixel(0);
            const double pixels = target.width > 0
                                      ? 4 * std::max(across - halfWidth, 0.0)
                                      : std::hypot(across, plot.yAxis->coordToPixel(target.place.y()) - point.y());
            nearest = pixels < leastPixels ? &target : nearest;
            leastPixels = std::min(leastPixels, pixels);
        }
        return nearest != nullptr ? *nearest : PlotTarget();
    };
    plot.toolTipAt = [targetAt](QPoint point) { return targetAt(point).tip; };
    plot.clickedAt = [targetAt](QPoint point) {
        if (const PlotTarget target = targetAt(point); target.clicked)
            target.clicked();
    };
}

void restartWithNumbers(Plot& plot) {
    plot.xAxis->setTicker(QSharedPointer<QCPAxisTicker>::create());
    plot.restart();
    setTargets(plot, {});
    plot.replot(QCustomPlot::rpQueuedReplot);
}

QCPRange paddedRange(std::span<const double> values) {
    const auto [low, high] = values.empty() ? std::ranges::minmax_result<double>{} : std::ranges::minmax(values);
    const double margin = high > low ? (high - low) / 12 : 1;
    return {low - margin, high + margin};
}

} // namespace sonoloom::ui
