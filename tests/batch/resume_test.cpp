// A job that runs again after its inputs have changed leaves what a fresh run would.
#include "core/base/text_limits.h"
#include "core/batch/manifest.h"
#include "core/batch/manifest_row.h"
#include "tests/batch/random_edits.h"

#include <sys/xattr.h>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

Audio noise(unsigned seed) {
    return whiteNoise({1, 16000, 8000}, seed);
}

// Returns how many outputs it wrote, or -1 if the folder then differs from a fresh run's.
std::int64_t resume(BatchRig& rig) {
    const std::int64_t written = rig.run().written;
    std::filesystem::remove_all(rig / "fresh");
    rig.job.outputFolder = rig / "fresh";
    rig.run();
    rig.job.outputFolder = rig / "out";
    return contentsOf(rig / "out") == contentsOf(rig / "fresh") ? written : -1;
}

// Two steps whose banks have files of the same names and sizes.
Chain chainWithBanks(const BatchRig& rig, const char* first, const char* second) {
    return chainOf(fmt::format("{{'type': 'AddBackgroundNoise', 'sounds_path': '{}'}},"
                               "{{'type': 'AddShortNoises', 'sounds_path': '{}'}}",
                               (rig / first).string(), (rig / second).string()));
}

void runWithBanks(BatchRig& rig) {
    rig.addClips(8);
    for (unsigned seed = 0; const char* name : {"hum/0.wav", "hum/a/0.wav", "bangs/0.wav", "bangs/a/0.wav"})
        rig.write(name, noise(++seed));
    rig.job.chain = chainWithBanks(rig, "hum", "bangs");
    rig.run();
}

} // namespace

class ResumeTest : public QObject {
    Q_OBJECT

private slots:
    void aRerunEqualsAFreshRunAfterRandomEdits() {
        const int jobs = std::max(8, qEnvironmentVariableIntValue("SONOLOOM_RANDOM_JOBS"));
        std::int64_t kept = 0;
        for (int seed = 0; seed < jobs; ++seed) {
            EditedJob rig{unsigned(seed)};
            std::string edits = fmt::format("seed {}", seed);
            rig.run();
            for (int round = 0; round < 4; ++round) {
                edits += "; " + rig.edit();
                if (round % 2 == 1) {
                    // This run is edited as it goes, and may be stopped. It need not end well.
                    std::stop_source stop;
                    const auto meddle = [&](const BatchRow&) {
                        if (rig.pick(3) == 0)
                            edits += "; in mid-job " + rig.edit();
                        if (rig.pick(16) == 0)
                            stop.request_stop();
                    };
                    rig.job.overwrite = rig.pick(2) == 0;
                    errorOf([&] { rig.run({.finished = meddle}, stop.get_token()); });
                    rig.job.overwrite = false;
                }
                QVERIFY2(resume(rig) >= 0, edits.c_str());
                const BatchProgress unchanged = rig.run();
                QVERIFY2(unchanged.written == 0, edits.c_str());
                kept += unchanged.kept;
            }
        }
        QVERIFY(kept > 8 * jobs);
    }

    void noisesThatWereMissingForAMomentAreMadeGood() {
        EditedJob rig(0);
        rig.threads = 1;
        rig.job.copies = 8;
        int finished = 0;
        const BatchProgress first = rig.run({.finished = [&](const BatchRow&) {
            // The whole folder moves, so that its files keep their stamps.
            if (++finished == 1)
                std::filesystem::rename(rig / "listed", rig / "away");
            if (finished == 16)
                std::filesystem::rename(rig / "away", rig / "listed");
        }});
        QVERIFY(std::ranges::any_of(first.warnings, [](const WarningCount& warning) {
            return warning.example.find("Run the job again") != std::string::npos;
        }));
        VERIFY_BETWEEN(double(resume(rig)), 1, 31);
    }

    void onlyTheOutputsThatDrewAChangedNoiseAreMadeAgain() {
        EditedJob rig(0);
        rig.job.copies = 8;
        rig.run();
        const std::int64_t drew = std::ranges::count_if(
            rig.rows(), [](const Json& row) { return row["steps"].dump().find("noise/1.wav") != std::string::npos; });
        VERIFY_BETWEEN(double(drew), 1, 16);
        rig.write("noise/1.wav", noise(9));
        QCOMPARE(resume(rig), drew);
    }

    void aNoiseThatBecomesACopyOfTheClipIsNoLongerTheClip() {
        BatchRig rig;
        rig.write("noise/fan.wav", noise(2));
        std::filesystem::create_symlink(rig.write("in/a.wav", noise(1)), rig / "noise/a.wav");
        rig.job.chain = chainOf(fmt::format("{{'type': 'AddBackgroundNoise', 'sounds_path': '{}', 'distinct': true}}",
                                            (rig / "noise").string()));
        rig.job.copies = 8;
        rig.run();
        std::filesystem::remove(rig / "noise/a.wav");
        std::filesystem::copy(rig / "in/a.wav", rig / "noise/a.wav");
        VERIFY_BETWEEN(double(resume(rig)), 1, 7);
    }

    void movedAndCopiedInputsRedoNothing() {
        EditedJob rig(0);
        rig.run();
        for (const char* folder : {"noise", "clean", "listed"}) {
            std::filesystem::rename(rig / folder, rig / "original");
            std::filesystem::copy(rig / "original", rig / folder);
            std::filesystem::remove_all(rig / "original");
        }
        std::filesystem::rename(rig / "in", rig.job.input = rig / "moved");
        QCOMPARE(resume(rig), 0);
    }

    void banksThatHaveOnlyMovedAreTheSameJob() {
        BatchRig rig;
        runWithBanks(rig);
        std::filesystem::rename(rig / "hum", rig / "first");
        rig.job.chain = chainWithBanks(rig, "first", "bangs");
        QCOMPARE(resume(rig), 0);

        std::filesystem::copy(rig / "bangs", rig / "second", std::filesystem::copy_options::recursive);
        rig.job.chain = chainWithBanks(rig, "first", "second");
        rig.write("in/000.wav", noise(20));
        std::filesystem::remove(rig / "out/003.aug0.wav");
        QCOMPARE(resume(rig), 2);
    }

    void aBankElsewhereWithOtherContentsIsAnotherJob() {
        BatchRig rig;
        runWithBanks(rig);
        const auto before = contentsOf(rig / "out");
        rig.job.chain = chainWithBanks(rig, "bangs", "hum");
        VERIFY_CONTAINS(rig.failure(), "made with other noises");

        std::filesystem::rename(rig / "hum", rig / "moved");
        rig.job.chain = chainWithBanks(rig, "moved", "bangs");
        rig.write("moved/1.wav", noise(9));
        VERIFY_CONTAINS(rig.failure(), "made with other noises");
        std::filesystem::remove(rig / "moved/1.wav");
        rig.write("moved/a/0.wav", noise(9));
        VERIFY_CONTAINS(rig.failure(), "made with other noises");

        rig.write("moved/a/0.wav", noise(2));
        rig.job.chain.root.children[0].p = 0.5;
        VERIFY_CONTAINS(rig.failure(), "another chain");
        QVERIFY(contentsOf(rig / "out") == before);
        rig.job.chain.root.children[0].p = 1;
        QCOMPARE(resume(rig), 0);
    }

    void rowsWithoutAHashAreJudgedByTheBankLeftBehind() {
        BatchRig rig;
        runWithBanks(rig);
        // The rows that drew one of the files become those of the first release.
        std::string manifest;
        int old = 0;
        for (Json row : rig.rows()) {
            if (row.dump().find("hum/a/0.wav") != std::string::npos) {
                for (const char* key : {"inputs_hash", "inputs_stamp", "sounds_used", "job_input"})
                    row.erase(key);
                ++old;
            }
            manifest += row.dump() + '\n';
        }
        QVERIFY(old > 0 && old < 8);
        rig.write("out/manifest.jsonl", manifest);
        std::filesystem::copy(rig / "hum", rig / "other", std::filesystem::copy_options::recursive);
        rig.write("other/a/0.wav", noise(9));
        rig.job.chain = chainWithBanks(rig, "other", "bangs");
        VERIFY_CONTAINS(rig.failure(), "made with other noises");
    }

    void aMovedSoundIsFollowedOnlyIfItsNamesTellWhere() {
        const auto placeAmong = [](const char* first, const char* second) {
            ManifestRow row;
            row.soundFiles = {{"noise", first}, {"noise", second}};
            const char* line = R"({"steps": [{"id": "noise", "values": {"file": "/babble/001.wav"}}]})";
            return Json::parse(withNewPlaces(line, row))["steps"][0]["values"]["file"].get<std::string>();
        };
        QCOMPARE(placeAmong("/v2/music/001.wav", "/v2/babble/001.wav"), "/v2/babble/001.wav");
        QCOMPARE(placeAmong("/music_v2/001.wav", "/babble_v2/001.wav"), "/babble/001.wav");
        QCOMPARE(placeAmong("/rumble/001.wav", "/babble_v2/001.wav"), "/babble/001.wav");
        QCOMPARE(placeAmong("/music_v2/1001.wav", "/babble_v2/001.wav"), "/babble_v2/001.wav");
    }

    void outputsGoWithTheirInput() {
        BatchRig rig;
        rig.addClips(2);
        rig.write("in/sub/a.wav", noise(1));
        rig.job.copies = 2;
        rig.run();
        std::filesystem::remove_all(rig / "in/sub");
        QCOMPARE(rig.run().removed, 2);
        QVERIFY(resume(rig) == 0 && !exists(rig / "out/sub"));

        // Further copies stay for as long as they are true.
        rig.job.copies = 1;
        rig.write("in/000.wav", noise(2));
        rig.run();
        QCOMPARE(namesIn(rig / "out"), "000.aug0.wav 001.aug0.wav 001.aug1.wav chain.json manifest.jsonl");
    }

    void aFolderThatIsRefilledForEachRunKeepsAllOutputs() {
        BatchRig rig;
        rig.addClips(2);
        rig.run();
        // One name comes again, with other audio.
        std::filesystem::remove_all(rig / "in");
        for (const char* name : {"in/000.wav", "in/b.wav", "in/c.wav"})
            rig.write(name, noise(1));
        std::stop_source stop;
        rig.threads = 1;
        QVERIFY(rig.run({.finished = [&](const BatchRow&) { stop.request_stop(); }}, stop.get_token()).cancelled);
        for (int run = 0; run < 2; ++run) {
            const BatchProgress progress = rig.run();
            QVERIFY(progress.removed == 0 && progress.others == 1);
        }
        std::filesystem::remove_all(rig / "in");
        rig.job.input = rig.write("elsewhere/b.wav", noise(2)).parent_path();
        QCOMPARE(rig.run().others, 3);
        QCOMPARE(namesIn(rig / "out"), "000.aug0.wav 001.aug0.wav b.aug0.wav c.aug0.wav chain.json manifest.jsonl");
    }

    void aWrongPairFolderOrADeadLinkRemovesNothing() {
        BatchRig rig;
        for (const char* name : {"in/a.wav", "disk/b.wav", "clean/a.wav", "clean/more/b.wav", "empty/z.wav"})
            rig.write(name, noise(1));
        std::filesystem::create_directory_symlink(rig / "disk", rig / "in/more");
        rig.job.pair = rig / "clean";
        QCOMPARE(rig.run().written, 2);
        const auto before = contentsOf(rig / "out");
        std::filesystem::rename(rig / "disk", rig / "unmounted");
        QCOMPARE(rig.run().others, 1);
        rig.job.pair = rig / "empty";
        VERIFY_CONTAINS(rig.failure(), "none of its clips' pairs can be found");
        QVERIFY(contentsOf(rig / "out") == before);
    }

    void aKaldiTableGoesWhenTheInputLosesItButTheUsersOwnStays() {
        BatchRig rig;
        rig.write("in/wav.scp", fmt::format("a {}\n", rig.write("a.wav", noise(1)).string()));
        if (setxattr(rig.write("in/text", "a words\n").c_str(), "user.test", "", 0, 0) != 0)
            QSKIP("The folder for temporary files has no extended attributes.");
        rig.run();
        rig.write("out/utt2lang", "aug0-a en\n");
        std::filesystem::remove(rig / "in/text");
        rig.run();
        QVERIFY(!exists(rig / "out/text") && exists(rig / "out/utt2lang"));
    }

    void aListWhoseFilesAreAllGoneChangesNothing() {
        BatchRig rig;
        rig.addClips(2);
        rig.job.input = rig.write("list.csv", "path\nin/000.wav\nin/001.wav\n");
        rig.run();
        const auto before = contentsOf(rig / "out");
        std::filesystem::rename(rig / "in", rig / "unmounted");
        VERIFY_CONTAINS(rig.failure(), "none of the files that it lists can be found");
        QVERIFY(contentsOf(rig / "out") == before);
    }

    void aRowDoesNotVouchForAFileThatAKilledJobReplaced() {
        BatchRig rig;
        rig.write("in/a.wav", noise(1));
        rig.run();
        rig.write("in/a.wav", noise(2));
        std::string whenReplaced;
        rig.run({.finished = [&](const BatchRow&) { whenReplaced = bytesOf(rig / "out/manifest.jsonl"); }});
        // The kill came between the new file and its row.
        rig.write("out/manifest.jsonl", whenReplaced.substr(0, whenReplaced.find('\n') + 1));
        rig.write("in/a.wav", noise(1));
        QCOMPARE(resume(rig), 1);
    }

    void anOutputWhoseNameGoesToAnotherInputIsMadeAgain() {
        for (const char* list : {"path\nin/ann/1.wav\nin/ann/2.wav\nin/1.wav\n",
                                 "path\nin/1.wav\nin/ann/1.wav\nin/ann/2.wav\n", "path\nin/1.wav\nin/ann/2.wav\n"}) {
            BatchRig rig;
            rig.write("in/ann/1.wav", noise(1));
            rig.write("in/ann/2.wav", noise(2));
            rig.write("in/1.wav", noise(3));
            rig.job.input = rig.write("list.csv", "path\nin/ann/1.wav\nin/ann/2.wav\n");
            rig.run();
            rig.write("list.csv", list);
            QCOMPARE(resume(rig), std::ranges::count(std::string_view(list), '\n') - 1);
            QCOMPARE(resume(rig), 0);
        }
    }

    void aRowIsVoidOnceALaterOneNamesItsFile() {
        BatchRig rig;
        rig.write("in/a.wav", noise(1));
        rig.run();
        Json other = rig.rows()[0];
        other["input"] = "a.mp3";
        rig.write("out/manifest.jsonl", bytesOf(rig / "out/manifest.jsonl") + other.dump() + '\n');
        rig.write("out/a.aug0.wav", noise(2));
        QCOMPARE(resume(rig), 1);
    }

    void anotherPartOfTheFileIsMadeAgain() {
        BatchRig rig;
        rig.write("in/a.wav", noise(1));
        const auto name = [&](const char* part) {
            rig.job.input = rig.write("list.csv", fmt::format("id,path,start,duration\nx,in/a.wav,{}\n", part));
        };
        for (const char* part : {",", "0,1", "0,1.01", ",", "0.5,", "0.5,1"}) {
            name(part);
            QCOMPARE(resume(rig), 1);
            QCOMPARE(resume(rig), 0);
        }
        std::filesystem::remove_all(rig / "out");
        rig.job.segments.seconds = 0.5;
        rig.run();
        name("0.25,1");
        QCOMPARE(resume(rig), 2);
        name("0.25,0.9");
        QCOMPARE(resume(rig), 1);
    }

    void otherPairsAndNoisesAreNoticed() {
        BatchRig rig;
        rig.write("in/a.wav", noise(1));
        rig.write("clean/a.wav", noise(2));
        rig.write("cleaner/a.wav", noise(3));
        rig.write("noise/fan.wav", noise(4));
        rig.job.chain =
            chainOf(fmt::format("{{'type': 'AddBackgroundNoise', 'sounds_path': '{}'}}", (rig / "noise").string()));
        rig.job.pair = rig / "clean";
        rig.run();
        rig.job.pair = rig / "cleaner";
        QCOMPARE(resume(rig), 1);
        rig.write("noise/rain.wav", noise(5));
        QCOMPARE(resume(rig), 1);
        QCOMPARE(resume(rig), 0);
    }

    void onlyTheClipWhoseLabelsChangedIsMadeAgain() {
        BatchRig rig;
        rig.write("in/a.wav", noise(1));
        rig.write("in/b.wav", noise(2));
        rig.job.labels = true;
        rig.job.labelPath = rig.write("words.ctm", "a 1 0.5 0.2 one\nb 1 0.5 0.2 two\n");
        rig.run();
        rig.write("words.ctm", "a 1 0.5 0.2 one\nb 1 0.6 0.2 two\n");
        QCOMPARE(resume(rig), 1);
        for (const char* transcript : {"one", "won"}) {
            rig.write("in/a.txt", transcript);
            QCOMPARE(resume(rig), 1);
        }
        QCOMPARE(resume(rig), 0);
    }

    void aRowWithTooManyDrawsCanBeReadAgain() {
        const Sandbox folder;
        ManifestRow row{.input = "a.wav"};
        row.record.steps.push_back({.values = {{"file", std::string(longestLineBytes, 'x')}}});
        Manifest(folder / "manifest.jsonl").add({}, row);
        Manifest manifest(folder / "manifest.jsonl");
        manifest.loadEarlierRows();
        QVERIFY(manifest.earlierRow("a.wav", 0));
        VERIFY_CONTAINS(bytesOf(folder / "manifest.jsonl"), "left out");
    }

    void keysOfALaterReleaseSurviveButItsOptionsAreAnotherJob() {
        BatchRig rig;
        rig.write("in/b.wav", noise(1));
        rig.run();
        Json row = rig.rows()[0];
        row["later"] = {{"list", {1, 2}}};
        row["steps"][0]["values"]["later"] = {1, 2};
        rig.write("out/manifest.jsonl", row.dump() + '\n');
        rig.write("in/a.wav", noise(2));
        QCOMPARE(rig.run().kept, 1);
        QCOMPARE(rig.rows().at(1).dump(), row.dump());

        row["options"]["later"] = 1;
        rig.write("out/manifest.jsonl", row.dump() + '\n');
        VERIFY_CONTAINS(rig.failure(), R"(other options ({"later":1}))");
    }

    void aRowWithAWrongValueIsMadeAgainAndNotReplayed() {
        BatchRig rig;
        rig.write("in/a.wav", noise(1));
        rig.run();
        Json row = rig.rows()[0];
        row["source_offset"] = "soon";
        rig.write("out/manifest.jsonl", row.dump() + '\n');
        VERIFY_CONTAINS(errorOf([&] {
                            replayBatch(cpuEngine(), {rig / "out", rig / "again"});
                        }),
                        "(source_offset must be a number)");
        QCOMPARE(resume(rig), 1);
    }

    void aManifestThatCannotBeReadSaysWhy() {
        const Sandbox folder;
        VERIFY_CONTAINS(errorOf([&] { forEachManifestRow(folder / ".", [](const ManifestRow&) { return true; }); }),
                        "cannot be read: Is a directory");
    }
};

QTEST_APPLESS_MAIN(ResumeTest)
#include "resume_test.moc"
