// The real program, from its arguments to its files, messages and exit status.
#include "core/base/places.h"
#include "core/transforms/catalogue.h"
#include "tests/batch/batch_rig.h"
#include "tests/cli/program.h"

#include <csignal>
#include <fstream>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

// With "chain.json": a noise, whose level needs a sweep of its own, a filter and a room.
struct CommandRig : BatchRig {
    CommandRig() {
        write("chain.json", "{\"sonoloom\": 1, \"transforms\": [{\"type\": \"HighPassFilter\"},"
                            "{\"type\": \"AddBackgroundNoise\", \"sounds_path\": \"demo:noise/fan.flac\"},"
                            "{\"type\": \"ApplyImpulseResponse\", \"ir_path\": \"demo:rooms/booth.flac\"}]}");
    }

    // Five minutes: 115 MB as floats. It is silent after its start.
    void addLongClip() const {
        writeSparseWav(*this / "in/long.wav", longShape);
        std::fstream(*this / "in/long.wav").seekp(1000) << std::string(100000, '\x10');
    }

    Outcome operator()(const std::string& arguments, const Program::Setup& setup = {}) const {
        return runProgram(*this, arguments, setup);
    }

    static constexpr Shape longShape{2, Frames{300} * 48000, 48000};
};

} // namespace

class CommandsTest : public QObject {
    Q_OBJECT

private slots:
    void wrongUsageIsStatusTwo() {
        const CommandRig cli;
        cli.addClips(1);
        cli.write("bad.json", "{\"sonoloom\": 1, \"transforms\": [{\"type\": \"Gian\"}]}");
        for (const auto& [arguments, words] : std::initializer_list<std::pair<const char*, const char*>>{
                 {"", "Run a chain on one file"},
                 {"", "Usage"},
                 {"bach", "did you mean batch?"},
                 {"batch chain.json in", "OUT_DIR is required"},
                 {"batch bad.json in out", "Gain"},
                 {"batch chain.json in out --seed -1", "--seed: \"-1\""},
                 {"batch chain.json in out --memory lots", "--memory: \"lots\" is not a size"},
                 {"batch chain.json in out --shard 0/2", "not a shard"},
                 {"batch chain.json in out --format wma", "choose wav, flac"},
                 {"batch chain.json in out --device tpu", "tpu"},
                 {"apply chain.json in/000.wav out.xyz", "must end in .wav"},
                 {"apply chain.json in/000.wav in/../in/000.wav", "never overwritten"},
                 {"apply chain.json in/000.wav out.wav --report chain.json", "never overwritten"},
                 {"transforms LowPass", "did you mean LowPassFilter?"}}) {
            const Outcome outcome = cli(arguments);
            VERIFY_CONTAINS(outcome.messages, words);
            QCOMPARE(outcome.status, 2);
        }
        QCOMPARE(namesIn(cli / ""), "bad.json chain.json in/000.wav");
    }

    void whatCannotRunIsStatusOne() {
        const CommandRig cli;
        cli.addClips(2);
        cli.write("in/\x1b[2Jbad.mp3", "words");
        for (const auto& [arguments, words] : std::initializer_list<std::pair<const char*, const char*>>{
                 {"apply chain.json missing.wav out.wav", "missing.wav: cannot be read"},
                 {"batch chain.json in out --device cuda", "CUDA"},
                 {"batch chain.json in out --memory 16KiB", "smallest"},
                 {"batch chain.json in chain.json/out", "cannot be made"},
                 {"batch chain.json in out", "\\x1b[2Jbad.mp3: it holds text"},
                 {"batch chain.json in out", "0 outputs written, 2 kept from an earlier run, 1 failed"}}) {
            const Outcome outcome = cli(arguments);
            VERIFY_CONTAINS(outcome.messages, words);
            QCOMPARE(outcome.status, 1);
            QCOMPARE(outcome.output, "");
        }
    }

    void remediesNameTheFlags() {
        const CommandRig cli;
        cli.write("filter.json", R"({"sonoloom": 1, "transforms": [{"type": "HighPassFilter"}]})");
        cli.write("in/a.wav", whiteNoise({64, 2000, 8000}, 1));
        cli.write("in/b.wav", whiteNoise({128, 2000, 8000}, 2));
        const std::string messages = cli("batch filter.json in out --memory 256KiB --threads 1").messages;
        const auto restOfLine = [&](const std::string& start) {
            const std::size_t begin = messages.find(start) + start.size();
            return messages.substr(begin, messages.find('\n', begin) - begin);
        };
        VERIFY_CONTAINS(restOfLine("Failed: a.wav: "), "the smallest that would do is --memory ");
        // The summary has the remedy that serves both clips.
        QCOMPARE(restOfLine("  2 failed: ") + '.', restOfLine("Failed: b.wav: "));
        QVERIFY(restOfLine("Failed: a.wav: ") != restOfLine("Failed: b.wav: "));
        QVERIFY(textAt(cli.rows().at(0), "error").find("--") == std::string::npos);
        VERIFY_CONTAINS(
            cli("batch filter.json in out --seed 1").messages,
            "out: the folder holds the results of seed 0; choose another folder, or start afresh with --overwrite.");
    }

    void aHopelessCeilingIsRefusedWithOneThatFinishesTheJob() {
        const CommandRig cli;
        cli.write("preset.json", bytesOf(SONOLOOM_SOURCE_DIR "/resources/presets/far-field.json"));
        for (const std::string folder : {"in", "clean"}) {
            cli.write(folder + "/a.wav", whiteNoise({2, 24000, 48000}, 1));
            cli.write(folder + "/b.wav", whiteNoise({2, 144000, 48000}, 2));
        }
        for (const auto& [folder, command] :
             {std::pair("plain", "batch preset.json in plain --copies 4"),
              std::pair("paired", "batch preset.json in paired --copies 4 --pair clean"),
              std::pair("again", "replay paired again")}) {
            const Outcome refused = cli(std::string(command) + " --memory 32KiB");
            QCOMPARE(refused.status, 1);
            QVERIFY(!exists(cli / folder));
            VERIFY_CONTAINS(refused.messages, "the smallest that would do is --memory ");
            const std::size_t offer = refused.messages.rfind(" --memory ");
            const Outcome finished = cli(command + refused.messages.substr(offer, refused.messages.rfind('.') - offer));
            VERIFY_CONTAINS(finished.messages, "8 outputs written, 0 failed");
        }
    }

    void applyMakesOneOutputOfABatchAgain() {
        const CommandRig cli;
        cli.write("in/a/b.flac", speech(16000, 1));
        const Outcome batch = cli("batch chain.json in out --seed 010 --copies 3 --encoding pcm24");
        QCOMPARE(batch.status, 0);
        for (const char* words :
             {"Device: CPU", "3 outputs written, 0 failed", "decoding", "Longest: a/b.aug", "Output folder: out"})
            VERIFY_CONTAINS(batch.messages, words);
        QCOMPARE(cli("apply chain.json in/a/b.flac one.flac --seed 10 --key a/b.flac --copy 2 --encoding pcm24 "
                     "--report r.json")
                     .status,
                 0);
        QVERIFY(bytesOf(cli / "one.flac") == bytesOf(cli / "out/a/b.aug2.flac"));

        Json report = Json::parse(bytesOf(cli / "r.json"));
        Json row = cli.rows().at(2);
        QVERIFY(row["sonoloom"] == 1 && row["input"] == "a/b.flac" && row["status"] == "ok" && row["seed"] == 10 &&
                row["copy"] == 2 && row["device"] == "cpu" && row["sample_rate"] == 16000 && row["channels"] == 1);
        QVERIFY(report["steps"][1]["values"] == row["steps"][1]["values"] && report["steps"][1]["time_ms"] > 0);
        QVERIFY(report["peak_bytes"] > 64000 && report["peak_bytes"] <= report["forecast_bytes"]);
        const Json plan = Json::parse(cli("plan chain.json --seconds 1 --rate 16000 --json").output);
        QVERIFY(plan["forecast_bytes"] >= report["peak_bytes"] && plan["steps"].size() == 3);

        QCOMPARE(cli("replay out/manifest.jsonl again -q").messages, "");
        QVERIFY(contentsOf(cli / "out") == contentsOf(cli / "again"));
    }

    void summariesNameMixedRatesAndCausesWithTheirNumbers() {
        const CommandRig cli;
        cli.write("tap.json", R"({"sonoloom": 1, "transforms": [{"type": "Require", "duration": [1, 9]},)"
                              R"({"type": "Tap"}]})");
        cli.write("in/broken.wav", "not audio");
        VERIFY_CONTAINS(cli("batch tap.json in out --dry-run").output, "Outputs: none, since no input can be opened");
        cli.write("in/a.wav", whiteNoise({1, 2000, 8000}, 1));
        cli.write("in/b.wav", whiteNoise({1, 4000, 8000}, 1));
        cli.write("in/c.wav", whiteNoise({1, 16000, 8000}, 1));
        cli.write("in/d.wav", whiteNoise({1, 32000, 16000}, 1));
        VERIFY_CONTAINS(cli("batch tap.json in out --dry-run").output, "up to 1 more file beside each output");
        const std::string summary = cli("batch tap.json in out").messages;
        VERIFY_CONTAINS(summary, "2 rejected, such as a.wav: ");
        VERIFY_CONTAINS(summary, "2 sample rates: 1 at 8 kHz and 1 at 16 kHz. For one rate");
    }

    void labelsTakeAnOptionalFile() {
        const CommandRig cli;
        cli.write("a.wav", speech(8000, 1));
        cli.write("a.txt", "0.25\t0.5\tbeside\n");
        cli.write("named.txt", "0.25\t0.5\tnamed\n");
        QCOMPARE(cli("apply chain.json a.wav b.wav --labels --seed 1").status, 0);
        QCOMPARE(cli("apply chain.json a.wav c.wav --labels named.txt").status, 0);
        QCOMPARE(bytesOf(cli / "b.txt") + bytesOf(cli / "c.txt"),
                 "0.250000\t0.500000\tbeside\n0.250000\t0.500000\tnamed\n");
        VERIFY_CONTAINS(cli("apply chain.json a.wav a.flac --labels").messages, "never overwritten");
    }

    void theOtherCommandsReport() {
        const CommandRig cli;
        cli.addClips(2);
        QCOMPARE(cli("--version").output, fmt::format("sonoloom-cli {}\n", version()));
        const Json transforms = Json::parse(cli("transforms --json").output);
        QCOMPARE(transforms.size(), catalogue().transforms.size());
        for (const Json& transform : transforms)
            VERIFY_CONTAINS(cli("transforms " + textAt(transform, "type")).output,
                            "Example: {\"type\":" + transform["type"].dump());
        QVERIFY(Json::parse(cli("transforms gain --json").output)[0]["parameters"][0]["default"] == Json({-12, 12}));
        VERIFY_CONTAINS(cli("plan chain.json --seconds 7200 --rate 48000 --channels 2 --memory 128MiB").output,
                        "in tiles");
        VERIFY_CONTAINS(cli("plan chain.json --seconds 1 --rate 8000 --device cuda").output, "on cuda");
        VERIFY_CONTAINS(cli("batch chain.json in out --dry-run --copies 2").output,
                        "Outputs: 4, such as out/000.aug0.wav");
        QVERIFY(!exists(cli / "out"));
        const Outcome doctor = cli("doctor");
        QCOMPARE(doctor.status, 0);
        VERIFY_CONTAINS(doctor.output, "No GPU: ");
        VERIFY_CONTAINS(cli("soak chain.json in --runs 40 --report soak.json").output, "applyimpulseresponse");
        QVERIFY(Json::parse(bytesOf(cli / "soak.json"))["runs"] == 40);
    }

    void theEmulatedGpuGivesTheSameDrawsAndSound() {
        const std::string plugin = SONOLOOM_BUILD_DIR "/lib/libsonoloom_cuda_emulated.so";
        if (!std::filesystem::exists(plugin))
            QSKIP("The emulated plug-in is not built.");
        const CommandRig cli;
        cli.addClips(5, "opus");
        QCOMPARE(cli("batch chain.json in out --encoding float --copies 2").status, 0);
        QCOMPARE(cli("batch chain.json in gpu --encoding float --copies 2 --device cuda --gpu-memory 64MiB",
                     {.plugin = plugin})
                     .status,
                 0);
        const std::vector<Json> rows = cli.rows();
        for (std::size_t index = 0; const Json& row : rowsOf(cli / "gpu/manifest.jsonl")) {
            QVERIFY(row["device"] == "CUDA emulator" && row["steps"] == rows.at(index++)["steps"]);
            VERIFY_AT_LEAST(agreementDb(readAudio(cli / "out" / textAt(row, "output")),
                                        readAudio(cli / "gpu" / textAt(row, "output"))),
                            90);
        }
    }

    void aLongFileAmongShortOnesStaysWithinTheCeiling() {
        const CommandRig cli;
        cli.addClips(50);
        cli.addLongClip();
        const Outcome outcome = cli("batch chain.json in out --memory 16MiB --threads 2");
        VERIFY_CONTAINS(outcome.messages, "51 outputs written, 0 failed");
        VERIFY_AT_LEAST(double(openAudio(cli / "out/long.aug0.wav")->shape().frames), CommandRig::longShape.frames);
        QCOMPARE(namesIn(cli / "scratch"), "");
#ifndef __SANITIZE_ADDRESS__
        VERIFY_AT_MOST(double(outcome.peakResidentBytes), (16 + 48) * mebibyte);
#endif
    }

    void scratchFilesVanishHoweverARunEnds() {
        const CommandRig cli;
        cli.addLongClip();
        const std::string arguments = "batch chain.json in out --memory 8MiB";
        for (const int number : {SIGINT, SIGTERM, SIGKILL}) {
            Program program(cli, arguments, {});
            QVERIFY(program.signalWhen(number, [&] { return program.holdsFileIn(cli / "scratch"); }));
            const Outcome outcome = program.wait();
            QCOMPARE(outcome.status, 128 + number);
            VERIFY_CONTAINS(outcome.messages, number == SIGKILL ? "Device" : "Stopped: 0 outputs");
            QCOMPARE(namesIn(cli / ""), "chain.json in/long.wav out/chain.json out/manifest.jsonl");
        }
        const Outcome full = cli(arguments, {.largestFileBytes = mebibyte});
        VERIFY_CONTAINS(full.messages, "scratch");
        QCOMPARE(full.status, 1);
        QCOMPARE(namesIn(cli / ""), "chain.json in/long.wav out/chain.json out/manifest.jsonl");
    }

    void aFullDiskStopsTheJobAndLeavesNoPartialFile() {
        for (const std::string format : {"wav", "flac", "ogg", "opus", "mp3"}) {
            const CommandRig cli;
            cli.addClips(2);
            cli.write("in/big.wav", whiteNoise({1, 100000, 8000}, 1));
            cli.write("in/last.wav", whiteNoise({1, 100, 8000}, 1));
            const std::string arguments = "batch chain.json in out --threads 1 --format " + format;
            const Outcome outcome = cli(arguments, {.largestFileBytes = 10000});
            VERIFY_CONTAINS(outcome.messages, "big.aug0." + format + ": cannot be written");
            QCOMPARE(outcome.status, 1);
            QCOMPARE(namesIn(cli / "out"), fmt::format("000.aug0.{0} 001.aug0.{0} chain.json manifest.jsonl", format));
            VERIFY_CONTAINS(cli(arguments).messages, "2 outputs written, 2 kept");
        }
    }

    void importWritesAChainThatRunsAndListsWhatDiffers() {
        const CommandRig cli;
        cli.addClips(1);
        const std::string config = "transform: Gain\nparams: {mode: per_channel}\n";
        cli.write("torch.yaml", config);
        const Outcome outcome = cli("import torch.yaml ours.json --quiet");
        QCOMPARE(outcome.status, 0);
        VERIFY_CONTAINS(outcome.messages, "torch.yaml: params.mode: per_channel is not kept");
        QCOMPARE(cli("apply ours.json in/000.wav out.wav").status, 0);
        QCOMPARE(cli("import torch.yaml ./torch.yaml").status, 2);
        QCOMPARE(bytesOf(cli / "torch.yaml"), config);
        QCOMPARE(cli("import ours.json again.json").status, 2);
        QVERIFY(!exists(cli / "again.json"));
    }

    void aJobThatIsKilledAgainAndAgainEndsAsAnUnbrokenOne() {
        const CommandRig cli;
        cli.addClips(100);
        QCOMPARE(cli("batch chain.json in unbroken --copies 5").status, 0);
        for (const std::uintmax_t bytes : {1, 20000, 60000}) {
            Program program(cli, "batch chain.json in out --copies 5", {});
            QVERIFY(program.signalWhen(SIGKILL, [&] {
                std::error_code missing;
                return file_size(cli / "out/manifest.jsonl", missing) >= bytes && !missing;
            }));
            program.wait();
        }
        const auto finished = std::ranges::count(bytesOf(cli / "out/manifest.jsonl"), '\n');
        VERIFY_CONTAINS(cli("batch chain.json in out --copies 5").messages, fmt::format(" {} kept", finished));
        QVERIFY(contentsOf(cli / "out") == contentsOf(cli / "unbroken"));
    }
};

QTEST_APPLESS_MAIN(CommandsTest)
#include "commands_test.moc"
