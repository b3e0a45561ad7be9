// Journeys through the lanes: their signals and readouts, against the files that the command line writes.
#include "core/audio/audio_writer.h"
#include "core/base/atomic_file.h"
#include "tests/support/signals.h"
#include "tests/ui/rig.h"
#include "tests/ui/virtual_speaker.h"
#include "ui/audio/waveform_view.h"
#include "ui/look/plot.h"

#include <QAbstractButton>
#include <QApplication>
#include <QCheckBox>
#include <QComboBox>
#include <QMenu>
#include <QString>
#include <QTest>

#include <algorithm>
#include <cmath>

using namespace sonoloom;
using namespace sonoloom::test;

class LanesTest : public QObject {
    Q_OBJECT
private slots:
    void aNoisyAndCleanPairIsShownHeardAndMeasured() {
        const VirtualSpeaker speaker;
        Rig rig;
        const Path input = openNoise(rig, {2, 4 * 48000, 48000}, R"([{"type": "Tap", "id": "tap", "rest": "noise"},
            {"type": "Speed", "factor": 0.8}, {"type": "Gain", "id": "gain", "gain_db": -6}, {"type": "AddGaussianSNR", "snr_db": [5, 15]}])");
        QVERIFY(!viewOf(rig).titleText(Side::Lower).contains("SNR"));
        chooseSignal(rig, Side::Upper, "clean");
        rig.press("R");
        const Audio noisy = readAudio(runCli(rig, "apply", input, rig.folder() / "out.wav"));
        const Audio clean = readAudio(rig.folder() / "out.clean.wav");
        const Audio noise = readAudio(rig.folder() / "out.noise.wav");
        QVERIFY(signalIn(rig, Side::Upper) == clean && signalIn(rig, Side::Lower) == noisy);
        const auto showsTheSnr = [&] {
            return std::abs(numberBefore(viewOf(rig).titleText(Side::Lower), "dB") -
                            decibels(rms(clean) / rms(noise))) < 0.051;
        };
        QVERIFY(showsTheSnr() && viewOf(rig).titleText(Side::Lower).contains("aligned"));

        // The two share one time, so B goes on at the very same frame.
        rig.press("B");
        rig.press("Space");
        Rig::waitFor("the clean side", [&] { return speaker.heardFrames() > 6000; });
        rig.press("B");
        const Frames enough = speaker.heardFrames() + 24000;
        Rig::waitFor("the noisy side", [&] { return speaker.heardFrames() > enough; });
        rig.press("Space");
        QVERIFY(slice(speaker.heard(), {0, 6000}) == slice(clean, {0, 6000}));
        QVERIFY(slice(speaker.heard(), {enough - 500, enough}) == slice(noisy, {enough - 500, enough}));

        rig.press("A");
        rig.settle();
        QVERIFY(!viewOf(rig).titleText(Side::Lower).contains("SNR"));
        rig.press("A");
        chooseSignal(rig, Side::Lower, "noise");
        QVERIFY(signalIn(rig, Side::Lower) == noise && showsTheSnr());
        chooseSignal(rig, Side::Lower, "What was added");
        QVERIFY(agreementDb(noise, signalIn(rig, Side::Lower)) > 100);

        // The steps before an edit are cached, and the tap among them must still follow the later ones.
        rig.bench().document.toggleBypass("gain");
        QVERIFY(std::abs(decibels(rms(signalIn(rig, Side::Upper)) / rms(clean)) - 6) < 1e-3);
        rig.bench().document.toggleBypass("tap");
        QVERIFY(signalIn(rig, Side::Upper) == readAudio(input));
        QVERIFY(viewOf(rig).titleText(Side::Upper).contains("no \"clean\""));
        rig.press("Ctrl+Z");
        rig.press("Ctrl+Z");
        QVERIFY(signalIn(rig, Side::Upper) == clean);
    }

    void aPairThatIsLateSaysByHowMuch() {
        Rig rig;
        const Audio input = readAudio(openNoise(rig, {1, 16000, 16000}, R"([{"type": "Gain", "gain_db": 0}])"));
        Audio early(input.shape());
        std::copy_n(input.row(0) + 37, 16000 - 37, early.row(0));
        writeAudio(rig.folder() / "early.wav", early);
        writeAudio(rig.folder() / "short.wav", slice(early, {0, 900}));
        for (const char* name : {"short.wav", "early.wav"}) {
            rig.answerWithFile(rig.folder() / name);
            rig.trigger("Attach the clip's pair…");
            rig.settle();
        }
        QVERIFY2(rig.notice().contains("short.wav") && rig.notice().contains("900"), qPrintable(rig.notice()));
        chooseSignal(rig, Side::Upper, "pair");
        QVERIFY(signalIn(rig, Side::Upper) == early);
        QVERIFY(viewOf(rig).titleText(Side::Lower).contains("lags by 37 samples"));

        // A batch refuses this, whatever the lanes show.
        chooseSignal(rig, Side::Upper, "Original");
        rig.loadChain(R"([{"type": "Join", "clips_path": "demo:speech"}])");
        QVERIFY2(rig.bench().preview.problem().contains("pair"), qPrintable(rig.bench().preview.problem()));
    }

    void anAttachedPairComesBeforeThatOfTheList() {
        Rig rig;
        for (unsigned seed = 0; const char* name : {"noisy.wav", "listed.wav", "attached.wav"})
            writeAudio(rig.folder() / name, whiteNoise({1, 8000, 8000}, ++seed, 0.1));
        const auto recording = [](const QString& name) {
            return QString(R"({"id": "%1", "sources": [{"type": "file", "channels": [0], "source": "%1.wav"}], )"
                           R"("sampling_rate": 8000, "num_samples": 8000, "duration": 1.0, "channel_ids": [0]})")
                .arg(name)
                .toStdString();
        };
        writeWholeFile(rig.folder() / "cuts.jsonl",
                       R"({"id": "cut", "start": 0, "duration": 1.0, "channel": 0, "type": "MonoCut", )"
                       R"("supervisions": [], "recording": )" +
                           recording("noisy") + R"(, "custom": {"target_recording": )" + recording("listed") + "}}");
        rig.drop({rig.folder() / "cuts.jsonl"});
        rig.loadChain(R"([{"type": "Gain", "gain_db": 0}])");
        chooseSignal(rig, Side::Upper, "pair");
        QVERIFY(signalIn(rig, Side::Upper) == readAudio(rig.folder() / "listed.wav"));
        rig.bench().clip.attachPair(rig.folder() / "attached.wav");
        for (int opening = 0; opening < 3; ++opening) {
            QVERIFY(signalIn(rig, Side::Upper) == readAudio(rig.folder() / "attached.wav"));
            rig.bench().clip.open(ClipRef(rig.bench().clip.ref()));
        }
    }

    void aTapIsPointedOutAndItsChoiceGoesWithIt() {
        Rig rig;
        openNoise(rig, {1, 4000, 8000}, R"([{"type": "Tap", "name": "clean"}, {"type": "Gain"}])");
        QVERIFY(viewOf(rig).titleText(Side::Upper).contains("in this menu: clean"));
        chooseSignal(rig, Side::Upper, "clean");
        rig.loadChain(R"([{"type": "Tap", "name": "clean", "p": 0}])");
        QVERIFY(viewOf(rig).titleText(Side::Upper).contains("This draw has no"));
        rig.loadChain(R"([{"type": "Gain"}])");
        QVERIFY(!viewOf(rig).titleText(Side::Upper).contains("clean"));
    }

    void aSignalThatDoesNotFitLeavesTheOutputOnShow() {
        Rig rig;
        // Half of this holds two signals of 40 s, and not three.
        rig.bench().engines.configure({.memoryBytes = 32 * mebibyte});
        openNoise(rig, {1, 4800, 48000}, R"([{"type": "Tap", "rest": "noise"}, {"type": "AddGaussianNoise"},
            {"type": "AdjustDuration", "duration_seconds": 40}])");
        const auto givesWay = [&](Side side) {
            return rig.bench().preview.problem().isEmpty() &&
                   rig.bench().preview.result().lanes.shown[side].choice == usualSignal(side) &&
                   viewOf(rig).titleText(side).contains("memory ceiling");
        };
        chooseSignal(rig, Side::Upper, "What was added");
        QVERIFY2(givesWay(Side::Upper), qPrintable(viewOf(rig).titleText(Side::Upper)));
        chooseSignal(rig, Side::Upper, "clean");
        QCOMPARE(signalIn(rig, Side::Upper).shape().seconds(), 40);
        chooseSignal(rig, Side::Lower, "noise");
        QVERIFY(givesWay(Side::Upper) && givesWay(Side::Lower));
    }

    void whatWasAddedLeavesAShuffleAlone() {
        Rig rig;
        const Audio input = readAudio(openNoise(rig, {1, 4000, 8000}, R"({"sonoloom": 1, "shuffle": true, "transforms":
            [{"type": "Gain", "gain_db": -20}, {"type": "AddGaussianNoise", "amplitude": 0.01}, {"type": "PolarityInversion"}]})"));
        chooseSignal(rig, Side::Upper, "What was added");
        Audio carried = input;
        std::transform(input.row(0), input.row(1), carried.row(0), [](float sample) { return -0.1F * sample; });
        for (int seed = 0; seed < 4; ++seed, rig.press("R"))
            QVERIFY(agreementDb(difference(rig.augmented(), carried), signalIn(rig, Side::Upper)) > 90);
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

    void readoutsGiveAToneItsFrequencyAndLevel() {
        Rig rig;
        Audio tones = sine({2, 32000, 16000}, 1000, 0.1);
        std::copy_n(sine({1, 32000, 16000}, 3000, 0.01).row(0), 32000, tones.row(1));
        writeAudio(rig.folder() / "tones.wav", tones);
        rig.drop({rig.folder() / "tones.wav"});
        rig.loadChain(R"([{"type": "Gain", "gain_db": -12}])");
        ui::WaveformView& view = viewOf(rig);
        QVERIFY2(view.spectrogramOf(Side::Lower).height() >= 125,
                 qPrintable(QString::number(view.spectrogramOf(Side::Lower).height())));
        rig.showTab("Batch");
        rig.settle();
        rig.showTab("Profile");
        rig.settle();
        QVERIFY(view.spectrogramOf(Side::Lower).height() >= 125);
        rig.choose("Frequency axis", "Linear axis");
        rig.trigger("Channels apart");
        const auto readoutAt = [&](int channel, double frequencyHz) {
            rig.settle();
            const QRect box = view.spectrogramOf(Side::Upper, channel);
            QTest::mouseMove(&view, QPoint(box.center().x() + 1, box.top()));
            QTest::mouseMove(&view, QPoint(box.center().x(), box.bottom() - int(frequencyHz / 8000 * box.height())));
            return view.titleText(Side::Upper).section('\n', 0, 0);
        };
        QVERIFY2(std::abs(numberBefore(readoutAt(0, 1000), "Hz") - 1000) < 70, qPrintable(readoutAt(0, 1000)));
        QVERIFY(std::abs(readoutAt(0, 1000).mid(2, 6).toDouble() - 1) < 0.01);
        QCOMPARE(numberBefore(readoutAt(0, 1000), "dB"), -20);
        QCOMPARE(numberBefore(readoutAt(1, 3000), "dB"), -40);
        QVERIFY(readoutAt(1, 1000).contains("under -90 dB"));
        rig.trigger("60 dB");
        QVERIFY(readoutAt(1, 1000).contains("under -60 dB"));
        QCOMPARE(numberBefore(readoutAt(1, 3000), "dB"), -40);

        rig.trigger("2048 samples");
        drag(rig, Side::Lower, 0.5, 1.5);
        auto* spectra = rig.find<ui::Plot>("Spectra of the selection");
        for (const Side side : bothSides) {
            const auto& points = *spectra->graph(int(side))->data();
            const auto* highest =
                std::max_element(points.constBegin(), points.constEnd(),
                                 [](const auto& one, const auto& other) { return one.value < other.value; })
                    .
                    operator->();
            // The tone is in one channel of two.
            QVERIFY(points.size() == 1024 && highest->key == 1000 &&
                    std::abs(highest->value - (side == Side::Upper ? -23.01 : -35.01)) < 0.05);
        }
        QTest::keyClick(&view, Qt::Key_Escape);
        rig.settle();
        QVERIFY(!spectra->isVisible());
    }

    void listeningOptionsHaveButtons() {
        Rig rig;
        const Audio input = readAudio(
            openNoise(rig, {1, 4000, 8000},
                      R"([{"type": "PolarityInversion", "id": "flip"}, {"type": "Gain", "gain_db": -6, "p": 0}])"));
        rig.click("Apply every step");
        QVERIFY(std::abs(decibels(rms(rig.augmented()) / rms(input)) + 6) < 1e-3);
        rig.selectStep("flip");
        rig.click("Listen up to this step");
        QCOMPARE(rms(rig.augmented()), rms(input));
        rig.click("Listen to what it adds");
        QCOMPARE(rms(rig.augmented()), 2 * rms(input));
        QVERIFY(!rig.find<QAbstractButton>("Listen up to this step")->isChecked());
        rig.click("Hear the chain as written");
        QVERIFY(!rig.find<QAbstractButton>("Listen to what it adds")->isChecked() &&
                !rig.find<QCheckBox>("Apply every step")->isChecked());
    }
};

QTEST_MAIN(LanesTest)
#include "lanes_test.moc"
