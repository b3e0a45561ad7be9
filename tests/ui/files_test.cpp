// Starting and closing the window, and opening files and the manual in it.
#include "core/audio/audio_writer.h"
#include "core/base/atomic_file.h"
#include "core/chain/chain_file.h"
#include "core/transforms/catalogue.h"
#include "tests/support/signals.h"
#include "tests/ui/rig.h"
#include "ui/audio/waveform_view.h"

#include <QApplication>
#include <QListWidget>
#include <QProcess>
#include <QProcessEnvironment>
#include <QTableView>
#include <QTemporaryDir>
#include <QTest>
#include <QTextBlock>
#include <QTextBrowser>

#include <csignal>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

void editAndDie(const Path& sessionFile) {
    Rig rig({}, sessionFile);
    rig.settle();
    rig.addStep("polarity");
    rig.type("Seed", "41");
    Rig::waitFor("the session", [&] {
        return ui::Session(sessionFile).restoreChain().value_or(ui::ChainDocument::State()).seed == 41;
    });
    std::raise(SIGKILL);
}

} // namespace

class FilesTest : public QObject {
    Q_OBJECT
private slots:
    void badFilesAreNamedAndLoseNothing() {
        Rig rig;
        rig.settle();
        const Chain before = rig.chain();
        writeWholeFile(rig.folder() / "<b>bad.json", R"({"sonoloom": 1, "transforms": [{"type": "Gian"}]})");
        rig.drop({rig.folder() / "<b>bad.json"});
        rig.settle();
        QVERIFY2(rig.notice().contains("<b>bad.json") && rig.notice().contains("Gain"), qPrintable(rig.notice()));
        QVERIFY(rig.chain() == before);

        writeWholeFile(rig.folder() / "set/a.wav", "not audio");
        writeAudio(rig.folder() / "set/b/empty.wav", Audio({1, 0, 16000}));
        rig.drop({rig.folder() / "set"});
        rig.settle();
        QVERIFY(rig.bench().clip.problem().contains("a.wav"));
        rig.find<QTableView>("Clips")->selectRow(1);
        QCOMPARE(rig.augmented().shape().frames, 0);
        QCOMPARE(rig.bench().preview.identity().key, "b/empty.wav");
    }

    void opensAnotherLibrarysChainAndADataSet() {
        Rig rig;
        writeWholeFile(rig.folder() / "theirs.yml",
                       "transform: Gain\nparams: {min_gain_in_db: -9, max_gain_in_db: -3, p: 1}\n");
        writeWholeFile(rig.folder() / "list.csv", "path,start,duration\n" + welcome().string() + ",2,1.5\n");
        rig.settle();
        rig.drop({rig.folder() / "theirs.yml", rig.folder() / "list.csv"});
        QCOMPARE(rig.augmented().shape().seconds(), 1.5);
        QVERIFY(*rig.bench().clip.excerpt().audio == slice(readAudio(welcome()), {32000, 56000}));
        QVERIFY(findStep(rig.chain(), "gain")->settings[0] == Setting::between(-9, -3));
        QVERIFY(rig.bench().document.state().file.empty());
    }

    void aLongFilePreviewsAPartAndExportsTheWhole() {
        Rig rig;
        const Audio input = whiteNoise({1, 100 * 8000, 8000}, 1, 0.2);
        writeAudio(rig.folder() / "long.wav", input);
        rig.drop({rig.folder() / "long.wav"});
        rig.loadChain(R"([{"type": "PolarityInversion"}])");
        QCOMPARE(rig.augmented().shape().seconds(), 30);

        auto* view = rig.find<ui::WaveformView>("Waveforms and spectrograms");
        QTest::mousePress(view, Qt::LeftButton, {}, view->placeOf(Side::Upper, 70));
        QTest::mouseMove(view, view->placeOf(Side::Upper, 80));
        QTest::mouseRelease(view, Qt::LeftButton, {}, view->placeOf(Side::Upper, 80));
        const Audio part = rig.augmented();
        const Frames begin = std::llround(rig.bench().preview.result().input.offsetSeconds * 8000);
        QVERIFY(std::abs(begin - 70 * 8000) < 1000 && std::abs(part.shape().seconds() - 10) < 0.2);
        QVERIFY(difference(Audio(part.shape()), part) == slice(input, {begin, begin + part.shape().frames}));
        rig.press("F");
        QVERIFY(std::abs(view->view().low - 70) < 0.2 && std::abs(view->view().high - 80) < 0.2);

        rig.answerWithFile(rig.folder() / "whole.wav");
        rig.press("Ctrl+E");
        rig.settle();
        QVERIFY(difference(Audio(input.shape()), readAudio(rig.folder() / "whole.wav")) == input);
        QVERIFY2(rig.notice().contains("the whole file"), qPrintable(rig.notice()));
    }

    void closingAsksAboutUnsavedWork() {
        Rig rig;
        rig.loadChain(R"([{"type": "Gain"}])");
        rig.addStep("pitch");
        rig.whenAsked([](QWidget& dialog) { dialog.close(); });
        QVERIFY(!rig.window().close());
        rig.answerWith("Save");
        rig.window().close();
        Rig::waitFor("the window to close", [&] { return rig.window().isHidden(); });
        QCOMPARE(outline(loadChain(catalogue(), rig.folder() / "chain.json").root), "gain pitchshift");
    }

    void theLastStateReturnsAfterAKill() {
        const QTemporaryDir home;
        QProcess child;
        child.start(QCoreApplication::arguments().first(), {"--edit-and-die", home.filePath("session.json")});
        QVERIFY(child.waitForFinished(60'000));
        QCOMPARE(child.exitCode(), SIGKILL);
        Rig rig({}, ui::pathFrom(home.filePath("session.json")));
        QVERIFY(findStep(rig.chain(), "polarityinversion") != nullptr);
        QVERIFY(rig.window().isWindowModified());
        QVERIFY(rig.augmented() == runAlone(rig.chain(), welcome(), {41, "welcome.flac"}));
    }

    void withoutADisplayItSaysSo() {
        QProcess program;
        QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
        for (const char* name : {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"})
            environment.remove(name);
        program.setProcessEnvironment(environment);
        program.start(SONOLOOM_BUILD_DIR "/bin/sonoloom", QStringList());
        QVERIFY(program.waitForFinished());
        QCOMPARE(program.exitCode(), 1);
        QVERIFY(program.readAllStandardError().contains("no display"));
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

int main(int argc, char** argv) {
    const QApplication application(argc, argv);
    if (QCoreApplication::arguments().value(1) == "--edit-and-die")
        editAndDie(argv[2]);
    FilesTest test;
    return QTest::qExec(&test, argc, argv);
}

#include "files_test.moc"
