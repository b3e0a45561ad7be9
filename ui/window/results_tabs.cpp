#include "ui/window/results_tabs.h"

#include "ui/audio/features_panel.h"
#include "ui/batch/batch_panel.h"
#include "ui/batch/batch_progress.h"
#include "ui/batch/clip_controls.h"
#include "ui/code/code_panel.h"
#include "ui/commands/commands.h"
#include "ui/judge/judge_panel.h"
#include "ui/profile/profile_panel.h"

#include <QAction>
#include <QTabBar>
#include <QToolButton>

namespace sonoloom::ui {
namespace {

BatchPanel* makeBatchPanel(Workbench& bench) {
    const auto hear = [&bench](const ClipRef& clip) {
        bench.showDraw(clip, bench.document.chain(), clip.identity(bench.document.seed(), bench.preview.copy()));
    };
    return new BatchPanel(
        bench.batch, bench.batchSettings, bench.document, bench.clips, bench.engines,
        makeCutClipRow(bench.batchSettings, bench.clip, bench.player, hear),
        makeLabelsWarning(bench.batchSettings, bench.batch, bench.document, bench.clip, bench.labels, bench.session));
}

} // namespace

ResultsTabs::ResultsTabs(Workbench& bench, Commands& commands)
    : m_bench(bench), m_tabs(new QTabBar),
      m_progress(makeBatchProgressStrip(bench.batch, [this] { bringForward(m_batch); })),
      m_enlarge(toolButton(Glyph::Enlarge, tr("Give this panel more room"))),
      m_profile(new ProfilePanel(bench.profiler, bench.document, bench.preview, commands)),
      m_batch(makeBatchPanel(bench)) {
    m_tabs->setAccessibleName(tr("Results"));
    m_tabs->setDrawBase(false);
    m_tabs->setUsesScrollButtons(false);
    auto* judge = new JudgePanel(bench.survey, bench.evaluation, bench.document);
    auto* code = new CodePanel(bench.document, bench.draft, bench.clip, bench.preview, bench.batchSettings, commands);
    auto* features = new FeaturesPanel(bench.document, bench.preview);
    for (const auto& [title, page] : std::initializer_list<std::pair<QString, QWidget*>>{{tr("Profile"), m_profile},
                                                                                         {tr("Judge"), judge},
                                                                                         {tr("Batch"), m_batch},
                                                                                         {tr("Code"), code},
                                                                                         {tr("Features"), features}}) {
        m_tabs->addTab(title);
        addWidget(page);
    }
    m_header->setLayout(row({m_tabs, {m_progress, 100}, nullptr, m_enlarge}, 3, {0, 0, 6, 0}));
    m_progress->hide();
    m_enlarge->setCheckable(true);

    connect(m_profile, &ProfilePanel::exportRequested, &bench, &Workbench::writeFile);
    connect(m_batch, &BatchPanel::drawChosen, &bench, &Workbench::showDraw);
    for (const JudgePage* page : judge->pages()) {
        connect(page, &JudgePage::drawChosen, &bench, &Workbench::showDraw);
        connect(page, &JudgePage::versionChosen, &bench, &Workbench::showVersion);
    }
    connect(code, &CodePanel::copied, &bench, &Workbench::done);
    connect(m_enlarge, &QToolButton::toggled, this, &ResultsTabs::enlargedChanged);
    connect(m_tabs, &QTabBar::currentChanged, this, &QStackedWidget::setCurrentIndex);
    connect(m_tabs, &QTabBar::currentChanged, this, &ResultsTabs::followProfile);
    for (const auto signal : {&QTabBar::currentChanged, &QTabBar::tabBarClicked})
        connect(m_tabs, signal, this, [this] { m_returnsToBatch = false; });
    connect(&bench.batch, &BatchController::changed, this, &ResultsTabs::followBatch);
    connect(&bench.profiler, &Profiler::changed, this, &ResultsTabs::followProfile);
    connect(&bench.profiler, &Profiler::jobShown, this, [this] {
        bringForward(m_profile);
        m_returnsToBatch = m_bench.batch.active();
    });
    connect(commands.batch, &QAction::triggered, this, [this] { bringForward(m_batch); });
    connect(commands.survey, &QAction::triggered, this, [this, judge] {
        if (currentWidget() != judge || judge->shownPage() != JudgePanel::RealData)
            judge->showPage(JudgePanel::Speech);
        bringForward(judge);
        m_bench.survey.start();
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

// A job that could not run, or ran no clip, has nothing to show but its form and its rows. One that is compared with a
// pinned profile was run for that.
void ResultsTabs::followBatch() {
    using Phase = BatchController::Phase;
    const BatchController& batch = m_bench.batch;
    const bool hasEnded =
        std::exchange(m_lastPhase, batch.phase()) != batch.phase() && !batch.active() && batch.phase() != Phase::Idle;
    if (hasEnded && (batch.phase() == Phase::Failed || batch.progress().written == 0 ||
                     (m_returnsToBatch && m_bench.profiler.compared() == nullptr)))
        bringForward(m_batch);
    m_progress->setVisible(batch.active() || (batch.phase() != Phase::Idle && currentWidget() != m_batch &&
                                              m_bench.profiler.shown().origin == Profile::Origin::Batch));
}

// Jobs and comparisons have more graphs than a preview has.
void ResultsTabs::followProfile() {
    const Profiler& profiler = m_bench.profiler;
    const bool showsJob = profiler.shown().origin != Profile::Origin::Preview;
    followBatch();
    const bool needsRoom = currentWidget() == m_profile && (showsJob || profiler.compared() != nullptr);
    if (std::exchange(m_neededRoom, needsRoom) == needsRoom)
        return;
    if (needsRoom)
        m_wasEnlarged = m_enlarge->isChecked();
    setEnlarged(needsRoom || m_wasEnlarged);
}

} // namespace sonoloom::ui
