// Time labels follow their audio through a batch.
#include "core/batch/label_union.h"
#include "core/datasets/label_file.h"
#include "tests/batch/batch_rig.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

// "0.8-1.2 " for each place, then the counts of cut, split and dropped.
std::string moved(const TimeMap& map, Span span) {
    LabelCounts counts;
    std::string text;
    for (const Span place : moveSpan(map, span, counts))
        text += fmt::format("{:g}-{:g} ", place.begin, place.end);
    return text + fmt::format("{}{}{}", counts.cut, counts.split, counts.dropped);
}

std::string asUtf16(std::string_view latin1) {
    std::string bytes = "\xfe\xff";
    for (const char letter : latin1)
        bytes += letter == '\n' ? std::string("\0\r\0\n", 4) : std::string{'\0', letter};
    return bytes;
}

const TimeMap fasterMap{{{0, 5, 0, 4, 0, 1.25}}};
const TimeMap sameMap{{{0, 5, 0, 5}}};
const std::string ravenHeader = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)";

// The labels of "a.wav", which has 5 s at 16 kHz, after a run with a given time map. No audio is needed.
struct LabelRig : Sandbox {
    explicit LabelRig(TimeMap timeMap = fasterMap) : map(std::move(timeMap)) { item.file = *this / "a.wav"; }

    // By suffix.
    std::map<std::string, std::string> run() {
        const LabelFinder finder(labelPath, false, 1);
        const std::vector<LabelSource> sources = finder.sourcesOf(item);
        counts = {};
        std::vector<std::string> all;
        std::map<std::string, std::string> texts;
        const Shape output{1, Frames(map.segments.back().outputEnd * outputRate), outputRate};
        const LabelledClip clip{.item = item,
                                .sources = sources,
                                .fileRate = 16000,
                                .span = span,
                                .wholeFile = span.seconds() == 5,
                                .keepsWords = keepsWords,
                                .map = map,
                                .output = output,
                                .fileFrames = 80000};
        const LabelTarget target{
            .seconds = output.seconds(), .rate = outputRate, .recording = "new", .fileName = "new.flac"};
        const SourceRecord source;
        for (Sidecar& sidecar : uniteLabels({{&source, finder.labelsOf(clip, counts, all)}}, false, target, all))
            texts[sidecar.suffix] = std::move(sidecar.text);
        warnings = fmt::format("{}", fmt::join(all, "\n"));
        return texts;
    }

    // What becomes of a file with that suffix, which is there only for this call.
    std::string operator()(const std::string& suffix, std::string_view text) {
        const std::filesystem::path file = write("a" + suffix, text);
        std::string result;
        const std::string error = errorOf([&] {
            const auto texts = run();
            result = texts.contains(suffix) ? texts.at(suffix) : "left out";
        });
        remove(file);
        return result + error;
    }

    TimeMap map;
    WorkItem item;
    std::filesystem::path labelPath;
    Span span{0, 5};
    int outputRate = 16000;
    bool keepsWords = true;
    LabelCounts counts;
    std::string warnings;
};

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
        QCOMPARE(bytesOf(rig / "out/a.aug0.labels.txt"),
                 "0.800000\t1.200000\tbird call\n\\\t250.000000\t1125.000000\n");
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
        const std::string longForm = writeLabels(grid, {.seconds = 2});
        VERIFY_CONTAINS(longForm, "intervals [2]:\n            xmin = 1.0\n");
        QCOMPARE(writeLabels(readLabels(rig.write("long.TextGrid", longForm)).value_or(LabelFile()), {.seconds = 2}),
                 longForm);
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
        for (const char* text :
             {"0.5;1.5;a\n", "0.5,1.5,a\n", "\"0.5\";\"1.5\";a\n", "Title\n0.5\t1.5\ta\n", "#DIV/0!\t1\ta\n2\t3\tb\n"})
            VERIFY_CONTAINS(errorOf([&] { readLabels(box.write("a.txt", text)); }), "look like time labels");
        QVERIFY(!readLabels(box.write("a.txt", "1,000,000 people; 2, 3 or 4\n")));
    }

    void segmentsTakeTheirShareOfOneLabelFile() {
        BatchRig rig(faster);
        rig.write("in/a.wav", twoSeconds);
        rig.write("in/b.wav", twoSeconds);
        rig.job.labels = true;
        rig.job.labelPath = rig.write("all.ctm", "b 1 0.25 0.25 one\na 1 0.5 1 across\nb 1 1.5 0.25 two\n");
        rig.job.segments.seconds = 1;
        const LabelCounts counts = rig.run().labels;
        QVERIFY(counts.moved == 4 && counts.cut == 2 && counts.dropped == 0);
        QCOMPARE(bytesOf(rig / "out/a.seg0000.aug0.ctm"), "a.seg0000.aug0 1 0.4000 0.4000 across\n");
        QCOMPARE(bytesOf(rig / "out/a.seg0001.aug0.ctm"), "a.seg0001.aug0 1 0.0000 0.4000 across\n");
        QCOMPARE(bytesOf(rig / "out/b.seg0001.aug0.ctm"), "b.seg0001.aug0 1 0.4000 0.2000 two\n");
        rig.job.labelPath = rig.write("one.txt", "0.5\t1.0\tx\n");
        VERIFY_CONTAINS(rig.failure(), "it labels one recording");
    }

    void eachFormatIsMoved_data() {
        QTest::addColumn<std::string>("suffix");
        QTest::addColumn<std::string>("input");
        QTest::addColumn<std::string>("output");
        const auto add = [](const char* name, const std::string& suffix, const std::string& input,
                            const std::string& output) { QTest::newRow(name) << suffix << input << output; };
        add("quoted cells", ".txt", "\"0.5\"\t\"1.25\"\t\"a \"\"dog\"\"\"\n\"\\\"\t\"-1\"\t\"800\"\n",
            "0.400000\t1.000000\ta \"dog\"\n\\\t-1.000000\t1000.000000\n");
        add("seconds in a .lab", ".lab", "1.0 2.5 C:maj\n", "0.800000\t2.000000\tC:maj\n");
        add("seconds in a .wrd", ".wrd", "0 2.5 she\n", "0.000000\t2.000000\tshe\n");
        for (const char* suffix : {".txt", ".selections.txt", ".Table.12.selections.txt"})
            add(suffix, suffix,
                ravenHeader + "\tDelta Time (s)\tDelta Freq (Hz)\tBegin File\tFile Offset (s)\tNote\n" +
                    "7\tWaveform 1\t1\t3.0\t4.5\t200\t400\t1.5\t200\ta.wav\t3.0\twren\n" +
                    "7\tSpectrogram 1\t1\t3.0\t4.5\t200\t400\t1.5\t200\ta.wav\t3.0\n",
                ravenHeader + "\tDelta Time (s)\tDelta Freq (Hz)\tBegin File\tFile Offset (s)\tNote\n" +
                    "7\tWaveform 1\t1\t2.4\t3.6\t250.000\t500.000\t1.2\t250.000\tnew.flac\t2.4\twren\n" +
                    "7\tSpectrogram 1\t1\t2.4\t3.6\t250.000\t500.000\t1.2\t250.000\tnew.flac\t2.4\t\n");
        for (const char* suffix : {".srt", ".TXT"})
            add(suffix, suffix,
                "4\n00:00:01,000 --> 00:00:02,000 X1:5\n# Good\n1984\n\n5\n00:00:04,000 --> 00:00:05,500\nnight\n",
                "1\n00:00:00,800 --> 00:00:01,600 X1:5\n# Good\n1984\n\n2\n00:00:03,200 --> 00:00:04,000\nnight\n\n");
        add("WebVTT", ".vtt",
            "WEBVTT - a\nKind: captions\n\nSTYLE\n::cue {}\n\none\n00:01.000 --> 00:02.000 line:0\n<v Ann>Good "
            "<00:01.500>night\n\nNOTE hm\n\n00:03.000 --> 00:04.000\n \nall\n\nNOTE end\n",
            "WEBVTT - a\nKind: captions\n\nSTYLE\n::cue {}\n\none\n00:00.800 --> 00:01.600 line:0\n<v Ann>Good "
            "<00:01.200>night\n\nNOTE hm\n\n00:02.400 --> 00:03.200\n \nall\n\nNOTE end\n");
        add("captions", ".txt", "[00:03.000 --> 00:04.500] Good night\n", "[00:02.400 --> 00:03.600] Good night\n");
        add("captions with hours", ".txt", "[00:00:03.000 --> 00:00:04.500]   Hi\n",
            "[00:00:02.400 --> 00:00:03.600]   Hi\n");
        add("TIMIT's words", ".WRD", "8000 24000 boat\n", "6400 19200 boat\n");
        add("TIMIT's phones", ".phn", "0 10 h#\n10 8000 b\n", "0 8 h#\n8 6400 b\n");
        add("TIMIT's sentence", ".TXT", "0 80000 She had.\n", "0 64000 She had.\n");
        add("HTK", ".lab", "0 10000000 b -1.5 bee -9\n10000000 20000000 iy -2\n///\n0\t5000000\tpea\n",
            "0 8000000 b -1.5 bee -9\n8000000 16000000 iy -2\n///\n0 4000000 pea\n");
        add("xlabel", ".lab", "signal a\nseparator ;\n#\n3.0 125 pau\n4.5 121 ao; x\n",
            "signal new\nseparator ;\n#\n2.400000 125 pau\n3.600000 121 ao; x\n");
        add("Festival's xlabel", ".lab", "#\n3.0 100 pau\n", "#\n2.400000 100 pau\n");
        add("onsets", ".txt", "1.50\n3\n4.50\n", "1.200000\n2.400000\n3.600000\n");
        add("named onsets", ".txt", "1.50\tkick\n", "1.200000\tkick\n");
        add("beats by their count", ".txt", "0.5\t3\n1.0\t4\n1.5\t1\n", "0.400000\t3\n0.800000\t4\n1.200000\t1\n");
        add("beats from a spreadsheet", ".txt", "\"1,0\"\t\"4.0\"\n\"1,5\"\t\"1.0\"\n",
            "0.800000\t4.0\n1.200000\t1.0\n");
        add("beats by their name", ".beats", "0.5 1\n1.0 2\n", "0.400000 1\n0.800000 2\n");
    }
    void eachFormatIsMoved() {
        QFETCH(std::string, suffix);
        QFETCH(std::string, input);
        QFETCH(std::string, output);
        LabelRig rig;
        for (const std::string& saved : {input, asUtf16(input), "\xef\xbb\xbf\n" + input.substr(0, input.size() - 1)}) {
            QCOMPARE(rig(suffix, saved), output);
            QCOMPARE(rig.warnings, "");
            VERIFY_AT_LEAST(rig.counts.moved, 1);
        }
    }

    void aLineThatDoesNotFitIsRefusedWithItsPlace() {
        LabelRig rig;
        for (const auto& [suffix, text, error] : std::vector<std::array<std::string, 3>>{
                 {".srt", "1\n00:00:01,000 --> 00:00:02,000\nA\n\n2\n00:00:03,000 -> 00:00:04,000\nB\n",
                  "a.srt:6: a cue's times"},
                 {".srt", "Hello\n", "a.srt:1: a cue's times"},
                 {".vtt", "WEBVTT\n\n00:01.000 --> soon\nA\n", "a.vtt:3: the cue's end"},
                 {".vtt", "00:01.000 --> 00:02.000\nA\n", "a.vtt:1: a WebVTT file starts"},
                 {".txt", "[00:01.000 --> 00:02.000] A\n00:03 B\n", "a.txt:2: a caption starts"},
                 {".WRD", "0 10 a\n10 x b\n", "a.WRD:2: the label's end is \"x\""},
                 {".lab", "0 10000000 a\nb\n", "a.lab:2: the label's start is \"b\""},
                 {".lab", "#\n2.0 125 a\n1.0 125 b\n", "a.lab:3: the label ends before"},
                 {".txt", "0.5\n1.0\n1.5\t2.5\tx\n", "a.txt:3: this line has two times"},
                 {".txt", "1.0\t2.0\tx\n\\\tlow\t5\n", "a.txt:2: a label may be followed"},
                 {".txt", ravenHeader + "\n1\tS\t1\t1\t2\tlow\t9\n", "a.txt:2: the selection's frequency"},
                 {".mlf", "#!MLF!#\n\"a.lab\"\n0 1 a\n", "a.mlf:3: the last entry"},
                 {".ctm", "a 1 * * <ALT_BEGIN>\na 1 1 1 x\n", "a.ctm:2: an <ALT_BEGIN> has no"}})
            VERIFY_CONTAINS(rig(suffix, text), error);
    }

    void timesThatProveNoFormatAreLeftOut() {
        LabelRig rig;
        for (const auto& [suffix, text, cause] : std::vector<std::array<std::string, 3>>{
                 {".txt", "0.50\t1\n1.00\t2\n1.50\t3\n2.00\t4\n", "may count beats"},
                 {".txt", "0.01\t220.5\n0.02\t221.0\n0.03\t219.5\n", "may hold measurements"},
                 {".lab", "0 30000 a\n30000 80000 b\n", "may count samples or"},
                 {".WRD", "0 240000 a\n", "the audio has 80000 samples"},
                 {".txt", "0 5000 She had.\n", "the audio has 80000 samples"},
                 {".txt", ravenHeader + "\tFile Offset (s)\n1\tS\t1\t61\t62\t0\t9\t1\n", "spans several files"}}) {
            QCOMPARE(rig(suffix, text), "left out");
            VERIFY_CONTAINS(rig.warnings, cause);
        }
        for (const char* text :
             {"0 1 a\n1 2 b\n", "100 900 a\n900 2500 b\n", "500\n1500\n", "3.5\n", "0:01\nGood\n0:03\nnight\n",
              "[00:03.00]Good night\n", "[0.00s -> 2.00s] Hi\n", "<|0.00|> Hi<|2.00|>", "a 1 ann 0.5 1.5 Hi\n",
              "dog,0.5,1.5\n", "dog 500 1500\ncat 1500 2500\n", "{\"text\": \"Hi\", \"start\": 1}\n",
              "<w start=\"1\">Hi</w>\n", "0.2 125 pau\n0.4 125 ao\n", "Ann (00:01): Hi\nBob (00:03): Ho\n",
              "0.5-1.5: dog\n", "dog\t0.5\n", "8000 24000 boat\n", "0.5 kick\n1.0 snare\n"}) {
            QCOMPARE(rig(".txt", text), "left out");
            VERIFY_CONTAINS(rig.warnings, "\"a.txt\" was not copied: it seems to hold times");
        }
    }

    void aTranscriptIsCopiedOnlyWhileItIsTrue() {
        LabelRig rig;
        for (const char* text :
             {"7\n", "0 1 2 3\n", "1.5 million people came.\n", "We meet at 10:30.", "1984 was cold",
              "Sales rose 1.5, 2.5 and 3.5 percent.\n", "1 In the beginning\n2 And the earth\n",
              "It is 1.5-2.5 metres (about 6.5 feet).\nSo x = 5.\n", "Open 9:00-17:00 on weekdays.",
              "The time is 10:30:15 exactly.", "He ran it in 3:59.4 that day.",
              "The train leaves at 9:15.\nIt arrives at 11:40.\n", "1984 was a good year.\nThen came 1985"})
            for (const char* suffix : {".txt", ".lab"})
                QCOMPARE(rig(suffix, text), text);
        QCOMPARE(rig(".wrd", "20 people came\n"), "20 people came\n");
        for (const char* text : {"dog, 0.5, 1.2, loud\n", "dog (0.5-1.2)\n", "Ann Lee 00:00:01.5 Good night.\n"})
            QCOMPARE(rig(".txt", text), "left out");
        VERIFY_CONTAINS(rig(".txt", "0.1\t2.9\t1\n0.15\t2.8\t2\n0.2\t2.5\t3\n"), "\t3\n");
        rig.keepsWords = false;
        QCOMPARE(rig(".txt", "Good night\n"), "left out");
        VERIFY_CONTAINS(rig.warnings, "may not hold all its words");
    }

    void aCaptionThatLosesWordsIsLeftOut() {
        const std::string captions = "[00:00.500 --> 00:01.500] one\n[00:02.000 --> 00:03.000] two\n";
        for (const auto& [map, left] : std::vector<std::pair<TimeMap, std::string>>{
                 {{{{1, 5, 0, 4}}}, "[00:01.000 --> 00:02.000] two\n"},
                 {{{{0, 1, 0, 1}, {1.2, 5, 1, 4.8}}}, "[00:01.800 --> 00:02.800] two\n"},
                 {{{{1, 5, 0, 4}, {0, 1, 4, 5}}}, "[00:01.000 --> 00:02.000] two\n"},
                 {{{{2, 0, 0, 2}, {2, 5, 2, 5}}}, "[00:02.000 --> 00:03.000] two\n"}}) {
            LabelRig rig(map);
            QCOMPARE(rig(".txt", captions), left);
            QVERIFY(rig.counts.moved == 1 && rig.counts.dropped == 1 && rig.counts.cut == 0);
            VERIFY_CONTAINS(rig.warnings, "no longer all heard were left out: 1");
            QCOMPARE(rig(".TXT", "0 80000 She had.\n"), "left out");
        }
        LabelRig repeated({{{0, 5, 0, 5}, {0, 5, 5, 10}}});
        QCOMPARE(
            repeated(".vtt", "WEBVTT\nX-TIMESTAMP-MAP=MPEGTS:9\n\nNOTE at 00:01.000\n\n"
                             "x\n00:01.000 --> 00:02.000\na<00:01.500>b\n"),
            "WEBVTT\n\nx\n00:01.000 --> 00:02.000\na<00:01.500>b\n\nx-2\n00:06.000 --> 00:07.000\na<00:06.500>b\n");
        VERIFY_CONTAINS(repeated.warnings, "X-TIMESTAMP-MAP was left out");
        VERIFY_CONTAINS(repeated.warnings, "a NOTE that holds a time");
    }

    void frequencyBoundsStayAroundTheirTone() {
        BatchRig rig("{'type': 'Speed', 'factor': [0.8, 1.3]}, {'type': 'PitchShift'}, {'type': 'TimeStretch'}");
        rig.write("in/a.wav", sine({1, 16000, 8000}, 1000));
        rig.write("in/a.txt", "0.5\t1.5\twren\n\\\t990\t1010\n");
        rig.write("in/a.selections.txt", ravenHeader + "\n1\tSpectrogram 1\t1\t0.5\t1.5\t990\t1010\n");
        rig.job.labels = true;
        rig.job.copies = 4;
        QCOMPARE(rig.run().labels.moved, 8);
        for (int copy = 0; copy < 4; ++copy)
            for (const char* suffix : {"txt", "selections.txt"}) {
                const auto labels = readLabels(rig / fmt::format("out/a.aug{}.{}", copy, suffix));
                const auto [low, high] = labels.value_or(LabelFile()).tracks.at(0).labels.at(0).bounds;
                const Audio output = readAudio(rig / fmt::format("out/a.aug{}.wav", copy));
                const double heardHz = frequencyHz(output, low);
                VERIFY_AT_LEAST(amplitudeAt(output, heardHz), 0.4);
                VERIFY_NEAR(low / heardHz, 0.99, 1e-4);
                VERIFY_NEAR(high / heardHz, 1.01, 1e-4);
            }
    }

    void aNewRateCapsFrequenciesAndRecountsSamples() {
        LabelRig rig;
        rig.outputRate = 8000;
        QCOMPARE(rig(".txt", "1\t2\ta\n\\\t2000\t7000\n1\t2\tb\n\\\t3200\t-1\n1\t2\tc\n\\\t-1\t-1\n"),
                 "0.800000\t1.600000\ta\n\\\t2500.000000\t4000.000000\n0.800000\t1.600000\tc\n\\\t-1\t-1\n");
        QCOMPARE(rig.counts.dropped, 1);
        VERIFY_CONTAINS(rig.warnings, "highest frequency of 4000 Hz were left out: 1");
        QCOMPARE(rig(".WRD", "8000 24000 boat\n"), "3200 9600 boat\n");
    }

    void aRavenTableSaysOnlyWhatIsTrue() {
        LabelRig rig({{{0, 5, 0, 5}, {0, 5, 5, 10}}});
        QCOMPARE(rig(".txt",
                     "Selection\tView\tBegin Time (s)\tEnd Time (s)\tPeak Freq (Hz)\tBegin Path\tEnergy (dB FS)\t"
                     "Call (type)\n3\tW\t1\t2\t\tC:\\b.wav\t\tx\n3\tS\t1\t2\t900\tC:\\b.wav\t-3\tx\n"),
                 "Selection\tView\tBegin Time (s)\tEnd Time (s)\tCall (type)\n"
                 "3\tW\t1.0\t2.0\tx\n3\tS\t1.0\t2.0\tx\n4\tW\t6.0\t7.0\tx\n4\tS\t6.0\t7.0\tx\n");
        QVERIFY(rig.counts.moved == 1 && rig.counts.split == 1);
        VERIFY_CONTAINS(rig.warnings, "left out: \"Peak Freq (Hz), Begin Path, Energy (dB FS)\"");
    }

    void oneFileMayLabelSeveralRecordings() {
        LabelRig rig;
        const std::string header = "Selection\tBegin Time (s)\tEnd Time (s)\tBegin File\tEnd File\tFile Offset (s)\n";
        rig.labelPath = rig.write("all.txt", header + "1\t1\t2\tz.wav\tz.wav\t1\n2\t59\t61\tz.wav\ta.wav\t59\n" +
                                                 "3\t62\t63\ta.wav\ta.wav\t2\n");
        QCOMPARE(rig.run()[".selections.txt"],
                 header + "2\t0.0\t0.8\tnew.flac\tnew.flac\t0.0\n3\t1.6\t2.4\tnew.flac\tnew.flac\t1.6\n");
        rig.labelPath = rig.write("all.mlf", "#!MLF!#\n\"*/z.lab\"\n0 9 z\n.\n\"*/a.rec\"\n0 10000 a -3\n.\n");
        QCOMPARE(rig.run()[".mlf"], "#!MLF!#\n\"*/new.lab\"\n0 8000 a -3\n.\n");
    }

    void whatBelongsTogetherSurvivesACut() {
        const auto alternation = [](const std::string& name, const std::string& first, const std::string& second) {
            return fmt::format("{0} 1 * * <ALT_BEGIN>\n{1}{0} 1 * * <ALT>\n{2}{0} 1 * * <ALT_END>\n", name, first,
                               second);
        };
        const std::string words =
            "a 1 0 1 so\n" + alternation("a", "a 1 1 1 all\na 1 2 1 right\n", "a 1 1 1 oh\n") + "a 1 4 1 then\n";
        LabelRig reversed({{{5, 0, 0, 5}}});
        QCOMPARE(reversed(".ctm", words), "new 1 0.0000 1.0000 then\n" +
                                              alternation("new", "new 1 2.0000 1.0000 right\nnew 1 3.0000 1.0000 all\n",
                                                          "new 1 3.0000 1.0000 oh\n") +
                                              "new 1 4.0000 1.0000 so\n");
        QCOMPARE(reversed.counts.moved, 5);

        LabelRig segment({{{0, 1, 0, 1}}});
        segment.span = {2, 3};
        QCOMPARE(segment(".ctm", words), alternation("new", "new 1 0.0000 1.0000 right\n", "new 1 0.0000 1.0000 @\n"));
        QCOMPARE(segment(".lab", "0 20000000 b bee -9\n20000000 25000000 iy\n25000000 40000000 t tea\n"),
                 "0 5000000 iy bee -9\n5000000 10000000 t tea\n");
        segment.span = {4, 5};
        QCOMPARE(segment(".ctm", words), "new 1 0.0000 1.0000 then\n");

        LabelRig padded({{{0, 5, 1, 6}}});
        QCOMPARE(padded(".lab", "#\n2.0 125 a\n"), "#\n1.000000 125\n3.000000 125 a\n");
    }

    void aTextGridsWrongSizeIsOnlyWarnedOf() {
        LabelRig rig;
        const auto grid = [](int size, const char* intervals) {
            return doubleQuoted(
                fmt::format("'ooTextFile' 'TextGrid' 0 5 <exists> 1 'IntervalTier' 'w' 0 5 {} {}", size, intervals));
        };
        const char* three = "0 1 'a' 1 2 'b' 2 5 'c'";
        const std::string right = rig(".TextGrid", grid(3, three));
        QCOMPARE(rig.warnings, "");
        for (const int size : {1, 4}) {
            QCOMPARE(rig(".TextGrid", grid(size, three)), right);
            QCOMPARE(rig.counts.moved, 3);
            VERIFY_CONTAINS(rig.warnings, "a size in it is not");
        }
        VERIFY_CONTAINS(rig(".TextGrid", grid(3, "0 1 'a' 1 2 'b'")), "the TextGrid ends where");
    }

    void labelsFollowTheirChannel() {
        const std::string call = "a A 1 1 hello\na B 3 1 bye\n";
        LabelRig rig(sameMap);
        rig.item.excerpt.channels = {1};
        QCOMPARE(rig(".ctm", call), "new A 3.0000 1.0000 bye\n");
        QVERIFY(rig.counts.moved == 1 && rig.counts.dropped == 0);
        QCOMPARE(rig(".ctm", "a 0 1 1 hello\na 1 3 1 bye\n"), "new 0 3.0000 1.0000 bye\n");
        QCOMPARE(rig(".ctm", "a 1 1 1 hello\n"), "new 1 1.0000 1.0000 hello\n");
        rig.item.excerpt.channels = {};
        const std::string header = "Selection\tChannel\tBegin Time (s)\tEnd Time (s)\n";
        rig.map.channels = {1, 0};
        QCOMPARE(rig(".txt", header + "1\t1\t1\t2\n"), header + "1\t2\t1.0\t2.0\n");
        rig.map.channels = {0, 0};
        QCOMPARE(rig(".txt", header + "1\t1\t1\t2\n1\t2\t1\t2\n"), header + "1\t1\t1.0\t2.0\n");
        rig.map.channels = {-1, -1};
        QCOMPARE(rig(".ctm", call), "left out");

        BatchRig mixed("{'type': 'ToMono'}");
        mixed.write("in/a.wav", sine({2, 40000, 8000}, 440));
        mixed.write("in/a.ctm", call);
        mixed.job.labels = true;
        mixed.run();
        QCOMPARE(bytesOf(mixed / "out/a.aug0.ctm"), "a.aug0 A 1.0000 1.0000 hello\na.aug0 A 3.0000 1.0000 bye\n");
    }

    void filesThatAListNamesComeFirst() {
        LabelRig rig;
        rig.write("a.rttm", "SPEAKER a 1 0 1 <NA> <NA> old <NA>\n");
        rig.item.labelFiles = {rig.write("far/meeting.turns", "SPEAKER meeting 1 1 2 <NA> <NA> ann <NA>\n"),
                               rig / "gone.ctm"};
        const std::map<std::string, std::string> expected{
            {".rttm", "SPEAKER new 1 0.8000 1.6000 <NA> <NA> ann <NA>\n"}};
        QCOMPARE(rig.run(), expected);
        QCOMPARE(rig.warnings, "\"gone.ctm\" was not copied: the list names it, but there is no such file.");
    }

    void labelsOfAFileFollowItsConversion() {
        LabelRig rig(sameMap);
        rig.item.excerpt.conversion = {.speed = 2, .padding = {{0.5, 1, 3, 5}}};
        QCOMPARE(rig(".txt", "0\t0.5\tbefore\n2\t4\tcall\n\\\t100\t200\n"),
                 "3.500000\t4.000000\tcall\n\\\t200.000000\t400.000000\n");
    }

    // Manifests of the first release hold a hash of these files, in this order.
    void sidecarsAreFoundInAFixedOrder() {
        const LabelRig rig;
        const std::vector<std::string> names{"a.TextGrid",   "a.textgrid",       "a.ctm",          "a.rttm",
                                             "a.labels.txt", "a.audacity.txt",   "a.wav.txt",      "a.txt",
                                             "a.TXT",        "a.normalized.txt", "a.original.txt", "a.lab"};
        for (const std::string& name : names)
            rig.write(name, "");
        rig.write("a.b.txt", "");
        rig.write("a.srt/folder", "");
        std::vector<std::string> found;
        for (const LabelSource& source : LabelFinder({}, false, 1).sourcesOf(rig.item))
            found.push_back(source.file.filename());
        QCOMPARE(found, names);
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
