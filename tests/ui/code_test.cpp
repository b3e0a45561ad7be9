// Chains as code: pasted and imported Python, edited JSON, and the Code tab's command.
#include "core/audio/audio_writer.h"
#include "core/base/atomic_file.h"
#include "tests/support/signals.h"
#include "tests/ui/rig.h"
#include "tests/ui/virtual_speaker.h"

#include <QLabel>
#include <QListWidget>
#include <QPlainTextEdit>
#include <QProcess>
#include <QString>
#include <QTest>

#include <fstream>
#include <map>
#include <sstream>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

void replaceIn(QPlainTextEdit* editor, const QString& old, const QString& typed) {
    editor->setFocus();
    editor->moveCursor(QTextCursor::Start);
    QVERIFY(editor->find(old));
    QTest::keyClicks(editor, typed);
}

} // namespace

class CodeTest : public QObject {
    Q_OBJECT
private slots:
    void pythonIsPastedChangedAndComparedWhilePlaying() {
        const VirtualSpeaker speaker;
        Rig rig;
        rig.settle();
        const std::size_t clips = rig.bench().clips.total();
        writeWholeFile(rig.folder() / "notes.wav", "not audio");
        rig.drop({rig.folder() / "notes.wav"});
        rig.settle();
        QVERIFY(rig.notice().contains("notes.wav") && rig.bench().clips.total() == clips && rig.bench().clip.ready());

        paste(rig, pythonChain);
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
        writeWholeFile(rig.folder() / "train.py", pythonChain.toStdString() + "\nvalid = Compose([Gain(p=1)])");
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
        paste(rig, pythonChain);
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
};

QTEST_MAIN(CodeTest)
#include "code_test.moc"
