// Snapshots of chains, and that unsaved work outlives every action and a restart.
#include "core/base/atomic_file.h"
#include "core/chain/chain_file.h"
#include "core/transforms/catalogue.h"
#include "tests/ui/rig.h"

#include <QAbstractButton>
#include <QAbstractItemView>
#include <QApplication>
#include <QComboBox>
#include <QDialog>
#include <QLabel>
#include <QLineEdit>
#include <QMessageBox>
#include <QObject>
#include <QStatusBar>
#include <QString>
#include <QStringList>
#include <QTest>
#include <QTimer>

#include <algorithm>
#include <random>
#include <set>
#include <utility>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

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
        writeWholeFile(folder() / "code.py", pythonChain.toStdString());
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
            {"paste code", [this] { paste(*m_rig, pythonChain); }},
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

class SnapshotsTest : public QObject {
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
};

QTEST_MAIN(SnapshotsTest)
#include "snapshots_test.moc"
