// Batches over folders: names, resuming, refusing, shards, segments, pairs and replays.
#include "core/base/places.h"
#include "core/cpu/vector_target.h"
#include "tests/batch/batch_rig.h"

#include <set>

using namespace sonoloom;
using namespace sonoloom::test;
namespace fs = std::filesystem;

namespace {

BatchProgress replay(const BatchRig& rig, const char* folder, std::string& changes) {
    return replayBatch(cpuEngine(), {rig / "out/manifest.jsonl", rig / folder}, {.finished = [&](const BatchRow& row) {
                           for (const std::string& change : row.changes)
                               changes += change;
                       }});
}

} // namespace

class JobsTest : public QObject {
    Q_OBJECT

private slots:
    void outputsAreNamedAfterTheirInputs() {
        BatchRig rig;
        for (const char* name : {"a/b.flac", "a.mp3", "a.wav", "caf\xe9.WAV"})
            rig.write(std::string("in/") + name, halfSecond, name[1] == '/' ? Encoding::Pcm24 : Encoding::Float);
        rig.write("in/notes.txt", "words");
        const BatchProgress progress = rig.run();
        QCOMPARE(namesIn(rig / "out"),
                 "a.mp3.aug0.wav a.wav.aug0.wav a/b.aug0.flac caf\xe9.aug0.wav chain.json manifest.jsonl");
        QCOMPARE(progress.skipped, 1);
        QCOMPARE(openAudio(rig / "out/a/b.aug0.flac")->encoding(), Encoding::Pcm24);
        QCOMPARE(openAudio(rig / "out/a.mp3.aug0.wav")->encoding(), Encoding::Pcm16);
        QVERIFY(readAudio(rig / "out/a.wav.aug0.wav") ==
                render("{'type': 'AddGaussianNoise'}", halfSecond, {0, "a.wav", 0}).audio);
        QCOMPARE(textAt(rig.rows()[3], "output"), "caf\xe9.aug0.wav");

        rig.write("in/" + std::string(251, 'x') + ".wav", halfSecond);
        QCOMPARE(rig.run().written, 1);
    }

    void copiesDifferAndThreadsDoNot() {
        BatchRig rig("{'type': 'AddBackgroundNoise', 'sounds_path': 'demo:noise'}, {'type': 'PitchShift'}");
        rig.addClips(3, "mp3");
        rig.job.copies = 16;
        rig.threads = 1;
        QCOMPARE(rig.run().written, 48);
        rig.threads = 8;
        rig.job.outputFolder = rig / "again";
        rig.run();
        QVERIFY(contentsOf(rig / "out") == contentsOf(rig / "again"));
        std::set<std::string> distinct;
        for (const auto& [name, bytes] : contentsOf(rig / "out"))
            distinct.insert(bytes);
        QCOMPARE(distinct.size(), 50);
    }

    void badFilesAreNamedOnceAndTheRestFinish() {
        BatchRig rig;
        rig.addClips(4);
        rig.write("in/empty.mp3", "");
        rig.write("in/page.mp3", "<html>");
        rig.write("in/stub.flac", bytesOf(rig.write("whole.flac", halfSecond)).substr(0, 120));
        fs::create_symlink("nowhere", rig / "in/gone.wav");
        rig.job.copies = 3;
        std::set<std::string> errors;
        const BatchProgress progress =
            rig.run({.finished = [&](const BatchRow& row) { errors.insert(describe(row.diagnostic)); }});
        QCOMPARE(progress.written, 12);
        QCOMPARE(progress.failed, 12);
        QCOMPARE(progress.causes.size(), 4);
        QCOMPARE(errors.size(), 5);
        QCOMPARE(rig.rows().size(), 16);
        VERIFY_CONTAINS(textAt(rig.rows()[15], "error"), "stub.flac: it is cut short");

        rig.write("in/empty.mp3", halfSecond);
        const BatchProgress second = rig.run();
        QVERIFY(second.written == 3 && second.kept == 12 && rig.rows().size() == 18);
    }

    void failuresAreGroupedByTheirCauseWhateverTheFileIsCalled() {
        BatchRig rig;
        for (const char* name : {"a: b.wav", "c.wav", "7 d.wav"})
            rig.write(std::string("in/") + name, "");
        const std::vector<BatchProgress::Cause> causes = rig.run().causes;
        QVERIFY(causes.size() == 1 && causes[0].count == 3);
        QCOMPARE(describe(causes[0].diagnostic), "it is empty.");
    }

    void aCauseKeepsTheNumbersOfItsFirstInput() {
        BatchRig rig("{'type': 'Require', 'duration': [1, 9]}");
        rig.write("in/a.wav", whiteNoise({1, 2000, 8000}, 1));
        rig.write("in/b.wav", whiteNoise({1, 4000, 8000}, 1));
        for (int run = 0; run < 2; ++run) {
            const std::vector<BatchProgress::Cause> causes = rig.run().causes;
            QVERIFY(causes.size() == 1 && causes[0].count == 2 && causes[0].varies && causes[0].input == "a.wav");
            VERIFY_CONTAINS(describe(causes[0].diagnostic), "0.25");
        }
    }

    void oneClippedSampleAndSeveralAreOneKindOfWarning() {
        BatchRig rig("{'type': 'Gain', 'gain_db': 6}");
        Audio spikes({1, 800, 8000});
        for (int index = 0; const char* name : {"in/a.wav", "in/b.wav"}) {
            spikes.row(0)[index++] = 0.9F;
            rig.write(name, spikes);
        }
        rig.job.encoding = Encoding::Pcm16;
        const std::vector<WarningCount> warnings = rig.run().warnings;
        QVERIFY(warnings.size() == 1 && warnings[0].count == 2);
        QCOMPARE(warnings[0].example, "1 sample was over full scale and was clipped.");
    }

    void theRatesOfWrittenAndKeptOutputsAreCounted() {
        BatchRig rig;
        rig.addClips(2);
        QVERIFY(!rig.run().rates.areMixed());
        rig.write("in/x.wav", whiteNoise({1, 800, 44100}, 1));
        QCOMPARE(rig.run().rates.description(), "2 sample rates: 2 at 8 kHz and 1 at 44.1 kHz");
        for (int rate = 9000; rate < 20000; rate += 1000)
            rig.write(fmt::format("in/x{}.wav", rate), whiteNoise({1, 800, rate}, 1));
        QCOMPARE(rig.run().rates.description(), "more than 6 sample rates, from 8 to 44.1 kHz");
    }

    void anEstimateCountsTapsAtTheRateOfTheOutputs() {
        BatchRig rig("{'type': 'Tap', 'rest': 'noise'}, {'type': 'AddGaussianNoise'},"
                     "{'type': 'Resample', 'sample_rate': 8000}");
        rig.write("in/a.wav", whiteNoise({1, 480'000, 48000}, 1, 0.1));
        const BatchEstimate estimate = estimateBatch(rig.job);
        rig.run();
        double bytes = 0;
        for (const auto& [name, content] : contentsOf(rig / "out"))
            bytes += double(content.size());
        QCOMPARE(estimate.tapsPerOutput, std::ssize(rig.rows()[0]["taps"]));
        QVERIFY(std::abs(double(estimate.diskBytes) / bytes - 1) < 0.02);
    }

    void aStoppedJobGoesOnWhereItWas() {
        BatchRig rig;
        rig.addClips(30);
        std::stop_source stop;
        const BatchProgress first = rig.run({.progress =
                                                 [&](const BatchProgress& now) {
                                                     if (now.written >= 10)
                                                         stop.request_stop();
                                                 }},
                                            stop.get_token());
        QVERIFY(first.cancelled && first.written < 30);
        // What a kill can leave: a row that is cut off, whose output is there.
        fs::resize_file(first.manifest, fs::file_size(first.manifest) - 20);
        fs::remove(rig / "out" / textAt(rig.rows()[0], "output"));
        QCOMPARE(rig.run().kept, first.written - 2);
        rig.job.outputFolder = rig / "unbroken";
        rig.run();
        QVERIFY(contentsOf(rig / "out") == contentsOf(rig / "unbroken"));

        rig.write("in/007.wav", halfSecond);
        QCOMPARE(rig.run().written, 1);
    }

    void aPausedJobWaits() {
        BatchRig rig;
        rig.addClips(5);
        int asked = 0;
        int doneMeanwhile = 0;
        const BatchProgress progress =
            rig.run({.finished = [&](const BatchRow&) { doneMeanwhile += asked < 3 ? 1 : 0; },
                     .paused = [&] { return ++asked < 3; }});
        QVERIFY(progress.written == 5 && doneMeanwhile == 0);
    }

    void anotherJobsResultsAreRefusedOrReplaced() {
        BatchRig rig;
        rig.addClips(2);
        rig.job.copies = 2;
        rig.run();
        rig.write("out/mine.txt", "words");
        const auto before = contentsOf(rig / "out");
        const BatchJob same = rig.job;
        const auto refusal = [&](const std::function<void(BatchJob&)>& change) {
            change(rig.job = same);
            return rig.failure();
        };
        VERIFY_CONTAINS(refusal([](BatchJob& job) { job.seed = 1; }), "seed 0");
        VERIFY_CONTAINS(refusal([](BatchJob& job) { job.format = Container::Flac; }), "other options");
        VERIFY_CONTAINS(refusal([](BatchJob& job) { job.shard = {1, 2}; }), "shards");
        VERIFY_CONTAINS(refusal([&](BatchJob& job) { job.input = rig.write("other/000.wav", halfSecond); }),
                        "other inputs");
        VERIFY_CONTAINS(refusal([](BatchJob& job) { job.chain = chainOf("{'type': 'Gain'}"); }), "another chain");
        QVERIFY(contentsOf(rig / "out") == before);
        VERIFY_CONTAINS(rig.failure(), "start afresh by overwriting it");

        rig.job.overwrite = true;
        rig.job.copies = 1;
        QCOMPARE(rig.run().written, 2);
        QCOMPARE(namesIn(rig / "out"), "000.aug0.wav 001.aug0.wav chain.json manifest.jsonl mine.txt");
        VERIFY_CONTAINS(bytesOf(rig / "out/chain.json"), "Gain");
    }

    void aSecondJobOnTheSameFolderIsRefused() {
        BatchRig rig;
        rig.addClips(1);
        rig.job.overwrite = true;
        std::string refusal;
        QCOMPARE(rig.run({.finished = [&](const BatchRow&) { refusal = rig.failure(); }}).written, 1);
        VERIFY_CONTAINS(refusal, "another job is writing");
        QVERIFY(exists(rig / "out/000.aug0.wav"));
    }

    void outputsAreNeverReadBack() {
        for (const char* folder : {"in", "in/out"}) {
            BatchRig rig;
            rig.addClips(3);
            const auto inputs = contentsOf(rig / "in");
            rig.job.outputFolder = rig / folder;
            QCOMPARE(rig.run().written, 3);
            QCOMPARE(rig.run().total, 3);
            rig.job.overwrite = true;
            QCOMPARE(rig.run().total, 3);
            for (const auto& [name, bytes] : inputs)
                QVERIFY(bytesOf(rig / "in" / name) == bytes);
        }
        BatchRig babble;
        babble.addClips(2);
        babble.job.chain =
            chainOf(fmt::format("{{'type': 'AddBackgroundNoise', 'sounds_path': '{}'}}", (babble / "in").string()));
        babble.job.outputFolder = babble / "in";
        VERIFY_CONTAINS(babble.failure(), "draws sounds from this folder");
    }

    void inputsAreNeverOverwritten() {
        BatchRig rig;
        rig.write("out/a.wav", halfSecond);
        const std::string original = bytesOf(rig.write("out/a.aug0.wav", halfSecond));
        rig.job.input = rig.write("list.csv", "path\nout/a.wav\nout/a.aug0.wav\n");
        VERIFY_CONTAINS(rig.failure(), "\"a.aug0.wav\", which this job would replace");
        rig.job.overwrite = true;
        QCOMPARE(rig.run().failed, 1);
        VERIFY_CONTAINS(textAt(rig.rows()[0], "error"), "never overwritten");
        QVERIFY(bytesOf(rig / "out/a.aug0.wav") == original);
    }

    void aFolderWithNoAudioSaysSo() {
        BatchRig rig;
        rig.write("in/notes.txt", "words");
        VERIFY_CONTAINS(rig.failure(), "holds no audio files; 1 other");
        QVERIFY(!exists(rig / "out"));
    }

    void shardsAddUpToTheWholeJob() {
        BatchRig rig;
        rig.addClips(20);
        rig.write("in/000.flac", halfSecond);
        rig.run();
        auto whole = contentsOf(rig / "out");
        rig.job.outputFolder = rig / "parts";
        std::multiset<std::string> rows;
        for (int index = 1; index <= 3; ++index) {
            rig.job.shard = {index, 3};
            VERIFY_BETWEEN(double(rig.run().written), 1, 15);
            const std::string name = fmt::format("manifest.{}-of-3.jsonl", index);
            whole[name] = bytesOf(rig / "parts" / name);
            for (const Json& row : rowsOf(rig / "parts" / name))
                rows.insert(row.dump());
        }
        whole.erase("manifest.jsonl");
        QVERIFY(contentsOf(rig / "parts") == whole);
        for (const Json& row : rowsOf(rig / "out/manifest.jsonl"))
            QCOMPARE(rows.count(row.dump()), 1);
        QCOMPARE(rows.size(), 21);
    }

    void longInputsAreCutIntoSegments() {
        BatchRig rig("{'type': 'Gain', 'gain_db': 0}");
        const Audio noise = readAudio(rig.write("in/long.flac", whiteNoise({2, 20000, 8000}, 1)));
        rig.write("in/short.wav", halfSecond);
        rig.job.segments.seconds = 1;
        const BatchEstimate estimate = estimateBatch(rig.job);
        std::map<std::string, Excerpt> parts;
        QCOMPARE(rig.run({.finished = [&](const BatchRow& row) { parts[row.input] = row.part; }}).total, 4);
        QVERIFY(parts.at("long.flac#2") == Excerpt({2, 0.5}) && parts.at("short.wav").isWhole());
        for (const int index : {0, 1, 2})
            QVERIFY(readAudio(rig / fmt::format("out/long.seg000{}.aug0.flac", index)) ==
                    slice(noise, noise.shape().range().within({8000 * index, 8000 * (index + 1)})));
        QCOMPARE(textAt(rig.rows()[2], "input"), "long.flac#2");
        QCOMPARE(textAt(rig.rows()[3], "output"), "short.aug0.wav");
        QCOMPARE(rig.run().kept, 4);
        QVERIFY(estimate.inputs == 2 && estimate.outputs == 4 && estimate.inputSeconds == 3);
        QCOMPARE(estimate.firstOutput, "long.seg0000.aug0.flac");
    }

    void tapsGoBesideTheirOutputAndRejectionsAreKept() {
        BatchRig rig("{'type': 'Require', 'duration': [0, 1]}, {'type': 'Tap'}, {'type': 'AddGaussianNoise'}");
        rig.write("in/b.flac", halfSecond);
        rig.write("in/long.wav", sine({1, 9000, 8000}, 440));
        const BatchProgress progress = rig.run();
        QVERIFY(progress.written == 1 && progress.rejected == 1 && progress.failed == 0);
        QCOMPARE(namesIn(rig / "out"), "b.aug0.clean.flac b.aug0.flac chain.json manifest.jsonl");
        QVERIFY(readAudio(rig / "out/b.aug0.clean.flac") == readAudio(rig / "in/b.flac"));
        QCOMPARE(textAt(rig.rows()[1], "status"), "rejected");
        fs::remove(rig / "out/b.aug0.clean.flac");
        const BatchProgress second = rig.run();
        QVERIFY(second.written == 1 && second.rejected == 1 && rig.rows().size() == 2);
    }

    void aPairStaysAligned() {
        BatchRig rig("{'type': 'Speed'}, {'type': 'Shift'}, {'type': 'AddGaussianNoise'}");
        const Audio clean = readAudio(rig.write("in/clean/x/a.flac", whiteNoise({1, 4000, 8000}, 1)));
        rig.write("in/x/a.wav", halfSecond, Encoding::Float);
        rig.write("in/y/a.wav", halfSecond);
        rig.write("in/z.wav", halfSecond);
        rig.write("in/clean/z.wav", slice(halfSecond, {0, 3999}));
        rig.job.pair = rig / "in/clean";
        QCOMPARE(rig.run().total, 3);
        QVERIFY(readAudio(rig / "out/x/a.aug0.pair.wav") ==
                render("{'type': 'Speed'}, {'type': 'Shift'}", clean, {0, "x/a.wav", 0}).audio);
        VERIFY_CONTAINS(textAt(rig.rows()[1], "error"), "no single pair");
        VERIFY_CONTAINS(textAt(rig.rows()[2], "error"), "its pair has 3999");
        std::string changes;
        replay(rig, "again", changes);
        QVERIFY(bytesOf(rig / "again/x/a.aug0.pair.wav") == bytesOf(rig / "out/x/a.aug0.pair.wav"));
    }

    void aReplayOfAnotherVersionOrProcessorChecksTheDraws() {
        BatchRig rig("{'type': 'Gain', 'id': 'g'}, {'type': 'AddBackgroundNoise', 'sounds_path': 'demo:noise'}, "
                     "{'type': 'Join', 'clips_path': 'demo:speech', 'duration': 4}");
        rig.addClips(1);
        rig.run();
        const Json made = rig.rows()[0];
        QCOMPARE(textAt(made, "version"), version());
        QCOMPARE(textAt(made, "vector_target"), cpu::vectorName());
        std::string changes;
        const auto differingAfter = [&](const Json& edits, const char* place = "/copy", const Json& value = 0) {
            Json row = made;
            row.merge_patch(edits);
            row[Json::json_pointer(place)] = value;
            rig.write("out/manifest.jsonl", row.dump() + '\n');
            std::filesystem::remove_all(rig / "again");
            changes.clear();
            const BatchProgress progress = replay(rig, "again", changes);
            return progress.written == 1 ? progress.differing : -1;
        };
        QCOMPARE(differingAfter({{"checksum", "0"}}), 1);
        const double gainDb = made["steps"][0]["values"]["gain_db"];
        for (Json edits : {Json{{"version", "0.0.1"}}, Json{{"vector_target", "NEON"}},
                           Json{{"version", nullptr}, {"vector_target", nullptr}}}) {
            edits["checksum"] = "0";
            QCOMPARE(differingAfter(edits), 0);
            VERIFY_CONTAINS(changes, "last bits may differ");
            QCOMPARE(differingAfter(edits, "/steps/0/values/gain_db", std::nextafter(gainDb, 100)), 0);
            QCOMPARE(differingAfter(edits, "/steps/0/values/gain_db", gainDb + 0.001), 1);
            VERIFY_CONTAINS(changes, "draws of the step \"g\"");
            QCOMPARE(differingAfter(edits, "/steps/1/values/noise_file_path", "other.wav"), 1);
            QCOMPARE(differingAfter(edits, "/steps/1/applied", false), 1);
            QCOMPARE(differingAfter(edits, "/sources/1/entry", 99), 1);
            QCOMPARE(differingAfter(edits, "/source_hash", "0"), 1);
        }

        // A rerun keeps the output, and so the name of the version that made it.
        differingAfter({{"version", "0.0.1"}});
        QCOMPARE(rig.run().written, 0);
        QCOMPARE(textAt(rig.rows()[0], "version"), "0.0.1");
    }

    void aReplayGivesTheSameSamplesOrSaysWhyNot() {
        BatchRig rig;
        rig.addClips(2, "opus");
        rig.write("in/a.wav", halfSecond);
        const std::string noise = bytesOf(rig.write("noise/n.wav", whiteNoise({1, 3000, 8000}, 9)));
        rig.job.chain =
            chainOf(fmt::format("{{'type': 'AddBackgroundNoise', 'sounds_path': '{}'}}", (rig / "noise").string()));
        rig.job.seed = 77;
        rig.job.copies = 2;
        rig.job.segments.seconds = 0.2;
        rig.job.format = Container::Flac;
        rig.run();
        std::string changes;
        QCOMPARE(replay(rig, "same", changes).written, 14);
        QCOMPARE(changes, "");
        for (const Json& row : rig.rows())
            QVERIFY(bytesOf(rig / "same" / textAt(row, "output")) == bytesOf(rig / "out" / textAt(row, "output")));

        rig.write("noise/n.wav", whiteNoise({1, 3000, 8000}, 10));
        QCOMPARE(replay(rig, "other noise", changes).differing, 14);
        VERIFY_CONTAINS(changes, "a noise or a response has changed");
        rig.write("noise/n.wav", noise);
        rig.write("in/a.wav", sine(halfSecond.shape(), 441));
        QCOMPARE(replay(rig, "other input", changes).differing, 6);
        VERIFY_CONTAINS(changes, "a.wav has changed");

        Json row = rig.rows()[0];
        row["device"] = "cuda:0";
        row["output"] = "../escaped.aug0.flac";
        rig.write("out/manifest.jsonl", row.dump());
        replay(rig, "other device", changes);
        VERIFY_CONTAINS(changes, "from cuda:0 to cpu");
        QCOMPARE(namesIn(rig / "other device"), "chain.json escaped.aug0.flac manifest.jsonl");
        row["options"]["format"] = "wma";
        rig.write("out/manifest.jsonl", row.dump());
        VERIFY_CONTAINS(errorOf([&] { replay(rig, "other format", changes); }), "manifest.jsonl: output 1 is not");
        row["status"] = "OK";
        rig.write("out/manifest.jsonl", row.dump());
        VERIFY_CONTAINS(errorOf([&] { replay(rig, "other status", changes); }), "manifest.jsonl:1: its status");
        rig.write("out/manifest.jsonl", row.dump() + '\r' + row.dump());
        VERIFY_CONTAINS(errorOf([&] { replay(rig, "other ending", changes); }), "manifest.jsonl:1: this is not a row");
    }
};

QTEST_APPLESS_MAIN(JobsTest)
#include "jobs_test.moc"
