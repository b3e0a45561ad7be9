#include "ui/judge/reference_panel.h"

#include "core/measure/findings.h"
#include "ui/judge/judge_dialogs.h"
#include "ui/judge/set_plots.h"
#include "ui/look/theme.h"

#include <QComboBox>
#include <QFileDialog>
#include <QGridLayout>
#include <QMenu>
#include <QPushButton>

namespace sonoloom::ui {

ReferencePanel::ReferencePanel(SurveyController& survey, ChainDocument& document)
    : m_survey(survey), m_document(document), m_verdict(new MessageList(tr("Distance and findings"))),
      m_spectra(new Plot(tr("Mean spectra"))) {
    m_reference = button(tr("Reference"), {}, [] {});
    auto* menu = new QMenu(m_reference);
    menu->addAction(tr("Choose a folder…"), this, [this] { chooseReference(true); });
    menu->addAction(tr("Choose a list or a file…"), this, [this] { chooseReference(false); });
    menu->addAction(tr("Use no reference"), this, [this] { m_survey.setReferencePath({}); });
    m_reference->setMenu(menu);
    m_measure = comboBox(tr("Histogram"), tr("What the first histogram shows."), {});
    for (std::size_t index = 0; index < setMeasures().size(); ++index)
        if (setMeasures()[index].shownValue != nullptr)
            m_measure->addItem(titleOf(setMeasures()[index]), int(index));
    m_compareOrStop = button(tr("Compare"), tr("Survey the chain, and compare its outputs with the reference."),
                             [this] { m_survey.running() ? m_survey.stop() : m_survey.start(); });
    m_fit = primary(button(tr("Fit…"), tr("Tune the chain's ranges and probabilities toward the reference."),
                           [this] { askToFit(); }));
    m_empty = new EmptyState({}, {},
                             {button(tr("Choose a folder…"), {}, [this] { chooseReference(true); }),
                              button(tr("Choose a list…"), {}, [this] { chooseReference(false); })});

    auto* grid = new QGridLayout;
    grid->setSpacing(2);
    for (int index = 0; Plot * &histogram : m_histograms) {
        histogram = new Plot(index == 0 ? tr("Histograms") : tr("Histograms %1").arg(index + 1));
        grid->addWidget(histogram, index / 2, index % 2);
        ++index;
    }
    header()->setLayout(row({m_status, m_measure, m_reference, m_compareOrStop, m_fit}));
    addWidget(m_empty);
    addWidget(widgetOf(row({{m_verdict, 6}, {m_spectra, 6}, {grid, 6}}, 4)));

    auto* throttle = new RefreshThrottle(this, 150, [this] { refresh(); });
    connect(&survey, &SurveyController::changed, throttle, &RefreshThrottle::request);
    connect(&document, &ChainDocument::changed, throttle, &RefreshThrottle::request);
    connect(m_measure, &QComboBox::activated, this, [this] { showMeasure(m_measure->currentData().toULongLong()); });
    refresh();
}

void ReferencePanel::resizeEvent(QResizeEvent* event) {
    constexpr int leastForTwoRows = 230;
    JudgePage::resizeEvent(event);
    const bool isTall = height() >= leastForTwoRows;
    for (Plot* histogram : std::span(m_histograms).subspan(1))
        histogram->setVisible(isTall);
    qobject_cast<QBoxLayout*>(widget(1)->layout())->setStretch(2, isTall ? 10 : 6);
}

void ReferencePanel::chooseReference(bool isFolder) {
    const QString title = tr("Choose real recordings as the reference");
    const QString start = pathText(m_survey.referencePath().parent_path());
    const QString name = isFolder ? QFileDialog::getExistingDirectory(this, title, start)
                                  : QFileDialog::getOpenFileName(this, title, start);
    if (name.isEmpty())
        return;
    m_followsLargest = true;
    m_survey.setReferencePath(pathFrom(name));
    m_survey.start();
}

void ReferencePanel::askToFit() {
    if (const std::optional<std::vector<std::string>> locks = askLocks(this, m_document, m_survey.locks()))
        m_survey.startFit(*locks);
}

void ReferencePanel::refresh() {
    const Survey& survey = m_survey.survey();
    const bool hasPath = !m_survey.referencePath().empty();
    if (!hasPath)
        m_empty->setText(
            tr("Does it sound like your real data?"),
            tr("Choose about 100 real recordings. They need no transcripts, and may be of other speakers."));
    else if (m_survey.running())
        m_empty->setText(m_survey.task() == SurveyController::Task::Fit ? tr("Fitting…") : tr("Comparing…"), {});
    else if (!m_survey.problem().isEmpty())
        m_empty->setText(tr("The clips could not be compared"), m_survey.problem());
    else if (survey.job.reference)
        m_empty->setText(tr("The chain gives no sound to compare"), tr("The Speech page says why."));
    else
        m_empty->setText(tr("The reference is %1").arg(shortPathText(m_survey.referencePath())),
                         tr("Compare shows how far the chain's outputs lie from it, and Fit brings them nearer."));
    for (QPushButton* choice : m_empty->findChildren<QPushButton*>())
        choice->setVisible(!hasPath || (!m_survey.running() && !m_survey.problem().isEmpty()));
    setCurrentIndex(survey.comparison ? 1 : 0);
    showControls();
    if (!survey.comparison)
        return;
    showVerdict();
    if (m_followsLargest) {
        const std::vector<double>& distances = survey.comparison->augmentedDistance.byMeasure;
        const auto distanceAt = [&](int entry) { return distances[m_measure->itemData(entry).toULongLong()]; };
        for (int entry = 0; entry < m_measure->count(); ++entry)
            if (distanceAt(entry) > distanceAt(m_measure->currentIndex()))
                m_measure->setCurrentIndex(entry);
    }
    // A fit reports its progress many times a second, and changes nothing that is drawn.
    if (!m_survey.running())
        drawPlots();
}

void ReferencePanel::showControls() {
    const Path& path = m_survey.referencePath();
    const bool hasResults = m_survey.survey().comparison.has_value();
    for (QWidget* control : std::initializer_list<QWidget*>{m_reference, m_compareOrStop, m_fit})
        control->setVisible(!path.empty());
    m_measure->setVisible(hasResults);
    m_reference->setToolTip(plainTip(shortPathText(path)));
    m_compareOrStop->setText(m_survey.running() ? tr("Stop") : tr("Compare"));
    m_fit->setEnabled(!m_survey.running());
    const bool isFitting = m_survey.task() == SurveyController::Task::Fit;
    const bool isStale = hasResults && m_survey.isStale() && !isFitting;
    m_status->setText(isFitting ? tr("Fitting… %1%").arg(int(100 * m_survey.fitShare()))
                      : isStale ? tr("The chain has changed.")
                                : pathText(path.filename()));
    setTone(m_status, isStale ? Tone::Warning : Tone::Muted);
}

void ReferencePanel::showVerdict() {
    using Mark = MessageList::Mark;
    const Survey& survey = m_survey.survey();
    const SetComparison& sets = survey.comparison.value();
    const auto distanceText = [](double distance) { return QString::number(distance, 'f', 2); };
    const std::optional<SurveyController::FitOutcome>& fit = m_survey.fitOutcome();
    m_verdict->restart();
    if (!m_survey.problem().isEmpty())
        m_verdict->add(Mark::Warning, m_survey.problem());
    const bool isNear =
        !m_survey.isStale() && std::ranges::none_of(survey.findings, isAboutReference, &SurveyFinding::kind);
    const QString distance = distanceText(sets.augmentedDistance.total);
    const std::size_t largest = sets.augmentedDistance.largest();
    m_verdict->add(isNear ? Mark::Good : Mark::None,
                   (fit ? tr("Distance %1 on fresh draws, from %2 before the fit.")
                              .arg(distance, distanceText(fit->distanceBefore))
                        : tr("Distance %1.").arg(distance)) +
                       tr(" The source has %1, and chance alone gives %2. The largest difference is in %3.")
                           .arg(distanceText(sets.sourceDistance.total),
                                distanceText(survey.job.reference->set.byChance().total),
                                text(setMeasures()[largest].label)),
                   [this, largest] { showMeasure(largest); });
    if (fit && fit->changes.empty())
        m_verdict->add(Mark::None, tr("No change brings the chain nearer."));
    for (std::size_t index = 0; fit && index < fit->changes.size(); ++index) {
        const FitChange& change = fit->changes[index];
        m_verdict->add(
            fit->isApplied[index] ? Mark::None : Mark::Warning,
            (fit->isApplied[index] ? tr("%1: %2, was %3") : tr("Not applied: %1: %2, was %3"))
                .arg(tunableTitle(change.tunable, m_document), text(formatTunable(change.tunable, change.after, true)),
                     text(formatTunable(change.tunable, change.before, true))),
            [this, id = change.tunable.stepId] { m_document.select(m_document.step(id) != nullptr ? id : ""); });
    }
    for (const SurveyFinding& finding : survey.findings) {
        const bool namesMeasure = finding.kind == SurveyFinding::Kind::DiffersFromReference ||
                                  finding.kind == SurveyFinding::Kind::CannotReach;
        if (isAboutReference(finding.kind) || finding.kind == SurveyFinding::Kind::Fails ||
            (fit && finding.kind == SurveyFinding::Kind::Unintelligible))
            m_verdict->add(Mark::Warning, findingText(finding, survey, m_document),
                           [this, measure = namesMeasure ? finding.measure : largest] { showMeasure(measure); });
    }
}

void ReferencePanel::showMeasure(std::size_t measure) {
    if (const int entry = m_measure->findData(int(measure)); entry >= 0 && m_survey.survey().comparison) {
        m_followsLargest = false;
        m_measure->setCurrentIndex(entry);
        drawPlots();
    }
}

std::vector<PlottedSet> ReferencePanel::plottedSets() {
    const Survey& survey = m_survey.survey();
    std::vector<PlottedSet> sets{
        {tr("Source"), theme().muted}, {tr("Augmented"), theme().accent}, {tr("Reference"), theme().warning}};
    const auto chain = std::make_shared<const Chain>(survey.job.chain);
    const auto asItIs = [this, seed = survey.job.seed](const ClipRef& clip, const QString& title) {
        return [=, this] { emit versionChosen(clip, Chain(), clip.identity(seed, 0), title); };
    };
    for (const SurveyDraw& draw : survey.draws) {
        const ClipIdentity& identity = draw.record.identity;
        if (draw.isFirstOfClip && draw.before.spectral)
            sets[0].clips.push_back(
                {&draw.before, text(draw.clip.key), asItIs(draw.clip, tr("a source clip, without the chain"))});
        if (draw.after.spectral)
            sets[1].clips.push_back({&draw.after, nameOf(draw), [this, chain, identity, clip = draw.clip] {
                                         emit drawChosen(clip, *chain, identity);
                                     }});
    }
    const Reference& reference = *survey.job.reference;
    for (std::size_t index = 0; index < reference.clips.size(); ++index)
        sets[2].clips.push_back({&reference.set.clips()[index], text(reference.clips[index].key),
                                 asItIs(reference.clips[index], tr("a clip of the reference, without the chain"))});
    return sets;
}

void ReferencePanel::drawPlots() {
    const std::vector<PlottedSet> sets = plottedSets();
    drawSpectra(*m_spectra, sets);
    const SetMeasure& chosen = setMeasures()[m_measure->currentData().toULongLong()];
    drawHistograms(*m_histograms[0], sets, chosen);
    std::size_t next = 1;
    for (const std::string_view name : {"lufs", "bandwidth_hz", "snr_db", "clipped_percent"})
        if (name != chosen.name && next < m_histograms.size())
            drawHistograms(*m_histograms[next++], sets, *std::ranges::find(setMeasures(), name, &SetMeasure::name));
}

} // namespace sonoloom::ui
