// Whether the chain's outputs sound like the user's real recordings, and Fit, which brings them nearer.
#pragma once

#include "ui/judge/judge_page.h"
#include "ui/look/controls.h"
#include "ui/model/survey_controller.h"

#include <array>

namespace sonoloom::ui {

class Plot;
struct PlottedSet;

class ReferencePanel : public JudgePage {
    Q_OBJECT
public:
    ReferencePanel(SurveyController& survey, ChainDocument& document);

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    void chooseReference(bool isFolder);
    void askToFit();
    void refresh();
    void showControls();
    void showVerdict();
    void showMeasure(std::size_t measure);
    void drawPlots();
    std::vector<PlottedSet> plottedSets();

    SurveyController& m_survey;
    ChainDocument& m_document;
    ElidedLabel* m_status = new ElidedLabel;
    QPushButton* m_reference = nullptr;
    QComboBox* m_measure = nullptr;
    bool m_followsLargest = true; // Until the user chooses a measure.
    QPushButton* m_compareOrStop = nullptr;
    QPushButton* m_fit = nullptr;
    EmptyState* m_empty = nullptr;
    MessageList* m_verdict;
    Plot* m_spectra;
    std::array<Plot*, 4> m_histograms{}; // The first shows the chosen measure. The others need a tall panel.
};

} // namespace sonoloom::ui
