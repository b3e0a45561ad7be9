// Time labels follow their audio through a batch.
#include "core/datasets/label_file.h"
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

class LabelsTest : public QObject {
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

    void publicLabelFilesAreRead() {
        const std::filesystem::path folder = sharedFolder() / "formats/labels";
        if (sharedFolder().empty() || !exists(folder))
            QSKIP("There is no folder of public test files.");
        for (const auto& entry : std::filesystem::directory_iterator(folder))
            QVERIFY2(!readLabels(entry.path()).value_or(LabelFile()).tracks.at(0).labels.empty(), entry.path().c_str());
    }
};

QTEST_APPLESS_MAIN(LabelsTest)
#include "labels_test.moc"
