// Journeys through the lanes: their signals, labels and readouts, against the files that the command line writes.
#include "core/audio/audio_folder.h"
#include "core/audio/audio_writer.h"
#include "core/base/atomic_file.h"
#include "core/base/places.h"
#include "core/base/text_file.h"
#include "tests/support/signals.h"
#include "tests/ui/rig.h"
#include "tests/ui/virtual_speaker.h"
#include "ui/audio/waveform_view.h"
#include "ui/look/plot.h"

#include <QAbstractButton>
#include <QCheckBox>
#include <QComboBox>
#include <QLabel>
#include <QObject>
#include <QProcess>
#include <QRegularExpression>
#include <QString>
#include <QStringList>
#include <QTest>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iterator>
#include <map>
#include <utility>

using namespace sonoloom;
using namespace sonoloom::test;
using Box = ui::LabelStrip::Box;

namespace {

ui::WaveformView& viewOf(Rig& rig) {
    return *rig.find<ui::WaveformView>("Waveforms and spectrograms");
}

void chooseSignal(Rig& rig, Side side, const QString& start) {
    const QString name = side == Side::Upper ? "Upper lane" : "Lower lane";
    const auto* box = rig.find<QComboBox>(name);
    rig.choose(name, box->itemText(box->findText(start, Qt::MatchStartsWith)));
    rig.settle();
}

const Audio& signalIn(Rig& rig, Side side) {
    rig.settle();
    const SharedAudio& audio = rig.bench().preview.result().lanes.shown[side].audio;
    if (!audio || !viewOf(rig).lane(side).shows(audio))
        throw std::runtime_error("The lane does not show its signal. " + rig.bench().preview.problem().toStdString());
    return *audio;
}

// Runs the chain and the seed on show.
Path runCli(Rig& rig, const char* command, const Path& input, const Path& output, const QStringList& options = {}) {
    QProcess program;
    program.start(SONOLOOM_BUILD_DIR "/bin/sonoloom-cli",
                  QStringList{command, ui::pathText(rig.folder() / "chain.json"), ui::pathText(input),
                              ui::pathText(output), "--seed", QString::number(rig.bench().document.seed())} +
                      options);
    if (!program.waitForFinished(300'000) || program.exitCode() != 0)
        throw std::runtime_error(program.readAllStandardError().toStdString());
    return output;
}

Path openNoise(Rig& rig, const Shape& shape, const std::string& chain) {
    writeAudio(rig.folder() / "in.wav", whiteNoise(shape, 5, 0.1));
    rig.drop({rig.folder() / "in.wav"});
    rig.loadChain(chain);
    return rig.folder() / "in.wav";
}

std::string spanText(double begin, double end, std::string_view words) {
    return QString::asprintf("%.3f %.3f ", begin, end).toStdString() + std::string(words);
}

// "0.500 1.000 wren cut" for each label of a row that is on show.
QStringList labelsOn(Rig& rig, Side side, const std::string& row, bool withFates = true) {
    rig.settle();
    QStringList all;
    for (const Box& box : viewOf(rig).labels(side).boxes())
        if (const ShownLabel& label = *box.label; box.row->name == row)
            all << ui::text(spanText(box.seconds.low, box.seconds.high, label.text)) +
                       (withFates ? QString(label.cut ? " cut" : "") + (label.split ? " split" : "") +
                                        (label.dropped ? " dropped" : "")
                                  : "");
    return all;
}

// The same from a file of Audacity's.
QStringList labelsInFile(const Path& file) {
    QStringList all;
    for (const QString& line : ui::text(LineReader(file).rest()).split('\n', Qt::SkipEmptyParts))
        all << ui::text(spanText(line.section('\t', 0, 0).toDouble(), line.section('\t', 1, 1).toDouble(),
                                 line.section('\t', 2).toStdString()));
    return all;
}

void clickLabel(Rig& rig, Side side, const std::string& words) {
    for (const Box& box : viewOf(rig).labels(side).boxes())
        if (box.label->text == words)
            return QTest::mouseClick(&viewOf(rig), Qt::LeftButton, {}, box.place.center());
    throw std::runtime_error("There is no label " + words);
}

void drag(Rig& rig, Side side, double from, double to) {
    ui::WaveformView& view = viewOf(rig);
    QTest::mousePress(&view, Qt::LeftButton, {}, view.placeOf(side, from));
    QTest::mouseMove(&view, view.placeOf(side, to));
    QTest::mouseRelease(&view, Qt::LeftButton, {}, view.placeOf(side, to));
    rig.settle();
}

double numberBefore(const QString& words, const QString& unit) {
    const auto match = QRegularExpression(R"((-?[\d.]+) )" + unit).match(words);
    return match.hasMatch() ? match.captured(1).toDouble() : NAN;
}

std::map<std::string, std::string> filesIn(const Path& folder) {
    std::map<std::string, std::string> files;
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
        std::ifstream stream(entry.path(), std::ios::binary);
        files[entry.path().filename()].assign(std::istreambuf_iterator<char>(stream), {});
    }
    return files;
}

// Three speakers with two clips each, and a label in each clip.
Path makeCorpus(const Path& folder) {
    for (unsigned index = 0; const char* name : {"ann/a1", "ann/a2", "bob/b1", "bob/b2", "cy/c1", "cy/c2"}) {
        ++index;
        writeAudio(folder / (std::string(name) + ".wav"),
                   whiteNoise({1, 8000 + 800 * Frames(index), 8000}, index, 0.1));
        writeWholeFile(folder / (std::string(name) + ".txt"), "0.25\t0.75\t" + Path(name).filename().string() + '\n');
    }
    return folder;
}

} // namespace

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

    void theBatchFormGivesTheClipItsPairAndLabels() {
        Rig rig;
        const Path corpus = makeCorpus(rig.folder() / "corpus");
        writeAudio(rig.folder() / "clean/ann/a1.wav", whiteNoise({1, 8800, 8000}, 9, 0.1));
        writeWholeFile(rig.folder() / "marks/ann/a1.txt", "0.1\t0.2\tmark\n");
        rig.drop({corpus});
        rig.loadChain(R"([{"type": "Speed", "factor": 0.5}])");
        ui::BatchSettings::Values values = rig.bench().batchSettings.values();
        values.pair = rig.folder() / "clean";
        values.labels = true;
        values.labelPath = rig.folder() / "marks";
        rig.bench().batchSettings.setValues(values);
        QCOMPARE(labelsOn(rig, Side::Lower, ".txt"), {"0.200 0.400 mark"});
        rig.bench().exporter.start(rig.folder() / "out.wav");
        chooseSignal(rig, Side::Upper, "pair");
        runCli(rig, "apply", corpus / "ann/a1.wav", rig.folder() / "cli.wav",
               {"--pair", ui::pathText(values.pair / "ann/a1.wav")});
        const Audio expected = readAudio(rig.folder() / "cli.pair.wav");
        QVERIFY(signalIn(rig, Side::Upper) == expected && readAudio(rig.folder() / "out.pair.wav") == expected);
        QCOMPARE(labelsInFile(rig.folder() / "out.txt"), {"0.200 0.400 mark"});

        rig.drop({corpus / "bob/b1.txt"});
        QCOMPARE(labelsOn(rig, Side::Lower, ".txt"), {"0.500 1.500 b1"});
        values.pair = rig.folder() / "marks";
        rig.bench().batchSettings.setValues(values);
        rig.settle();
        QVERIFY(rig.bench().clip.warnings().join(' ').contains("no single pair") && !rig.bench().clip.excerpt().pair);

        // A batch of another input has nothing to say of this clip.
        values.input = rig.folder() / "clean";
        rig.bench().batchSettings.setValues(values);
        rig.settle();
        QVERIFY(rig.bench().clip.warnings().empty());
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

    void aMeetingShowsItsSpeakersTurnsAndLabels() {
        Rig rig;
        const Path corpus = makeCorpus(rig.folder() / "corpus");
        rig.drop({corpus});
        rig.loadChain(R"([{"type": "Conversation", "clips_path": "input:", "duration": 9, "speakers": 3, "overlap": 0.1,
                           "speaker_tracks": true}, {"type": "Speed", "factor": 1.1}])");
        const Path out = runCli(rig, "batch", corpus, rig.folder() / "out", {"--labels"}) / "ann";
        QCOMPARE(labelsOn(rig, Side::Lower, ".txt"), labelsInFile(out / "a1.aug0.txt"));
        const QStringList turns = ui::text(LineReader(out / "a1.aug0.rttm").rest()).split('\n', Qt::SkipEmptyParts);
        const QStringList parts = labelsOn(rig, Side::Lower, "clips");
        QVERIFY(turns.size() > 3 && parts.size() == turns.size());
        for (int index = 0; index < turns.size(); ++index) {
            QVERIFY(std::abs(parts[index].section(' ', 0, 0).toDouble() - turns[index].section(' ', 3, 3).toDouble()) <
                    2e-3);
            QCOMPARE(parts[index].section(' ', 2, 2), turns[index].section(' ', 7, 7) + ':');
        }

        // The menu names the track's speaker, who is heard in it during each of their turns.
        chooseSignal(rig, Side::Lower, "speaker2");
        QVERIFY(signalIn(rig, Side::Lower) == readAudio(out / "a1.aug0.speaker2.wav"));
        const QString name = rig.find<QComboBox>("Lower lane")->currentText().section(' ', 1) + ':';
        for (const QString& part : parts) {
            const auto middle =
                Frames(4000 * (part.section(' ', 0, 0).toDouble() + part.section(' ', 1, 1).toDouble()));
            if (part.section(' ', 2, 2) == name)
                QVERIFY(rms(slice(signalIn(rig, Side::Lower), {middle, middle + 100})) > 0.01);
        }
        QVERIFY(!parts.filter(name).empty());
        QCOMPARE(labelsOn(rig, Side::Lower, "clips"), parts.filter(name));
        QCOMPARE(labelsOn(rig, Side::Lower, ".txt"), labelsInFile(out / "a1.aug0.txt").filter(' ' + name.left(1)));

        // The clip is long over there, and the selection still holds.
        drag(rig, Side::Lower, 4, 5);
        QVERIFY(std::abs(numberBefore(viewOf(rig).titleText(Side::Lower), "s selected") - 1) < 0.05);
        QTest::keyClick(&viewOf(rig), Qt::Key_Escape);

        chooseSignal(rig, Side::Upper, "Partner 1");
        const SourceRecord partner = rig.bench().preview.result().output.record.sources.at(1);
        QVERIFY(signalIn(rig, Side::Upper) == readAudio(corpus / partner.key));
        QCOMPARE(labelsOn(rig, Side::Upper, ".txt"), {"0.250 0.750 " + ui::pathText(Path(partner.key).stem())});
        rig.bench().player.seek(Side::Upper, 0.55);
        QVERIFY(std::abs(rig.bench().player.position(Side::Lower) - (parts[1].section(' ', 0, 0).toDouble() + 0.5)) <
                2e-3);
    }

    void labelsAreMarkedByTheirFateAndPlayOnAClick() {
        const VirtualSpeaker speaker;
        Rig rig;
        writeWholeFile(rig.folder() / "in.txt", "0.2\t0.4\tkept\n0.8\t1.2\tedge\n1.5\t1.7\tgone\n2.8\t3.2\tseam\n");
        const Path input =
            openNoise(rig, {2, 4 * 48000, 48000}, R"([{"type": "Shift", "shift": 0.25, "fade_duration": 0},
            {"type": "AdjustDuration", "duration_seconds": 2, "crop": "end"}])");
        QCOMPARE(labelsOn(rig, Side::Upper, ".txt"), QStringList({"0.200 0.400 kept", "0.800 1.200 edge cut",
                                                                  "1.500 1.700 gone dropped", "2.800 3.200 seam cut"}));
        runCli(rig, "apply", input, rig.folder() / "out.wav", {"--labels"});
        QCOMPARE(labelsOn(rig, Side::Lower, ".txt", false), labelsInFile(rig.folder() / "out.txt"));
        QVERIFY(viewOf(rig).titleText(Side::Lower).contains("2 cut, 1 dropped"));

        clickLabel(rig, Side::Lower, "kept");
        Rig::waitFor("the end", [&] { return !rig.bench().player.playing() && speaker.heardFrames() > 14000; });
        const Audio heard = speaker.heard();
        const Audio original = readAudio(input);
        const Frames middle =
            std::search(heard.row(0), heard.row(1), original.row(0) + 10200, original.row(0) + 19200) - heard.row(0);
        QVERIFY(middle <= 600 && peak(slice(heard, {middle + 9600, 14000})) == 0);

        // The labels of a new render come later than its audio, and the old ones must not stand in for them.
        std::size_t oldBoxes = 0;
        const QObject watcher;
        connect(&rig.bench().preview, &ui::Preview::rendered, &watcher,
                [&, &strip = viewOf(rig).labels(Side::Lower)] { oldBoxes += strip.boxes().size(); });
        rig.loadChain(R"([{"type": "Shift", "shift": 0.25}])");
        QCOMPARE(oldBoxes, 0);
        QCOMPARE(labelsOn(rig, Side::Lower, ".txt").filter("seam"),
                 QStringList({"0.000 0.200 seam split", "3.800 4.000 seam split"}));
    }

    void aTextKeepsItsColourInOtherClips() {
        Rig rig;
        const auto coloursOf = [&](const std::string& name, const std::string& labels) {
            writeWholeFile(rig.folder() / (name + ".txt"), labels);
            writeAudio(rig.folder() / (name + ".wav"), whiteNoise({1, 16000, 8000}, 1, 0.1));
            rig.drop({rig.folder() / (name + ".wav")});
            rig.settle();
            std::map<std::string, int> colours;
            for (const Box& box : viewOf(rig).labels(Side::Upper).boxes())
                colours[box.label->text] = box.label->colour;
            return colours;
        };
        rig.loadChain(R"([{"type": "Gain"}])");
        const auto first = coloursOf("a", "0.1\t0.5\twren\n1.1\t1.5\trobin\n");
        const auto second = coloursOf("b", "0.1\t0.5\towl\n0.6\t1.0\trobin\n1.1\t1.5\twren\n");
        QCOMPARE(second.at("wren"), first.at("wren"));
        QCOMPARE(second.at("robin"), first.at("robin"));
        QVERIFY(second.at("owl") != first.at("wren") && second.at("owl") != first.at("robin"));
    }

    void aStripFindsALongLabelThatStartsOutOfSight() {
        LabelRow row{"calls",
                     {{{0, 1}, "early"}, {{2, 50}, "long"}, {{3, 4}, "short"}, {{41, 42}, "seen"}, {{60, 61}, "late"}}};
        arrange(row);
        ui::LabelStrip strip;
        strip.setRows(std::make_shared<const std::vector<LabelRow>>(1, row), 100, 3);
        strip.layOut({0, 0, 500, strip.height()}, {140, 145});
        QCOMPARE(strip.boxes().size(), 2);
        QVERIFY(strip.boxes()[0].label->text == "long" && strip.boxes()[1].label->text == "seen");
    }

    void aDroppedFileLabelsALongClipThatIsPreviewedInPart() {
        const VirtualSpeaker speaker;
        Rig rig;
        openNoise(rig, {1, 200 * 8000, 8000}, R"([{"type": "Speed", "factor": 2}])");
        writeWholeFile(rig.folder() / "bad.srt", "1\n00:00:01,000 --> soon\nHello\n");
        rig.drop({rig.folder() / "bad.srt"});
        rig.settle();
        QVERIFY2(rig.notice().contains("bad.srt") && rig.bench().clip.isLong(), qPrintable(rig.notice()));

        writeWholeFile(
            rig.folder() / "birds.txt",
            "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tSpecies\tNotes\n"
            "1\tSpectrogram 1\t1\t10\t14\t500\t900\twren\tfaint\n2\tSpectrogram 1\t1\t100\t104\t500\t900\towl\t\n"
            "3\tSpectrogram 1\t1\t110\t114\t2500\t3000\ttit\t\n4\tSpectrogram 1\t1\t126\t140\t500\t900\tjay\t\n");
        rig.drop({rig.folder() / "birds.txt"});
        QCOMPARE(labelsOn(rig, Side::Lower, ".selections.txt"), {"5.000 7.000 wren"});
        clickLabel(rig, Side::Upper, "owl");
        QCOMPARE(labelsOn(rig, Side::Lower, ".selections.txt"),
                 QStringList({"100.000 102.000 owl", "113.000 115.000 jay cut"}));
        QCOMPARE(viewOf(rig).labels(Side::Lower).boxes().front().label->bounds, (FrequencyBounds{1000, 1800}));
        QCOMPARE(labelsOn(rig, Side::Upper, ".selections.txt").mid(0, 3),
                 QStringList({"10.000 14.000 wren", "100.000 104.000 owl", "110.000 114.000 tit dropped"}));
        Rig::waitFor("the owl", [&] { return speaker.heardFrames() > 2000; });
        QCOMPARE(rig.bench().player.selectionOn(Side::Upper).high, 104);
    }

    void labelsThatComeWithTheirAudioAreAttachedToIt() {
        Rig rig;
        writeAudio(rig.folder() / "talk.wav", whiteNoise({1, 24000, 8000}, 1, 0.1));
        writeWholeFile(rig.folder() / "who.rttm", "SPEAKER talk 1 1.0 1.5 <NA> <NA> ann <NA> <NA>\n"
                                                  "SPEAKER other 1 0.0 1.0 <NA> <NA> bob <NA> <NA>\n");
        rig.drop({rig.folder() / "who.rttm", rig.folder() / "talk.wav"});
        QCOMPARE(labelsOn(rig, Side::Upper, ".rttm"), {"1.000 2.500 ann"});
        rig.drop({welcome()});
        QVERIFY(labelsOn(rig, Side::Upper, ".rttm").empty());
        rig.drop({rig.folder() / "who.rttm"});
        rig.settle();
        QVERIFY2(rig.notice().contains("none is the open clip"), qPrintable(rig.notice()));
    }

    void aListGivesItsEventsTranscriptAndFields() {
        Rig rig;
        const Path corpus = makeCorpus(rig.folder() / "corpus");
        writeWholeFile(corpus / "events.tsv",
                       "filename\tonset\toffset\tevent_label\nann/a1.wav\t0.1\t0.3\tdog\nbob/b1.wav\t0.6\t1.3\tcat\n");
        rig.drop({corpus / "events.tsv"});
        rig.loadChain(R"([{"type": "Mix", "clips_path": "input:"}, {"type": "Speed", "factor": 0.5}])");
        QCOMPARE(labelsOn(rig, Side::Lower, "list"), QStringList({"0.200 0.600 dog", "1.200 2.200 cat cut"}));

        // An edit does not read the partner's list again.
        writeWholeFile(corpus / "events.tsv",
                       "filename\tonset\toffset\tevent_label\nann/a1.wav\t0.1\t0.3\tdog\nbob/b1.wav\t0.6\t1.3\tcow\n");
        rig.addStep("Gain");
        QCOMPARE(labelsOn(rig, Side::Lower, "list").back(), "1.200 2.200 cat cut");

        // A supervision counts from its cut's start.
        writeWholeFile(corpus / "cuts.jsonl",
                       R"({"id": "cut", "start": 0.5, "duration": 1.0, "channel": 0, "type": "MonoCut", )"
                       R"("supervisions": [{"id": "s", "recording_id": "c2", "start": 0.1, "duration": 0.3, )"
                       R"("channel": 0, "text": "yes", "speaker": "cy"}], "recording": {"id": "c2", "sources": )"
                       R"([{"type": "file", "channels": [0], "source": "cy/c2.wav"}], "sampling_rate": 8000, )"
                       R"("num_samples": 12800, "duration": 1.6, "channel_ids": [0]}})");
        rig.drop({corpus / "cuts.jsonl"});
        rig.loadChain(R"([{"type": "Speed", "factor": 0.5}])");
        QCOMPARE(labelsOn(rig, Side::Lower, "list"), {"0.200 0.800 cy: yes"});
        QCOMPARE(labelsOn(rig, Side::Upper, ".txt"), {"0.000 0.250 c2"});
        rig.bench().exporter.start(rig.folder() / "cut.wav");
        rig.settle();
        QCOMPARE(labelsInFile(rig.folder() / "cut.txt"), {"0.000 0.500 c2"});

        writeWholeFile(corpus / "list.csv", "path,text,accent\nann/a1.wav,<b>Good</b> morning to you,Welsh\n");
        rig.drop({corpus / "list.csv"});
        rig.loadChain(R"([{"type": "Gain"}])");
        const QString line = rig.find<QLabel>("Transcript")->text();
        QVERIFY2(line.contains("<b>Good</b> morning to you") && line.contains("accent: Welsh"), qPrintable(line));
        QCOMPARE(rig.find<QLabel>("Transcript")->textFormat(), Qt::PlainText);
        QVERIFY(rig.bench().labels.result()->keepsTranscript);
        rig.loadChain(R"([{"type": "Reverse"}])");
        QVERIFY(!rig.bench().labels.result()->keepsTranscript);
        rig.click("The whole transcript and all fields");
        QVERIFY(rig.notice().contains("morning to you"));
    }

    void anExportWritesTapsAndLabelsAsApplyDoes() {
        Rig rig;
        writeWholeFile(rig.folder() / "in.txt", "0.5\t1.5\twren\n");
        const Path input = openNoise(rig, {1, 5 * 8000, 8000}, R"([{"type": "Tap", "rest": "noise"},
            {"type": "AddShortNoises", "sounds_path": "demo:events", "label_events": true, "time_between_sounds": 0.5}, {"type": "Speed"}])");
        for (const char* folder : {"cli", "window"})
            std::filesystem::create_directory(rig.folder() / folder);
        runCli(rig, "apply", input, rig.folder() / "cli/out.flac", {"--labels"});
        rig.answerWithFile(rig.folder() / "window/out.flac");
        rig.press("Ctrl+E");
        rig.settle();
        QCOMPARE(filesIn(rig.folder() / "window").size(), 5);
        QVERIFY(filesIn(rig.folder() / "window") == filesIn(rig.folder() / "cli"));
        QCOMPARE(labelsOn(rig, Side::Lower, "events", false), labelsInFile(rig.folder() / "cli/out.events.txt"));

        // Its labels would be called as the clip's own are.
        rig.bench().exporter.start(rig.folder() / "in.flac");
        rig.settle();
        QVERIFY2(rig.notice().contains("in.txt: it is an input"), qPrintable(rig.notice()));
        QCOMPARE(labelsInFile(rig.folder() / "in.txt"), {"0.500 1.500 wren"});
        QVERIFY(!std::filesystem::exists(rig.folder() / "in.flac") &&
                !std::filesystem::exists(rig.folder() / "in.events.txt"));
    }

    void anEventShowsItsOwnLabelsAndACardNamesOnlySoundsThatAreHeard() {
        Rig rig;
        std::filesystem::create_directory(rig.folder() / "calls");
        writeAudio(rig.folder() / "calls/call.wav", sine({1, 4000, 8000}, 900, 0.2));
        writeWholeFile(rig.folder() / "calls/call.txt", "0\t0.5\towl\n");
        const Audio input = readAudio(openNoise(rig, {1, 3 * 8000, 8000}, R"([{"type": "AddShortNoises",
            "sounds_path": "calls", "label_events": true, "time_between_sounds": 6, "burst_probability": 0}])"));
        std::array<int, 2> draws{};
        for (std::uint64_t seed = 0; seed < 12; ++seed) {
            rig.bench().document.setSeed(seed);
            const bool isHeard = rig.augmented() != input;
            ++draws.at(isHeard ? 1 : 0);
            const QStringList events = labelsOn(rig, Side::Lower, "events", false);
            QCOMPARE(events.size(), isHeard ? 1 : 0);
            QCOMPARE(events.filter("owl"), events);
            QCOMPARE(ui::drawnText(rig.chain().root.children.front(), rig.bench().preview.result().output.record)
                         .contains("call.wav"),
                     isHeard);
        }
        QVERIFY(draws[0] > 0 && draws[1] > 0);
    }

    void anExportReplacesOnlyTheTapsAndLabelsOfAnEarlierOne() {
        Rig rig;
        const Path corpus = makeCorpus(rig.folder() / "corpus");
        const Path folder = corpus / "bob";
        writeWholeFile(folder / "notes.clean.wav", "Not a tap.");
        rig.drop({corpus / "ann/a1.wav", folder / "b1.wav"});
        rig.loadChain(R"([{"type": "Tap"}, {"type": "Speed"}])");
        const auto changesFiles = [&](const char* name) {
            const auto before = filesIn(folder);
            rig.bench().exporter.start(folder / name);
            rig.settle();
            return filesIn(folder) != before;
        };
        QVERIFY(!changesFiles("b1.flac") && rig.notice().contains("b1.txt: a tap or labels"));
        QVERIFY(!changesFiles("b2.wav") && rig.notice().contains("b2.txt"));
        QVERIFY(!changesFiles("notes.wav") && rig.notice().contains("notes.clean.wav"));
        QVERIFY(changesFiles("new.wav"));
        rig.press("R");
        QVERIFY(changesFiles("new.wav"));
        QCOMPARE(labelsInFile(folder / "new.txt"), labelsOn(rig, Side::Lower, ".txt", false));
        writeWholeFile(folder / "new.txt", "0.1\t0.2\tcorrected by hand\n");
        QVERIFY(!changesFiles("new.wav") && rig.notice().contains("new.txt"));
    }

    void anExportWritesEveryFileOfLabelsThatItsListNames() {
        Rig rig;
        writeAudio(rig.folder() / "talk.wav", whiteNoise({1, 24000, 8000}, 1, 0.1));
        writeWholeFile(rig.folder() / "who.rttm", "SPEAKER talk 1 1.0 1.5 <NA> <NA> ann <NA> <NA>\n");
        writeWholeFile(rig.folder() / "what.ctm", "talk 1 1.25 0.5 hello\n");
        writeWholeFile(rig.folder() / "list.jsonl", R"({"audio_filepath": "talk.wav", "offset": 1.0, "duration": 2.0, )"
                                                    R"("rttm_filepath": "who.rttm", "ctm_filepath": "what.ctm"})");
        rig.drop({rig.folder() / "list.jsonl"});
        rig.loadChain(R"([{"type": "Speed", "factor": 0.5}])");
        rig.bench().exporter.start(rig.folder() / "out.wav");
        rig.settle();
        const auto timesIn = [&](const char* name, int field) {
            const QString line = ui::text(LineReader(rig.folder() / name).rest());
            return std::pair(line.section(' ', field, field).toDouble(),
                             line.section(' ', field + 1, field + 1).toDouble());
        };
        QCOMPARE(timesIn("out.rttm", 3), std::pair(0.0, 3.0));
        QCOMPARE(timesIn("out.ctm", 2), std::pair(0.5, 1.0));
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
