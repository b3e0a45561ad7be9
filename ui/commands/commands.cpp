#include "ui/commands/commands.h"

#include "core/base/error.h"
#include "core/transforms/catalogue.h"
#include "ui/commands/dialogs.h"
#include "ui/commands/manual.h"
#include "ui/look/icons.h"
#include "ui/look/theme.h"
#include "ui/model/chain_differences.h"
#include "ui/model/copied_steps.h"
#include "ui/model/workbench.h"

#include <QAction>
#include <QClipboard>
#include <QFileDialog>
#include <QGuiApplication>
#include <QKeySequence>
#include <QMainWindow>
#include <QMenu>
#include <QMenuBar>
#include <QMimeData>
#include <QString>
#include <QStringList>
#include <QUndoStack>
#include <QUrl>

namespace sonoloom::ui {
namespace {

QAction* command(QMenu* menu, const QString& name, const QString& keys, std::optional<Glyph> glyph = {},
                 const std::function<void()>& does = {}) {
    QAction* action = menu->addAction(name);
    const QString plain = QString(name).remove(QChar(0x2026));
    action->setShortcuts(QKeySequence::listFromString(keys));
    action->setStatusTip(plain);
    action->setIconText(plain);
    action->setToolTip(keys.isEmpty() ? plain
                                      : plain + " (" + action->shortcut().toString(QKeySequence::NativeText) + ')');
    action->setIconVisibleInMenu(false);
    if (glyph)
        action->setIcon(icon(*glyph));
    if (does)
        QObject::connect(action, &QAction::triggered, action, does);
    return action;
}

QAction* toggle(QMenu* menu, const QString& name, const QString& keys, std::optional<Glyph> glyph,
                const std::function<void(bool)>& sets) {
    QAction* action = command(menu, name, keys, glyph);
    action->setCheckable(true);
    QObject::connect(action, &QAction::triggered, action, sets);
    return action;
}

} // namespace

Commands::Commands(Workbench& bench, QMainWindow& window) : QObject(&window), m_bench(bench), m_window(window) {
    QMenuBar* bar = window.menuBar();
    stepMenu = new QMenu(&window);
    buildFileMenu(bar->addMenu(tr("&File")));
    buildEditMenu(bar->addMenu(tr("&Edit")));
    buildListenMenu(bar->addMenu(tr("&Listen")));
    buildViewMenu(bar->addMenu(tr("&View")));
    QMenu* help = bar->addMenu(tr("&Help"));
    command(help, tr("Manual"), "F1", {}, [this] { showManual(m_window); });
    command(help, tr("Keys"), "?", {}, [this, bar] { showKeySheet(&m_window, *bar); });
    command(help, tr("About Sonoloom"), {}, {}, [this] { showAbout(&m_window); });

    const auto showState = [this] {
        const bool selected = m_bench.document.selected() != nullptr;
        for (QAction* action : stepMenu->actions())
            action->setEnabled(selected || action->data().toBool());
        const Player& player = m_bench.player;
        play->setIcon(icon(player.playing() ? Glyph::Pause : Glyph::Play));
        play->setIconText(player.playing() ? tr("Pause") : tr("Play"));
        play->setEnabled(m_bench.clip.ready());
        exportAudio->setEnabled(m_bench.clip.ready() && !m_bench.exporter.running());
        everyStep->setChecked(m_bench.preview.everyStep());
    };
    connect(&bench.document, &ChainDocument::selectionChanged, this, showState);
    connect(&bench.player, &Player::changed, this, showState);
    connect(&bench.clip, &OpenClip::opened, this, showState);
    connect(&bench.preview, &Preview::optionsChanged, this, showState);
    connect(&bench.exporter, &Exporter::progressed, this, showState);
    showState();
}

Path Commands::startFolder() const {
    const std::vector<Path> recent = m_bench.session.recentPaths();
    return recent.empty() ? pathFrom("~") : recent.front().parent_path();
}

void Commands::buildFileMenu(QMenu* menu) {
    command(menu, tr("New chain"), "Ctrl+N", {}, [this] { m_bench.chainFiles.usePreset({tr("a new chain")}); });
    presetMenu = menu->addMenu(tr("Presets"));
    presetMenu->setToolTipsVisible(true);
    connect(&m_bench.chainFiles, &ChainFiles::presetsChanged, this, [this] {
        presetMenu->clear();
        for (const Preset& preset : m_bench.chainFiles.presets())
            presetMenu->addAction(menuText(preset.name), this, [this, preset] { m_bench.chainFiles.usePreset(preset); })
                ->setToolTip(plainTip(preset.description));
    });
    open = command(menu, tr("Open audio or a chain…"), "Ctrl+O", Glyph::File, [this] {
        const QString chains = "*.json *.yaml *.yml *.py";
        const QString audio = "*.wav *.flac *.ogg *.oga *.opus *.mp3 *.aif *.aiff *.au *.caf *.w64 *.sph *.m4a "
                              "*.aac *.webm *.mka *.mkv *.mp4 *.amr *.tar";
        const QString filters = tr("Audio and chains (%1 %2);;Chains (%2);;All files (*)").arg(audio, chains);
        std::vector<Path> paths;
        for (const QString& name : QFileDialog::getOpenFileNames(&m_window, tr("Open"), pathText(startFolder()),
                                                                 filters, nullptr, QFileDialog::HideNameFilterDetails))
            paths.push_back(pathFrom(name));
        m_bench.open(paths);
    });
    open->setIconText(tr("Open"));
    openFolder = command(menu, tr("Open a folder…"), "Ctrl+Shift+O", Glyph::Folder, [this] {
        if (const QString name =
                QFileDialog::getExistingDirectory(&m_window, tr("Open a folder"), pathText(startFolder()));
            !name.isEmpty())
            m_bench.open({pathFrom(name)});
    });
    openFolder->setIconText(tr("Folder"));
    openDemo = new QAction(tr("The demo clips"), this);
    connect(openDemo, &QAction::triggered, &m_bench.clips, &ClipList::openDemo);
    QMenu* recent = menu->addMenu(tr("Open recent"));
    connect(recent, &QMenu::aboutToShow, this, [this, recent] {
        recent->clear();
        for (const Path& path : m_bench.session.recentPaths())
            recent->addAction(menuText(shortPathText(path)), this, [this, path] { m_bench.open({path}); });
        recent->addSeparator();
        recent->addAction(openDemo);
    });
    openTrace = command(menu, tr("Open a trace or report…"), {}, {}, [this] {
        if (const QString name =
                QFileDialog::getOpenFileName(&m_window, tr("Open a trace or report"), pathText(startFolder()),
                                             tr("Traces and reports (*.json *.json.gz);;All files (*)"));
            !name.isEmpty())
            m_bench.profiler.openFile(pathFrom(name));
    });
    for (const bool isPair : {false, true}) {
        const QString title = isPair ? tr("Attach the clip's pair") : tr("Attach labels to the clip");
        QAction* attach = command(menu, title + QChar(0x2026), {}, {}, [this, isPair, title] {
            OpenClip& clip = m_bench.clip;
            if (const QString name =
                    QFileDialog::getOpenFileName(&m_window, title, pathText(clip.ref().file.parent_path()));
                !name.isEmpty())
                isPair ? clip.attachPair(pathFrom(name)) : clip.attachLabels(pathFrom(name));
        });
        attach->setEnabled(false);
        connect(&m_bench.clip, &OpenClip::opened, attach, [this, attach] { attach->setEnabled(m_bench.clip.ready()); });
    }
    command(menu, tr("Close the clips"), {}, {}, [this] { m_bench.clips.clear(); });
    menu->addSeparator();
    addImportCommands(menu);
    menu->addSeparator();
    save = command(menu, tr("Save the chain"), "Ctrl+S", Glyph::Save, [this] { saveChain(false); });
    save->setIconText(tr("Save"));
    command(menu, tr("Save the chain as…"), "Ctrl+Shift+S", {}, [this] { saveChain(true); });
    exportAudio = command(menu, tr("Export the audio…"), "Ctrl+E", Glyph::Export, [this] { askToExport(); });
    exportAudio->setIconText(tr("Export"));
    menu->addSeparator();
    survey = command(menu, tr("Survey the clips"), "Ctrl+U");
    batch = command(menu, tr("Batch…"), "Ctrl+B", Glyph::Batch);
    menu->addSeparator();
    engineOptions = command(menu, tr("Memory and threads…"), "Ctrl+,", Glyph::Settings, [this] {
        if (const std::optional<EngineOptions> options = askEngineOptions(&m_window, m_bench.engines.options()))
            m_bench.engines.configure(*options);
    });
    command(menu, tr("Quit"), "Ctrl+Q", {}, [this] { m_window.close(); });
}

void Commands::addImportCommands(QMenu* menu) {
    ChainFiles& files = m_bench.chainFiles;
    command(menu, tr("Import a chain…"), "Ctrl+I", {}, [this, &files] {
        if (const QString name = QFileDialog::getOpenFileName(
                &m_window, tr("Import a chain of audiomentations or torch-audiomentations"), pathText(startFolder()),
                tr("Python, YAML and JSON (*.py *.yaml *.yml *.json);;All files (*)"));
            !name.isEmpty())
            files.open(pathFrom(name));
    });
    QAction* notes = command(menu, tr("Notes of the last import"), {}, {}, [this, &files] {
        QList<std::pair<QString, QString>> entries;
        for (const QString& note : files.importNotes())
            entries.append({note.section(": ", 0, 0), note.section(": ", 1)});
        showGlossary(&m_window, tr("Notes of the last import"), entries);
    });
    notes->setVisible(false);
    connect(&files, &ChainFiles::finished, notes, [notes, &files] { notes->setVisible(!files.importNotes().empty()); });
    connect(&files, &ChainFiles::choiceNeeded, this,
            [this](const QStringList& chains, const std::function<void(int)>& choose) {
                askWhich(&m_window, tr("The code has %1 chains. Which is to be imported?").arg(chains.size()), chains,
                         tr("Import"), choose);
            });
}

bool Commands::saveChain(bool askName) {
    // Text that was typed before the chain last changed would undo that change, so it stays in its tab.
    if (!m_bench.draft.outdated() && !m_bench.draft.apply()) {
        emit m_bench.chainFiles.failed(tr("Nothing was saved, since the JSON in the Code tab has an error. %1")
                                           .arg(m_bench.draft.problem().message));
        return false;
    }
    std::optional<Path> file = m_bench.document.state().file;
    if (askName || file->empty() || m_bench.document.state().fileIsNewer)
        file = askSavePath(&m_window, tr("Save the chain"), file->empty() ? startFolder() / "chain.json" : *file,
                           {tr("Chain (*.json)")});
    if (file)
        m_bench.chainFiles.save(*file);
    return file.has_value();
}

void Commands::askToExport() {
    const std::string name =
        m_bench.clip.ref().file.stem().string() + ".aug" + std::to_string(m_bench.preview.copy()) + ".wav";
    if (const std::optional<Path> file = askSavePath(
            &m_window, tr("Export the audio"), startFolder() / name,
            {"WAV (*.wav)", "FLAC (*.flac)", "Ogg Vorbis (*.ogg)", "Opus (*.opus)", "MP3 (*.mp3)", "AIFF (*.aiff)"}))
        m_bench.exporter.start(*file);
}

void Commands::buildEditMenu(QMenu* menu) {
    ChainDocument& document = m_bench.document;
    undo = command(menu, tr("Undo"), "Ctrl+Z", Glyph::Undo, [&document] { document.history().undo(); });
    redo = command(menu, tr("Redo"), "Ctrl+Shift+Z; Ctrl+Y", Glyph::Redo, [&document] { document.history().redo(); });
    const auto showHistory = [this, &document] {
        const QUndoStack* history = &document.history();
        undo->setEnabled(history->canUndo());
        undo->setText(menuText(tr("Undo %1").arg(history->undoText())).trimmed());
        redo->setEnabled(history->canRedo());
        redo->setText(menuText(tr("Redo %1").arg(history->redoText())).trimmed());
    };
    connect(&document, &ChainDocument::historyChanged, this, showHistory);
    showHistory();
    menu->addSeparator();
    addStep = command(menu, tr("Find and add a step"), "Ctrl+K", Glyph::Add);
    const auto selected = [&document] { return document.state().selectedId; };
    command(menu, tr("Bypass"), "0", {}, [&document, selected] { document.toggleBypass(selected()); });
    duplicate = command(menu, tr("Duplicate"), "Ctrl+D", Glyph::Copy,
                        [&document, selected] { document.duplicate(selected()); });
    remove = command(menu, tr("Remove"), "Del", Glyph::Trash, [&document, selected] { document.remove(selected()); });
    command(menu, tr("Move up"), "Alt+Up", {}, [&document, selected] { document.nudge(selected(), -1); });
    command(menu, tr("Move down"), "Alt+Down", {}, [&document, selected] { document.nudge(selected(), 1); });
    QMenu* groups = menu->addMenu(tr("Put in a group"));
    for (const Schema* schema : catalogue().transforms) {
        if (schema->holds == Schema::Holds::Steps)
            groups->addAction(text(schema->label), this,
                              [&document, selected, schema] { document.wrap(selected(), *schema); });
    }
    addClipboardCommands(menu);
    stepMenu->addActions(menu->actions().mid(menu->actions().indexOf(addStep) + 1));
    menu->addSeparator();
    addSnapshotCommands(menu);
    menu->addSeparator();
    command(menu, tr("Settings of the whole chain"), {}, {}, [&document] { document.select({}); });
    QAction* rescan =
        command(menu, tr("Read the sounds and labels again"), "F5", {}, [this] { m_bench.preview.rescan(); });
    connect(rescan, &QAction::triggered, &m_bench.labels, &ClipLabels::rescan);
    // A running batch draws from the same list of sounds, which must stay as its manifest describes it.
    connect(&m_bench.batch, &BatchController::changed, this,
            [this, rescan] { rescan->setEnabled(!m_bench.batch.active()); });
}

void Commands::addClipboardCommands(QMenu* menu) {
    const auto copy = [this] {
        const ChainDocument& document = m_bench.document;
        try {
            QGuiApplication::clipboard()->setText(copiedText(document.chain(), document.selected()));
        } catch (const Error& error) {
            emit m_bench.failed(diagnosticText(error.diagnostic()));
            return false;
        }
        emit m_bench.done(document.selected() != nullptr ? tr("Copied %1").arg(document.title(document.selected()->id))
                                                         : tr("Copied the chain"));
        return true;
    };
    menu->addSeparator();
    command(menu, tr("Cut"), "Ctrl+X", {}, [this, copy] {
        if (copy())
            m_bench.document.remove(std::string(m_bench.document.state().selectedId));
    });
    // These two need no selected step.
    command(menu, tr("Copy"), "Ctrl+C", {}, copy)->setData(true);
    command(menu, tr("Paste steps or code"), "Ctrl+V", {}, [this] {
        if (const QMimeData* content = QGuiApplication::clipboard()->mimeData())
            take(*content);
    })->setData(true);
}

void Commands::take(const QMimeData& content) {
    std::vector<Path> paths;
    for (const QUrl& url : content.urls()) {
        if (url.isLocalFile())
            paths.push_back(pathFrom(url.toLocalFile()));
    }
    if (paths.empty())
        m_bench.chainFiles.paste(content.text());
    else
        m_bench.open(paths);
}

void Commands::addSnapshotCommands(QMenu* menu) {
    ChainDocument& document = m_bench.document;
    takeSnapshot = command(menu, tr("Take a snapshot"), "Ctrl+T", Glyph::Add, [this, &document] {
        document.takeSnapshot();
        emit m_bench.done(tr("Change the chain, and press C to switch between the two."));
    });
    switchSnapshot = command(menu, tr("Compare with the other chain"), "C", {}, [this, &document] {
        const Chain before = document.chain();
        if (document.switchSnapshot())
            emit m_bench.done(differencesText(before, document.chain()));
        else
            emit m_bench.done(tr("There is nothing to compare yet. Change the chain, or take a snapshot with Ctrl+T."));
    });
    switchSnapshot->setIconText(tr("Compare"));
    switchSnapshot->setToolTip(tr("Switch to the chain that was shown before, at the same place and seed. (C)"));
}

void Commands::removeSnapshot(std::size_t index) {
    ChainDocument& document = m_bench.document;
    const ChainDocument::State removed = document.snapshot(index);
    const auto indexesWhere = [&](const auto& holds) {
        std::vector<std::size_t> found;
        for (std::size_t each = 0; each < document.snapshotCount(); ++each)
            if (holds(document.snapshot(each)))
                found.push_back(each);
        return found;
    };
    const bool hasTwin = indexesWhere([&](const auto& state) { return state.chain == removed.chain; }).size() > 1;
    if (removed.modified() && !hasTwin &&
        ask(&m_window, tr("The snapshot \"%1\" is not saved.").arg(document.snapshotTitle(index)),
            tr("Removing it cannot be undone."), {tr("Remove it")}) < 0)
        return;
    // A file that was opened during the question may have moved it.
    for (const std::size_t each : indexesWhere([&](const auto& state) { return state.serial == removed.serial; }))
        document.removeSnapshot(each);
}

void Commands::buildListenMenu(QMenu* menu) {
    Player& player = m_bench.player;
    Preview& preview = m_bench.preview;
    ChainDocument& document = m_bench.document;
    play = command(menu, tr("Play or pause"), "Space", Glyph::Play,
                   [&player] { player.playing() ? player.pause() : player.play(); });
    stop = command(menu, tr("Stop and rewind"), "Shift+Space", Glyph::Stop, [&player] { player.stop(); });
    loop = toggle(menu, tr("Loop"), "L", Glyph::Loop, [&player](bool on) { player.setLooping(on); });
    command(menu, tr("The other lane"), "B", {},
            [&player] { player.setSide(player.side() == Side::Upper ? Side::Lower : Side::Upper); });
    matchLoudness = toggle(menu, tr("Match loudness"), "M", {}, [&player](bool on) { player.setMatchingLoudness(on); });
    matchLoudness->setToolTip(tr("Hear each lane as loud as the original. Exports are not changed. (M)"));
    menu->addSeparator();
    reroll = command(menu, tr("Next seed"), "R", Glyph::Dice, [&document] { document.setSeed(document.seed() + 1); });
    reroll->setIconText(tr("Reroll"));
    command(menu, tr("Previous seed"), "Shift+R", {},
            [&document] { document.setSeed(std::max<std::uint64_t>(document.seed(), 1) - 1); });
    everyStep = toggle(menu, tr("Apply every step"), "E", {}, [&preview](bool on) { preview.setEveryStep(on); });
    everyStep->setToolTip(tr("Preview as if every probability were 1. (E)"));
    menu->addSeparator();
    const auto focusOn = [&](Focus::Kind kind) {
        return [&preview, &document, kind] {
            const std::string& id = document.state().selectedId;
            preview.setFocus(preview.focus().kind == kind && preview.focus().stepId == id ? Focus() : Focus{kind, id});
        };
    };
    stepMenu->addSeparator();
    listenUpTo = command(menu, tr("Listen up to this step"), "U", {}, focusOn(Focus::Kind::UpToStep));
    listenAdded = command(menu, tr("Listen to what it adds"), "A", {}, focusOn(Focus::Kind::Added));
    listenAdded->setData(true); // With no step selected, it is what the whole chain adds.
    stepMenu->addActions({listenUpTo, listenAdded});
    menu->addSeparator();
    addOutputMenu(menu);
}

void Commands::addOutputMenu(QMenu* parent) {
    QMenu* menu = parent->addMenu(tr("Output device"));
    Player& player = m_bench.player;
    player.setDevice(m_bench.session.value("output_device"));
    const auto fill = [this, menu, &player](QStringList names) {
        menu->clear();
        names.prepend({});
        for (const QString& name : names) {
            QAction* action =
                menu->addAction(name.isEmpty() ? tr("The system's default") : menuText(name), this, [this, name] {
                    m_bench.player.setDevice(name);
                    m_bench.session.setValue("output_device", name);
                });
            action->setCheckable(true);
            action->setChecked(name == (names.contains(player.device()) ? player.device() : QString()));
        }
    };
    fill({});
    connect(menu, &QMenu::aboutToShow, &player, &Player::findDevices);
    connect(&player, &Player::devicesFound, this, fill);
}

void Commands::buildViewMenu(QMenu* menu) {
    viewMenu = menu;
    fit = command(menu, tr("Fit the clip or the selection"), "F", Glyph::Fit);
    zoomIn = command(menu, tr("Zoom in"), "+; =");
    zoomOut = command(menu, tr("Zoom out"), "-");
    menu->addSeparator();
    toggle(menu, tr("Dark theme"), {}, {}, [this](bool dark) {
        m_bench.session.setValue("theme", dark ? "dark" : "light");
        applyTheme(dark);
    })->setChecked(theme().dark);
    panelMenu = menu->addMenu(tr("Panels"));
    resetLayout = command(menu, tr("Reset the layout"), {});
}

} // namespace sonoloom::ui
