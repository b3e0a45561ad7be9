#include "ui/judge/survey_panel.h"

#include "core/chain/step_walk.h"
#include "core/measure/findings.h"
#include "core/measure/speech_loss.h"
#include "core/measure/statistics.h"
#include "ui/judge/plot_targets.h"
#include "ui/judge/survey_plots.h"
#include "ui/look/theme.h"

#include <QComboBox>
#include <QFontMetrics>
#include <QPushButton>
#include <QScrollArea>

namespace sonoloom::ui {
namespace {

// The entries of the menu that are there for every chain: speech, and then each SurveyPlot::Measure.
constexpr int fixedMeasureCount = 4;

// What the other entries hold.
QStringList entryOf(std::size_t step, const std::string& name, bool showsSpeech) {
    return {QString::number(step), text(name), showsSpeech ? "speech" : ""};
}

} // namespace

SurveyPanel::SurveyPanel(SurveyController& survey, ChainDocument& document)
    : m_survey(survey), m_document(document), m_findings(new MessageList(tr("Findings"))),
      m_firings(new Plot(tr("How often each step fired"))), m_spread(new Plot(tr("Distribution"))) {
    m_measure = comboBox(tr("Measure"), tr("What the right-hand graph shows."),
                         {tr("ESTOI and SI-SDR"), tr("Loudness"), tr("Peak and clipping"), tr("Duration")});
    m_measure->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    m_measure->setMinimumContentsLength(11);
    QSizePolicy policy = m_measure->sizePolicy();
    policy.setRetainSizeWhenHidden(true);
    m_measure->setSizePolicy(policy);
    QComboBox* size =
        comboBox(tr("Survey size"), tr("How many outputs to make. Few clips give several copies each."), {}, true);
    for (const int draws : {50, usualSurveyDraws, 1000})
        size->addItem(tr("%1 draws").arg(countText(draws)), draws);
    size->setCurrentIndex(size->findData(survey.drawCount()));
    QComboBox* content = comboBox(tr("Speech in the clips"),
                                  tr("Only speech can be lost. Whispers and very noisy speech may not be found."),
                                  {tr("Find speech"), tr("All speech"), tr("No speech")}, true);
    m_startOrStop = button(tr("Survey again"), {}, [this] { m_survey.running() ? m_survey.stop() : m_survey.start(); });
    m_empty = new EmptyState({}, {}, {primary(button(tr("Survey the clips"), {}, [this] { m_survey.start(); }))});

    // The names of measures are long, so their menu gets all the room that the header has left.
    header()->setLayout(row({{m_measure, 1}, content, size}, 2));
    addWidget(m_empty);
    QLayout* findings = column({{m_findings, 1}, row({m_summary, m_startOrStop})}, 2);
    addWidget(widgetOf(row({{findings, 7}, {scrolling(m_firings), 5}, {m_spread, 7}}, 4)));

    auto* throttle = new RefreshThrottle(this, 120, [this] { refresh(); });
    connect(&survey, &SurveyController::changed, throttle, &RefreshThrottle::request);
    connect(&document, &ChainDocument::changed, throttle, &RefreshThrottle::request);
    connect(m_measure, &QComboBox::activated, throttle, &RefreshThrottle::request);
    connect(content, &QComboBox::activated, this, [this](int choice) {
        m_survey.setIsSpeech(choice == 0 ? std::nullopt : std::optional(choice == 1));
        if (currentIndex() == 1)
            m_survey.start();
    });
    connect(size, &QComboBox::activated, this, [this, size] { m_survey.setDrawCount(size->currentData().toInt()); });
    refresh();
}

void SurveyPanel::play(const SurveyDraw& draw) {
    emit drawChosen(draw.clip, m_survey.survey().job.chain, draw.record.identity);
}

void SurveyPanel::refresh() {
    m_empty->setText(m_survey.problem().isEmpty() ? tr("Does the chain break the speech?")
                                                  : tr("The survey could not run"),
                     m_survey.problem().isEmpty()
                         ? tr("The chain runs on a sample of the open clips, and each output is measured against its "
                              "input. Nothing is written.")
                         : m_survey.problem());
    const bool hasResults = !m_survey.survey().draws.empty() || m_survey.running();
    setCurrentIndex(hasResults ? 1 : 0);
    m_measure->setVisible(hasResults);
    if (!hasResults)
        return;
    m_startOrStop->setText(m_survey.running() ? tr("Stop") : tr("Survey again"));
    showSummary();
    showFindings();
    listMeasures();
    drawFirings();
    m_firings->replot(QCustomPlot::rpQueuedReplot);
    drawSpread();
}

void SurveyPanel::showSummary() {
    const Survey& survey = m_survey.survey();
    m_summary->setText(m_survey.isStale()
                           ? tr("The chain has changed.")
                           : tr("%1 from %2")
                                 .arg(countText(std::ssize(survey.draws), tr("%1 draw"), tr("%1 draws")),
                                      countText(std::ssize(survey.job.clips), tr("%1 clip"), tr("%1 clips"))));
    setTone(m_summary, m_survey.isStale() ? Tone::Warning : Tone::Muted);
}

void SurveyPanel::showFindings() {
    using Mark = MessageList::Mark;
    const Survey& survey = m_survey.survey();
    m_findings->restart();
    if (m_survey.task() == SurveyController::Task::Survey)
        return m_findings->add(Mark::None, tr("Surveying…"));
    bool losesSpeech = false;
    for (const SurveyFinding& finding : survey.findings) {
        if (isAboutReference(finding.kind))
            continue;
        losesSpeech = losesSpeech || finding.kind == SurveyFinding::Kind::Unintelligible;
        const bool isHeard = finding.worstDraw >= 0 && finding.kind != SurveyFinding::Kind::Fails &&
                             finding.kind != SurveyFinding::Kind::MostlyOneFile;
        m_findings->add(Mark::Warning,
                        findingText(finding, survey, m_document) + (isHeard ? tr(" Click to hear the worst.") : ""),
                        [this, finding] { follow(finding); });
    }
    if (m_survey.wasStopped())
        return m_findings->add(Mark::None, tr("The survey was stopped before its end."));
    const bool isClear = m_findings->count() == 0;
    std::vector<double> estois;
    for (const std::optional<double>& estoi : estoiOfSpeech(survey.draws))
        if (estoi)
            estois.push_back(*estoi);
    std::ranges::sort(estois);
    if (estois.empty())
        m_findings->add(Mark::None, tr("No speech of 0.4 s or more was found, so its loss is not judged."));
    else if (!losesSpeech && isClear)
        m_findings->add(Mark::Good, tr("The speech survives: ESTOI is at least %1, and %2 in the median draw.")
                                        .arg(estois.front(), 0, 'f', 2)
                                        .arg(quantileOfSorted(estois, 0.5), 0, 'f', 2));
    if (isClear)
        m_findings->add(Mark::Good, tr("No output clips or is near silent, and every step fires."));
}

void SurveyPanel::follow(const SurveyFinding& finding) {
    const std::vector<SurveyDraw>& draws = m_survey.survey().draws;
    if (finding.worstDraw >= std::ssize(draws))
        return;
    if (finding.worstDraw >= 0)
        play(draws[std::size_t(finding.worstDraw)]);
    if (!finding.stepId.empty())
        m_document.select(finding.stepId);
    if (finding.causes.empty())
        return;
    const SpeechLossCause& cause = finding.causes.front();
    const std::vector<StepRecord>& steps = draws[std::size_t(finding.worstDraw)].record.steps;
    const auto step = std::size_t(std::ranges::find(steps, cause.stepId, &StepRecord::id) - steps.begin());
    m_measure->setCurrentIndex(std::max(m_measure->findData(entryOf(step, cause.parameter, true)), 0));
    drawSpread();
}

void SurveyPanel::listMeasures() {
    struct Drawn {
        QString title;
        Literal first;
        bool isNumberThatVaries = false;
    };
    std::map<std::pair<std::size_t, std::string>, Drawn> drawn;
    for (const SurveyDraw& draw : m_survey.survey().draws) {
        for (std::size_t index = 0; index < draw.record.steps.size(); ++index) {
            const StepRecord& step = draw.record.steps[index];
            const Schema& schema = *schemaOfType(step.type);
            for (const DrawnValue& value : step.values) {
                const auto [entry, isNew] = drawn.try_emplace({index, value.name});
                if (isNew)
                    entry->second = {m_document.title(step.id) + ": " + drawnLabel(schema, value.name).toLower(),
                                     value.value};
                else if (value.value != entry->second.first && std::holds_alternative<double>(value.value))
                    entry->second.isNumberThatVaries = schema.find(value.name) != nullptr;
            }
        }
    }
    const QString chosen = m_measure->currentText();
    while (m_measure->count() > fixedMeasureCount)
        m_measure->removeItem(fixedMeasureCount);
    for (const auto& [place, value] : drawn)
        if (value.isNumberThatVaries)
            m_measure->addItem(tr("ESTOI against %1").arg(value.title), entryOf(place.first, place.second, true));
    for (const auto& [place, value] : drawn)
        m_measure->addItem(value.title, entryOf(place.first, place.second, false));
    m_measure->setCurrentIndex(std::max(m_measure->findText(chosen), 0));
    fitPopupToEntries(m_measure);
}

void SurveyPanel::drawFirings() {
    m_firings->restart();
    QStringList names;
    QStringList ids;
    forEachStep(m_survey.survey().job.chain.root, [&](const Step& step, int) {
        const auto index = std::size_t(names.size());
        const auto fired = std::ranges::count_if(m_survey.survey().draws, [index](const SurveyDraw& draw) {
            return index < draw.record.steps.size() && draw.record.steps[index].applied;
        });
        const double percent = 100.0 * double(fired) / double(std::max<std::size_t>(m_survey.survey().draws.size(), 1));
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

void SurveyPanel::drawSpread() {
    const std::vector<SurveyDraw>& draws = m_survey.survey().draws;
    restartWithNumbers(*m_spread);
    const SurveyPlot graph{*m_spread, draws, [this](const SurveyDraw& draw) { play(draw); }};
    const QStringList entry = m_measure->currentData().toStringList();
    if (entry.empty())
        return m_measure->currentIndex() == 0
                   ? graph.drawSpeech(nullptr)
                   : graph.drawBeforeAndAfter(SurveyPlot::Measure(m_measure->currentIndex() - 1));
    DrawnPlace value{entry[0].toULongLong(), exactBytes(entry[1])};
    const auto ran =
        std::ranges::find_if(draws, [&](const SurveyDraw& draw) { return value.step < draw.record.steps.size(); });
    if (ran == draws.end())
        return;
    const std::string& id = ran->record.steps[value.step].id;
    value.title = m_measure->itemText(m_measure->findData(entryOf(value.step, value.name, false)));
    value.label = drawnLabel(*schemaOfType(ran->record.steps[value.step].type), value.name).toLower();
    value.colour = theme().step(m_document.colourIndex(id));
    entry[2].isEmpty() ? graph.drawHistogram(value) : graph.drawSpeech(&value);
}

} // namespace sonoloom::ui
