#include "ui/survey/survey_panel.h"

#include "core/chain/phrase.h"
#include "core/transforms/catalogue.h"
#include "ui/look/plot.h"
#include "ui/look/theme.h"

#include <QComboBox>
#include <QFontMetrics>
#include <QListWidget>
#include <QPen>
#include <QPoint>
#include <QPushButton>
#include <QScrollArea>
#include <QSharedPointer>
#include <QSizePolicy>
#include <QString>
#include <QStringList>
#include <QVector>

namespace sonoloom::ui {
namespace {

enum Measure { Loudness, Peak, Duration, MeasureCount };

QString findingText(const SurveyFinding& finding, const ChainDocument& document) {
    const QString step = document.title(finding.stepId);
    const QString share = SurveyPanel::tr("%1 of %2").arg(finding.count).arg(finding.among);
    switch (finding.kind) {
    case SurveyFinding::Kind::Fails:
        return SurveyPanel::tr("%1 draws give no output. %2").arg(share, text(finding.detail));
    case SurveyFinding::Kind::Clips:
        return SurveyPanel::tr("%1 outputs clip. Click to hear the worst.").arg(share);
    case SurveyFinding::Kind::NearSilent:
        return SurveyPanel::tr("%1 outputs are near silent. Click to hear the quietest.").arg(share);
    case SurveyFinding::Kind::NeverFires:
        return SurveyPanel::tr("%1 never fired in %2 draws.").arg(step, QString::number(finding.among));
    case SurveyFinding::Kind::MostlyOneFile:
        return SurveyPanel::tr("%1 used %2 in %3 draws.").arg(step, valueText(nullptr, finding.detail), share);
    }
    return {};
}

QString nameOf(const SurveyDraw& draw) {
    return SurveyPanel::tr("%1, copy %2").arg(text(draw.clip.key), QString::number(draw.record.identity.copy));
}

QCPRange padded(const QVector<double>& values) {
    const auto [low, high] = values.empty() ? std::ranges::minmax_result<double>{} : std::ranges::minmax(values);
    const double margin = high > low ? (high - low) / 12 : 1;
    return {low - margin, high + margin};
}

} // namespace

SurveyPanel::SurveyPanel(SurveyController& survey, ChainDocument& document)
    : m_survey(survey), m_document(document), m_findings(new QListWidget),
      m_firings(new Plot(tr("How often each step fired"))), m_spread(new Plot(tr("Distribution"))) {
    m_measure = comboBox(tr("Measure"), tr("What the right-hand graph shows."),
                         {tr("Loudness"), tr("Peak and clipping"), tr("Duration")});
    m_measure->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    m_measure->setMinimumContentsLength(18);
    m_size = comboBox(tr("Survey size"), tr("How many outputs to make. Few clips give several copies each."), {}, true);
    for (const int draws : {50, 200, 1000})
        m_size->addItem(tr("%1 draws").arg(countText(draws)), draws);
    m_size->setCurrentIndex(1);
    m_startOrStop = button(tr("Survey again"), {}, [this] { m_survey.running() ? m_survey.stop() : start(); });
    m_findings->setAccessibleName(tr("Findings"));
    m_findings->setWordWrap(true);
    m_findings->setSpacing(2);
    m_findings->setIconSize({16, 16});
    m_findings->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    m_findings->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    m_empty = new EmptyState({}, {}, {primary(button(tr("Survey the clips"), {}, [this] { start(); }))});

    QLayout* graphs = row({{m_findings, 4}, {scrolling(m_firings), 5}, {m_spread, 6}}, 4);
    addWidget(m_empty);
    addWidget(widgetOf(column({row({m_summary, m_measure, m_size, m_startOrStop}), {graphs, 1}}, 2, {10, 0, 8, 2})));

    const auto follow = [this](QListWidgetItem* item) {
        const auto index = std::size_t(m_findings->row(item));
        if (index >= m_survey.findings().size())
            return;
        const SurveyFinding finding = m_survey.findings()[index];
        play(finding.worstDraw);
        if (!finding.stepId.empty())
            m_document.select(finding.stepId);
    };
    connect(m_findings, &QListWidget::itemClicked, this, follow);
    connect(m_findings, &QListWidget::itemActivated, this, follow);
    auto* throttle = new RefreshThrottle(this, 120, [this] { refresh(); });
    connect(&survey, &SurveyController::changed, throttle, &RefreshThrottle::request);
    connect(&document, &ChainDocument::changed, throttle, &RefreshThrottle::request);
    connect(m_measure, &QComboBox::activated, throttle, &RefreshThrottle::request);
    refresh();
}

void SurveyPanel::start() {
    m_survey.start(m_size->currentData().toInt());
}

void SurveyPanel::play(int draw) {
    if (draw < 0 || std::size_t(draw) >= m_survey.draws().size())
        return;
    const SurveyDraw& chosen = m_survey.draws()[std::size_t(draw)];
    emit drawChosen(chosen.clip, m_survey.job().chain, chosen.record.identity);
}

void SurveyPanel::refresh() {
    m_empty->setText(m_survey.problem().isEmpty() ? tr("See what the chain does to the data set before you run it")
                                                  : tr("The survey could not run"),
                     m_survey.problem().isEmpty()
                         ? tr("The chain runs on a sample of the open clips, and nothing is written.")
                         : m_survey.problem());
    setCurrentIndex(m_survey.draws().empty() && !m_survey.running() ? 0 : 1);
    if (currentIndex() == 0)
        return;
    const bool stale = m_survey.job().chain != m_document.chain();
    m_summary->setText(
        stale ? tr("The chain has changed since this survey.")
              : tr("%1 from %2")
                    .arg(countText(std::int64_t(m_survey.draws().size()), tr("%1 draw"), tr("%1 draws")),
                         countText(std::int64_t(m_survey.job().clips.size()), tr("%1 clip"), tr("%1 clips"))));
    setTone(m_summary, stale ? Tone::Warning : Tone::Muted);
    m_startOrStop->setText(m_survey.running() ? tr("Stop") : tr("Survey again"));
    showFindings();
    listMeasures();
    drawFirings();
    m_spread->restart();
    m_spread->xAxis->setTicker(QSharedPointer<QCPAxisTicker>::create());
    if (const QStringList value = m_measure->currentData().toStringList(); value.size() == 2)
        drawValues(value[0].toULongLong(), value[1].toStdString());
    else
        drawBeforeAndAfter(m_measure->currentIndex());
    m_firings->replot(QCustomPlot::rpQueuedReplot);
    m_spread->replot(QCustomPlot::rpQueuedReplot);
}

void SurveyPanel::showFindings() {
    m_findings->clear();
    for (const SurveyFinding& finding : m_survey.findings()) {
        auto* item = new QListWidgetItem(icon(Glyph::Warning), findingText(finding, m_document), m_findings);
        item->setToolTip(plainTip(item->text()));
    }
    if (m_survey.running())
        m_findings->addItem(tr("Surveying…"));
    else if (m_survey.findings().empty())
        new QListWidgetItem(icon(Glyph::Check), tr("No output clips or is near silent, and every step fires."),
                            m_findings);
}

void SurveyPanel::listMeasures() {
    std::map<std::pair<std::size_t, std::string>, QString> drawn;
    for (const SurveyDraw& draw : m_survey.draws()) {
        for (std::size_t index = 0; index < draw.record.steps.size(); ++index) {
            const StepRecord& step = draw.record.steps[index];
            for (const DrawnValue& value : step.values) {
                if (const auto [entry, isNew] = drawn.try_emplace({index, value.name}); isNew)
                    entry->second = m_document.title(step.id) + ": " +
                                    drawnLabel(*catalogue().find(step.type), value.name).toLower();
            }
        }
    }
    const QString chosen = m_measure->currentText();
    while (m_measure->count() > MeasureCount)
        m_measure->removeItem(MeasureCount);
    for (const auto& [place, title] : drawn)
        m_measure->addItem(title, QStringList{QString::number(place.first), text(place.second)});
    m_measure->setCurrentIndex(std::max(m_measure->findText(chosen), 0));
    m_measure->view()->setMinimumWidth(m_measure->view()->sizeHintForColumn(0) + 20);
}

void SurveyPanel::drawFirings() {
    m_firings->restart();
    QStringList names;
    QStringList ids;
    forEachStep(m_survey.job().chain.root, [&](const Step& step, int) {
        const auto index = std::size_t(names.size());
        const auto fired = std::ranges::count_if(m_survey.draws(), [index](const SurveyDraw& draw) {
            return index < draw.record.steps.size() && draw.record.steps[index].applied;
        });
        const double percent = 100.0 * double(fired) / double(std::max<std::size_t>(m_survey.draws().size(), 1));
        const QColor colour = theme().step(m_document.colourIndex(step.id));
        m_firings->addBar(double(index), percent, colour, tr("%1%").arg(std::lround(percent)))->setName(text(step.id));
        names << m_document.title(step.id);
        ids << text(step.id);
    });
    m_firings->setRows(names);
    m_firings->xAxis->setRange(0, 145);
    m_firings->setHeading(tr("Fired"), {{tr("Share of draws")}});
    m_firings->setMinimumHeight(int(names.size() + 3) * (QFontMetrics(smallFont()).height() - 1));
    m_firings->clickedAt = [this, ids](QPoint place) {
        m_document.select(ids.value(std::lround(m_firings->yAxis->pixelToCoord(place.y()))).toStdString());
    };
}

void SurveyPanel::drawBeforeAndAfter(int measure) {
    const std::vector<SurveyDraw>& draws = m_survey.draws();
    const QString unit = measure == Loudness ? tr("LUFS") : measure == Peak ? tr("dB") : tr("s");
    const auto valueOf = [measure](const Levels& levels, double seconds) {
        return measure == Loudness ? levels.loudnessLufs : measure == Peak ? levels.peakDb : seconds;
    };
    std::array<QCPGraph*, 2> dots{m_spread->addGraph(), m_spread->addGraph()};
    QVector<double> before;
    QVector<double> after;
    QVector<int> indices;
    for (std::size_t index = 0; index < draws.size(); ++index) {
        const SurveyDraw& draw = draws[index];
        if (!draw.error.empty())
            continue;
        before << valueOf(draw.before, draw.secondsBefore);
        after << valueOf(draw.after, draw.secondsAfter);
        indices << int(index);
        dots[draw.after.clippedSamples > 0 ? 1 : 0]->addData(before.back(), after.back());
    }
    dots[0]->setScatterStyle({QCPScatterStyle::ssDisc, faded(theme().accent, 0.6), 4});
    dots[1]->setScatterStyle({QCPScatterStyle::ssCross, theme().danger, 6});
    for (QCPGraph* graph : dots)
        graph->setLineStyle(QCPGraph::lsNone);
    auto* unchanged = new QCPItemStraightLine(m_spread);
    unchanged->point1->setCoords(0, 0);
    unchanged->point2->setCoords(1, 1);
    unchanged->setPen(QPen(theme().muted, 1, Qt::DashLine));
    m_spread->xAxis->setRange(padded(before));
    m_spread->yAxis->setRange(padded(after));
    m_spread->setHeading(
        tr("%1 (%2): after, against before").arg(measure == Peak ? tr("Peak") : m_measure->currentText(), unit),
        {{tr("Unchanged"), theme().muted, Plot::Key::Mark::Dashes}, {tr("× clips")}, {tr("Click a dot to hear it")}});

    const auto dotAt = [=, this](QPoint place) {
        qsizetype nearest = -1;
        double leastPixels = 12;
        for (qsizetype dot = 0; dot < before.size(); ++dot) {
            const double pixels = std::hypot(m_spread->xAxis->coordToPixel(before[dot]) - place.x(),
                                             m_spread->yAxis->coordToPixel(after[dot]) - place.y());
            nearest = pixels < leastPixels ? dot : nearest;
            leastPixels = std::min(leastPixels, pixels);
        }
        return nearest;
    };
    m_spread->clickedAt = [=, this](QPoint place) { play(indices.value(dotAt(place), -1)); };
    m_spread->toolTipAt = [=, &draws](QPoint place) {
        const qsizetype dot = dotAt(place);
        if (dot < 0 || std::size_t(indices[dot]) >= draws.size())
            return QString();
        return nameOf(draws[std::size_t(indices[dot])]) + '\n' +
               tr("From %1 to %2 %3").arg(numberText(before[dot]), numberText(after[dot]), unit);
    };
}

void SurveyPanel::drawValues(std::size_t step, const std::string& name) {
    constexpr int numberBins = 20;
    const std::vector<SurveyDraw>& draws = m_survey.draws();
    std::multimap<Literal, int> values;
    const StepRecord* record = nullptr;
    for (std::size_t index = 0; index < draws.size(); ++index) {
        if (step >= draws[index].record.steps.size())
            continue;
        record = &draws[index].record.steps[step];
        for (const DrawnValue& value : record->values) {
            if (value.name == name)
                values.emplace(value.value, int(index));
        }
    }
    if (record == nullptr || values.empty())
        return;
    const Parameter* parameter = catalogue().find(record->type)->find(name);
    const double* low = std::get_if<double>(&values.begin()->first);
    const double* high = std::get_if<double>(&values.rbegin()->first);
    const bool numeric = low != nullptr && high != nullptr && *high > *low;
    const ShownUnit unit = parameter != nullptr ? shownUnitOf(*parameter) : ShownUnit();
    const double width = numeric ? unit.scale * (*high - *low) / numberBins : 1;

    struct Bin {
        int count = 0;
        int draw = -1;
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
    auto* bars = new QCPBars(m_spread->xAxis, m_spread->yAxis);
    for (const auto& [place, bin] : bins)
        bars->addData(place, bin.count);
    bars->setWidth(0.85 * width);
    bars->setPen(Qt::NoPen);
    bars->setBrush(theme().step(m_document.colourIndex(record->id)));
    bars->rescaleAxes();
    m_spread->yAxis->setRange(0, 1.05 * m_spread->yAxis->range().upper);
    if (!numeric) {
        if (bins.size() > 5)
            ticker->clear();
        m_spread->xAxis->setTicker(ticker);
    }
    m_spread->setHeading(m_measure->currentText() + (unit.symbol.empty() ? "" : " (" + text(unit.symbol) + ')'),
                         {{tr("Number of draws. Click a bar to hear one.")}});

    const auto binAt = [this, bins, width](QPoint place) {
        const double value = m_spread->xAxis->pixelToCoord(place.x());
        const auto found = bins.lower_bound(value - width / 2);
        return found != bins.end() && found->first <= value + width / 2 ? found->second : Bin();
    };
    m_spread->clickedAt = [=, this](QPoint place) { play(binAt(place).draw); };
    m_spread->toolTipAt = [=](QPoint place) {
        const Bin bin = binAt(place);
        return bin.count > 0 ? bin.value + '\n' + countText(bin.count, tr("%1 draw"), tr("%1 draws")) : QString();
    };
}

} // namespace sonoloom::ui
