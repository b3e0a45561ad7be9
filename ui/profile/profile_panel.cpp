#include "ui/profile/profile_panel.h"

#include "ui/commands/commands.h"
#include "ui/commands/dialogs.h"
#include "ui/look/theme.h"
#include "ui/profile/cost_table.h"
#include "ui/profile/summary.h"
#include "ui/profile/terms.h"
#include "ui/profile/timeline.h"

#include <QBuffer>
#include <QComboBox>
#include <QHBoxLayout>
#include <QLabel>
#include <QMenu>
#include <QPixmap>
#include <QPushButton>
#include <QScrollArea>
#include <QToolButton>
#include <QVBoxLayout>

namespace sonoloom::ui {
namespace {

// With a pinned run, the two timelines stand one above the other.
QWidget* stacked(Timeline* shown, Timeline* pinned) {
    auto* both = new QWidget;
    QVBoxLayout* layout = column(both, {}, 6);
    layout->addWidget(shown, 1);
    layout->addWidget(pinned, 1);
    return both;
}

void showRuns(const Profile& profile, CostTable& table, Timeline& timeline, Timeline& pinnedTimeline) {
    const ProfiledRun* pinned = profile.compared();
    table.showRun(profile.shown(), pinned);
    pinnedTimeline.setVisible(pinned != nullptr);
    if (pinned == nullptr) {
        timeline.showRun(profile.shown());
        return pinnedTimeline.showRun({});
    }
    // On one scale, a preview beside a batch would be too small to see.
    const ProfiledRun& run = profile.shown();
    const bool areAlike = run.figures.job == pinned->figures.job &&
                          (profile.live() || std::abs(sizeRatioOf(run, *pinned).value_or(0) - 1) < 0.01);
    timeline.showRun(run, ProfilePanel::tr("This run: %1").arg(titleOf(run)), areAlike ? pinned : nullptr);
    pinnedTimeline.showRun(*pinned, ProfilePanel::tr("Pinned: %1").arg(titleOf(*pinned)), areAlike ? &run : nullptr);
}

} // namespace

ProfilePanel::ProfilePanel(Workbench& bench, Commands& commands)
    : m_bench(bench), m_table(new CostTable), m_timeline(new Timeline(tr("Timeline"))),
      m_pinnedTimeline(new Timeline(tr("Pinned timeline"))) {
    auto* graphs = new QWidget;
    m_table->setSizePolicy(QSizePolicy::Maximum, QSizePolicy::Ignored);
    QScrollArea* timelines = scrolling(stacked(m_timeline, m_pinnedTimeline));
    timelines->setMinimumWidth(220);
    QHBoxLayout* both = row({m_table, timelines}, 2);
    both->setStretch(1, 1);
    graphs->setLayout(both);
    m_pages->addWidget(graphs);
    m_pages->addWidget(m_empty);

    QVBoxLayout* layout = column(this, {10, 0, 6, 2}, 1);
    layout->addLayout(buildHeader(commands));
    layout->addWidget(m_facts);
    layout->addWidget(m_comparison);
    layout->addWidget(m_remark);
    layout->addWidget(m_pages, 1);
    m_headline->setFont(strongFont());
    m_headline->setAccessibleName(tr("Costliest step"));
    m_facts->setAccessibleName(tr("Profile summary"));
    m_comparison->setAccessibleName(tr("Comparison"));
    m_remark->setAccessibleName(tr("Profile remark"));

    const auto select = [&document = bench.document](const std::string& id) {
        if (document.step(id) != nullptr)
            document.select(id);
    };
    connect(m_table, &CostTable::stepClicked, this, select);
    for (const Timeline* timeline : {m_timeline, m_pinnedTimeline}) {
        connect(timeline, &Timeline::stepClicked, this, select);
        connect(timeline, &Timeline::zoomChanged, this,
                [this] { m_fit->setEnabled(m_timeline->isZoomed() || m_pinnedTimeline->isZoomed()); });
    }
    auto* refresher = new Refresher(this, 50, [this] { refresh(); });
    connect(&bench.profile, &Profile::changed, refresher, &Refresher::request);
    refresh();
}

QHBoxLayout* ProfilePanel::buildHeader(Commands& commands) {
    Profile& profile = m_bench.profile;
    m_runs = chooser(tr("Soak length"), tr("How many times a soak runs the chain."), {}, true);
    for (const int runs : {200, 1000, 10'000, 100'000})
        m_runs->addItem(tr("%1 runs").arg(countText(runs)), runs);
    m_runs->setCurrentIndex(1);
    m_soak = button(tr("Soak"), tr("Repeat the chain with new draws and clip lengths, and see whether memory grows."),
                    [this, &profile] {
                        if (profile.soaking())
                            profile.stopSoak();
                        else
                            profile.startSoak(m_runs->currentData().toInt());
                    });
    m_back = button(tr("Back to the preview"), {}, [&profile] { profile.showPreview(); });
    m_lastBatch = button(tr("Last batch"), tr("Show the last batch's time and memory again."),
                         [&profile] { profile.showLastBatch(); });
    m_pin = button(tr("Pin this run"), tr("Keep this run, to compare the next one with it."), [&profile] {
        if (profile.pinned() != nullptr)
            profile.unpin();
        else
            profile.pin();
    });
    m_fit = toolButton(Glyph::Fit, tr("Show the whole run"), [this] {
        m_timeline->showAll();
        m_pinnedTimeline->showAll();
    });
    m_fit->setEnabled(false);
    auto* help = new QToolButton;
    help->setText("?");
    describe(help, tr("What the figures mean"));
    connect(help, &QToolButton::clicked, this,
            [this] { showGlossary(this, tr("What the figures mean"), profileGlossary()); });

    QToolButton* more = toolButton(Glyph::More, tr("Export or open a profile"));
    more->setMenu(new QMenu(more));
    more->menu()->addAction(tr("Pin this run instead"), this, [&profile] { profile.pin(); });
    connect(more->menu(), &QMenu::aboutToShow, this, [&profile, repin = more->menu()->actions().front()] {
        repin->setVisible(profile.compared() != nullptr && !profile.live());
    });
    more->menu()->addAction(tr("Export as PNG…"), this, &ProfilePanel::savePicture);
    more->menu()->addAction(tr("Export as CSV…"), this, [this, &profile] {
        if (const std::optional<Path> file =
                askSavePath(this, tr("Export the profile"), "profile.csv", {tr("CSV (*.csv)")}))
            m_bench.writeFile(*file, costsAsCsv(profile.shown(), profile.compared()));
    });
    more->menu()->addAction(commands.openTrace);
    QHBoxLayout* header = row({m_headline, m_back, m_lastBatch, m_pin, m_runs, m_soak, m_fit, help, more}, 4);
    header->setStretch(0, 1);
    return header;
}

void ProfilePanel::refresh() {
    const Profile& profile = m_bench.profile;
    showSummary();
    showRuns(profile, *m_table, *m_timeline, *m_pinnedTimeline);
    m_pages->setCurrentIndex(profile.shown().labels.empty() ? 1 : 0);
    const bool isDue = !m_bench.preview.upToDate() || m_bench.preview.render().take.audio;
    m_empty->setWords(isDue ? tr("Running…") : tr("Nothing has run yet"),
                      isDue ? QString()
                      : m_bench.preview.problem().isEmpty()
                          ? tr("Open a clip and add a step, and its time and memory show here.")
                          : m_bench.preview.problem());
}

void ProfilePanel::showSummary() {
    const Profile& profile = m_bench.profile;
    const ProfiledRun& run = profile.shown();
    m_headline->setText(run.labels.empty() ? QString() : headlineOf(run));
    m_facts->setText(factsOf(profile));
    m_comparison->setText(comparisonOf(profile));
    m_comparison->setVisible(profile.pinned() != nullptr);
    const Remark remark = remarkOn(profile);
    m_remark->setText(remark.words);
    m_remark->setVisible(!remark.words.isEmpty());
    setTone(m_remark, remark.tone);

    const bool showsPreview = run.source == Profile::Source::Preview;
    const bool offersSoak = showsPreview || run.source == Profile::Source::Soak;
    m_soak->setText(profile.soaking() ? tr("Stop") : tr("Soak"));
    m_soak->setEnabled(profile.soaking() || m_bench.preview.render().take.audio);
    m_soak->setVisible(offersSoak);
    m_runs->setVisible(offersSoak && !profile.live());
    m_back->setVisible(!showsPreview && !profile.live());
    m_lastBatch->setVisible(showsPreview && profile.hasLastBatch());
    m_pin->setText(profile.pinned() != nullptr ? tr("Unpin") : tr("Pin"));
    m_pin->setEnabled(profile.pinned() != nullptr || (!profile.live() && run.totals().clips > 0));
}

// The graphs are laid out afresh, so that the picture has all rows, whatever the panel's size.
void ProfilePanel::savePicture() {
    const std::optional<Path> file = askSavePath(this, tr("Export the profile"), "profile.png", {tr("PNG (*.png)")});
    if (!file)
        return;
    const Profile& profile = m_bench.profile;
    QWidget sheet;
    QVBoxLayout* layout = column(&sheet, {10, 6, 10, 6}, 2);
    for (const QLabel* line : std::initializer_list<QLabel*>{m_headline, m_facts, m_comparison, m_remark})
        if (!line->text().isEmpty())
            layout->addWidget(paragraph(line->text(), Tone::Plain));
    auto* table = new CostTable;
    auto* timeline = new Timeline({});
    auto* pinnedTimeline = new Timeline({});
    layout->addLayout(row({table, stacked(timeline, pinnedTimeline)}), 1);
    showRuns(profile, *table, *timeline, *pinnedTimeline);
    table->setFixedWidth(table->sizeHint().width());
    sheet.resize(1300, 90 + std::max(table->sizeHint().height(), profile.compared() != nullptr ? 640 : 320));
    QPixmap picture(2 * sheet.size());
    picture.setDevicePixelRatio(2);
    picture.fill(theme().panel);
    sheet.render(&picture, {}, {}, QWidget::DrawChildren);
    QBuffer png;
    picture.save(&png, "PNG");
    m_bench.writeFile(*file, png.data());
}

} // namespace sonoloom::ui
