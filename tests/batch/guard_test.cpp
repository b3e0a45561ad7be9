// No file that a job reads is replaced or removed, whatever the job writes.
#include "tests/batch/batch_rig.h"

using namespace sonoloom;
using namespace sonoloom::test;
namespace fs = std::filesystem;

class GuardTest : public QObject {
    Q_OBJECT

private slots:
    void theNewListGivesWayToTheListOfNoises() {
        BatchRig rig;
        rig.write("in/a.wav", halfSecond);
        rig.write("fan.wav", halfSecond);
        const std::string noises = "path\n../fan.wav\n";
        rig.job.chain = noiseFrom(rig.write("out/list.csv", noises));
        rig.job.input = rig.write("in/list.csv", "path\na.wav\n");
        rig.job.overwrite = true;
        QCOMPARE(rig.run().list, rig / "out/list.augmented.csv");
        QCOMPARE(bytesOf(rig / "out/list.csv"), noises);

        // With both names taken, the job is refused before it removes the earlier outputs.
        fs::remove(rig / "out/list.augmented.csv");
        fs::create_hard_link(rig / "out/list.csv", rig / "out/list.augmented.csv");
        const auto before = contentsOf(rig / "out");
        VERIFY_CONTAINS(rig.failure(), "list.augmented.csv: it is an input");
        QVERIFY(contentsOf(rig / "out") == before);
    }

    void aKaldiFolderOfNoisesKeepsItsTables() {
        BatchRig rig;
        const std::string table = fmt::format("a {}\n", rig.write("a.wav", halfSecond).string());
        rig.write("in/wav.scp", table);
        rig.write("out/wav.scp", table);
        rig.write("out/utt2spk", "a fan\n");
        rig.job.chain = noiseFrom(rig / "out/wav.scp");
        rig.job.overwrite = true;
        QCOMPARE(rig.run().list, rig / "out/data/wav.scp");
        QCOMPARE(bytesOf(rig / "out/wav.scp") + bytesOf(rig / "out/utt2spk"), table + "a fan\n");

        fs::create_symlink(rig / "out/data/utt2spk", rig / "in/utt2spk");
        rig.write("out/data/utt2spk", "a ann\n");
        VERIFY_CONTAINS(rig.failure(), "utt2spk: it is an input");
        QCOMPARE(bytesOf(rig / "in/utt2spk"), "a ann\n");
    }

    void aShardSparesTheInputsOfTheOthers() {
        BatchRig rig;
        rig.addClips(10);
        rig.run();
        auto outputs = contentsOf(rig / "out");
        std::erase_if(outputs, [](const auto& file) { return !file.first.ends_with(".wav"); });
        rig.job.input = rig / "links";
        fs::create_directory(rig.job.input);
        for (const auto& [name, bytes] : outputs)
            fs::create_symlink(rig / "out" / name, rig.job.input / ("second-" + name.substr(0, 3) + ".wav"));
        rig.job.overwrite = true;
        std::int64_t written = 0;
        for (const int index : {1, 2}) {
            rig.job.shard = {index, 2};
            written += rig.run().written;
        }
        QCOMPARE(written, 10);
        for (const auto& [name, bytes] : outputs)
            QVERIFY(bytesOf(rig / "out" / name) == bytes);
    }

    // Each kind of input in turn is a link to a file of an earlier run, which the next run would remove or replace.
    void noKindOfInputIsLostThroughALink() {
        const std::pair<const char*, const char*> links[] = {
            {"in/b.wav", "a.aug0.wav"}, {"clean/a.wav", "a.aug0.pair.wav"}, {"noise/n.wav", "a.aug0.wav"},
            {"in/a.txt", "a.aug0.txt"}, {"in/b.txt", "a.aug0.txt"},         {"chain file", "a.aug0.txt"}};
        for (const auto& [link, target] : links)
            for (const bool overwrite : {false, true}) {
                BatchRig rig;
                for (const char* name : {"in/a.wav", "in/b.wav", "clean/a.wav", "clean/b.wav", "noise/n.wav"})
                    rig.write(name, halfSecond);
                rig.write("in/a.txt", "0.1\t0.2\tword\n");
                rig.job.chain = noiseFrom(rig / "noise");
                rig.job.chainFile = rig / "chain file";
                rig.job.pair = rig / "clean";
                rig.job.labels = true;
                QCOMPARE(rig.run().written, 2);
                fs::remove(rig / link);
                fs::create_symlink(rig / "out" / target, rig / link);
                const std::string before = bytesOf(rig / link);
                rig.write("in/a.wav", sine(halfSecond.shape(), 500));
                rig.job.overwrite = overwrite;
                QCOMPARE(rig.run().failed, 1);
                VERIFY_CONTAINS(textAt(rig.rows()[0], "error"), "inputs are never overwritten");
                QVERIFY2(bytesOf(rig / link) == before, link);
            }
    }
};

QTEST_APPLESS_MAIN(GuardTest)
#include "guard_test.moc"
