#include "ui/window/results_tabs.h"

#include "ui/batch/batch_panel.h"
#include "ui/batch/batch_progress.h"
#include "ui/code/code_panel.h"
#include "ui/commands/commands.h"
#include "ui/profile/profile_panel.h"
#include "ui/sound/features_panel.h"
#include "ui/survey/survey_panel.h"

#include <QAction>
#include <QHBoxLayout>
#include <QTabBar>
#include <QToolButton>

namespace sonoloom::ui {

ResultsTabs::ResultsTabs(Workbench& bench, Commands& commands)
    : m_bench(bench), m_tabs(new QTabBar), m_progress(makeBatchProgress(bench.batch)),
      m_enlarge(toolButton(Glyph::Enlarge, tr("Give this panel more room"))),
      m_profile(new ProfilePanel(bench, commands)), m_batch(new BatchPanel(bench)) {
    m_tabs->setAccessibleName(tr("Results"));
    m_tabs->setDrawBase(false);
    m_tabs->setUsesScrollButtons(false);
    auto* survey = new SurveyPanel(bench);
    auto* features = new FeaturesPanel(bench);
    for (const auto& [title, page] :
         std::initializer_list<std::pair<QString, QWidget*>>{{tr("Profile"), m_profile},
                                                             {tr("Survey"), survey},
                                                             {tr("Batch"), m_batch},
                                                             {tr("Code"), new CodePanel(bench, commands)},
                                                             {tr("Features"), features}}) {
        m_tabs->addTab(title);
        addWidget(page);
    }
    QHBoxLayout* layout = row({m_tabs, m_progress, nullptr, m_enlarge}, 3);
    layout->setContentsMargins(0, 0, 6, 0);
    layout->setStretchFactor(m_progress, 100);
    m_header->setLayout(layout);
    m_progress->hide();
    m_enlarge->setCheckable(true);

    connect(m_enlarge, &QToolButton::toggled, this, &ResultsTabs::enlargedChanged);
    connect(m_tabs, &QTabBar::currentChanged, this, &QStackedWidget::setCurrentIndex);
    connect(m_tabs, &QTabBar::currentChanged, this, &ResultsTabs::followBatch);
    connect(&bench.batch, &BatchRun::changed, this, &ResultsTabs::followBatch);
    connect(&bench.profile, &Profile::changed, this, &ResultsTabs::followProfile);
    connect(&bench.profile, &Profile::jobShown, this, [this] { bringForward(m_profile); });
    connect(commands.batch, &QAction::triggered, this, [this] { bringForward(m_batch); });
    connect(commands.survey, &QAction::triggered, this, [this, survey] {
        bringForward(survey);
        survey->start();
    });
    connect(&bench.document, &ChainDocument::changed, this, [this, features, had = false]() mutable {
        const bool has = m_bench.document.chain().makesFeatures();
        if (!std::exchange(had, has) && has)
            m_tabs->setCurrentIndex(indexOf(features));
    });
}

void ResultsTabs::setEnlarged(bool enlarged) {
    m_enlarge->setChecked(enlarged);
}

void ResultsTabs::bringForward(QWidget* page) {
    m_tabs->setCurrentIndex(indexOf(page));
    emit wanted();
}

// A job that could not run, or ran no clip, has nothing to show but its form and its rows.
void ResultsTabs::followBatch() {
    using Phase = BatchRun::Phase;
    const BatchRun& run = m_bench.batch;
    const bool hasEnded =
        std::exchange(m_lastPhase, run.phase()) != run.phase() && !run.active() && run.phase() != Phase::Idle;
    if (hasEnded && (run.phase() == Phase::Failed || run.progress().written == 0))
        bringForward(m_batch);
    m_progress->setVisible(run.active() || (run.phase() != Phase::Idle && currentWidget() != m_batch &&
                                            m_bench.profile.shown().source == Profile::Source::Batch));
}

// Jobs and comparisons have more graphs than a preview has.
void ResultsTabs::followProfile() {
    const Profile& profile = m_bench.profile;
    const bool showsJob = profile.shown().source != Profile::Source::Preview;
    followBatch();
    const bool needsRoom = showsJob || profile.compared() != nullptr;
    if (std::exchange(m_neededRoom, needsRoom) == needsRoom)
        return;
    if (needsRoom)
        m_wasEnlarged = m_enlarge->isChecked();
    setEnlarged(needsRoom || m_wasEnlarged);
}

} // namespace sonoloom::ui
