// Journeys through the Batch form, a batch's rows and the list of clips.
#include "core/base/atomic_file.h"
#include "core/base/error.h"
#include "core/batch/pair_finder.h"
#include "tests/support/files.h"
#include "tests/support/signals.h"
#include "tests/ui/rig.h"

#include <QCheckBox>
#include <QComboBox>
#include <QHeaderView>
#include <QLabel>
#include <QLineEdit>
#include <QListWidget>
#include <QObject>
#include <QProgressBar>
#include <QSignalSpy>
#include <QStringList>
#include <QTableView>
#include <QTest>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

QString columnOf(const QTableView& table, int column) {
    QStringList cells;
    for (int row = 0; row < table.model()->rowCount(); ++row)
        cells << table.model()->index(row, column).data().toString();
    return cells.join('|');
}

void runTheBatch(Rig& rig) {
    rig.click("Start the batch");
    rig.settle();
    rig.control("Batch results");
}

} // namespace

class BatchTest : public QObject {
    Q_OBJECT
private slots:
    // A path passes through "/" as it is typed, and the next key must end that search.
    void theSearchForAPairCanBeCancelled() {
        const Sandbox sandbox;
        sandbox.write("clean/inner/a.wav", sine({1, 800, 8000}, 440));
        const std::stop_source stopped;
        stopped.request_stop();
        QVERIFY_THROWS_EXCEPTION(Cancelled, PairFinder({.role = SourceRecord::Role::Pair, .file = sandbox / "clean"},
                                                       sandbox / "out", false, stopped.get_token()));
    }

    void settingsReturnAtTheNextStartButOverwriteDoesNot() {
        const Sandbox sandbox;
        sandbox.write("set/a.wav", sine({1, 800, 8000}, 440));
        ui::BatchSettings::Values expected{.input = sandbox / "set",
                                           .outputFolder = sandbox / "mine",
                                           .copies = 3,
                                           .format = Container::Flac,
                                           .encoding = Encoding::Pcm24,
                                           .overwrite = true,
                                           .shard = {2, 4},
                                           .segments = {.seconds = 2.5, .hopSeconds = 1},
                                           .labels = true,
                                           .pair = sandbox / "set"};
        {
            Rig rig({sandbox / "set"}, sandbox / "session.json");
            rig.settle();
            rig.press("Ctrl+B");
            const QSignalSpy changes(&rig.bench().batchSettings, &ui::BatchSettings::changed);
            rig.choose("Format", "FLAC");
            QCOMPARE(changes.size(), 1);
            rig.choose("Encoding", "24-bit");
            for (const auto& [name, words] : {std::pair<QString, QString>{"Copies", "3"},
                                              {"Shards", "4"},
                                              {"Shard", "2"},
                                              {"Segment", "2.5"},
                                              {"Segment hop", "1"},
                                              {"Pair", ui::pathText(expected.pair)},
                                              {"Output folder", ui::pathText(expected.outputFolder)}})
                rig.type(name, words);
            rig.click("Move labels");
            rig.click("Overwrite");
            QVERIFY(rig.bench().batchSettings.values() == expected);
        }
        Rig rig({}, sandbox / "session.json");
        rig.press("Ctrl+B");
        rig.settle();
        expected.overwrite = false;
        QVERIFY(rig.bench().batchSettings.values() == expected);
        QCOMPARE(rig.find<QComboBox>("Format")->currentText(), "FLAC");
        QCOMPARE(ui::pathFrom(rig.find<QLineEdit>("Output folder")->text()), expected.outputFolder);
        QVERIFY(rig.find<QCheckBox>("Cut into clips of")->isChecked());
        QVERIFY(!std::filesystem::exists(expected.outputFolder));

        rig.click("Overwrite");
        rig.type("Labels", ui::pathText(sandbox / "set"));
        rig.drop({sandbox.write("other/a.wav", sine({1, 800, 8000}, 440)).parent_path()});
        rig.settle();
        const ui::BatchRequest job = rig.bench().batchSettings.job();
        QVERIFY(job.pair.empty() && job.labelPath.empty() && job.shard == Shard() && job.copies == 3);
        QCOMPARE(rig.bench().batchSettings.values().outputFolder, sandbox / "other-augmented");
        QVERIFY(!rig.find<QCheckBox>("Overwrite")->isChecked());
    }

    void storedSettingsThatMakeNoSenseHaveTheirDefaults() {
        const Sandbox sandbox;
        for (const char* stored : {"7", "[]",
                                   R"({"copies": -3, "shard": 9, "shards": "2", "format": "aiff", "segment": 1e99,
                                       "overwrite": true, "labels": "yes", "input": 4})"}) {
            writeWholeFile(sandbox / "session.json", std::string(R"({"batch": )") + stored + '}');
            ui::Session session(sandbox / "session.json");
            QCOMPARE(session.problem(), QString());
            const ui::ChainDocument document;
            QVERIFY2(ui::BatchSettings(document, session).values() == ui::BatchSettings::Values(), stored);
        }
    }

    void mixedRatesAreNamedAndTheFormGivesClipsOf5SecondsAt8kHz() {
        const Sandbox sandbox;
        sandbox.write("set/long.wav", sine({1, Frames{12} * 16000, 16000}, 440, 0.1));
        sandbox.write("set/short.wav", sine({1, 22050, 22050}, 440, 0.1));
        Rig rig({sandbox / "set"});
        rig.loadChain(R"([{"type": "Tap"}, {"type": "LowPassFilter"}, {"type": "Gain", "gain_db": -3}])");
        rig.press("Ctrl+B");
        rig.settle();
        const QString estimate = rig.find<QLabel>("Batch estimate")->text();
        QVERIFY2(estimate.contains("up to 1 tap") && estimate.contains("differ in sample rate"), qPrintable(estimate));
        runTheBatch(rig);
        const auto* rates = rig.find<QLabel>("Sample rates of the outputs");
        QVERIFY2(rates->text().contains("1 at 16 kHz and 1 at 22.05 kHz"), qPrintable(rates->text()));

        rig.click("Settings");
        for (const char* rate : {"16 kHz", "8 kHz"}) {
            rig.choose("Output sample rate", rate);
            rig.settle();
        }
        QCOMPARE(outline(rig.chain().root), "tap lowpassfilter output-rate gain");
        rig.click("Cut into clips of");
        rig.click("Overwrite");
        runTheBatch(rig);
        QVERIFY(!rates->isVisible());
        for (const auto& [name, seconds] : {std::pair{"long.seg0000.aug0.wav", 5},
                                            {"long.seg0001.aug0.clean.wav", 5},
                                            {"long.seg0002.aug0.wav", 2},
                                            {"short.aug0.wav", 1}})
            QVERIFY2(readAudio(sandbox / "set-augmented" / name).shape() == (Shape{1, Frames{seconds} * 8000, 8000}),
                     name);

        rig.click("Settings");
        rig.press("Ctrl+Z");
        rig.settle();
        QCOMPARE(rig.find<QComboBox>("Output sample rate")->currentText(), "16 kHz");
        rig.choose("Output sample rate", "As the input");
        QCOMPARE(outline(rig.chain().root), "tap lowpassfilter gain");

        rig.loadChain(R"([{"type": "Resample", "sample_rate": 8000}, {"type": "LowPassFilter"}])");
        rig.settle();
        QCOMPARE(rig.find<QComboBox>("Output sample rate")->currentText(), "8 kHz");
        rig.choose("Output sample rate", "16 kHz");
        QCOMPARE(outline(rig.chain().root), "resample lowpassfilter output-rate");
        QVERIFY(rig.chain().root.children[0].setting("sample_rate") == Setting::fixed(8000.0));
    }

    void theFormAndTheProgressFitASmallScreen() {
        const Sandbox sandbox;
        sandbox.write("a.wav", sine({1, 16000, 16000}, 440, 0.1));
        writeWholeFile(sandbox / "list.csv", "path,text\na.wav,one\n");
        Rig rig({sandbox / "list.csv"});
        rig.press("Ctrl+B");
        rig.click("Cut into clips of");
        rig.type("Copies", "75000");
        rig.settle();
        for (const char* name : {"Keep speakers", "Shortest segment", "Output sample rate", "Overwrite", "Shards"}) {
            const QWidget* control = rig.control(name);
            QVERIFY2(control->visibleRegion().boundingRect() == control->rect(), name);
        }
        QVERIFY(rig.control("Output folder")->width() > 350);

        rig.click("Start the batch");
        const auto* words = rig.find<QLabel>("Batch progress in words");
        Rig::waitFor("the time that is left", [&] { return words->text().contains("left"); });
        QVERIFY2(words->fontMetrics().horizontalAdvance(words->text()) <= words->width(), qPrintable(words->text()));
        const auto* bar = rig.find<QProgressBar>("Batch progress");
        QVERIFY(bar->width() * bar->value() / bar->maximum() >= 5);
        rig.click("Cancel");
        rig.settle();
    }

    void manyWarningsCoverNothingOnASmallScreen() {
        const Sandbox sandbox;
        std::string list = "path,text,client_id,snr\ngone.wav,one two,ann,3\n";
        for (const int rate : {8000, 16000, 22050, 44100, 48000}) {
            const std::string name = std::to_string(rate) + ".wav";
            sandbox.write(name, sine({1, rate, rate}, 440, 0.9));
            list += name + ",one two,ann,3\n";
        }
        Rig rig({sandbox.write("list.csv", list)});
        rig.loadChain(R"([{"type": "Join", "clips_path": "demo:speech"}, {"type": "Gain", "gain_db": 12}])");
        rig.press("Ctrl+B");
        runTheBatch(rig);
        const auto* warnings = rig.find<QListWidget>("Batch warnings");
        QVERIFY(warnings->count() >= 4);
        int bottom = 0;
        for (const char* name : {"Sample rates of the outputs", "Batch warnings", "All rows", "Batch results"}) {
            const QWidget* part = rig.control(name);
            const int top = part->mapTo(&rig.window(), QPoint()).y();
            QVERIFY2(top >= bottom && part->visibleRegion().boundingRect() == part->rect(), name);
            bottom = top + part->height();
        }
    }

    void clippedRowsAreMarkedAndCanBeShownAlone() {
        const Sandbox sandbox;
        Audio spike = sine({1, 800, 8000}, 440, 0.1);
        spike.row(0)[100] = 0.9F;
        sandbox.write("set/a.wav", sine({1, 800, 8000}, 440, 0.1));
        sandbox.write("set/b.wav", spike);
        sandbox.write("set/c.wav", "not audio");
        Rig rig({sandbox / "set"});
        rig.loadChain(R"([{"type": "Gain", "gain_db": 6}])");
        rig.press("Ctrl+B");
        rig.choose("Encoding", "16-bit");
        runTheBatch(rig);
        auto* table = rig.find<QTableView>("Batch results");
        table->sortByColumn(ui::BatchTable::Status, Qt::AscendingOrder);
        QCOMPARE(columnOf(*table, ui::BatchTable::Status), "Failed|Clipped|Written");
        rig.click("Clipped");
        QCOMPARE(columnOf(*table, ui::BatchTable::Result), "b.aug0.wav · 1 sample clipped");
        table->setCurrentIndex(table->model()->index(0, 0));
        QTest::keyClick(table, Qt::Key_Return);
        QCOMPARE(rig.bench().clip.ref().key, "b.wav");
        rig.click("All rows");
        QCOMPARE(table->model()->rowCount(), 3);
    }

    void labelsOnShowAreWrittenUnlessTheUserSaysNo() {
        const Sandbox sandbox;
        for (const char* name : {"birds/a.wav", "plain/a.wav"})
            sandbox.write(name, sine({1, 8000, 8000}, 440, 0.1));
        sandbox.write("birds/a.txt", "0.1\t0.2\twren\n");
        Rig rig({sandbox / "birds"});
        rig.loadChain(R"([{"type": "Gain"}])");
        rig.press("Ctrl+B");
        runTheBatch(rig);
        QVERIFY(std::filesystem::exists(sandbox / "birds-augmented/a.aug0.txt"));
        rig.click("Settings");
        const auto isTickedFor = [&](const char* folder) {
            rig.drop({sandbox / folder});
            rig.settle();
            return rig.find<QCheckBox>("Move labels")->isChecked();
        };
        QVERIFY(!isTickedFor("plain"));
        QVERIFY(isTickedFor("birds"));
        rig.click("Move labels");
        rig.press("R");
        QVERIFY(!isTickedFor("birds"));
        QVERIFY(rig.find<QLabel>("Batch labels")->text().contains("left out"));
        rig.loadChain(R"([{"type": "AddShortNoises", "sounds_path": "demo:speech", "label_events": true}])");
        QVERIFY(isTickedFor("plain"));
        QVERIFY(rig.find<QLabel>("Batch estimate")->text().contains("NAME.events.txt"));
    }

    void aTapGoesBeforeTheNoiseAndOneThatComesLastIsWarnedOf() {
        Rig rig;
        rig.loadChain(R"([{"type": "Speed"}, {"type": "AddGaussianSNR"}, {"type": "Gain"}])");
        rig.selectStep("gain");
        rig.addStep("clean");
        QCOMPARE(outline(rig.chain().root), "speed tap addgaussiansnr gain");
        rig.press("Ctrl+B");
        rig.settle();
        const auto* estimate = rig.find<QLabel>("Batch estimate");
        QVERIFY2(!estimate->text().contains("equals the output"), qPrintable(estimate->text()));

        rig.loadChain(R"([{"type": "AddGaussianSNR"}, {"type": "Tap"}, {"type": "Gain", "enabled": false}])");
        Rig::waitFor("the batch's note", [&] { return estimate->text().contains("the tap equals the output"); });
        QVERIFY(rig.control("Warnings")->accessibleDescription().contains("the tap equals the output"));
    }

    void aLowerRateAfterNoiseIsWarnedOfAndOtherClipsAreNotCut() {
        const Sandbox sandbox;
        for (const char* name : {"set/a.wav", "other/a.wav"})
            sandbox.write(name, sine({1, 16000, 16000}, 440, 0.1));
        Rig rig({sandbox / "set"});
        rig.loadChain(R"([{"type": "AddGaussianSNR"}])");
        rig.press("Ctrl+B");
        rig.choose("Output sample rate", "8 kHz");
        const auto* warning = rig.find<QLabel>("Warnings before the batch");
        QVERIFY2(warning->text().contains("SNR may differ"), qPrintable(warning->text()));
        rig.bench().document.nudge("output-rate", -1);
        Rig::waitFor("the warning to go", [&] { return !warning->isVisible(); });

        rig.click("Cut into clips of");
        QCOMPARE(rig.bench().batchSettings.values().segments.seconds, 5);
        rig.drop({sandbox / "other"});
        rig.settle();
        QVERIFY(!rig.find<QCheckBox>("Cut into clips of")->isChecked());
    }

    void aCutClipIsHeardAsItWillBeWrittenAndOtherLengthsAreForetold() {
        const Sandbox sandbox;
        sandbox.write("set/a.wav", whiteNoise({1, Frames{12} * 8000, 8000}, 1, 0.1));
        Rig rig({sandbox / "set"});
        rig.loadChain(R"([{"type": "Speed", "factor": [0.8, 1.25]}])");
        rig.press("Ctrl+B");
        rig.choose("Encoding", "Float");
        rig.type("Segment", "1");
        rig.settle();
        QVERIFY(rig.find<QLabel>("Batch estimate")->text().contains("its own draw"));
        const auto* lengths = rig.find<QLabel>("Warnings before the batch");
        QVERIFY2(lengths->text().contains("at most 1.25 s, through Speed"), qPrintable(lengths->text()));

        rig.bench().player.seek(Side::Upper, 2.5);
        rig.click("Hear a cut clip");
        const Audio third = rig.augmented();
        rig.click("Hear a cut clip");
        const Audio fourth = rig.augmented();
        rig.click("Back to the whole clip");
        QCOMPARE(rig.bench().clip.ref().key, "a.wav");
        runTheBatch(rig);
        QVERIFY(third == readAudio(sandbox / "set-augmented/a.seg0002.aug0.wav"));
        QVERIFY(fourth == readAudio(sandbox / "set-augmented/a.seg0003.aug0.wav"));

        rig.click("Settings");
        for (const auto& [chain, warns] :
             {std::pair{R"([{"type": "Trim"}])", true},
              {R"([{"type": "TimeStretch", "leave_length_unchanged": true}])", false},
              {R"([{"type": "Speed"}, {"type": "AdjustDuration", "duration_seconds": 1}])", false}}) {
            rig.loadChain(chain);
            Rig::waitFor(
                chain, [&, wanted = warns] { return lengths->isVisible() == wanted; }, 10'000);
            rig.settle();
            QCOMPARE(lengths->isVisible(), warns);
        }
    }

    void rowsEndInTheOrderOfInputsAndSegments() {
        ui::BatchTable table;
        for (const auto& keys : {std::vector{"a#10", "b", "a#2"}, {"c", "a#0", "a#3"}, {"a#1"}}) {
            std::vector<ui::BatchTable::Row> rows;
            for (const char* key : keys) {
                BatchRow row;
                row.input = key;
                rows.emplace_back(row);
            }
            table.append(std::move(rows));
        }
        table.putInOrder();
        QTableView view;
        view.setModel(&table);
        QCOMPARE(columnOf(view, ui::BatchTable::Input), "a#0|a#1|a#2|a#3|a#10|b|c");
    }

    void clipsShowAndSortByLengthAndRate() {
        const Sandbox sandbox;
        sandbox.write("set/a.wav", sine({1, 22050, 44100}, 440));
        sandbox.write("set/B.wav", sine({1, Frames{70} * 8000, 8000}, 440));
        sandbox.write("set/c.wav", "not audio");
        sandbox.write("set/d.wav", sine({1, 32000, 16000}, 440));
        Rig rig({sandbox / "set/a.wav"});
        rig.settle();
        rig.drop({sandbox / "set"});
        rig.settle();
        auto* table = rig.find<QTableView>("Clips");
        const auto sortBy = [&](int column) {
            const QHeaderView* header = table->horizontalHeader();
            QTest::mouseClick(header->viewport(), Qt::LeftButton, {},
                              {header->sectionViewportPosition(column) + header->sectionSize(column) / 2, 5});
            rig.settle();
            return columnOf(*table, ui::ClipList::Name);
        };
        QCOMPARE(columnOf(*table, ui::ClipList::Length), "1:10|0.50 s|?|2.0 s");
        QCOMPARE(columnOf(*table, ui::ClipList::Rate), "8|44.1|?|16");
        QVERIFY(table->columnWidth(ui::ClipList::Name) > table->viewport()->width() / 2);
        table->selectRow(3);
        QCOMPARE(sortBy(ui::ClipList::Name), "a.wav|B.wav|c.wav|d.wav");
        QCOMPARE(sortBy(ui::ClipList::Rate), "B.wav|d.wav|a.wav|c.wav");
        QCOMPARE(sortBy(ui::ClipList::Length), "a.wav|d.wav|B.wav|c.wav");
        QCOMPARE(sortBy(ui::ClipList::Length), "B.wav|d.wav|a.wav|c.wav");
        QVERIFY(rig.bench().clip.ref().key == "d.wav" && table->currentIndex().row() == 1);

        // The longest part is far out of sight, and the list is sorted as the last one was.
        std::string list = "id,path,start,end\n";
        for (int part = 0; part < 60; ++part)
            list += "part" + std::to_string(part) + ",set/B.wav,1," + (part == 50 ? "9.5\n" : "2\n");
        writeWholeFile(sandbox / "parts.csv", list);
        rig.drop({sandbox / "parts.csv"});
        rig.settle();
        QCOMPARE(rig.bench().clips.clipAt(0).key, "part50");
        QVERIFY(columnOf(*table, ui::ClipList::Length).startsWith("8.5 s|1.0 s|"));
    }
};

QTEST_MAIN(BatchTest)
#include "batch_test.moc"
