#include "ui/judge/set_plots.h"

#include "core/chain/phrase.h"
#include "core/measure/statistics.h"
#include "ui/judge/judge_page.h"
#include "ui/judge/plot_targets.h"
#include "ui/look/theme.h"
#include "ui/model/wording.h"

#include <QPen>
#include <QSharedPointer>

#include <numeric>

namespace sonoloom::ui {
namespace {

const std::vector<float>& spectrumOf(const PlottedSet::Clip& clip) {
    return clip.measures->spectral.value().spectrumDb;
}

// Where the pointer is, a clip can only be looked for at the time, since each has dozens of points.
void playNearestSpectrum(Plot& plot, std::span<const PlottedSet> sets) {
    struct Curve {
        std::vector<float> levelsDb;
        QString name;
        std::function<void()> play;
    };
    auto curves = std::make_shared<std::vector<Curve>>();
    for (const PlottedSet& set : sets)
        for (const PlottedSet::Clip& clip : set.clips)
            curves->push_back({spectrumOf(clip), set.name + ": " + clip.name, clip.play});
    const auto curveAt = [&plot, curves](QPoint place) {
        const auto point = std::size_t(std::max(std::lround(plot.xAxis->pixelToCoord(place.x())), 0L));
        const Curve* nearest = nullptr;
        double leastPixels = 12;
        for (const Curve& curve : *curves) {
            const double pixels = point < curve.levelsDb.size()
                                      ? std::abs(plot.yAxis->coordToPixel(curve.levelsDb[point]) - place.y())
                                      : leastPixels;
            nearest = pixels < leastPixels ? &curve : nearest;
            leastPixels = std::min(leastPixels, pixels);
        }
        return nearest != nullptr ? *nearest : Curve();
    };
    plot.toolTipAt = [curveAt](QPoint place) { return curveAt(place).name; };
    plot.clickedAt = [curveAt](QPoint place) {
        if (const Curve curve = curveAt(place); curve.play)
            curve.play();
    };
}

} // namespace

QString titleOf(const SetMeasure& measure) {
    const QString label = text(measure.label);
    return label.left(1).toUpper() + label.mid(1);
}

void drawSpectra(Plot& plot, std::span<const PlottedSet> sets) {
    constexpr double shownDb = 80;
    restartWithNumbers(plot);
    QList<Plot::Key> keys;
    double topDb = silenceDb;
    double bottomDb = 0;
    std::size_t lastPoint = 1;
    for (const PlottedSet& set : sets) {
        keys.append({set.name, set.colour});
        const std::array<QCPGraph*, 3> graphs{plot.addGraph(), plot.addGraph(), plot.addGraph()};
        for (std::size_t point = 0; point < spectrumPoints; ++point) {
            std::vector<double> levels;
            for (const PlottedSet::Clip& clip : set.clips)
                if (point < spectrumOf(clip).size())
                    levels.push_back(spectrumOf(clip)[point]);
            // A few clips of a higher rate must not speak for the set.
            if (levels.empty() || 2 * levels.size() < set.clips.size())
                break;
            std::ranges::sort(levels);
            graphs[0]->addData(double(point), quantileOfSorted(levels, 0.1));
            graphs[1]->addData(double(point), quantileOfSorted(levels, 0.9));
            graphs[2]->addData(double(point), std::reduce(levels.begin(), levels.end()) / double(levels.size()));
            topDb = std::max(topDb, quantileOfSorted(levels, 0.9));
            bottomDb = std::min(bottomDb, quantileOfSorted(levels, 0.1));
            lastPoint = std::max(lastPoint, point);
        }
        graphs[0]->setPen(Qt::NoPen);
        graphs[1]->setPen(Qt::NoPen);
        graphs[1]->setBrush(faded(set.colour, 0.16));
        graphs[1]->setChannelFillGraph(graphs[0]);
        graphs[2]->setPen(QPen(set.colour, 1.5));
    }
    auto ticker = QSharedPointer<QCPAxisTickerText>::create();
    for (const int hertz : {100, 300, 1000, 3000, 10000})
        ticker->addTick(6 * std::log2(hertz / spectrumPointHz(0)),
                        hertz < 1000 ? QString::number(hertz) : QString::number(hertz / 1000) + 'k');
    plot.xAxis->setTicker(ticker);
    plot.xAxis->setRange(0, double(lastPoint));
    plot.yAxis->setRange(std::max(bottomDb, topDb - shownDb) - 2, topDb + 2);
    plot.setHeading(JudgePage::tr("Mean spectrum (dB against Hz)"), keys);
    playNearestSpectrum(plot, sets);
}

void drawHistograms(Plot& plot, std::span<const PlottedSet> sets, const SetMeasure& measure) {
    constexpr std::size_t binCount = 10;
    restartWithNumbers(plot);
    std::vector<double> all;
    for (const PlottedSet& set : sets)
        for (const PlottedSet::Clip& clip : set.clips)
            all.push_back(measure.shownValue(*clip.measures));
    if (all.empty())
        return;
    std::ranges::sort(all);
    // The outer bins take the few clips that lie far out.
    const double low = quantileOfSorted(all, 0.005);
    const double high = std::max(quantileOfSorted(all, 0.995), low + 1);
    const double width = (high - low) / binCount;
    const double barWidth = 0.85 * width / double(sets.size());
    std::vector<PlotTarget> targets;
    double tallest = 0;
    for (std::size_t index = 0; index < sets.size(); ++index) {
        const PlottedSet& set = sets[index];
        std::array<std::vector<const PlottedSet::Clip*>, binCount> bins;
        for (const PlottedSet::Clip& clip : set.clips)
            bins[std::size_t(std::clamp((measure.shownValue(*clip.measures) - low) / width, 0.0, binCount - 1.0))]
                .push_back(&clip);
        auto* bars = new QCPBars(plot.xAxis, plot.yAxis);
        bars->setWidth(barWidth);
        bars->setPen(Qt::NoPen);
        bars->setBrush(set.colour);
        for (std::size_t bin = 0; bin < binCount; ++bin) {
            if (bins[bin].empty())
                continue;
            const PlottedSet::Clip& example = *bins[bin][bins[bin].size() / 2];
            const double place = low + width * (double(bin) + 0.075) + barWidth * (double(index) + 0.5);
            const double percent = 100 * double(bins[bin].size()) / double(set.clips.size());
            bars->addData(place, percent);
            tallest = std::max(tallest, percent);
            const QString value = text(withSymbol(formatNumber(measure.shownValue(*example.measures)), measure.unit));
            targets.push_back({{place, percent},
                               barWidth,
                               JudgePage::tr("%1: %2% of the clips\nsuch as %3, with %4")
                                   .arg(set.name, numberText(percent), example.name, value),
                               example.play});
        }
    }
    plot.xAxis->setRange(low - width / 4, high + width / 4);
    plot.yAxis->setRange(0, 1.05 * tallest);
    plot.setHeading(titleOf(measure) + " (" + text(measure.unit) + ')',
                    {{JudgePage::tr("% of clips. Click a bar to hear one.")}});
    setTargets(plot, std::move(targets));
}

} // namespace sonoloom::ui
