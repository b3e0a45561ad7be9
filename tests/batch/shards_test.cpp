// WebDataset shards as a job's input, its output and its noises. tests/peers has the tars of other programs.
#include "core/batch/apply.h"
#include "core/datasets/clip_list.h"
#include "tests/batch/batch_rig.h"

#include <numeric>

using namespace sonoloom;
using namespace sonoloom::test;
namespace fs = std::filesystem;

namespace {

using Members = std::vector<std::pair<std::string, std::string>>;

// The test packs and unpacks plain ustar by itself, so that it does not rest on the code that it checks.
std::string tarOf(const Members& members) {
    std::string tar;
    for (const auto& [name, content] : members) {
        std::string header = name;
        header.resize(124, '\0');
        header += fmt::format("{:011o} {:011o} {:8}0", content.size(), 0, "");
        header.resize(512, '\0');
        header.replace(148, 7, fmt::format("{:07o}", std::accumulate(header.begin(), header.end(), 0)));
        tar += header + content + std::string(-content.size() % 512, '\0');
    }
    return tar + std::string(1024, '\0');
}

Members membersOf(const fs::path& file) {
    const std::string tar = bytesOf(file);
    Members members;
    for (std::size_t place = 0; tar.at(place) != '\0';) {
        const std::size_t size = std::stoul(tar.substr(place + 124, 12), nullptr, 8);
        members.emplace_back(&tar[place], tar.substr(place + 512, size));
        place += 512 + size + -size % 512;
    }
    return members;
}

std::string memberNamesOf(const fs::path& file) {
    std::string names;
    for (const auto& [name, content] : membersOf(file))
        names += (names.empty() ? "" : " ") + name;
    return names;
}

std::string memberOf(const fs::path& file, const std::string& name) {
    const Members members = membersOf(file);
    return std::map(members.begin(), members.end()).at(name);
}

std::string textOf(const std::vector<Diagnostic>& notes) {
    std::string text;
    for (const Diagnostic& note : notes)
        text += describe(note) + '\n';
    return text;
}

struct ShardRig : BatchRig {
    using BatchRig::BatchRig;

    // Half a second.
    std::string audio(unsigned seed, const std::string& extension = "flac") const {
        return bytesOf(write("scratch." + extension, whiteNoise({1, 4000, 8000}, seed, 0.2)));
    }

    void addShard(const std::string& name, unsigned first, unsigned count) const {
        Members members;
        for (unsigned number = first; number < first + count; ++number) {
            members.emplace_back(fmt::format("{}.flac", number), audio(number));
            members.emplace_back(fmt::format("{}.txt", number), "some words");
        }
        write("in/" + name, tarOf(members));
    }

    // Whether the output folder is as a run into an empty one leaves it.
    bool isAsFresh() const {
        const auto resumed = contentsOf(job.outputFolder);
        fs::remove_all(job.outputFolder);
        run();
        return contentsOf(job.outputFolder) == resumed;
    }
};

} // namespace

class ShardsTest : public QObject {
    Q_OBJECT

private slots:
    void anExampleNamesItsSpeakerAndItsClass() {
        const Sandbox box;
        const fs::path tar = box.write("000.tar", tarOf({{"a.wav", ""},
                                                         {"a.json", R"({"speaker": "ann", "label": "dog"})"},
                                                         {"a.cls", "3"},
                                                         {"b.wav", ""},
                                                         {"b.speaker.txt", "bob\n"},
                                                         {"b.cls", "4\n"},
                                                         {"c.wav", ""},
                                                         {"c.json", "{"}}));
        std::string text;
        forEachClip(ListInput(tar, {.describesClips = true}),
                    [&](ListedClip&& clip) { text += clip.speaker + '/' + clip.className + ' '; });
        QCOMPARE(text, "ann/dog bob/4 / ");
    }

    void aMemberReadsAsItsFileDoes() {
        ShardRig rig;
        Members members;
        for (const char* extension : {"wav", "flac", "mp3", "ogg", "opus", "aiff"})
            members.emplace_back(fmt::format("./a/b.{}", extension), rig.audio(1, extension));
        const fs::path tar = rig.write("in.tar", tarOf(members));
        for (const auto& [name, content] : members) {
            const fs::path loose = rig.write(name, content);
            QCOMPARE(peak(difference(readAudio(tar / name), readAudio(loose))), 0.0);
            QCOMPARE(fingerprintOf(tar / name), fingerprintOf(loose));
        }
        QVERIFY(stampOf(tar / "a/b.wav") != stampOf(tar / "a/b.flac"));
        QCOMPARE(stampOf(tar / "a/c.wav"), FileStamp::Missing);
        VERIFY_CONTAINS(errorOf([&] { readAudio(tar / "a/c.wav"); }), "the archive has no such member");
        VERIFY_CONTAINS(errorOf([&] { readAudio(rig / "a/b.wav/c.wav"); }), "Not a directory");

        // An archive that is written anew is indexed anew.
        rig.write("in.tar", tarOf({{"note.txt", "x"}, {"a/b.wav", rig.audio(2, "wav")}}));
        QCOMPARE(peak(difference(readAudio(tar / "a/b.wav"), readAudio(rig / "scratch.wav"))), 0.0);

        Engine engine({.device = "cpu"});
        rig.job.input = tar / "a/b.wav";
        QCOMPARE(applyChain(engine, {.settings = rig.job, .output = rig / "one.wav"}).status, BatchRow::Status::Ok);
        VERIFY_CONTAINS(
            errorOf([&] { applyChain(engine, {.settings = rig.job, .output = rig / "one.wav", .report = tar}); }),
            "it is an input");
    }

    void containersAreNamedAndNotDecoded() {
        ShardRig rig;
        const auto whyNotAudio = [&](const char* name, const std::string& bytes) {
            return errorOf([&] { openAudio(rig.write(name, bytes)); });
        };
        const std::string mp3s = tarOf({{"a.mp3", rig.audio(1, "mp3")}, {"b.mp3", rig.audio(2, "mp3")}});
        VERIFY_CONTAINS(whyNotAudio("a.tar", mp3s), "it is a tar archive");
        VERIFY_CONTAINS(whyNotAudio("a.mp3", mp3s), "it is a tar archive");
        VERIFY_CONTAINS(whyNotAudio("a.parquet", "PAR1\x15\x04" + rig.audio(1, "mp3") + "PAR1"), "a Parquet table");
        VERIFY_CONTAINS(whyNotAudio("in/a.tgz", "\x1f\x8b\x08" + std::string(600, '\x91')), "gzip -dc");
        VERIFY_CONTAINS(rig.failure(), "a.tgz: it is a compressed archive");
    }

    void eachShardGivesOneWithItsFields() {
        ShardRig rig("{'type': 'Tap', 'follow_level': false}, {'type': 'Gain'}");
        const std::string json = R"({ "speaker": "ann", "wav": "b.flac", "duration": 0.5, "snr": 31.5 })";
        const std::string picture("\xff\xd8\0\1", 4);
        rig.write("in/train/0.tar", tarOf({{"./b.txt", "some words\n"},
                                           {"./._b.flac", "resource fork"},
                                           {"./b.flac", rig.audio(1)},
                                           {"./b.json", json},
                                           {"./b.npy", "features"},
                                           {"./b.jpg", picture},
                                           {"./b.cls", "3"}}));
        rig.addShard("test/0.tar", 7, 1);
        rig.job.copies = 2;
        const BatchEstimate estimate = estimateBatch(rig.job);
        QCOMPARE(estimate.firstOutput, "test/0.tar/7_aug0.flac");
        QCOMPARE(estimate.outputs, 4);
        const BatchProgress done = rig.run();
        QCOMPARE(done.listReading,
                 R"(WebDataset shards: path from the members "flac"; whole files; text from the members "txt".)");
        QCOMPARE(done.skipped, 1);
        QCOMPARE(namesIn(rig / "out"), "chain.json manifest.jsonl test/0.tar train/0.tar");
        const fs::path shard = rig / "out/train/0.tar";
        QCOMPARE(memberNamesOf(shard), "b_aug0.flac b_aug0.clean.flac b_aug0.cls b_aug0.jpg b_aug0.json b_aug0.txt "
                                       "b_aug1.flac b_aug1.clean.flac b_aug1.cls b_aug1.jpg b_aug1.json b_aug1.txt");
        QCOMPARE(memberOf(shard, "b_aug1.json"), R"({"speaker":"ann","wav":"b_aug1.flac","duration":0.5})");
        QCOMPARE(memberOf(shard, "b_aug1.txt") + memberOf(shard, "b_aug1.jpg"), "some words\n" + picture);
        QCOMPARE(memberOf(shard, "b_aug1.clean.flac"), rig.audio(1));
        VERIFY_CONTAINS(textOf(done.notes), R"("npy", "snr")");
        QCOMPARE(textOf(rig.run().notes), textOf(done.notes));

        const Json row = rig.rows().at(3);
        QCOMPARE(textAt(row, "input") + ' ' + textAt(row, "shard") + ' ' + textAt(row, "member"),
                 "train/0.tar/b.flac train/0.tar b_aug1.flac");
        Engine engine({.device = "cpu"});
        BatchJob one = rig.job;
        one.input = rig.write("b.flac", rig.audio(1));
        applyChain(engine, {.settings = one, .output = rig / "one.flac", .key = "train/0.tar/b.flac", .copy = 1});
        QCOMPARE(memberOf(shard, "b_aug1.flac"), bytesOf(rig / "one.flac"));

        QCOMPARE(replayBatch(engine, {.manifest = rig / "out", .outputFolder = rig / "again"}).differing, 0);
        QCOMPARE(memberNamesOf(rig / "again/train/0.tar"),
                 "b_aug0.flac b_aug0.clean.flac b_aug1.flac b_aug1.clean.flac");
        QCOMPARE(memberOf(rig / "again/train/0.tar", "b_aug1.flac"), memberOf(shard, "b_aug1.flac"));
    }

    void segmentsLoseTranscriptsAndMoveLabels() {
        ShardRig rig("{'type': 'Gain'}");
        rig.write("in/0.tar", tarOf({{"b.wav", rig.audio(1, "wav")},
                                     {"b.json", R"({"text": "one two", "duration": 0.5, "num_samples": 4000})"},
                                     {"b.events.txt", "0.35\t0.45\tdog\n"},
                                     {"b.speaker.txt", "ann"},
                                     {"b.txt", "one two"}}));
        rig.job.segments.seconds = 0.3;
        const std::string notes = textOf(rig.run().notes);
        VERIFY_CONTAINS(notes, R"("events.txt")");
        VERIFY_CONTAINS(notes, "no text for 2 of its transcripts");
        const fs::path shard = rig / "out/0.tar";
        VERIFY_CONTAINS(memberNamesOf(shard),
                        "b_seg0001_aug0.wav b_seg0001_aug0.json b_seg0001_aug0.speaker.txt b_seg");
        QCOMPARE(memberOf(shard, "b_seg0001_aug0.json"), R"({"text":"","duration":0.2,"num_samples":1600})");
        QCOMPARE(memberOf(shard, "b_seg0001_aug0.txt") + memberOf(shard, "b_seg0001_aug0.speaker.txt"), "ann");

        rig.job.labels = rig.job.overwrite = true;
        QCOMPARE(rig.run().labels.moved, 1);
        QCOMPARE(memberOf(shard, "b_seg0001_aug0.events.txt"), "0.050000\t0.150000\tdog\n");
        rig.job.overwrite = false;
        QCOMPARE(rig.run().kept, 2);
    }

    void oddExamplesAreReadOrNamed() {
        ShardRig rig("");
        rig.write("in/0.tar", tarOf({{"a.FLAC", rig.audio(1)},
                                     {"README.md", "no audio"},
                                     {"../b.sound", rig.audio(2)},
                                     {"a.CLS", "1"},
                                     {"b.cls", "2"},
                                     {"a.FLAC", rig.audio(3)},
                                     {"a.CLS", "3"}}));
        const BatchProgress done = rig.run();
        VERIFY_CONTAINS(textOf(done.notes), "No member is audio in 1 of the examples");
        VERIFY_CONTAINS(textOf(done.notes), "not adjacent");
        const Members expected{{"a_aug0.wav", rig.audio(1, "wav")},   {"a_aug0.cls", "1"},
                               {"b_aug0.wav", rig.audio(2, "wav")},   {"b_aug0.cls", "2"},
                               {"a~2_aug0.wav", rig.audio(3, "wav")}, {"a~2_aug0.cls", "3"}};
        QVERIFY(membersOf(rig / "out/0.tar") == expected);
    }

    void severalFieldsOfAudioNeedAName() {
        ShardRig rig("");
        rig.write("in/0.tar", tarOf({{"b.clean.flac", rig.audio(1)}, {"b.noisy.flac", rig.audio(2)}}));
        VERIFY_CONTAINS(rig.failure(), R"(several fields of audio, "clean.flac" and "noisy.flac")");
        rig.job.list.columns = "path=far.flac";
        VERIFY_CONTAINS(rig.failure(), R"(no field "far.flac")");
        rig.job.list.columns = "path=noisy.flac";
        rig.run();
        const Members expected{{"b_aug0.noisy.flac", rig.audio(2)}, {"b_aug0.clean.flac", rig.audio(1)}};
        QVERIFY(membersOf(rig / "out/0.tar") == expected);
        QCOMPARE(rig.run().kept, 1);

        // The clean audio no longer goes with audio that is reversed.
        rig.job.chain = chainOf("{'type': 'Reverse'}");
        rig.job.overwrite = true;
        VERIFY_CONTAINS(textOf(rig.run().notes), R"("clean.flac")");
        QCOMPARE(memberNamesOf(rig / "out/0.tar"), "b_aug0.noisy.flac");
    }

    void aShardThatIsCutAnywhereSaysSo() {
        ShardRig rig("");
        rig.addShard("good.tar", 0, 1);
        rig.write("in/page.tar", "<html>Not found</html>");
        const std::string first = tarOf({{"a.flac", rig.audio(1)}, {"a.txt", "one"}});
        const std::string whole =
            first.substr(0, first.size() - 1024) + tarOf({{"b.flac", rig.audio(2)}, {"b.txt", "two"}});
        for (const std::size_t size : {first.size(), whole.size() - 2048, whole.size() - 2000, whole.size() - 1024}) {
            rig.write("in/cut.tar", whole.substr(0, size));
            QCOMPARE(rig.run().failed, 2);
            VERIFY_CONTAINS(textAt(rig.rows().at(1), "error"),
                            fmt::format("cut.tar: it is cut short at byte {}; the example \"b\"", size));
            VERIFY_CONTAINS(textAt(rig.rows().at(3), "error"), "page.tar: it is not a tar archive");
            QCOMPARE(memberNamesOf(rig / "out/cut.tar"), "a_aug0.flac a_aug0.txt");
            QCOMPARE(namesIn(rig / "out"), "chain.json cut.tar good.tar manifest.jsonl");
        }
    }

    void theBytesDependOnNoThreadStopOrDivision() {
        ShardRig rig;
        for (unsigned shard = 0; shard < 4; ++shard)
            rig.addShard(fmt::format("s-{:02}.tar", shard + 8), 10 * shard, 3);
        rig.job.copies = 2;
        rig.threads = 1;
        rig.run();
        const auto whole = contentsOf(rig / "out");

        fs::remove_all(rig / "out");
        std::stop_source stop;
        int finished = 0;
        const auto stopInSecondShard = [&](const BatchRow&) { ++finished == 9 && stop.request_stop(); };
        QCOMPARE(rig.run({.finished = stopInSecondShard}, stop.get_token()).written, 6);
        QCOMPARE(namesIn(rig / "out"), "chain.json manifest.jsonl s-08.tar");
        QCOMPARE(rig.rows().size(), 6);
        rig.threads = 3;
        QCOMPARE(rig.run().kept, 6);
        QVERIFY(contentsOf(rig / "out") == whole);

        fs::remove_all(rig / "out");
        rig.job.input = rig / "in/s-{08..11}.tar";
        std::int64_t written = 0;
        for (rig.job.shard = {1, 7}; rig.job.shard.index <= 7; ++rig.job.shard.index)
            written += rig.run().written;
        QCOMPARE(written, 24);
        for (const auto& [name, bytes] : whole)
            QVERIFY2(!name.ends_with(".tar") || bytesOf(rig / "out" / name) == bytes, name.c_str());
    }

    void aRerunEndsAsAFreshRunWould() {
        ShardRig rig;
        rig.job.chain = noiseFrom(rig.write("noise.tar", tarOf({{"n.flac", rig.audio(100)}})));
        rig.addShard("a.tar", 0, 3);
        rig.addShard("b.tar", 10, 2);
        rig.run();
        const FileStamp stamp = stampOf(rig / "out/a.tar");
        rig.addShard("a.tar", 0, 3);
        QCOMPARE(rig.run().kept, 5);
        QCOMPARE(stampOf(rig / "out/a.tar"), stamp);

        rig.write("noise.tar", tarOf({{"n.flac", rig.audio(101)}}));
        QCOMPARE(rig.run().written, 5);
        QVERIFY(rig.isAsFresh());

        Members members = membersOf(rig / "in/a.tar");
        members[1].second = "some wards";
        rig.write("in/a.tar", tarOf(members));
        QCOMPARE(rig.run().written, 1);
        QVERIFY(rig.isAsFresh());

        rig.addShard("b.tar", 10, 1);
        QCOMPARE(rig.run().removed, 1);
        QVERIFY(rig.isAsFresh());

        rig.job.copies = 2;
        QCOMPARE(rig.run().written, 4);
        QVERIFY(rig.isAsFresh());
        rig.job.copies = 1;
        QCOMPARE(rig.run().removed, 4);
        QVERIFY(rig.isAsFresh());

        fs::resize_file(rig / "out/a.tar", fs::file_size(rig / "out/a.tar") / 2);
        rig.write("in/b.tar", tarOf({{"10.flac", "no audio any more"}}));
        QCOMPARE(rig.run().failed, 1);
        QVERIFY(rig.isAsFresh());

        rig.addShard("b.tar", 10, 1);
        rig.run();
        fs::remove(rig / "in/a.tar");
        QCOMPARE(rig.run().removed, 3);
        QVERIFY(rig.isAsFresh());

        rig.job.input = rig.write("c.tar", tarOf(members));
        rig.job.overwrite = true;
        rig.run();
        QCOMPARE(namesIn(rig / "out"), "c.tar chain.json manifest.jsonl");
    }

    void aShardThatChangesDuringTheJobIsNotWritten() {
        ShardRig rig;
        rig.addShard("a.tar", 0, 2);
        rig.threads = 1;
        const std::string longer = tarOf({{"note", "moves all"}}).substr(0, 1024) + bytesOf(rig / "in/a.tar");
        const BatchProgress done = rig.run({.finished = [&](const BatchRow&) { rig.write("in/a.tar", longer); }});
        QCOMPARE(std::pair(done.written, done.failed), std::pair(0L, 2L));
        QCOMPARE(namesIn(rig / "out"), "chain.json manifest.jsonl");
        QCOMPARE(rig.run().written, 2);
    }

    void noOtherShardIsReplaced() {
        ShardRig rig;
        for (const char* name : {"0.tar", "1.tar", "2.tar"})
            rig.addShard(name, 0, 1);
        const auto inputs = contentsOf(rig / "in");
        rig.job.outputFolder = rig / "in";
        rig.job.overwrite = true;
        VERIFY_CONTAINS(rig.failure(), "0.tar: it is an input");
        QVERIFY(contentsOf(rig / "in") == inputs);

        rig.job.overwrite = false;
        rig.job.outputFolder = rig / "in/out";
        rig.write("in/out/1.tar", "mine");
        rig.job.input = rig / "in/{0,1}.tar";
        VERIFY_CONTAINS(rig.failure(), "\"1.tar\", which this job would replace");
        fs::remove(rig / "in/out/1.tar");
        rig.run();
        rig.job.input = rig / "in/{1..2}.tar";
        QCOMPARE(rig.run().others, 1);
        rig.job.input = rig / "in";
        QCOMPARE(rig.run().kept, 3);

        const auto outputs = contentsOf(rig / "in/out");
        rig.job.input = rig.write("other/0.tar", tarOf({{"x.flac", rig.audio(9)}}));
        VERIFY_CONTAINS(rig.failure(), "other inputs with the same names");
        QVERIFY(contentsOf(rig / "in/out") == outputs);
    }

    void aTarThatTheJobDidNotMakeStays() {
        ShardRig rig;
        rig.addShard("0.tar", 0, 1);
        rig.run();
        rig.addShard("1.tar", 1, 1);
        rig.write("out/1.tar", tarOf({{"mine.txt", "mine"}}));
        VERIFY_CONTAINS(rig.failure(), "\"1.tar\", which this job would replace");
        fs::remove(rig / "out/1.tar");
        rig.run();
        // As after a kill between a shard and its rows.
        rig.write("out/manifest.jsonl", "");
        QCOMPARE(rig.run().written, 2);

        const std::string earlier = bytesOf(rig / "out/0.tar");
        fs::remove_all(rig / "in");
        rig.addShard("0.tar", 5, 1);
        VERIFY_CONTAINS(rig.failure(), "\"0.tar\", which this job would replace");
        QVERIFY(bytesOf(rig / "out/0.tar") == earlier);

        rig.addShard("test/2.tar", 2, 1);
        rig.job.outputFolder = rig / "in/test";
        VERIFY_CONTAINS(rig.failure(), "it holds shards of the input");
    }

    void noFieldOfASegmentIsStaleOrAnothers() {
        ShardRig rig;
        rig.write("in/0.tar",
                  tarOf({{"a.flac", rig.audio(1)},
                         {"a.json", R"({"said": "one two", "snr": 5})"},
                         {"a.events", "0.1\t0.4\tdog\n"},
                         {"a.score", "0.75"},
                         {"a_seg0001.wav", bytesOf(rig.write("short.wav", whiteNoise({1, 800, 8000}, 2)))}}));
        rig.job.segments.seconds = 0.3;
        const std::string notes = textOf(rig.run().notes);
        VERIFY_CONTAINS(notes, R"("events", "snr")");
        rig.job.list.columns = "text=said,keep=snr";
        rig.run();
        QCOMPARE(memberOf(rig / "out/0.tar", "a_seg0001_aug0.json"), R"({"said":"","snr":5})");
        QVERIFY(memberNamesOf(rig / "out/0.tar").ends_with("a_seg0001_aug0.score a_seg0001~_aug0.wav"));
        QVERIFY(rig.isAsFresh());
    }

    void looseAudioComesBeforeShards() {
        ShardRig rig;
        rig.addShard("0.tar", 0, 1);
        rig.write("in/z/a.flac", rig.audio(1));
        VERIFY_CONTAINS(textOf(rig.run().notes), "its tar shards, such as \"0.tar\", are not read");
        QCOMPARE(namesIn(rig / "out"), "chain.json manifest.jsonl z/a.aug0.flac");
    }

    void shardsOfNoisesDrawAsTheirFilesDo() {
        ShardRig rig;
        rig.addClips(8);
        for (unsigned shard = 0; shard < 2; ++shard) {
            Members members;
            for (unsigned number = 2 * shard; number < 2 * shard + 2; ++number) {
                members.emplace_back(fmt::format("{}.flac", number), rig.audio(100 + number));
                rig.write("loose/" + members.back().first, members.back().second);
            }
            rig.write(fmt::format("packed/n{}.tar", shard), tarOf(members));
        }
        std::vector<std::map<std::string, std::string>> results;
        for (const char* noises : {"loose", "packed", "packed/n{0..1}.tar"}) {
            rig.job.chain = noiseFrom(rig / noises);
            fs::remove_all(rig / "out");
            QCOMPARE(rig.run().written, 8);
            QCOMPARE(rig.run().kept, 8);
            std::erase_if(results.emplace_back(contentsOf(rig / "out")),
                          [](const auto& file) { return !file.first.ends_with(".wav"); });
            QVERIFY(results.back() == results.front());
        }
        rig.job.chain = noiseFrom(rig / "packed/n0.tar/1.flac");
        rig.job.input = rig / "packed/n1.tar/2.flac";
        rig.job.outputFolder = rig / "one";
        QCOMPARE(rig.run().written, 1);
        QCOMPARE(rig.run().kept, 1);
    }
};

QTEST_GUILESS_MAIN(ShardsTest)
#include "shards_test.moc"
