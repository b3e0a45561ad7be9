// Journeys through a batch that runs, pauses, fails or is stopped.
#include "core/audio/audio_writer.h"
#include "core/base/atomic_file.h"
#include "core/base/places.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/signals.h"
#include "tests/ui/rig.h"
#include "tests/ui/virtual_speaker.h"

#include <QAction>
#include <QLabel>
#include <QListWidget>
#include <QObject>
#include <QString>
#include <QStringList>
#include <QTableView>
#include <QTemporaryDir>
#include <QTest>
#include <QWidget>
#include <Qt>

using namespace sonoloom;
using namespace sonoloom::test;
using Phase = ui::BatchController::Phase;

namespace {

void makeClips(const Path& folder, int count) {
    for (int index = 0; index < count; ++index)
        writeAudio(folder / ("clip" + std::to_string(1000 + index) + ".wav"),
                   whiteNoise({1, 32000, 16000}, unsigned(index), 0.1), Encoding::Pcm16);
}

} // namespace

class BatchRunTest : public QObject {
    Q_OBJECT
private slots:
    void aBatchEqualsTheCommandLines_data() {
        QTest::addColumn<char>("letter");
        for (const char* letter : {"A", "B", "C"})
            QTest::newRow(letter) << *letter;
    }

    void aBatchEqualsTheCommandLines() {
        QFETCH(char, letter);
        const bool real = !sharedFolder().empty();
        const Path input = real ? sharedFolder() / "audio/speech" : resourceFolder() / "demo/speech";
        QString chain = ui::text(benchmarkChain(letter));
        if (real)
            chain.replace("demo:rooms", "demo:rir").replace("demo:", ui::pathText(sharedFolder() / "audio/"));
        Rig rig({input});
        rig.loadChain(chain.toStdString());
        rig.type("Seed", "7");
        rig.press("Ctrl+B");
        rig.type("Output folder", ui::pathText(rig.folder() / "window"));
        rig.type("Copies", "2");
        rig.click("Start the batch");
        rig.settle();
        runCli({"batch", ui::pathText(rig.folder() / "chain.json"), ui::pathText(input),
                ui::pathText(rig.folder() / "cli"), "--seed", "7", "--copies", "2"});
        const std::vector<Path> outputs = audioFilesIn(rig.folder() / "cli");
        QCOMPARE(outputs.size(), 2 * audioFilesIn(input).size());
        for (const Path& output : outputs)
            QVERIFY2(bytesOf(rig.folder() / "cli" / output) == bytesOf(rig.folder() / "window" / output),
                     output.c_str());
    }

    void aFolderOfOtherResultsIsRefusedUntilOverwriteIsTicked() {
        Rig rig;
        makeClips(rig.folder() / "set", 2);
        rig.drop({rig.folder() / "set"});
        rig.loadChain(R"([{"type": "Gain"}])");
        const auto startBatch = [&] {
            rig.press("Ctrl+B");
            rig.click("Start the batch");
            rig.settle();
        };
        startBatch();
        rig.press("R");
        startBatch();
        const QString status = rig.find<QLabel>("Batch status")->text();
        QVERIFY2(status.endsWith("by ticking Overwrite.") && !status.contains("--"), qPrintable(status));

        rig.click("Overwrite");
        startBatch();
        QCOMPARE(rig.bench().batch.progress().written, 2);
    }

    void aListThatIsUnclearOpensOnceItsColumnsAreNamed() {
        Rig rig;
        makeClips(rig.folder() / "set", 1);
        const Path list = rig.folder() / "list.csv";
        writeWholeFile(list, "clip,a,b,sentence,snr\nclip1000.wav,0.1,0.2,one two,30\n");
        rig.loadChain(R"([{"type": "Gain"}])");
        rig.drop({list});
        rig.settle();
        QVERIFY2(rig.notice().contains("under Columns"), qPrintable(rig.notice()));
        rig.press("Ctrl+B");
        rig.type("Columns", "path=clip,start=a,end=b");
        rig.settle();
        QVERIFY(rig.find<QLabel>("Batch estimate")->text().contains("under Audio root"));
        rig.type("Audio root", ui::pathText(rig.folder() / "set"));
        rig.settle();
        const QString reading = R"(Read as a table: path from "clip"; times from "a" and "b", in seconds; text from)";
        for (const char* name : {"Batch estimate", "How the list was read"})
            QVERIFY2(rig.find<QLabel>(name)->text().startsWith(reading), name);
        QCOMPARE(rig.bench().clip.ref().part.startSeconds, 0.1);
        QCOMPARE(rig.notice(), QString());
        rig.type("Segment", "1");
        rig.type("Segment hop", "0.5");
        rig.click("Keep speakers");
        rig.click("Start the batch");
        rig.settle();
        rig.showTab("Batch");
        const ui::BatchRequest& job = rig.bench().batch.job();
        QVERIFY(job.segments.hopSeconds == 0.5 && job.list.keepSpeakers);
        QCOMPARE(bytesOf(rig.folder() / "list-augmented/list.csv"),
                 "clip,a,b,sentence,snr\nclip1000.100ms.aug0.wav,0,0.1,one two,\n");
        QVERIFY(rig.find<QListWidget>("Batch warnings")->item(0)->text().endsWith("\"snr\"."));
    }

    void aBatchShowsEachKindOfWarningOnce() {
        Rig rig;
        makeClips(rig.folder() / "set", 5);
        rig.drop({rig.folder() / "set"});
        rig.loadChain(R"([{"type": "Gain", "gain_db": 40}, {"type": "ShuffleChannels", "id": "<b>order"}])");
        rig.press("Ctrl+B");
        rig.click("Start the batch");
        rig.settle();
        rig.showTab("Batch");
        const auto* warnings = rig.find<QListWidget>("Batch warnings");
        QCOMPARE(warnings->count(), 2);
        const QString first = warnings->item(0)->text();
        QVERIFY2(first.startsWith("5 outputs · Shuffle channels (<b>order): the clip is mono") &&
                     first.endsWith("clip1000.aug0.wav"),
                 qPrintable(first));
        QVERIFY(rig.find<QLabel>("Batch status")->text().contains("2 kinds of warning"));
        rig.click("Settings");
        QVERIFY(!warnings->isVisible());
    }

    void shardsAddUpAndAManifestReplays() {
        const Path input = resourceFolder() / "demo/speech";
        Rig rig({input});
        const Path sharded = rig.folder() / "sharded";
        rig.press("Ctrl+B");
        rig.type("Output folder", ui::pathText(sharded));
        rig.type("Shards", "2");
        std::size_t written = 0;
        for (const char* shard : {"1", "2"}) {
            rig.type("Shard", shard);
            rig.click("Start the batch");
            rig.settle();
            QVERIFY(rig.bench().batch.progress().written > 0);
            written += std::size_t(rig.bench().batch.progress().written);
            rig.showTab("Batch");
            rig.click("Settings");
        }
        QCOMPARE(written, audioFilesIn(input).size());

        rig.type("Seed", "99");
        rig.click("Replay");
        rig.answerWithFile(sharded / "manifest.2-of-2.jsonl");
        rig.click("Choose the input");
        rig.type("Output folder", ui::pathText(rig.folder() / "again"));
        rig.click("Start the batch");
        rig.settle();
        QCOMPARE(rig.bench().batch.phase(), Phase::Done);
        QCOMPARE(std::ssize(audioFilesIn(rig.folder() / "again")), rig.bench().batch.progress().written);
        for (const Path& output : audioFilesIn(rig.folder() / "again"))
            QVERIFY(bytesOf(rig.folder() / "again" / output) == bytesOf(sharded / output));
        QVERIFY(rig.bench().batch.progress().written > 0);
    }

    void aBatchWithFailuresPausesCancelsResumesAndReopensARow() {
        const VirtualSpeaker speaker;
        Rig rig;
        makeClips(rig.folder() / "set", 200);
        writeWholeFile(rig.folder() / "set/clip1150x.wav", "not audio");
        rig.drop({rig.folder() / "set"});
        // One thread and eight steps, so that the job outlasts the clicks on any machine.
        rig.bench().engines.configure({.threads = 1});
        rig.loadChain(R"([{"type": "PitchShift"}])");
        for (int copy = 1; copy < 8; ++copy)
            rig.press("Ctrl+D");
        rig.press("Ctrl+B");
        rig.type("Copies", "2");
        rig.choose("Encoding", "Float");
        rig.click("Overwrite");
        rig.settle();
        QVERIFY2(rig.find<QLabel>("Batch estimate")->text().contains("201 clips"),
                 qPrintable(rig.find<QLabel>("Batch estimate")->text()));

        ui::BatchController& batch = rig.bench().batch;
        const Path output = rig.folder() / "set-augmented";
        rig.click("Start the batch");
        Rig::waitFor("a first output", [&] { return std::filesystem::exists(output / "clip1000.aug0.wav"); });
        rig.click("Pause");
        const auto canRescan = [&] {
            return std::ranges::any_of(rig.window().findChildren<QAction*>(), [](const QAction* action) {
                return action->shortcut() == QKeySequence("F5") && action->isEnabled();
            });
        };
        QVERIFY(!canRescan());
        QTest::qWait(600);
        const std::size_t before = audioFilesIn(output).size();
        QTest::qWait(300);
        QCOMPARE(audioFilesIn(output).size(), before);
        rig.click("Cancel");
        rig.settle();
        QCOMPARE(batch.phase(), Phase::Cancelled);
        const ui::Profile& profiled = rig.bench().profiler.shown();
        QVERIFY(profiled.totals().stopped && profiled.runningMs() < double(profiled.totals().elapsed) / 1e6 - 200);
        QVERIFY(canRescan());
        const std::int64_t first = batch.progress().written;
        QVERIFY(first > 0 && first < 400);
        rig.showTab("Batch");
        rig.click("Resume");
        rig.settle();
        rig.showTab("Batch");
        QCOMPARE(batch.phase(), Phase::Done);
        QCOMPARE(batch.progress().kept, first);
        QCOMPARE(audioFilesIn(output).size(), 400);

        auto* table = rig.find<QTableView>("Batch results");
        const auto cell = [&](int row, int column) { return table->model()->index(row, column).data().toString(); };
        table->sortByColumn(ui::BatchTable::Status, Qt::AscendingOrder);
        QCOMPARE(cell(0, ui::BatchTable::Status), "Failed");
        QCOMPARE(cell(0, ui::BatchTable::Input), "clip1150x.wav");
        QVERIFY(cell(0, ui::BatchTable::Result).contains("audio"));
        rig.press("R");
        table->sortByColumn(ui::BatchTable::Result, Qt::DescendingOrder);
        QCOMPARE(cell(1, ui::BatchTable::Result), "clip1199.aug1.wav");
        table->setCurrentIndex(table->model()->index(1, 0));
        QTest::keyClick(table, Qt::Key_Return);
        QVERIFY(rig.augmented() == readAudio(output / "clip1199.aug1.wav"));
    }

    void closingInMidRenderAndMidBatchLeavesOnlyWholeFiles() {
        const QTemporaryDir kept;
        const Path folder = ui::pathFrom(kept.path());
        makeClips(folder / "set", 20);
        {
            Rig rig({folder / "set"});
            rig.loadChain(benchmarkChain('B'));
            rig.press("Ctrl+B");
            rig.type("Copies", "5000");
            rig.click("Start the batch");
            Rig::waitFor("outputs", [&] { return rig.bench().batch.progress().written > 0; });
            rig.whenAsked([](QWidget& dialog) { dialog.close(); });
            QVERIFY(!rig.window().close());
            QCOMPARE(rig.bench().batch.phase(), Phase::Running);
            rig.answerWith("Stop it and quit");
            QVERIFY(rig.window().close());
            rig.bench().document.setSeed(3);
            QVERIFY(!rig.bench().preview.upToDate());
        }
        const std::vector<Path> outputs = audioFilesIn(folder / "set-augmented");
        QVERIFY(!outputs.empty() && outputs.size() < 100'000);
        for (const Path& output : outputs)
            QCOMPARE(readAudio(folder / "set-augmented" / output).shape().frames, 32000);
    }
};

QTEST_MAIN(BatchRunTest)
#include "batch_run_test.moc"
