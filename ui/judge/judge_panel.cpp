#include "ui/judge/judge_panel.h"

#include "ui/judge/model_panel.h"
#include "ui/judge/reference_panel.h"
#include "ui/judge/survey_panel.h"

#include <QButtonGroup>
#include <QToolButton>

namespace sonoloom::ui {

JudgePanel::JudgePanel(SurveyController& survey, EvaluationController& evaluation, ChainDocument& document)
    : m_pages{new SurveyPanel(survey, document), new ReferencePanel(survey, document),
              new ModelPanel(evaluation, document)},
      m_choices(new QButtonGroup(this)) {
    const std::array<std::pair<QString, QString>, PageCount> names{
        {{tr("Speech"), tr("Did I break the speech?")},
         {tr("Real data"), tr("Does it sound like my real data?")},
         {tr("Model"), tr("Where does my model fail?")}}};
    QBoxLayout* choices = row({}, 2);
    QBoxLayout* top = row({choices}, 8);
    for (std::size_t page = 0; page < m_pages.size(); ++page) {
        QToolButton* choice = segmentButton(names[page].first);
        setNameAndHelp(choice, names[page].first, names[page].second);
        m_choices->addButton(choice, int(page));
        choices->addWidget(choice);
        // A page's controls must not widen the whole window.
        m_pages[page]->header()->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        top->addWidget(m_pages[page]->header(), 1);
        m_bodies->addWidget(m_pages[page]);
    }
    setLayout(column({top, {m_bodies, 1}}, 2, {10, 0, 8, 2}));
    connect(m_choices, &QButtonGroup::idClicked, this, [this](int page) { showPage(Page(page)); });
    showPage(Speech);
}

JudgePanel::Page JudgePanel::shownPage() const {
    return Page(m_bodies->currentIndex());
}

void JudgePanel::showPage(Page page) {
    m_choices->button(page)->setChecked(true);
    m_bodies->setCurrentIndex(page);
    for (const JudgePage* each : m_pages)
        each->header()->setVisible(each == m_pages[page]);
}

} // namespace sonoloom::ui
