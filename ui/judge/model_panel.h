// Where the user's model fails: each scorer's error along a sweep, and the words that went wrong.
#pragma once

#include "core/measure/evaluate/chart.h"
#include "ui/judge/judge_page.h"
#include "ui/look/controls.h"
#include "ui/model/evaluation_controller.h"

namespace sonoloom::ui {

class AnswerList;
class Plot;
class SweepForm;
struct PlotTarget;

class ModelPanel : public JudgePage {
    Q_OBJECT
public:
    ModelPanel(EvaluationController& evaluation, const ChainDocument& document);

private:
    void run();
    void askToExport();
    void editScorers();
    void refresh();
    void showEmptyState();
    void listChoices();
    void drawSweep();
    std::optional<RowPlace> markFailures(const SweepSeries& series, std::vector<PlotTarget>& targets);
    QString worstScoreIn(const SweepSeries& series) const;
    void showChosen();
    void choose(RowPlace place);
    void play(std::size_t clip);
    const Metric* shownMetric() const;
    QString valueOf(const Condition& condition) const;

    EvaluationController& m_evaluation;
    Summary m_summary;
    std::vector<SweepSeries> m_series;
    std::optional<RowPlace> m_chosen; // By the user. Until then, it is the sweep's worst condition.
    RowPlace m_shown;
    SweepForm* m_form;
    QPushButton* m_runOrStop = nullptr;
    QPushButton* m_resume = nullptr;
    QToolButton* m_export = nullptr;
    EmptyState* m_empty = nullptr;
    QComboBox* m_seriesChoice = nullptr;
    QComboBox* m_metricChoice = nullptr;
    ElidedLabel* m_status = new ElidedLabel;
    Plot* m_plot;
    QLabel* m_result = paragraph({}, Tone::Plain);
    AnswerList* m_answers;
};

} // namespace sonoloom::ui
