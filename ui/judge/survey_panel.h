// Whether the chain breaks the speech, how often its steps fire, what they draw, and what else goes wrong.
#pragma once

#include "ui/judge/judge_page.h"
#include "ui/look/controls.h"
#include "ui/model/survey_controller.h"

namespace sonoloom::ui {

class Plot;

class SurveyPanel : public JudgePage {
    Q_OBJECT
public:
    SurveyPanel(SurveyController& survey, ChainDocument& document);

private:
    void refresh();
    void showSummary();
    void showFindings();
    void follow(const SurveyFinding& finding);
    void listMeasures();
    void drawFirings();
    void drawSpread();
    void play(const SurveyDraw& draw);

    SurveyController& m_survey;
    ChainDocument& m_document;
    ElidedLabel* m_summary = new ElidedLabel;
    QComboBox* m_measure = nullptr;
    QPushButton* m_startOrStop = nullptr;
    MessageList* m_findings;
    Plot* m_firings;
    Plot* m_spread;
    EmptyState* m_empty = nullptr;
};

} // namespace sonoloom::ui
