// Data sets follow their audio through a batch.
#include "core/datasets/list_file.h"
#include "tests/batch/batch_rig.h"

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

// "SPEAKER/CLASS" for each clip, with spaces between them.
std::string speakersAndClassesOf(const std::filesystem::path& list, const std::string& columns = {}) {
    std::string text;
    forEachClip(ListInput(list, {.columns = columns, .describesClips = true}), [&](ListedClip&& clip) {
        clip.requireUsable();
        text += fmt::format("{}{}/{}", text.empty() ? "" : " ", clip.speaker, clip.className);
    });
    return text;
}

} // namespace

class DataSetsTest : public QObject {
    Q_OBJECT

private slots:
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
        ListReport unused;
        ListFile list({.destination = rig.job.input, .writable = std::identity(), .report = unused});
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

    void eachLayoutNamesItsSpeakersAndClasses() {
        const Sandbox box;
        box.write("a.wav", twoSeconds);
        const auto of = [&](const char* name, const std::string& text, const std::string& columns = {}) {
            return speakersAndClassesOf(box.write(name, doubleQuoted(text)), columns);
        };
        QCOMPARE(of("cv.tsv", "client_id\tpath\tsentence\nc1\ta.wav\tGood day.\n"), "c1/");
        QCOMPARE(of("esc.csv", "filename,fold,target,category\na.wav,1,0,dog\n"), "/dog");
        QCOMPARE(of("us.csv", "slice_file_name,fsID,fold,classID,class\na.wav,1,1,3,siren\n"), "/siren");
        QCOMPARE(of("birds.csv", "primary_label,secondary_labels,filename\nwren,[],a.wav\n"), "/wren");
        QCOMPARE(of("sb.csv", "ID,duration,wav,spk_id\nu,2.0,a.wav,ann\n"), "ann/");
        QCOMPARE(of("sb.json", "{'u': {'wav': 'a.wav', 'spk_id': 'ann'}}"), "ann/");
        QCOMPARE(of("l.jsonl", "{'wav': 'a.wav', 'speaker_id': 19, 'label': 3, 'tags': ['x', 'y']}"), "19/x,y");
        QCOMPARE(of("own.csv", "path,who,what,speaker\na.wav,ann,dog,x\n", "speaker=who,class=what"), "ann/dog");
        VERIFY_CONTAINS(errorOf([&] { of("own.csv", "path\na.wav\n", "speaker=who"); }), "no column \"who\"");
        QCOMPARE(of("sed.tsv", "filename\tonset\toffset\tevent_label\na.wav\t0\t1\tDog\na.wav\t1\t2\tDog\n"), "/Dog");
        const std::string nemo = "{'audio_filepath': 'a.wav', 'label': 'x', 'speaker': 7}\n"
                                 "{'audio_filepath': 'a.wav', 'label': 'y'}\n";
        QCOMPARE(of("nemo.json", nemo), "7/x y/y");
        QCOMPARE(of("nemo.json", nemo, "class=label"), "7/x /y");
        QCOMPARE(of("nemo.json", nemo, "speaker=label"), "x/ y/");
        const auto cutOf = [](const char* second) {
            return fmt::format("{{'id': 'c', 'supervisions': [{{'speaker': 'ann'}}, {{'speaker': '{}'}}], 'recording': "
                               "{{'sources': [{{'type': 'file', 'source': 'a.wav'}}]}}}}\n",
                               second);
        };
        QCOMPARE(of("cuts.jsonl", cutOf("ann") + cutOf("bob")), "ann/ /");
        box.write("kaldi/wav.scp", "u ../a.wav\nv ../a.wav\n");
        box.write("kaldi/utt2spk", "v bob\n");
        QCOMPARE(speakersAndClassesOf(box / "kaldi"), "/ bob/");
        box.write("hf/train/a.wav", twoSeconds);
        box.write("hf/train/b.wav", twoSeconds);
        box.write("hf/train/metadata.csv", "file_name,speaker,label\nb.wav,ann,cat\n");
        QCOMPARE(speakersAndClassesOf(box / "hf"), "/ ann/cat");
    }

    void aPartnersListThatChangesGivesNoClipAnothersFields() {
        BatchRig rig;
        rig.addClips(3);
        rig.job.input = rig.write("own.csv", "path,label\nin/000.wav,dog\n");
        const std::string others = rig.write("others.csv", "path,label\nin/001.wav,cat\n");
        rig.job.chain = chainOf(fmt::format("{{'type': 'Mix', 'clips_path': '{}', 'level': 'snr'}}", others));
        const auto change = [&](const BatchRow&) {
            rig.write("others.csv", "path,label\nin/002.wav,owl\nin/001.wav,cat\n");
        };
        const BatchProgress progress = rig.run({.finished = change});
        QCOMPARE(bytesOf(progress.list), "path,label,label_weights\n000.aug0.wav,,\n");
        VERIFY_CONTAINS(progress.notes.at(0).message, "it changed while the job ran");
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
};

QTEST_APPLESS_MAIN(DataSetsTest)
#include "data_sets_test.moc"
