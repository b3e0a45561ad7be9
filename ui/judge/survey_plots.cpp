#include "ui/judge/survey_plots.h"

#include "core/chain/phrase.h"
#include "core/measure/speech_loss.h"
#include "ui/judge/judge_page.h"
#include "ui/judge/plot_targets.h"
#include "ui/look/theme.h"
#include "ui/model/wording.h"

#include <QPen>
#include <QSharedPointer>

#include <map>

namespace sonoloom::ui {
namespace {

// The draws may change before a click comes, so this keeps what is needed to play one.
std::function<void()> playerOf(const SurveyPlot& graph, const SurveyDraw& draw) {
    return [play = graph.play, clip = draw.clip, identity = draw.record.identity] { play({clip, {identity}}); };
}

const Parameter* parameterOf(std::span<const SurveyDraw> draws, const DrawnPlace& value) {
    const auto ran =
        std::ranges::find_if(draws, [&](const SurveyDraw& draw) { return value.step < draw.record.steps.size(); });
    return ran != draws.end() ? schemaOfType(ran->record.steps[value.step].type)->find(value.name) : nullptr;
}

const Literal* drawnIn(const SurveyDraw& draw, const DrawnPlace& value) {
    if (value.step >= draw.record.steps.size())
        return nullptr;
    const std::vector<DrawnValue>& values = draw.record.steps[value.step].values;
    const auto found = std::ranges::find(values, value.name, &DrawnValue::name);
    return found != values.end() ? &found->value : nullptr;
}

QString withUnit(const QString& title, std::string_view symbol) {
    return symbol.empty() ? title : title + " (" + text(symbol) + ')';
}

class Dots {
public:
    enum Kind { Plain, Bad, Ignored };

    explicit Dots(Plot& plot) : m_plot(plot), m_graphs{plot.addGraph(), plot.addGraph(), plot.addGraph()} {
        m_graphs[Plain]->setScatterStyle({QCPScatterStyle::ssDisc, faded(theme().accent, 0.6), 4});
        m_graphs[Bad]->setScatterStyle({QCPScatterStyle::ssCross, theme().danger, 6});
        m_graphs[Ignored]->setScatterStyle({QCPScatterStyle::ssCircle, theme().muted, 4});
        for (QCPGraph* graph : m_graphs)
            graph->setLineStyle(QCPGraph::lsNone);
    }

    void add(Kind kind, PlotTarget target) {
        m_graphs[kind]->addData(target.place.x(), target.place.y());
        m_across.push_back(target.place.x());
        m_up.push_back(target.place.y());
        m_targets.push_back(std::move(target));
    }

    bool has(Kind kind) const { return m_graphs[kind]->dataCount() > 0; }

    // With a dashed line through those two points.
    void finish(QPointF first, QPointF second) {
        auto* line = new QCPItemStraightLine(&m_plot);
        line->point1->setCoords(first);
        line->point2->setCoords(second);
        line->setPen(QPen(theme().muted, 1, Qt::DashLine));
        m_plot.xAxis->setRange(paddedRange(m_across));
        m_plot.yAxis->setRange(paddedRange(m_up));
        setTargets(m_plot, std::move(m_targets));
    }

private:
    Plot& m_plot;
    std::array<QCPGraph*, 3> m_graphs;
    std::vector<double> m_across;
    std::vector<double> m_up;
    std::vector<PlotTarget> m_targets;
};

} // namespace

void SurveyPlot::drawSpeech(const DrawnPlace* value) const {
    // A draw that nothing has touched has 120 dB, which would squeeze all the others together.
    constexpr double highestShownDb = 40;
    const Parameter* parameter = value != nullptr ? parameterOf(draws, *value) : nullptr;
    const ShownUnit unit = parameter != nullptr ? shownUnitOf(*parameter) : ShownUnit();
    const std::vector<std::optional<double>> ofSpeech = estoiOfSpeech(draws);
    Dots dots(plot);
    for (std::size_t index = 0; index < draws.size(); ++index) {
        const SurveyDraw& draw = draws[index];
        const std::optional<double> estoi = draw.intelligibility.estoi ? draw.intelligibility.estoi : ofSpeech[index];
        const std::optional<double>& sdr = draw.intelligibility.siSdrDb;
        const double* drawn = value != nullptr ? std::get_if<double>(drawnIn(draw, *value)) : nullptr;
        if (!estoi || (value != nullptr && drawn == nullptr))
            continue;
        QString tip = nameOf(draw) + '\n' + JudgePage::tr("ESTOI %1").arg(*estoi, 0, 'f', 2);
        tip += sdr ? JudgePage::tr(", SI-SDR %1 dB").arg(numberText(*sdr)) : "";
        tip += drawn != nullptr ? '\n' + value->title + ' ' + valueText(parameter, *drawn) : "";
        const double across = drawn != nullptr
                                  ? *drawn * unit.scale
                                  : std::clamp(sdr.value_or(-highestShownDb), -highestShownDb, highestShownDb);
        dots.add(!ofSpeech[index]              ? Dots::Ignored
                 : ofSpeech[index] < lostEstoi ? Dots::Bad
                                               : Dots::Plain,
                 {{across, *estoi}, 0, tip, playerOf(*this, draw)});
    }
    QList<Plot::Key> keys{{JudgePage::tr("× lost")}};
    if (dots.has(Dots::Ignored))
        keys.append({JudgePage::tr("○ not speech")});
    keys.append({JudgePage::tr("Click a dot to hear it")});
    dots.finish({0, lostEstoi}, {1, lostEstoi});
    plot.yAxis->setRange(-0.1, 1.05);
    plot.setHeading(
        JudgePage::tr("ESTOI against %1")
            .arg(value != nullptr ? withUnit(value->label, unit.symbol) : JudgePage::tr("SI-SDR (dB, within ±40)")),
        keys);
}

void SurveyPlot::drawBeforeAndAfter(Measure measure) const {
    const QString title =
        QStringList{JudgePage::tr("Loudness"), JudgePage::tr("Peak"), JudgePage::tr("Duration")}[int(measure)];
    const QString unit = QStringList{JudgePage::tr("LUFS"), JudgePage::tr("dB"), JudgePage::tr("s")}[int(measure)];
    const auto valueOf = [measure](const ClipMeasures& clip) {
        return std::array{clip.levels.loudnessLufs, clip.levels.peakDb, clip.shape.seconds()}[std::size_t(measure)];
    };
    Dots dots(plot);
    for (const SurveyDraw& draw : draws) {
        if (!draw.error.empty())
            continue;
        const QPointF place(valueOf(draw.before), valueOf(draw.after));
        const QString change =
            JudgePage::tr("From %1 to %2 %3").arg(numberText(place.x()), numberText(place.y()), unit);
        dots.add(draw.after.levels.clippedSamples > 0 ? Dots::Bad : Dots::Plain,
                 {place, 0, nameOf(draw) + '\n' + change, playerOf(*this, draw)});
    }
    dots.finish({0, 0}, {1, 1});
    plot.setHeading(JudgePage::tr("%1 (%2): after, against before").arg(title, unit),
                    {{JudgePage::tr("Unchanged"), theme().muted, Plot::Key::Mark::Dashes},
                     {JudgePage::tr("× clips")},
                     {JudgePage::tr("Click a dot to hear it")}});
}

void SurveyPlot::drawHistogram(const DrawnPlace& drawn) const {
    constexpr int numberBins = 20;
    std::multimap<Literal, const SurveyDraw*> values;
    for (const SurveyDraw& draw : draws)
        if (const Literal* value = drawnIn(draw, drawn))
            values.emplace(*value, &draw);
    if (values.empty())
        return;
    const Parameter* parameter = parameterOf(draws, drawn);
    const double* low = std::get_if<double>(&values.begin()->first);
    const double* high = std::get_if<double>(&values.rbegin()->first);
    const bool numeric = low != nullptr && high != nullptr && *high > *low;
    const ShownUnit unit = parameter != nullptr ? shownUnitOf(*parameter) : ShownUnit();
    const double width = numeric ? unit.scale * (*high - *low) / numberBins : 1;

    struct Bin {
        int count = 0;
        const SurveyDraw* draw = nullptr;
        QString value;
    };
    std::map<double, Bin> bins;
    auto ticker = QSharedPointer<QCPAxisTickerText>::create();
    const Literal* previous = nullptr;
    for (double place = -1; const auto& [value, draw] : values) {
        if (numeric)
            place =
                unit.scale * *low +
                width * (std::min(std::floor(unit.scale * (std::get<double>(value) - *low) / width), numberBins - 1.0) +
                         0.5);
        else if (previous == nullptr || *previous != value)
            ticker->addTick(
                ++place,
                valueText(parameter, value).section('.', 0, parameter != nullptr || low != nullptr ? -1 : 0).left(10));
        previous = &value;
        Bin& bin = bins[place];
        // The lowest bin plays its least draw, and the others their greatest.
        if (++bin.count == 1 || bins.size() > 1)
            bin = {bin.count, draw, valueText(parameter, value)};
    }
    auto* bars = new QCPBars(plot.xAxis, plot.yAxis);
    std::vector<PlotTarget> targets;
    for (const auto& [place, bin] : bins) {
        bars->addData(place, bin.count);
        const QString count = countText(bin.count, JudgePage::tr("%1 draw"), JudgePage::tr("%1 draws"));
        targets.push_back({{place, 0}, width, bin.value + '\n' + count, playerOf(*this, *bin.draw)});
    }
    bars->setWidth(0.85 * width);
    bars->setPen(Qt::NoPen);
    bars->setBrush(drawn.colour);
    bars->rescaleAxes();
    plot.yAxis->setRange(0, 1.05 * plot.yAxis->range().upper);
    if (!numeric) {
        if (bins.size() > 5)
            ticker->clear();
        plot.xAxis->setTicker(ticker);
    }
    plot.setHeading(withUnit(drawn.title, unit.symbol), {{JudgePage::tr("Number of draws. Click a bar to hear one.")}});
    setTargets(plot, std::move(targets));
}

} // namespace sonoloom::ui
