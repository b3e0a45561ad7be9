// The Judge tab, with a page for each of three questions about the chain.
#pragma once

#include "ui/judge/judge_page.h"

#include <array>

class QButtonGroup;

namespace sonoloom::ui {

class EvaluationController;

class JudgePanel : public QWidget {
    Q_OBJECT
public:
    enum Page { Speech, RealData, Model, PageCount };

    JudgePanel(SurveyController& survey, EvaluationController& evaluation, ChainDocument& document);

    const std::array<JudgePage*, PageCount>& pages() const { return m_pages; }
    Page shownPage() const;
    void showPage(Page page);

private:
    std::array<JudgePage*, PageCount> m_pages;
    QButtonGroup* m_choices;
    QStackedWidget* m_bodies = new QStackedWidget;
};

} // namespace sonoloom::ui
