#include "ui/judge/model_panel.h"

#include "core/base/error.h"
#include "core/base/text_file.h"
#include "core/measure/evaluate/results_folder.h"
#include "core/measure/evaluate/tables.h"
#include "ui/commands/dialogs.h"
#include "ui/judge/answer_list.h"
#include "ui/judge/judge_dialogs.h"
#include "ui/judge/plot_targets.h"
#include "ui/judge/sweep_form.h"
#include "ui/look/theme.h"

#include <QComboBox>
#include <QDir>
#include <QFileDialog>
#include <QPen>
#include <QPushButton>
#include <QScrollBar>
#include <QSharedPointer>
#include <QToolButton>

namespace sonoloom::ui {
namespace {

// Keeps the choice, and leaves a menu that is open alone unless its entries change.
void setEntries(QComboBox* box, const QStringList& entries) {
    QStringList present;
    for (int index = 0; index < box->count(); ++index)
        present << box->itemText(index);
    box->setVisible(entries.size() > 1);
    if (present == entries)
        return;
    const int chosen = present.size() == entries.size() ? box->currentIndex() : 0;
    box->clear();
    box->addItems(entries);
    box->setCurrentIndex(chosen);
}

// The cause comes first, and a traceback ends with its error.
QString withoutMiddle(const QString& words) {
    return words.size() > 500 ? words.left(150) + " … " + words.right(300) : words;
}

std::pair<const Step*, const Parameter*> sweptBy(const Condition& condition) {
    const std::size_t dot = condition.sweep.rfind('.');
    const Step* step = dot != std::string::npos ? findStep(condition.chain, condition.sweep.substr(0, dot)) : nullptr;
    return {step, step != nullptr ? step->schema->find(condition.sweep.substr(dot + 1)) : nullptr};
}

QString sweepTitle(const Condition& condition) {
    const auto [step, parameter] = sweptBy(condition);
    return parameter != nullptr ? text(step->schema->label) + ": " + text(parameter->label)
                                : ModelPanel::tr("The chain");
}

} // namespace

ModelPanel::ModelPanel(EvaluationController& evaluation, const ChainDocument& document)
    : m_evaluation(evaluation), m_form(new SweepForm(document)), m_plot(new Plot(tr("Scores"))),
      m_answers(new AnswerList([this](std::size_t clip) { play(clip); })) {
    QPushButton* scorers = button(tr("Scorers…"), tr("The programs that run your models."), [this] { editScorers(); });
    m_runOrStop = primary(button(tr("Run"), {}, [this] { m_evaluation.running() ? m_evaluation.stop() : run(); }));
    m_resume =
        primary(button(tr("Resume"), tr("Score what is missing or has failed."), [this] { m_evaluation.resume(); }));
    m_export = toolButton(Glyph::Export, tr("Export the results"), [this] { askToExport(); });
    m_empty = new EmptyState({}, {});
    m_seriesChoice = comboBox(tr("Sweep on show"), {}, {}, true);
    m_metricChoice = comboBox(tr("Score on show"), {}, {}, true);
    m_result->setAccessibleName(tr("Chosen score"));
    m_result->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);

    header()->setLayout(row({{m_form, 1}, scorers, m_runOrStop, m_resume}, 4));
    addWidget(m_empty);
    QLayout* results = row({{m_plot, 6}, {column({m_result, {m_answers, 1}}, 2, {0, 2, 0, 0}), 5}}, 8);
    QWidget* body = widgetOf(column({{results, 1}, row({m_seriesChoice, m_metricChoice, m_status, m_export}, 4)}));
    body->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    addWidget(body);

    auto* throttle = new RefreshThrottle(this, 400, [this] { refresh(); });
    connect(&evaluation, &EvaluationController::changed, throttle, &RefreshThrottle::request);
    connect(&document, &ChainDocument::changed, throttle, &RefreshThrottle::request);
    connect(m_form, &SweepForm::submitted, this, [this] {
        if (!m_evaluation.running())
            run();
    });
    connect(m_seriesChoice, &QComboBox::activated, this, [this] {
        m_chosen.reset();
        refresh();
    });
    connect(m_metricChoice, &QComboBox::activated, this, &ModelPanel::refresh);
    refresh();
}

void ModelPanel::run() {
    try {
        m_evaluation.start(m_form->request());
    } catch (const UsageError& error) {
        emit m_evaluation.informed(diagnosticText(error.diagnostic()));
    }
    m_chosen.reset();
    refresh();
}

void ModelPanel::askToExport() {
    const QString name = QFileDialog::getExistingDirectory(this, tr("Export the results to a folder"));
    if (name.isEmpty())
        return;
    if (QDir(name).exists(ResultsFolder::resultsName) &&
        ask(this, tr("That folder holds other results."),
            tr("Their tables and chart will be replaced, and their rows moved to %1.")
                .arg(ResultsFolder::supersededName),
            {tr("Replace them")}) < 0)
        return;
    m_evaluation.exportTo(pathFrom(name));
}

void ModelPanel::editScorers() {
    if (std::optional<std::vector<Scorer>> scorers = askScorers(this, m_evaluation.scorers()))
        m_evaluation.setScorers(std::move(*scorers));
}

void ModelPanel::refresh() {
    const Evaluation& evaluation = m_evaluation.evaluation();
    const bool resumes = m_evaluation.canResume() && m_evaluation.rowsDone() > 0;
    m_resume->setVisible(resumes);
    m_runOrStop->setText(m_evaluation.running() ? tr("Stop") : resumes ? tr("Run anew") : tr("Run"));
    setCurrentIndex(m_evaluation.rowsDone() > 0 ? 1 : 0);
    if (currentIndex() == 0)
        return showEmptyState();
    m_summary = summarise(evaluation);

    const QString progress =
        tr("%1 of %2 scored").arg(countText(m_evaluation.rowsDone()), countText(std::ssize(evaluation.rows)));
    const bool isWhole = m_evaluation.rowsDone() == std::ssize(evaluation.rows);
    QStringList troubles = m_evaluation.notes();
    if (const std::int64_t failed = m_evaluation.rowsFailed(); failed > 0)
        troubles.prepend(countText(failed, tr("%1 answer failed: click ×."), tr("%1 answers failed: click a ×.")));
    if (m_evaluation.isStale())
        troubles.prepend(tr("The chain has changed."));
    troubles.prepend(m_evaluation.problem());
    const QString trouble = troubles.join(' ').trimmed();
    m_status->setText(!trouble.isEmpty() ? (isWhole ? "" : progress + ". ") + trouble
                      : isWhole          ? countText(std::ssize(evaluation.clips), tr("%1 clip"), tr("%1 clips"))
                                         : progress);
    setTone(m_status, trouble.isEmpty() ? Tone::Muted : Tone::Warning);
    listChoices();
    drawSweep();
    showChosen();
}

void ModelPanel::showEmptyState() {
    QStringList commands;
    for (const Scorer& scorer : m_evaluation.scorers())
        commands << text(scorer.name) + ": " + text(scorer.command);
    if (m_evaluation.running())
        m_empty->setText(tr("Waiting for the first answer…"), tr("A model may take a while to load."));
    else if (!m_evaluation.problem().isEmpty())
        m_empty->setText(tr("The sweep could not run"), withoutMiddle(m_evaluation.problem()));
    else
        m_empty->setText(tr("Where does your model fail?"),
                         commands.empty() ? tr("Name it under Scorers, choose what to sweep, and press Run. Without a "
                                               "scorer, the sweep shows ESTOI.")
                                          : tr("Run starts these commands:") + '\n' + commands.join('\n'));
}

void ModelPanel::listChoices() {
    const Evaluation& evaluation = m_evaluation.evaluation();
    m_series = seriesOf(evaluation.conditions);
    QStringList labels;
    for (const Metric& metric : m_summary.metrics)
        labels << text(metric.label);
    setEntries(m_metricChoice, labels);
    fitPopupToEntries(m_metricChoice);
    // So the menu is the overview of a suite.
    QStringList titles;
    for (const SweepSeries& series : m_series)
        titles << sweepTitle(evaluation.conditions[series.conditions.back()]) +
                      (m_evaluation.running() ? "" : worstScoreIn(series));
    setEntries(m_seriesChoice, titles);
    fitPopupToEntries(m_seriesChoice);
}

QString ModelPanel::worstScoreIn(const SweepSeries& series) const {
    std::vector<double> values;
    for (const std::size_t condition : std::span(series.conditions).subspan(1))
        for (const Summary::Cell& cell : m_summary.cells[condition])
            if (shownMetric() != nullptr && cell.estimates[std::size_t(m_metricChoice->currentIndex())])
                values.push_back(cell.estimates[std::size_t(m_metricChoice->currentIndex())]->value);
    if (values.empty())
        return {};
    const Metric& metric = *shownMetric();
    return tr(" · at worst %1")
        .arg(text(metric.format(metric.countsErrors() ? std::ranges::max(values) : std::ranges::min(values))));
}

const Metric* ModelPanel::shownMetric() const {
    return m_summary.metrics.empty() ? nullptr : &m_summary.metrics[std::size_t(m_metricChoice->currentIndex())];
}

QString ModelPanel::valueOf(const Condition& condition) const {
    const auto [step, parameter] = sweptBy(condition);
    if (parameter == nullptr)
        return condition.name == "clean" ? tr("Clean") : tr("Augmented");
    return valueText(parameter, step->setting(parameter->name).values.front());
}

// Above the scores. Returns the first place that has any.
std::optional<RowPlace> ModelPanel::markFailures(const SweepSeries& series, std::vector<PlotTarget>& targets) {
    const std::vector<std::string>& scorers = m_evaluation.evaluation().scorers;
    const QCPRange scores = m_plot->yAxis->range();
    QCPGraph* crosses = m_plot->addGraph();
    crosses->setLineStyle(QCPGraph::lsNone);
    crosses->setScatterStyle({QCPScatterStyle::ssCross, QPen(theme().danger, 2), Qt::NoBrush, 8});
    std::optional<RowPlace> first;
    for (std::size_t index = 0; index < series.conditions.size(); ++index) {
        for (RowPlace place{.condition = series.conditions[index]}; place.scorer < scorers.size(); ++place.scorer) {
            const std::int64_t failed = m_summary.cells[place.condition][place.scorer].failed;
            if (failed == 0)
                continue;
            const QPointF point(double(index) + 0.2 * (double(place.scorer) - double(scorers.size() - 1) / 2),
                                scores.upper + 0.05 * scores.size());
            crosses->addData(point.x(), point.y());
            targets.push_back({point, 0,
                               text(printable(scorers[place.scorer])) + '\n' +
                                   countText(failed, tr("%1 clip failed"), tr("%1 clips failed")),
                               [this, place] { choose(place); }});
            first = first.value_or(place);
        }
    }
    if (first)
        m_plot->yAxis->setRangeUpper(scores.upper + 0.13 * scores.size());
    return first;
}

void ModelPanel::drawSweep() {
    const Evaluation& evaluation = m_evaluation.evaluation();
    const SweepSeries& series = m_series[std::size_t(m_seriesChoice->currentIndex())];
    const Metric* metric = shownMetric();
    const double scale = metric != nullptr && metric->isShare ? 100 : 1;
    const bool isLowerWorse = metric == nullptr || !metric->countsErrors();
    restartWithNumbers(*m_plot);
    QList<Plot::Key> keys;
    std::vector<PlotTarget> targets;
    std::vector<double> ends{0};
    std::pair<double, RowPlace> worst{-HUGE_VAL, {.condition = series.conditions.back()}};
    const auto scorers = double(evaluation.scorers.size());
    for (std::size_t scorer = 0; scorer < evaluation.scorers.size() && metric != nullptr; ++scorer) {
        const QColor colour = scorer == 0 ? theme().accent : theme().step(int(scorer));
        keys.append({text(printable(evaluation.scorers[scorer])), colour});
        QCPGraph* graph = m_plot->addGraph();
        graph->setLineStyle(QCPGraph::lsNone);
        graph->setScatterStyle({QCPScatterStyle::ssDisc, colour, 7});
        QCPGraph* line = m_plot->addGraph();
        line->setPen(QPen(colour, 1.5));
        auto* bars = new QCPErrorBars(m_plot->xAxis, m_plot->yAxis);
        bars->setDataPlottable(graph);
        bars->setPen(QPen(colour));
        for (std::size_t index = 0; index < series.conditions.size(); ++index) {
            const RowPlace place{.condition = series.conditions[index], .scorer = scorer};
            const std::optional<Estimate>& estimate =
                m_summary.cells[place.condition][scorer].estimates[std::size_t(m_metricChoice->currentIndex())];
            const double across = double(index) + 0.08 * (double(scorer) - (scorers - 1) / 2);
            if (!estimate) {
                line->addData(across, qQNaN());
                continue;
            }
            const Interval interval = estimate->interval.value_or(Interval{estimate->value, estimate->value});
            const QPointF point(across, scale * estimate->value);
            graph->addData(point.x(), point.y());
            // A line would suggest an order, which only the swept numbers have.
            if (sonoloom::parseNumber(evaluation.conditions[place.condition].value))
                line->addData(point.x(), point.y());
            bars->addData(point.y() - scale * interval.low, scale * interval.high - point.y());
            // With few clips an interval may be many times as long as the values are far apart.
            ends.insert(ends.end(), {point.y(), scale * interval.low,
                                     scale * (metric->isShare ? std::min(interval.high, 1.0) : interval.high)});
            targets.push_back({point, 0, keys.back().words + '\n' + text(formatEstimate(*metric, *estimate)),
                               [this, place] { choose(place); }});
            if (const double badness = isLowerWorse ? -point.y() : point.y(); index > 0 && badness > worst.first)
                worst = {badness, place};
        }
    }
    m_plot->yAxis->setRange(paddedRange(ends));
    if (const std::optional<RowPlace> failed = markFailures(series, targets))
        worst.second = *failed;
    m_shown = m_chosen && m_chosen->scorer < evaluation.scorers.size() ? *m_chosen : worst.second;
    auto ticker = QSharedPointer<QCPAxisTickerText>::create();
    for (std::size_t index = 0; index < series.conditions.size(); ++index) {
        const int room = std::max(m_plot->width() / int(series.conditions.size()) - 10, 24);
        ticker->addTick(double(index), QFontMetrics(smallFont())
                                           .elidedText(valueOf(evaluation.conditions[series.conditions[index]]),
                                                       Qt::ElideRight, room));
        if (series.conditions[index] != m_shown.condition)
            continue;
        auto* mark = new QCPItemRect(m_plot);
        mark->topLeft->setTypeY(QCPItemPosition::ptAxisRectRatio);
        mark->bottomRight->setTypeY(QCPItemPosition::ptAxisRectRatio);
        mark->topLeft->setCoords(double(index) - 0.3, 0);
        mark->bottomRight->setCoords(double(index) + 0.3, 1);
        mark->setPen(Qt::NoPen);
        mark->setBrush(faded(theme().text, 0.07));
    }
    m_plot->xAxis->setTicker(ticker);
    m_plot->xAxis->setRange(-0.5, double(series.conditions.size()) - 0.5);
    keys.append({tr("95% intervals. Click a dot to hear its worst clip.")});
    const QString what = metric == nullptr ? tr("No score yet") : text(metric->label) + (metric->isShare ? " (%)" : "");
    m_plot->setHeading(what + " · " + sweepTitle(evaluation.conditions[series.conditions.back()]), keys);
    setTargets(*m_plot, std::move(targets));
}

void ModelPanel::showChosen() {
    const Evaluation& evaluation = m_evaluation.evaluation();
    const Metric* metric = shownMetric();
    const Summary::Cell& cell = m_summary.cells[m_shown.condition][m_shown.scorer];
    const auto nameAt = [&](std::size_t scorer) { return text(printable(evaluation.scorers[scorer])); };
    QString words = tr("%1 at %2").arg(nameAt(m_shown.scorer), valueOf(evaluation.conditions[m_shown.condition]));
    if (metric != nullptr)
        if (const std::optional<Estimate>& estimate = cell.estimates[std::size_t(m_metricChoice->currentIndex())])
            words += ": " + text(formatEstimate(*metric, *estimate));
    if (cell.failed > 0)
        words += tr("; %1 failed").arg(countText(cell.failed, tr("%1 clip"), tr("%1 clips")));
    for (const Summary::Comparison& pair : m_summary.comparisons) {
        if (pair.condition != m_shown.condition || (pair.first != m_shown.scorer && pair.second != m_shown.scorer))
            continue;
        const Metric& compared = m_summary.metrics[pair.metric];
        words += '\n' + tr("%1 minus %2%3: %4, %5")
                            .arg(nameAt(pair.first), nameAt(pair.second),
                                 &compared == metric ? "" : " (" + text(compared.label).toLower() + ')',
                                 text(formatEstimate(compared, pair.difference, true)),
                                 pair.isClear() ? tr("a clear difference") : tr("no clear difference"));
    }
    m_result->setText(words);
    m_answers->showAnswers(evaluation, m_shown, metric);
}

void ModelPanel::choose(RowPlace place) {
    m_chosen = place;
    refresh();
    m_answers->scrollToTop();
    m_answers->setCurrentRow(0);
    if (const std::optional<std::size_t> clip = m_answers->worstClip())
        play(*clip);
}

void ModelPanel::play(std::size_t clip) {
    const Evaluation& evaluation = m_evaluation.evaluation();
    if (clip >= evaluation.clips.size())
        return;
    m_chosen = m_shown;
    const Condition& condition = evaluation.conditions[m_shown.condition];
    const ClipRef& ref = evaluation.clips[clip].ref;
    emit versionChosen(
        ref, condition.chain, ref.identity(evaluation.seed, 0),
        m_shown.condition == 0 ? tr("the clean clip that was scored")
        : condition.sweep.empty()
            ? tr("the draw that was scored")
            : tr("the draw that was scored, with %1 at %2").arg(sweepTitle(condition), valueOf(condition)));
}

} // namespace sonoloom::ui
