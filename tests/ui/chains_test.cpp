// Chains coming and going: pasted code, edited JSON, snapshots, and that unsaved work outlives them all.
#include "core/audio/audio_writer.h"
#include "core/base/atomic_file.h"
#include "core/chain/chain_file.h"
#include "core/transforms/catalogue.h"
#include "tests/support/signals.h"
#include "tests/ui/rig.h"
#include "tests/ui/virtual_speaker.h"

#include <QAbstractButton>
#include <QAbstractItemView>
#include <QApplication>
#include <QClipboard>
#include <QComboBox>
#include <QDialog>
#include <QLabel>
#include <QLineEdit>
#include <QListWidget>
#include <QMenu>
#include <QMessageBox>
#include <QPlainTextEdit>
#include <QProcess>
#include <QStatusBar>
#include <QTest>
#include <QTextBlock>
#include <QTextBrowser>
#include <QTimer>

#include <algorithm>
#include <fstream>
#include <map>
#include <random>
#include <set>
#include <sstream>
#include <utility>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

const QString python = "from audiomentations import Compose, Gain, TimeStretch\n"
                       "augment = Compose([\n    Gain(min_gain_db=-6, p=cfg.p),\n    TimeStretch(0.9, 1.1),\n])";

void paste(Rig& rig, const QString& words) {
    QGuiApplication::clipboard()->setText(words);
    rig.press("Ctrl+V");
    rig.settle();
}

std::string outlines(Rig& rig) {
    const ui::ChainDocument& document = rig.bench().document;
    std::string all;
    for (std::size_t index = 0; index < document.snapshotCount(); ++index)
        all += (index == document.shownSnapshot() ? "<" : "[") + outline(document.snapshot(index).chain.root) + "]";
    return all;
}

void replaceIn(QPlainTextEdit* editor, const QString& old, const QString& typed) {
    editor->setFocus();
    editor->moveCursor(QTextCursor::Start);
    QVERIFY(editor->find(old));
    QTest::keyClicks(editor, typed);
}

// The dialog may have selected the file that it suggests, which would count for more than the typed name.
void saveAs(QWidget& dialog, const Path& file) {
    for (QAbstractItemView* view : dialog.findChildren<QAbstractItemView*>())
        view->clearSelection();
    dialog.findChild<QLineEdit*>("fileNameEdit")->setText(ui::pathText(file));
    static_cast<QDialog&>(dialog).accept();
}

// Does what a user might, in any order. Each edit adds a step with an id of its own, and that id must stay in some
// chain or file until the user undoes, overwrites or discards it.
class Walk {
public:
    explicit Walk(unsigned seed) : m_random(seed) {
        writeWholeFile(folder() / "code.py", python.toStdString());
        writeWholeFile(folder() / "notes.txt", "not audio");
        // No clip, and so no render to wait for.
        writeWholeFile(folder() / "session.json", R"({"sonoloom": 1, "clips": {"roots": []}})");
        start();
        QObject::connect(&m_watch, &QTimer::timeout, &m_watch, [this] { answer(); });
        m_watch.start(1);
    }

    // Returns the ids that were lost.
    QStringList step() {
        const std::vector<std::pair<const char*, std::function<void()>>> actions{
            {"edit", [this] { edit(); }},
            {"edit", [this] { edit(); }},
            {"edit", [this] { edit(); }},
            {"preset", [this] { m_rig->trigger("Telephone"); }},
            {"new", [this] { m_rig->press("Ctrl+N"); }},
            {"open", [this] { m_rig->drop({anyFile()}); }},
            {"import",
             [this] {
                 m_rig->drop({folder() / "code.py", folder() / "notes.txt"});
             }},
            {"paste code", [this] { paste(*m_rig, python); }},
            {"paste chain", [this] { paste(*m_rig, R"({"sonoloom": 1, "transforms": [{"type": "Clip"}]})"); }},
            {"batch", [this] { m_batched = m_rig->chain(); }},
            {"batch row", [this] { m_rig->bench().showDraw({}, m_batched, {}); }},
            {"snapshot", [this] { m_rig->press("Ctrl+T"); }},
            {"switch", [this] { m_rig->press("C"); }},
            {"tab", [this] { document().showSnapshot(m_random() % document().snapshotCount()); }},
            {"remove", [this] { removeSnapshot(); }},
            {"undo", [this] { undo(); }},
            {"redo", [this] { m_rig->press("Ctrl+Shift+Z"); }},
            {"save", [this] { m_rig->press("Ctrl+S"); }},
            {"quit", [this] { quit(); }},
        };
        const auto& [name, action] = actions[m_random() % actions.size()];
        log += QString(name) + ", ";
        action();
        m_rig->settle();
        QStringList lost;
        const std::set<std::string> present = idsThatRemain();
        for (const std::string& id : m_work)
            if (!present.contains(id))
                lost << QString::fromStdString(id);
        return lost;
    }

    QString log;
    int restartsWithWork = 0;

private:
    Path folder() const { return ui::pathFrom(m_folder.path()); }
    Path anyFile() { return folder() / ("saved" + std::to_string(m_random() % (m_files + 1)) + ".json"); }
    ui::ChainDocument& document() { return m_rig->bench().document; }

    void start() {
        m_rig.reset();
        m_rig = std::make_unique<Rig>(std::vector<Path>(), folder() / "session.json");
        m_rig->settle();
    }

    void edit() {
        const std::string id = "work" + std::to_string(++m_edits);
        paste(*m_rig, QString(R"({"type": "Gain", "id": "%1"})").arg(id.c_str()));
        m_work.insert(id);
    }

    static void addIds(const Chain& chain, std::set<std::string>& ids) {
        for (const Step& each : chain.root.children)
            ids.insert(each.id);
    }

    std::set<std::string> idsThatRemain() {
        std::set<std::string> ids;
        for (std::size_t index = 0; index < document().snapshotCount(); ++index)
            addIds(document().snapshot(index).chain, ids);
        for (const auto& entry : std::filesystem::directory_iterator(folder()))
            if (entry.path().filename().string().starts_with("saved"))
                addIds(loadChain(catalogue(), entry.path()), ids);
        return ids;
    }

    // Undoing an edit gives it up. Undoing an opening gives up only what is nowhere else.
    void undo() {
        std::set<std::string> before;
        std::set<std::string> after;
        const int serial = document().state().serial;
        addIds(m_rig->chain(), before);
        m_rig->press("Ctrl+Z");
        if (document().state().serial == serial)
            addIds(m_rig->chain(), after);
        else
            after = idsThatRemain();
        std::erase_if(m_work, [&](const std::string& id) { return before.contains(id) && !after.contains(id); });
    }

    void removeSnapshot() {
        if (document().snapshotCount() > 1)
            m_rig->click("Remove this snapshot");
    }

    void quit() {
        qsizetype answered = -1;
        m_rig->window().close();
        // After each save the window tries to close again, and may ask again.
        while (std::exchange(answered, log.size()) != log.size())
            m_rig->settle();
        if (m_rig->window().isVisible())
            return;
        start();
        restartsWithWork += document().snapshotCount() > 1 && !m_work.empty() ? 1 : 0;
    }

    // Only what a question was about may go, and only if the answer says so.
    void answer() {
        QWidget* dialog = QApplication::activeModalWidget();
        if (auto* box = qobject_cast<QMessageBox*>(dialog)) {
            QAbstractButton* chosen = box->buttons()[qsizetype(m_random() % std::size_t(box->buttons().size()))];
            log += '(' + chosen->text() + ") ";
            std::set<std::string> given;
            for (std::size_t index = 0; index < document().snapshotCount(); ++index)
                if (box->buttonRole(chosen) != QMessageBox::RejectRole &&
                    (chosen->text() == "Remove it" ? index == document().shownSnapshot() : chosen->text() == "Discard"))
                    addIds(document().snapshot(index).chain, given);
            std::erase_if(m_work, [&](const std::string& id) { return given.contains(id); });
            chosen->click();
        } else if (dialog != nullptr) {
            saveAs(*dialog, folder() / ("saved" + std::to_string(m_files++) + ".json"));
        }
    }

    QTemporaryDir m_folder;
    std::mt19937 m_random;
    std::unique_ptr<Rig> m_rig;
    QTimer m_watch;
    std::set<std::string> m_work;
    Chain m_batched;
    int m_edits = 0;
    unsigned m_files = 0;
};

} // namespace

class ChainsTest : public QObject {
    Q_OBJECT
private slots:
    void noActionsLoseWorkWithoutAQuestion() {
        const int seeds = std::max(qEnvironmentVariableIntValue("SONOLOOM_WALKS"), 1);
        int restartsWithWork = 0;
        for (int seed = 1; seed <= seeds; ++seed) {
            Walk walk{unsigned(seed)};
            for (int count = 0; count < 150; ++count) {
                const QStringList lost = walk.step();
                QVERIFY2(lost.empty(),
                         qPrintable(QString("Seed %1 lost %2: %3").arg(seed).arg(lost.join(' '), walk.log.right(700))));
            }
            restartsWithWork += walk.restartsWithWork;
        }
        QVERIFY(restartsWithWork > 0);
    }

    void aPresetKeepsTheUnsavedChainAndQuittingAsks() {
        const QTemporaryDir home;
        const Path session = ui::pathFrom(home.filePath("session.json"));
        {
            Rig rig({}, session);
            rig.loadChain(R"([{"type": "Gain"}])");
            rig.addStep("polarity");
            rig.press("Ctrl+N");
            QCOMPARE(outlines(rig), "[gain polarityinversion]<]");
            rig.press("Ctrl+Z");
            QCOMPARE(outlines(rig), "<gain polarityinversion]");
            rig.press("Ctrl+Shift+Z");
            QCOMPARE(rig.find<QComboBox>("Snapshots")->itemText(0), "chain*");
            rig.answerWith("Keep for next time");
            QVERIFY(rig.window().close());
        }
        Rig rig({}, session);
        QCOMPARE(outlines(rig), "[gain polarityinversion]<]");
    }

    void snapshotsKeepTheirTitlesAndShowAfterARestart() {
        const QTemporaryDir home;
        const Path session = ui::pathFrom(home.filePath("session.json"));
        {
            Rig rig({}, session);
            rig.settle();
            for (const char* step : {"gain", "polarity"}) {
                rig.press("Ctrl+N");
                rig.addStep(step);
            }
            rig.choose("Snapshots", "Untitled*");
            rig.press("Ctrl+N");
            rig.addStep("reverse");
            rig.answerWith("Keep for next time");
            QVERIFY(rig.window().close());
        }
        Rig rig({}, session);
        QCOMPARE(outlines(rig), "[gain][polarityinversion]<reverse]");
        QCOMPARE(rig.find<QLabel>("Place among the snapshots")->text(), "3 of 3");
        const auto* list = rig.find<QComboBox>("Snapshots");
        QCOMPARE(list->currentText(), "Untitled (3)*");
        QVERIFY(list->width() > list->fontMetrics().horizontalAdvance("Noise suppression*") + 28);
        QVERIFY(list->height() > list->fontMetrics().height());
        rig.choose("Snapshots", "Untitled*");
        QCOMPARE(rig.window().statusBar()->currentMessage(), "Added: Gain. Removed: Reverse.");
    }

    void aSwitchSaysWhatDiffers() {
        Rig rig;
        rig.loadChain(R"([{"type": "Gain"}, {"type": "Reverse"}])");
        const auto switched = [&] {
            rig.press("C");
            return rig.window().statusBar()->currentMessage();
        };
        rig.press("Ctrl+T");
        QCOMPARE(switched(), "The steps are the same.");
        rig.bench().document.toggleBypass("gain");
        QCOMPARE(switched(), "Changed: Gain (no longer bypassed).");
        rig.bench().document.nudge("gain", 1);
        QCOMPARE(switched(), "Changed: Gain (bypassed). Steps have moved.");
    }

    void pastedCodeThatIsChangedIsComparedWithItself() {
        Rig rig;
        rig.loadChain(R"([{"type": "Reverse"}])");
        rig.addStep("polarity");
        paste(rig, "Compose([Gain(-12, -1, 1)])");
        rig.bench().document.editStep("edit", "gain",
                                      [](Step& step) { step.setting("gain_db") = Setting::fixed(3.0); });
        rig.press("C");
        QCOMPARE(outlines(rig), "[reverse polarityinversion]<gain][gain]");
        rig.press("C");
        QCOMPARE(outlines(rig), "[reverse polarityinversion][gain]<gain]");
        QCOMPARE(rig.window().statusBar()->currentMessage(), "Changed: Gain (Gain 3 dB, was -12 dB to -1 dB).");
    }

    void manyPartnersStandInASubmenu() {
        Rig rig;
        const auto menuWith = [&](const std::string& count) {
            rig.loadChain(R"([{"type": "Mix", "clips_path": "demo:speech", "count": )" + count + "}]");
            rig.settle();
            rig.click("Upper lane");
            return qobject_cast<QMenu*>(QApplication::activePopupWidget());
        };
        QMenu* menu = menuWith("3");
        QVERIFY(menu != nullptr && menu->findChild<QMenu*>() == nullptr);
        menu->close();
        menu = menuWith("4");
        QVERIFY(menu != nullptr);
        const auto* partners = menu->findChild<QMenu*>();
        QVERIFY(partners != nullptr && partners->actions().size() == 4);
        const QString last = partners->actions().back()->text();
        partners->actions().back()->trigger();
        menu->close();
        rig.settle();
        QCOMPARE(rig.find<QComboBox>("Upper lane")->currentText(), last);
        const SourceRecord source = rig.bench().preview.result().output.record.sources.at(4);
        QVERIFY2(last.endsWith(ui::pathText(Path(source.key).filename())), qPrintable(last));
    }

    void oneWindowKeepsTheUnsavedChainOfAnother() {
        const QTemporaryDir home;
        const Path file = ui::pathFrom(home.filePath("session.json"));
        const auto unsaved = [](const std::string& step) {
            return ui::ChainDocument::State{
                parseChain(catalogue(), R"({"sonoloom": 1, "transforms": [)" + step + "]}")};
        };
        {
            ui::Session closedLast(file);
            closedLast.setChain(unsaved(R"({"type": "Gain"})"));
            ui::Session(file).setChain(unsaved(R"({"type": "Clip"})"));
        }
        Rig rig({}, file);
        QCOMPARE(outlines(rig), "[clip]<gain]");
    }

    void aChainWhoseFileHasGoneIsUnsaved() {
        const QTemporaryDir home;
        const Path session = ui::pathFrom(home.filePath("session.json"));
        Rig({}, session).loadChain(R"([{"type": "Gain"}])"); // The file goes with the rig.
        Rig rig({}, session);
        rig.settle();
        QVERIFY(rig.window().isWindowModified());
    }

    void anOlderVersionIsNotSavedOverANewerOne() {
        Rig rig;
        rig.loadChain(R"([{"type": "Gain"}])");
        rig.addStep("polarity");
        rig.press("Ctrl+S");
        rig.settle();
        rig.press("C");
        rig.whenAsked([&](QWidget& dialog) { saveAs(dialog, rig.folder() / "older.json"); });
        rig.press("Ctrl+S");
        rig.settle();
        QCOMPARE(outline(loadChain(catalogue(), rig.folder() / "chain.json").root), "gain polarityinversion");
        QCOMPARE(outline(loadChain(catalogue(), rig.folder() / "older.json").root), "gain");
    }

    void savingLeavesOutdatedTextUnapplied() {
        Rig rig;
        rig.loadChain(R"([{"type": "Gain"}])");
        rig.bench().draft.setText(R"({"sonoloom": 1, "transforms": [{"type": "Clip"}]})", false);
        rig.addStep("polarity");
        rig.press("Ctrl+S");
        rig.settle();
        QCOMPARE(outline(rig.chain().root), "gain polarityinversion");
        QCOMPARE(outline(loadChain(catalogue(), rig.folder() / "chain.json").root), "gain polarityinversion");
        QVERIFY(rig.bench().draft.pending());
    }

    void aChainThatCannotBeKeptIsAskedAbout() {
        Rig rig;
        rig.loadChain(R"([{"type": "OneOf", "transforms": [{"type": "Gain"}]}])");
        rig.bench().document.editStep("weight", "gain", [](Step& step) { step.weight = 0; });
        QString question;
        rig.whenAsked([&](QWidget& dialog) {
            question = dialog.property("text").toString();
            dialog.close();
        });
        QVERIFY(!rig.window().close());
        QVERIFY2(question.contains("neither saved nor kept") && question.contains("weight"), qPrintable(question));
    }

    void pythonIsPastedChangedAndComparedWhilePlaying() {
        const VirtualSpeaker speaker;
        Rig rig;
        rig.settle();
        const std::size_t clips = rig.bench().clips.total();
        writeWholeFile(rig.folder() / "notes.wav", "not audio");
        rig.drop({rig.folder() / "notes.wav"});
        rig.settle();
        QVERIFY(rig.notice().contains("notes.wav") && rig.bench().clips.total() == clips && rig.bench().clip.ready());

        paste(rig, python);
        QCOMPARE(outlines(rig), "<gain timestretch]");
        QVERIFY2(rig.notice().contains(R"(line 3, Gain.p: "cfg.p" is not a literal)"), qPrintable(rig.notice()));
        rig.press("Ctrl+Z");
        QCOMPARE(rig.notice(), "");
        QCOMPARE(rig.bench().document.title("timestretch"), ui::stepTitle("timestretch", "TimeStretch"));

        const Audio noise = whiteNoise({2, 20 * VirtualSpeaker::rate, VirtualSpeaker::rate}, 1, 0.02);
        writeAudio(rig.folder() / "noise.wav", noise);
        rig.drop({rig.folder() / "noise.wav"});
        paste(rig, "Compose([Gain(-12, -1, 1)])");
        rig.press("R");
        const Audio first = rig.augmented();
        rig.addStep("polarity");
        const Audio second = rig.augmented();
        rig.press("Space");
        Rig::waitFor("sound", [&] { return speaker.heardFrames() > 10000; });
        rig.press("C");
        QCOMPARE(outlines(rig), "<gain][gain polarityinversion]");
        QVERIFY(rig.augmented() == first);
        const Frames end = speaker.heardFrames() + 30000;
        Rig::waitFor("the other chain", [&] { return speaker.heardFrames() > end; });
        QVERIFY(slice(speaker.heard(), {0, 10000}) == slice(second, {0, 10000}));
        QVERIFY(slice(speaker.heard(), {end - 1000, end}) == slice(first, {end - 1000, end}));

        // Each has its own history, and the seed belongs to neither.
        rig.press("R");
        const std::uint64_t seed = rig.bench().document.seed();
        rig.click("Compare");
        rig.press("Ctrl+Z");
        QCOMPARE(outlines(rig), "[gain]<gain]");
        QCOMPARE(rig.bench().document.seed(), seed);
    }

    void oneOfSeveralChainsIsChosenFromAFile() {
        Rig rig;
        writeWholeFile(rig.folder() / "train.py", python.toStdString() + "\nvalid = Compose([Gain(p=1)])");
        rig.settle();
        rig.answerWithFile(rig.folder() / "train.py");
        rig.press("Ctrl+I");
        auto* list = rig.find<QListWidget>("The code has 2 chains. Which is to be imported?");
        QCOMPARE(list->item(1)->text(), "valid, in line 6");
        list->setCurrentRow(1);
        rig.click("Import");
        rig.settle();
        QCOMPARE(outlines(rig), "<gain]");
        QVERIFY(rig.bench().document.state().file.empty());
    }

    void theJsonIsEditedAndStepsAreCopied() {
        Rig rig;
        std::filesystem::create_directory(rig.folder() / "hum");
        rig.loadChain(R"([{"type": "Gain", "gain_db": 3}, {"type": "OneOf", "enabled": false, "transforms": [
            {"type": "AddBackgroundNoise", "id": "hum", "sounds_path": "hum"}, {"type": "Gain"}]}])");
        const Chain before = rig.chain();
        rig.showTab("Code");
        rig.settle();
        auto* editor = rig.find<QPlainTextEdit>("Code");
        replaceIn(editor, ": 3}", ": 3000}");
        rig.click("Apply");
        rig.settle();
        QVERIFY(rig.chain() == before);
        QVERIFY(rig.find<QLabel>("Error in the JSON")->text().startsWith("Line 6: transforms[0].gain_db: 3000 is out"));
        QCOMPARE(editor->extraSelections().at(0).cursor.selectedText(), "\"gain_db\"");
        rig.click("Python");
        rig.click("JSON");
        rig.whenAsked([](QWidget& dialog) { dialog.close(); });
        QVERIFY(!rig.window().close());
        replaceIn(editor, "3000", "-4 x");
        rig.settle();
        QCOMPARE(editor->extraSelections().at(0).cursor.selectedText(), "x");
        replaceIn(editor, " x", " ");
        QTest::keyClick(editor, Qt::Key_Return, Qt::ControlModifier);
        QVERIFY(findStep(rig.chain(), "gain")->setting("gain_db") == Setting::fixed(-4.0));
        rig.press("Ctrl+Z");
        QVERIFY(rig.chain() == before);

        rig.selectStep("oneof");
        rig.press("Ctrl+C");
        rig.press("Ctrl+V");
        rig.settle();
        QCOMPARE(outlines(rig), "<gain oneof(hum gain-2) oneof-2(addbackgroundnoise gain-3)]");
        rig.press("Ctrl+N");
        rig.press("Ctrl+V");
        rig.settle();
        QCOMPARE(outline(rig.chain().root), "oneof(hum gain-2)");
        QVERIFY(findStep(rig.chain(), "hum")->setting("sounds_path") ==
                Setting::fixed((rig.folder() / "hum").string()));
        paste(rig, "Dear all,");
        QVERIFY(rig.notice().contains("no step, no chain"));

        editor->setFocus();
        paste(rig, python);
        QCOMPARE(outline(rig.chain().root), "gain timestretch");
        QVERIFY(editor->toPlainText().contains(R"("type": "TimeStretch")"));
    }

    void theCommandWritesWhatTheBatchTabWrites() {
        Rig rig;
        writeAudio(rig.folder() / "in/a.wav", whiteNoise({1, 24000, 8000}, 1, 0.1));
        writeAudio(rig.folder() / "clean/a.wav", whiteNoise({1, 24000, 8000}, 2, 0.1));
        writeWholeFile(rig.folder() / "in/a.txt", "0.5\t1.5\tbird\n");
        rig.loadChain(R"([{"type": "Gain"}])");
        rig.press("R");
        rig.showTab("Code");
        rig.click("Command");
        ui::BatchSettings& settings = rig.bench().batchSettings;
        settings.setValues({.input = rig.folder() / "in",
                            .outputFolder = rig.folder() / "command",
                            .copies = 2,
                            .format = Container::Flac,
                            .encoding = Encoding::Pcm24,
                            .overwrite = true,
                            .segments = {.seconds = 2, .hopSeconds = 0.75, .leastSeconds = 1.8},
                            .labels = true,
                            .pair = rig.folder() / "clean"});
        rig.settle();
        const QString command = rig.find<QPlainTextEdit>("Code")->toPlainText().section("\n\n", -1);
        QCOMPARE(QProcess::execute("bash", {"-ec", "PATH='" SONOLOOM_BUILD_DIR "/bin'\n" + command + " -q"}), 0);
        ui::BatchRequest job = settings.job();
        job.outputFolder = rig.folder() / "window";
        rig.bench().batch.start(job);
        rig.settle();
        const auto outputsIn = [&](const char* name) {
            std::map<Path, std::string> files;
            for (const auto& entry : std::filesystem::directory_iterator(rig.folder() / name))
                if (entry.path().filename().string().starts_with("a."))
                    files[entry.path().filename()] =
                        (std::ostringstream() << std::ifstream(entry.path()).rdbuf()).str();
            return files;
        };
        QCOMPARE(outputsIn("window").size(), 2 * 2 * 3); // Segments, copies, and audio, pair and labels.
        QVERIFY(outputsIn("command") == outputsIn("window"));
    }

    void theManualOpensAndFollowsItsLinks() {
        Rig rig;
        rig.press("F1");
        auto* page = rig.find<QTextBrowser>("Page");
        QCOMPARE(page->document()->begin().text(), "The window");
        emit page->anchorClicked(QUrl("import.md#yaml-and-json"));
        QCOMPARE(rig.find<QListWidget>("Pages")->currentItem()->text(), "Importing chains");
        QCOMPARE(page->cursorForPosition({40, 8}).block().text(), "YAML and JSON");
    }
};

QTEST_MAIN(ChainsTest)
#include "chains_test.moc"
