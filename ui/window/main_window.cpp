#include "ui/window/main_window.h"

#include "ui/audio/waveform_panel.h"
#include "ui/chain/catalogue_panel.h"
#include "ui/chain/chain_panel.h"
#include "ui/chain/height_share.h"
#include "ui/chain/step_form.h"
#include "ui/clips/clips_panel.h"
#include "ui/commands/dialogs.h"
#include "ui/look/theme.h"
#include "ui/window/bars.h"
#include "ui/window/notices.h"
#include "ui/window/results_tabs.h"
#include "ui/window/snapshot_row.h"

#include <QAction>
#include <QApplication>
#include <QByteArray>
#include <QCloseEvent>
#include <QDockWidget>
#include <QDragEnterEvent>
#include <QFocusEvent>
#include <QKeyEvent>
#include <QMenu>
#include <QMenuBar>
#include <QMimeData>
#include <QScreen>
#include <QSize>
#include <QTimer>
#include <QToolButton>
#include <QUrl>

// The resources lie in a static library, and the macro works only outside a namespace.
static void loadResources() {
    Q_INIT_RESOURCE(icons);
}

namespace sonoloom::ui {
namespace {

constexpr int layoutVersion = 1;

// Decides who gets the keys. When the focused control is hidden, Qt passes the focus to the next one, where a field or
// a button would swallow the window's shortcuts. This sends it to the waveform instead.
class KeyboardFilter final : public QObject {
public:
    explicit KeyboardFilter(QMainWindow* window) : QObject(window), m_window(window) {}

protected:
    bool eventFilter(QObject* watched, QEvent* event) override {
        if (event->type() == QEvent::KeyPress || event->type() == QEvent::ShortcutOverride) {
            const auto* press = static_cast<QKeyEvent*>(event);
            m_navigating =
                press->key() == Qt::Key_Tab || press->key() == Qt::Key_Backtab ||
                (press->key() >= Qt::Key_Left && press->key() <= Qt::Key_Down && press->modifiers() == Qt::NoModifier);
            // Space presses a button that the user has tabbed to, and plays everywhere else.
            if (event->type() == QEvent::ShortcutOverride && press->key() == Qt::Key_Space &&
                (watched->inherits("QAbstractButton") || watched->inherits("QComboBox"))) {
                event->accept();
                return true;
            }
            // Text that cannot be edited does not claim the key for itself.
            if (event->type() == QEvent::ShortcutOverride && press->matches(QKeySequence::Copy) &&
                (watched->inherits("QPlainTextEdit") || watched->inherits("QTableView") ||
                 watched->property("hasSelectedText").toBool())) {
                event->accept();
                return true;
            }
        } else if (event->type() == QEvent::KeyRelease || event->type() == QEvent::MouseButtonPress) {
            m_navigating = false;
        } else if (event->type() == QEvent::FocusIn && watched->isWidgetType() && !std::exchange(m_hadFocus, true)) {
            // If the window opens before its clip, the waveform is still hidden, and Qt picks another control.
            m_window->centralWidget()->setFocus();
        } else if (event->type() == QEvent::FocusOut) {
            // A field gives up the focus at Enter. If nothing had it, the first button would get it after a dialog.
            QTimer::singleShot(0, this, [this] {
                if (m_window->focusWidget() == nullptr)
                    m_window->centralWidget()->setFocus();
            });
        } else if (event->type() == QEvent::FocusIn && !m_navigating && watched->isWidgetType() &&
                   static_cast<QWidget*>(watched)->window() == m_window &&
                   static_cast<QFocusEvent*>(event)->reason() == Qt::TabFocusReason) {
            QTimer::singleShot(0, this, [this, stray = watched] {
                if (m_window->focusWidget() == stray)
                    m_window->centralWidget()->setFocus();
            });
        }
        return false;
    }

private:
    QMainWindow* m_window;
    bool m_navigating = false;
    bool m_hadFocus = false;
};

} // namespace

MainWindow::MainWindow(Workbench& bench) : m_bench(bench) {
    loadResources();
    applyTheme(bench.session.value("theme") != "light");
    setWindowIcon(applicationIcon());
    setAcceptDrops(true);
    setAnimated(false);
    m_commands = new Commands(bench, *this);
    addToolBar(makeToolBar(bench, *m_commands));
    setStatusBar(makeStatusBar(bench));
    setCentralWidget(buildCentre());
    buildDocks();
    qApp->installEventFilter(new KeyboardFilter(this));

    constexpr QSize roomy(1440, 900);
    resize(roomy.boundedTo(screen()->availableSize()));
    if (!restoreGeometry(QByteArray::fromBase64(bench.session.value("geometry").toLatin1())) && size() != roomy)
        setWindowState(Qt::WindowMaximized);
    arrangeDocks();
    m_arranged = restoreState(QByteArray::fromBase64(bench.session.value("docks").toLatin1()), layoutVersion);
    connect(m_commands->resetLayout, &QAction::triggered, this, &MainWindow::arrangeDocks);
    connect(&bench.document, &ChainDocument::fileChanged, this, &MainWindow::showTitle);
    connect(&bench, &Workbench::failed, this, [this] { m_closesWhenSaved = false; });
    connect(&bench.chainFiles, &ChainFiles::saved, this, [this] {
        if (m_closesWhenSaved)
            QTimer::singleShot(0, this, &QWidget::close);
    });
    showTitle();
    centralWidget()->setFocus();
}

QWidget* MainWindow::buildCentre() {
    QWidget* notice = makeNotice(m_bench);
    auto* waveforms = new WaveformPanel(m_bench.document, m_bench.clip, m_bench.preview, m_bench.player, m_bench.labels,
                                        m_bench.measures, m_bench.session, *m_commands);
    connect(waveforms, &WaveformPanel::detailsWanted, &m_bench, &Workbench::informed);
    QWidget* centre = widgetOf(column({notice, makeCeilingNotice(m_bench.ceiling), {waveforms, 1}}));
    centre->setFocusProxy(waveforms);
    return centre;
}

QDockWidget* MainWindow::addDock(const char* name, const QString& title, QWidget* panel, LayoutParts header) {
    auto* dock = new QDockWidget(title, this);
    dock->setObjectName(name);
    dock->setWidget(panel);
    QBoxLayout* bar = row(header, 3, {10, 3, 6, 3});
    bar->addStrut(fontMetrics().height() + 9);
    dock->setTitleBarWidget(widgetOf(bar));
    // A floating panel is a window of its own, and the keys should work there too.
    for (const QAction* menu : menuBar()->actions())
        dock->addActions(menu->menu()->actions());
    m_commands->panelMenu->addAction(dock->toggleViewAction());
    return dock;
}

void MainWindow::buildDocks() {
    auto* clips = new ClipsPanel(m_bench.clips, m_bench.clip, m_bench.player, *m_commands);
    m_clips = addDock("clips", tr("Clips"), clips, {heading(tr("Clips")), label({}), clips->titleLabel()});
    auto* catalogue = new CataloguePanel(m_bench.document, m_bench.chainFiles);
    m_catalogue = addDock("catalogue", tr("Catalogue"), catalogue, {heading(tr("Catalogue"))});

    auto* presets = new QToolButton;
    presets->setText(tr("Presets"));
    setNameAndHelp(presets, tr("Presets"), tr("Start from a ready-made chain. An unsaved one stays, as a snapshot."));
    presets->setMenu(m_commands->presetMenu);
    presets->setPopupMode(QToolButton::InstantPopup);
    QWidget* everyStep = makeSwitch(m_commands->everyStep);
    auto* tree = new ChainTree(m_bench.document, m_bench.engines, m_bench.preview, m_bench.ceiling, m_bench.profiler);
    m_chain = addDock("chain", tr("Chain"),
                      widgetOf(column({makeSnapshotRow(m_bench, *m_commands),
                                       {new ChainPanel(tree, m_bench.document, *m_commands), 1}})),
                      {heading(tr("Chain")), nullptr, everyStep, presets, toolButton(m_commands->addStep)});
    auto* form = new StepForm(m_bench.document, m_bench.clip, m_bench.engines, m_bench.preview, m_bench.player);
    QToolButton* more = toolButton(Glyph::More, tr("More for this step"));
    more->setMenu(m_commands->stepMenu);
    m_step = addDock("step", tr("Selected step"), form,
                     {form->titleLabel(), toolButton(m_commands->duplicate), toolButton(m_commands->remove), more});
    shareHeight(*this, *m_chain, *tree, *m_step, *form);
    m_results = buildResults();

    connect(m_commands->addStep, &QAction::triggered, this, [this, catalogue] {
        m_catalogue->show();
        m_catalogue->raise();
        m_catalogue->activateWindow();
        catalogue->beginSearch();
    });
    connect(catalogue, &CataloguePanel::finished, tree, qOverload<>(&QWidget::setFocus));
}

QDockWidget* MainWindow::buildResults() {
    m_tabs = new ResultsTabs(m_bench, *m_commands);
    QDockWidget* dock = addDock("results", tr("Profile, judge, batch, code and features"), m_tabs, {m_tabs->header()});
    dock->titleBarWidget()->layout()->setContentsMargins(0, 0, 0, 4);
    connect(m_tabs, &ResultsTabs::wanted, dock, [dock] {
        dock->show();
        dock->raise();
    });
    // On a small screen the first tab, the preview's profile, leaves its room to the lanes. The others need more.
    struct Heights {
        int usual = 0;
        int given = 0; // The last that was set here, unless the tabs have their usual one.
        bool enlarged = false;
    };
    const auto heights = std::make_shared<Heights>();
    const auto fit = [this, dock, heights] {
        constexpr int leastForForms = 245;
        if (heights->given == 0)
            heights->usual = dock->height();
        const int least = heights->enlarged ? height() * 58 / 100 : m_tabs->currentIndex() > 0 ? leastForForms : 0;
        const int given = least > heights->usual ? least : 0;
        if (std::exchange(heights->given, given) != given)
            resizeDocks({dock}, {std::max(given, heights->usual)}, Qt::Vertical);
    };
    connect(m_tabs, &ResultsTabs::currentChanged, this, fit);
    connect(m_tabs, &ResultsTabs::enlargedChanged, this, [heights, fit](bool enlarged) {
        heights->enlarged = enlarged;
        fit();
    });
    return dock;
}

void MainWindow::arrangeDocks() {
    m_tabs->setEnlarged(false);
    setCorner(Qt::BottomLeftCorner, Qt::LeftDockWidgetArea);
    setCorner(Qt::BottomRightCorner, Qt::RightDockWidgetArea);
    for (const auto& [dock, area] : {std::pair{m_clips, Qt::LeftDockWidgetArea},
                                     {m_catalogue, Qt::LeftDockWidgetArea},
                                     {m_chain, Qt::RightDockWidgetArea},
                                     {m_step, Qt::RightDockWidgetArea},
                                     {m_results, Qt::BottomDockWidgetArea}}) {
        dock->setFloating(false);
        addDockWidget(area, dock);
        dock->show();
    }
    resizeDocks({m_clips, m_chain}, {std::clamp(width() - 1170, 196, 260), 330}, Qt::Horizontal);
    resizeDocks({m_clips, m_catalogue}, {height() * 3 / 10, height() * 6 / 10}, Qt::Vertical);
    resizeDocks({m_chain, m_step}, {height() * 45 / 100, height() * 45 / 100}, Qt::Vertical);
    resizeDocks({m_results}, {std::clamp(height() * 40 / 100 - 110, 190, 320)}, Qt::Vertical);
}

void MainWindow::showTitle() {
    const ChainDocument::State& state = m_bench.document.state();
    const QString name = !state.file.empty()         ? pathText(state.file.filename())
                         : !state.chain.name.empty() ? text(state.chain.name)
                                                     : tr("Untitled chain");
    // Qt takes "[*]" for the place of the mark of unsaved changes, unless it is doubled.
    setWindowTitle(QString(name).replace("[*]", "[*][*]") + "[*] – Sonoloom");
    setWindowModified(m_bench.document.modified());
}

bool MainWindow::event(QEvent* event) {
    if (event->type() == QEvent::StatusTip)
        return true;
    // The docks are arranged again once the window manager has set the window's final size.
    if (event->type() == QEvent::WindowActivate && !std::exchange(m_arranged, true))
        arrangeDocks();
    return QMainWindow::event(event);
}

bool MainWindow::mayClose() {
    if (std::exchange(m_closesWhenSaved, false))
        return mayLeaveChains();
    if (m_bench.batch.active() &&
        ask(this, tr("A batch is still running."),
            tr("What it has written stays, and starting it again finishes the rest."), {tr("Stop it and quit")}) < 0)
        return false;
    if (m_bench.exporter.running() &&
        ask(this, tr("An export is still running."), tr("Its file will not be written."), {tr("Stop it and quit")}) < 0)
        return false;
    if ((m_bench.evaluation.running() || m_bench.evaluation.hasUnsavedAnswers()) &&
        ask(this, tr("The results of a sweep have not been exported."),
            tr("The Model page of the Judge tab exports them."), {tr("Discard them and quit")}) < 0)
        return false;
    return mayLeaveChains();
}

bool MainWindow::mayLeaveChains() {
    ChainDocument& document = m_bench.document;
    if (!m_bench.draft.apply()) {
        if (ask(this, tr("The JSON in the Code tab has an error, so its changes cannot be kept."),
                m_bench.draft.problem().message, {tr("Discard them")}) < 0)
            return false;
        m_bench.draft.revert();
    }
    std::vector<std::size_t> unsaved;
    QStringList titles;
    for (std::size_t index = 0; index < document.snapshotCount(); ++index) {
        if (!document.snapshot(index).modified())
            continue;
        const QString title = document.snapshotTitle(index);
        if (const QString problem = Session::problemWith(document.snapshot(index).chain); problem.isEmpty()) {
            unsaved.push_back(index);
            titles << '"' + title + '"';
        } else if (ask(this, tr("\"%1\" can be neither saved nor kept as it is.").arg(title), problem,
                       {tr("Lose its changes")}) < 0) {
            document.showSnapshot(index);
            return false;
        }
    }
    if (unsaved.empty())
        return true;
    const int answer =
        ask(this,
            document.snapshotCount() == 1 ? tr("The chain has unsaved changes.")
                                          : tr("There are unsaved changes in %1.").arg(titles.join(", ")),
            tr("If you keep them, they are here again at the next start, but in no chain file."),
            {tr("Save"), tr("Keep for next time"), tr("Discard")});
    if (answer == 0) {
        // One is saved, and then the window asks about the rest.
        if (std::ranges::count(unsaved, document.shownSnapshot()) == 0)
            document.showSnapshot(unsaved.front());
        m_closesWhenSaved = m_commands->saveChain(false);
    }
    if (answer == 2)
        document.discardEdits();
    return answer > 0;
}

void MainWindow::closeEvent(QCloseEvent* event) {
    event->setAccepted(mayClose());
    if (!event->isAccepted())
        return;
    m_bench.player.stop();
    m_bench.batch.cancel();
    // The next start shows the preview, so it gets the preview's layout.
    m_tabs->setEnlarged(false);
    layout()->activate();
    m_bench.session.setValue("geometry", QString::fromLatin1(saveGeometry().toBase64()));
    m_bench.session.setValue("docks", QString::fromLatin1(saveState(layoutVersion).toBase64()));
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    const QList<QUrl> urls = event->mimeData()->urls();
    if (urls.empty() ? event->mimeData()->hasText() && event->source() == nullptr
                     : std::ranges::any_of(urls, &QUrl::isLocalFile))
        event->accept();
}

void MainWindow::dropEvent(QDropEvent* event) {
    m_commands->take(*event->mimeData());
    // If the drop counted as a move, a file manager would delete the files.
    event->setDropAction(Qt::CopyAction);
    event->accept();
}

} // namespace sonoloom::ui
