// Time labels on the lanes and in exports, against the files that the command line writes.
#include "core/audio/audio_writer.h"
#include "core/base/atomic_file.h"
#include "core/base/text_file.h"
#include "tests/support/files.h"
#include "tests/support/signals.h"
#include "tests/ui/rig.h"
#include "tests/ui/virtual_speaker.h"
#include "ui/audio/waveform_view.h"

#include <QComboBox>
#include <QLabel>
#include <QObject>
#include <QString>
#include <QStringList>
#include <QTest>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

using namespace sonoloom;
using namespace sonoloom::test;
using Box = ui::LabelStrip::Box;

namespace {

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

class LabelsTest : public QObject {
    Q_OBJECT
private slots:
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
        QCOMPARE(contentsOf(rig.folder() / "window").size(), 5);
        QVERIFY(contentsOf(rig.folder() / "window") == contentsOf(rig.folder() / "cli"));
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
            const auto before = contentsOf(folder);
            rig.bench().exporter.start(folder / name);
            rig.settle();
            return contentsOf(folder) != before;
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
};

QTEST_MAIN(LabelsTest)
#include "labels_test.moc"
