// Labels and data sets follow their audio through a batch.
#include "core/datasets/label_file.h"
#include "core/datasets/list_file.h"
#include "tests/batch/batch_rig.h"

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

const std::string faster = "{'type': 'Speed', 'factor': 1.25}";
const Audio twoSeconds = sine({1, 16000, 8000}, 440);

// "0.8-1.2 " for each place, then the counts of cut, split and dropped.
std::string moved(const TimeMap& map, Span span) {
    LabelCounts counts;
    std::string text;
    for (const Span place : moveSpan(map, span, counts))
        text += fmt::format("{:g}-{:g} ", place.begin, place.end);
    return text + fmt::format("{}{}{}", counts.cut, counts.split, counts.dropped);
}

std::string doubleQuoted(std::string text) {
    std::ranges::replace(text, '\'', '"');
    return text;
}

std::string asUtf16(std::string_view latin1) {
    std::string bytes = "\xfe\xff";
    for (const char letter : latin1)
        bytes += letter == '\n' ? std::string("\0\r\0\n", 4) : std::string{'\0', letter};
    return bytes;
}

} // namespace

class DataSetsTest : public QObject {
    Q_OBJECT

private slots:
    void spansFollowEveryKindOfMap() {
        const Span label{1, 1.5};
        QCOMPARE(moved({{{0, 2, 0, 1.6}}}, label), "0.8-1.2 000");
        QCOMPARE(moved({{{2, 0, 0, 2}}}, label), "0.5-1 000");
        QCOMPARE(moved({{{0, 2, 3, 5}}}, label), "4-4.5 000");
        QCOMPARE(moved({{{1.25, 2, 0, 0.75}}}, label), "0-0.25 100");
        QCOMPARE(moved({{{0, 1, 0, 1}}}, label), "001");
        QCOMPARE(moved({{{1.25, 2, 0, 0.75}, {0, 1.25, 0.75, 2}}}, label), "0-0.25 1.75-2 010");
        QCOMPARE(moved({{{0, 1.1, 0, 1.1}, {1.3, 2, 1.1, 1.8}}}, label), "1-1.3 100");
        QCOMPARE(moved({{{0, 2, 0, 2}, {0, 2, 2, 4}}}, {0, 2}), "0-2 2-4 010");
        QCOMPARE(moved({{{0, 1, 0, 1}, {1, 2, 1, 3}}}, {1, 1}), "1-1 000");
    }

    void aLabelStaysOnItsSound() {
        for (const auto& [steps, tolerance] :
             {std::pair{"{'type': 'Speed'}, {'type': 'Shift', 'shift': [-0.1, 0.1]}", 0.001},
              {"{'type': 'TimeStretch'}, {'type': 'PitchShift'}", 0.01}}) {
            BatchRig rig(steps);
            Audio clicks({1, 32000, 16000});
            clicks.row(0)[16000] = clicks.row(0)[24000] = 0.9F;
            rig.write("in/a.wav", clicks);
            rig.write("in/a.txt", "1,0\t1,5\tbetween clicks\r\n");
            rig.job.labels = true;
            rig.job.copies = 5;
            QCOMPARE(rig.run().labels.moved, 5);
            for (int copy = 0; copy < 5; ++copy) {
                const Span span = readLabels(rig / fmt::format("out/a.aug{}.txt", copy))
                                      .value_or(LabelFile())
                                      .tracks.at(0)
                                      .labels.at(0)
                                      .span;
                const Audio output = readAudio(rig / fmt::format("out/a.aug{}.wav", copy));
                for (const double time : {span.begin, span.end}) {
                    const float* near = output.row(0) + Frames(time * 16000);
                    const float* loudest =
                        std::ranges::max_element(near - 2000, near + 2000, {}, [](float x) { return std::abs(x); });
                    VERIFY_AT_LEAST(std::abs(*loudest), 0.1);
                    VERIFY_NEAR(double(loudest - near) / 16000, 0, tolerance);
                }
            }
        }
    }

    void eachFormatComesOutAsItWentIn() {
        BatchRig rig(faster);
        rig.write("in/a.wav", twoSeconds);
        rig.write("in/a.labels.txt", "\xef\xbb\xbf"
                                     "1.0\t1.5\tbird call\n\\\t200\t900\n\n2.5\t3\tpast the end\n");
        rig.write("in/a.txt", "10 20 green bottles\r\n");
        rig.write("in/a.ctm", ";; comment\na 1 1.00 0.50 word 0.9\n");
        rig.write("in/a.rttm", "SPKR-INFO a 1 <NA> <NA> <NA> unknown ann <NA>\nSPEAKER a 1 1 0.5 <NA> <NA> ann <NA>\n");
        rig.write("in/a.TextGrid",
                  asUtf16(doubleQuoted("File type = 'ooTextFile'\nObject class = 'TextGrid'\n\n0\n2\n<exists>\n2\n"
                                       "'IntervalTier'\n'words'\n0\n2\n3\n0\n1\n''\n1\n1.5\n'caf\xe9 "
                                       "''1'''\n1.5\n2\n''\n'TextTier'\n'tones'\n0\n2\n1\n0.5\n'H*'\n")));
        rig.job.labels = true;
        QCOMPARE(rig.run().labels.dropped, 1);
        QCOMPARE(bytesOf(rig / "out/a.aug0.labels.txt"), "0.800000\t1.200000\tbird call\n\\\t200\t900\n");
        QCOMPARE(bytesOf(rig / "out/a.aug0.txt"), "10 20 green bottles\r\n");
        QCOMPARE(bytesOf(rig / "out/a.aug0.ctm"), "a.aug0 1 0.8000 0.4000 word 0.9\n");
        QCOMPARE(
            bytesOf(rig / "out/a.aug0.rttm"),
            "SPKR-INFO a.aug0 1 <NA> <NA> <NA> unknown ann <NA>\nSPEAKER a.aug0 1 0.8000 0.4000 <NA> <NA> ann <NA>\n");
        QCOMPARE(bytesOf(rig / "out/a.aug0.TextGrid"),
                 doubleQuoted("File type = 'ooTextFile'\nObject class = 'TextGrid'\n\n0.0\n1.6\n<exists>\n2\n"
                              "'IntervalTier'\n'words'\n0.0\n1.6\n3\n0.0\n0.8\n''\n0.8\n1.2\n'café "
                              "''1'''\n1.2\n1.6\n''\n'TextTier'\n'tones'\n0.0\n1.6\n1\n0.4\n'H*'\n"));

        LabelFile grid = readLabels(rig / "in/a.TextGrid").value_or(LabelFile());
        QVERIFY(grid.shortForm);
        grid.shortForm = false;
        const std::string longForm = writeLabels(grid, 2, "");
        VERIFY_CONTAINS(longForm, "intervals [2]:\n            xmin = 1.0\n");
        QCOMPARE(writeLabels(readLabels(rig.write("long.TextGrid", longForm)).value_or(LabelFile()), 2, ""), longForm);
    }

    void brokenLabelsFailTheirClipWithTheLine() {
        BatchRig rig;
        rig.addClips(3);
        rig.write("in/000.txt", "0.1\t0.2\ta\n0.3\tend\tb\n");
        rig.write(
            "in/001.TextGrid",
            doubleQuoted(
                "File type = 'ooTextFile'\nObject class = 'TextGrid'\n0 2 <exists> 1\n'IntervalTier' 'w' 0 2 1\n0"));
        rig.job.labels = true;
        rig.run();
        VERIFY_CONTAINS(textAt(rig.rows()[0], "error"), "000.txt:2: the label's end is \"end\"");
        VERIFY_CONTAINS(textAt(rig.rows()[1], "error"), "ends where a label's end should be");
        VERIFY_CONTAINS(rig.rows()[2]["warnings"].dump(), "No labels were found");
        QCOMPARE(namesIn(rig / "out"), "002.aug0.wav chain.json manifest.jsonl");
    }

    void aLabelsTextAndTimesCannotMisleadTheReader() {
        const Sandbox box;
        for (const auto& [name, text] : {std::pair{"a.txt", "0\t1\tooTextFile\n"}, {"a.ctm", "r 1 0 1 ooTextFile\n"}})
            QCOMPARE(readLabels(box.write(name, text)).value_or(LabelFile()).tracks.at(0).labels.at(0).text,
                     "ooTextFile");
        VERIFY_CONTAINS(errorOf([&] { readLabels(box.write("a.ctm", "r 1 1e308 1e308 a\n")); }), "a.ctm:1: ");
        VERIFY_CONTAINS(errorOf([&] { readLabels(box.write("a.ctm", "r 1 1e308:0 1 a\n")); }), "not a time");
    }

    void timesInAnotherLayoutAreNotTakenForATranscript() {
        const Sandbox box;
        for (const char* text : {"0.5;1.5;a\n", "0.5,1.5,a\n", "\"0.5\"\t\"1.5\"\ta\n", "Title\n0.5\t1.5\ta\n",
                                 "#DIV/0!\t1\ta\n2\t3\tb\n"})
            VERIFY_CONTAINS(errorOf([&] { readLabels(box.write("a.txt", text)); }), "look like time labels");
        QVERIFY(!readLabels(box.write("a.txt", "1,000,000 people; 2, 3 or 4\n")));
    }

    void segmentsTakeTheirShareOfOneLabelFile() {
        BatchRig rig(faster);
        rig.write("in/a.wav", twoSeconds);
        rig.write("in/b.wav", twoSeconds);
        rig.job.labels = true;
        rig.job.labelPath = rig.write("all.ctm", "b 1 0.25 0.25 one\na 1 0.5 1 across\nb 1 1.5 0.25 two\n");
        rig.job.segmentSeconds = 1;
        const LabelCounts counts = rig.run().labels;
        QVERIFY(counts.moved == 4 && counts.cut == 2 && counts.dropped == 0);
        QCOMPARE(bytesOf(rig / "out/a.seg0000.aug0.ctm"), "a.seg0000.aug0 1 0.4000 0.4000 across\n");
        QCOMPARE(bytesOf(rig / "out/a.seg0001.aug0.ctm"), "a.seg0001.aug0 1 0.0000 0.4000 across\n");
        QCOMPARE(bytesOf(rig / "out/b.seg0001.aug0.ctm"), "b.seg0001.aug0 1 0.4000 0.2000 two\n");
        rig.job.labelPath = rig.write("one.txt", "0.5\t1.0\tx\n");
        VERIFY_CONTAINS(rig.failure(), "it labels one recording");
    }

    void aCsvListComesOutWithItsOtherColumns() {
        BatchRig rig("{'type': 'Gain', 'gain_db': 0}");
        const Audio noise = readAudio(rig.write("in/=a.flac", whiteNoise({2, 16000, 8000}, 1)));
        rig.job.input = rig.write("train.csv", "class;path;start;duration;channel\n\"dog; loud\";in/=a.flac;0,5;1;1\n"
                                               "lost;in/missing.wav\ncat;in/=a.flac\nlate;in/=a.flac;9\n");
        const BatchProgress progress = rig.run();
        QCOMPARE(progress.failed, 2);
        QCOMPARE(bytesOf(progress.list), "class;path;start;duration;channel\n\"dog; "
                                         "loud\";./=a.500ms.ch1.aug0.flac;0;1.0;0\ncat;./=a.aug0.flac;0;2.0;\n");
        const Audio part = readAudio(rig / "out/=a.500ms.ch1.aug0.flac");
        QVERIFY(part.shape() == Shape({1, 8000, 8000}) && std::equal(part.row(0), part.row(1), noise.row(1) + 4000));
        VERIFY_CONTAINS(textAt(rig.rows()[3], "error"), "after its end at 2.000 s");
    }

    void cutsOfOneLossyFileDoNotDependOnTheirNeighbours() {
        BatchRig rig;
        rig.write("long.opus", whiteNoise({1, 160000, 16000}, 1));
        std::string list = "path,start,duration\n";
        for (int index = 0; index < 30; ++index)
            list += fmt::format("long.opus,{},0.3\n", index * 0.3);
        rig.job.input = rig.write("cuts.csv", list);
        rig.threads = 1;
        rig.run();
        rig.threads = 5;
        rig.job.outputFolder = rig / "again";
        QCOMPARE(rig.run().written, 30);
        QVERIFY(contentsOf(rig / "out") == contentsOf(rig / "again"));
    }

    void aKaldiFolderComesOutSorted() {
        BatchRig rig(faster);
        rig.write("audio/r.flac", twoSeconds);
        rig.write("in/wav.scp", fmt::format("r flac -cds audio/r.flac |\nrun touch {} |\n", (rig / "ran").string()));
        rig.write("in/segments", "bob-1 r 1 2\nann-1 r 0 0.5\nann-2 run 0 1\n");
        rig.write("in/utt2spk", "ann-1 ann\nann-2 ann\nbob-1 bob\n");
        rig.write("in/text", "ann-1 HELLO  THERE\nann-2 NO\nbob-1 BYE\n");
        rig.write("in/spk2gender", "ann f\nbob m\n");
        rig.job.copies = 2;
        QCOMPARE(rig.run().written, 4);
        QVERIFY(!exists(rig / "ran"));
        auto out = contentsOf(rig / "out");
        QCOMPARE(out["utt2spk"],
                 "aug0-ann-1 aug0-ann\naug0-bob-1 aug0-bob\naug1-ann-1 aug1-ann\naug1-bob-1 aug1-bob\n");
        QCOMPARE(out["spk2utt"],
                 "aug0-ann aug0-ann-1\naug0-bob aug0-bob-1\naug1-ann aug1-ann-1\naug1-bob aug1-bob-1\n");
        QCOMPARE(out["utt2uniq"], "aug0-ann-1 ann-1\naug0-bob-1 bob-1\naug1-ann-1 ann-1\naug1-bob-1 bob-1\n");
        QVERIFY(out["text"].starts_with("aug0-ann-1 HELLO  THERE\naug0-bob-1 BYE\n"));
        QVERIFY(out["utt2dur"].starts_with("aug0-ann-1 0.4\naug0-bob-1 0.8\n"));
        QVERIFY(out["segments"].starts_with("aug0-ann-1 aug0-ann-1 0 0.4\n"));
        QVERIFY(out["spk2gender"].ends_with("aug1-ann f\naug1-bob m\n"));
        QVERIFY(out["wav.scp"].starts_with("aug0-ann-1 " + (rig / "out/ann-1.aug0.flac").string() + "\n"));
    }

    void noIdLeadsOutOfTheOutputFolder() {
        BatchRig rig(faster);
        rig.write("in/a.wav", twoSeconds);
        rig.job.input =
            rig.write("in/manifest.jsonl",
                      doubleQuoted("{'audio_filepath': 'a.wav', 'id': '../../up', 'text': 'hi', 'offset': 1}\n"
                                   "{'audio_filepath': 'a.wav', 'id': '/root'}\n{'audio_filepath': "
                                   "'../in/a.wav'}\n{'audio_filepath': '../in/a.wav'}\n"));
        const std::vector<Json> entries = rowsOf(rig.run().list);
        QCOMPARE(namesIn(rig / ""),
                 "in/a.wav in/manifest.jsonl out/_._.._up.aug0.wav out/_root.aug0.wav out/a.aug0.wav "
                 "out/a~2.aug0.wav out/chain.json out/manifest.augmented.jsonl out/manifest.jsonl");
        QVERIFY(entries.at(0) == Json({{"audio_filepath", rig / "out/_._.._up.aug0.wav"},
                                       {"id", "aug0-../../up"},
                                       {"text", "hi"},
                                       {"offset", 0},
                                       {"duration", 0.8}}));
        rig.job.outputFolder = rig / "in";
        rig.job.overwrite = true;
        VERIFY_CONTAINS(rig.failure(), "manifest.jsonl: it is an input");
    }

    void lhotseCutsKeepTheirSupervisions() {
        BatchRig rig(faster);
        rig.write("a.wav", twoSeconds);
        rig.job.input = rig / "cuts.jsonl.gz";
        LabelCounts unused;
        ListFile list({.destination = rig.job.input, .writable = std::identity(), .labelCounts = unused});
        list.write(doubleQuoted(
            "{'id': 'c', 'start': 0.5, 'duration': 1.5, 'channel': 0, 'features': {}, 'custom': {'k': 1}, "
            "'supervisions': [{'id': 's', 'recording_id': 'r', 'start': 0.5, 'duration': 0.5, 'text': 'HI', "
            "'alignment': {'word': [['HI', 1.25, 0.25, null]]}}], 'type': 'MonoCut', "
            "'recording': {'id': 'r', 'sources': [{'type': 'file', 'channels': [0], 'source': 'a.wav'}]}}\n"));
        list.commit();
        const std::string first = bytesOf(rig.run().list);
        Json cut = rowsOf(rig / "out/cuts.jsonl.gz").at(0);
        QVERIFY(cut["id"] == "aug0-c" && cut["duration"] == 1.2 && cut["recording"]["num_samples"] == 9600);
        QVERIFY(!cut.contains("features") && cut["custom"]["k"] == 1);
        QCOMPARE(cut["supervisions"].dump(),
                 doubleQuoted("[{'id':'aug0-c-0','recording_id':'aug0-c','start':0.4,'duration':0.4,'text':'HI',"
                              "'alignment':{'word':[['HI',0.6,0.2,null]]},'channel':0}]"));
        QCOMPARE(rig.run().kept, 1);
        QVERIFY(bytesOf(rig / "out/cuts.jsonl.gz") == first);
        rig.write("cuts.jsonl.gz", first.substr(0, first.size() / 2));
        VERIFY_CONTAINS(rig.failure(), "gzip data is damaged");
    }

    void aSpeakerKeepsTheirChannel() {
        BatchRig rig(faster);
        rig.write("a.wav", sine({3, 8000, 8000}, 440));
        rig.job.input = rig.write(
            "cuts.json",
            doubleQuoted("[{'id': 'c', 'start': 0, 'duration': 1, 'channel': [1, 2], "
                         "'supervisions': [{'start': 0, 'duration': 1, 'channel': 2}, {'start': 0, 'duration': 1, "
                         "'channel': [1]}], "
                         "'recording': {'sources': [{'type': 'file', 'channels': [0, 1, 2], 'source': 'a.wav'}]}}]"));
        Json cut = Json::parse(bytesOf(rig.run().list)).at(0);
        QVERIFY(cut["type"] == "MultiCut" && cut["channel"].dump() == "[0,1]");
        QCOMPARE(cut["supervisions"][0]["channel"].dump() + cut["supervisions"][1]["channel"].dump(), "1[0]");
    }

    void publicLabelFilesAreRead() {
        const std::filesystem::path folder = sharedFolder() / "formats/labels";
        if (sharedFolder().empty() || !exists(folder))
            QSKIP("There is no folder of public test files.");
        for (const auto& entry : std::filesystem::directory_iterator(folder))
            QVERIFY2(!readLabels(entry.path()).value_or(LabelFile()).tracks.at(0).labels.empty(), entry.path().c_str());
    }
};

QTEST_APPLESS_MAIN(DataSetsTest)
#include "data_sets_test.moc"
