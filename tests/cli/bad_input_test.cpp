// The real program on files beyond its limits, under caps on memory and CPU time, and on names that hold controls.
#include "core/base/text.h"
#include "core/datasets/list_file.h"
#include "tests/audio/samples.h"
#include "tests/cli/program.h"
#include "tests/support/checks.h"
#include "tests/support/render.h"
#include "tests/support/signals.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

using namespace sonoloom;
using namespace sonoloom::test;
using namespace std::string_literals;

namespace {

// Clears the screen in two ways, sets the title, starts a line and reverses the text.
const std::string controls = "\x1b[2J\xc2\x9b"
                             "2J\x1b]0;x\a\r\nFORGED\xe2\x80\xae";
const std::string controlsInJson = R"(\u001b[2J\u009b2J\u001b]0;x\u0007\r\nFORGED\u202e)";
const std::string controlsShown = R"(\x1b[2J\u009b2J\x1b]0;x\x07\x0d\x0aFORGED\u202e)";

struct CappedRig : Sandbox {
    CappedRig() {
        write("chain.json", chainWith(""));
        write("a.wav", audioSamples().at("a.wav"));
    }

    static std::string chainWith(const std::string& steps) {
        return R"({"sonoloom": 1, "transforms": [)" + steps + "]}";
    }

    // A run takes a tenth of a second, and under 100 MiB.
    Outcome operator()(const std::string& arguments, std::size_t dataBytes = 160 * mebibyte) const {
        const bool runs = !arguments.starts_with("import") && !arguments.starts_with("transforms");
        return runProgram(*this, arguments + (runs ? " --device cpu --threads 1" : ""),
                          {.largestFileBytes = 16 * mebibyte, .mostDataBytes = dataBytes, .mostCpuSeconds = 5});
    }
};

std::string littleEndian(std::uint64_t number, std::size_t bytes) {
    std::string text;
    for (; text.size() < bytes; number >>= 8)
        text += char(number);
    return text;
}

std::string bigEndian(std::uint64_t number, std::size_t bytes) {
    const std::string text = littleEndian(number, bytes);
    return {text.rbegin(), text.rend()};
}

// Overwrites the bytes that lie `offset` after the start of the last `mark`.
std::string patched(std::string bytes, std::string_view mark, std::size_t offset, const std::string& patch) {
    return bytes.replace(bytes.rfind(mark) + offset, patch.size(), patch);
}

std::string withLastGranule(const std::string& ogg, std::uint64_t granule) {
    return withOggChecksums(patched(ogg, "OggS", 6, littleEndian(granule, 8)));
}

// Appends a frame of silence, mono at 8 kHz, that calls itself number 16,777,215.
std::string withFarFlacFrame(const std::string& flac) {
    std::string frame = "\xff\xf8\xc4\x08\xf8\xbf\xbf\xbf\xbf";
    frame += bigEndian(checksumOf(frame, 8, 0x07), 1) + "\0\0\0"s;
    return flac + frame + bigEndian(checksumOf(frame, 16, 0x8005), 2);
}

std::string mp4Box(const std::string& type, const std::string& body) {
    return bigEndian(8 + body.size(), 4) + type + body;
}

void verifyPlain(const Outcome& outcome) {
    const std::string text = outcome.output + outcome.messages;
    for (const char* raw : {"\x1b", "\x9b", "\a", "\r", "\nFORGED", "\xe2\x80\xae"})
        QVERIFY2(text.find(raw) == std::string::npos, printable(text).c_str());
    QVERIFY2(text.find(controlsShown) != std::string::npos || text.find(controlsInJson) != std::string::npos,
             text.c_str());
}

} // namespace

class BadInputTest : public QObject {
    Q_OBJECT

private slots:
    // It comes first, since a child's peak memory starts at this process's own.
    void aHugeLengthInAHeaderTakesNoMemory_data() {
        QTest::addColumn<QByteArray>("bytes");
        QTest::addColumn<int>("frames"); // What is really there; 0 if the file is refused.
        const auto add = [](const char* name, const std::string& bytes, int frames) {
            QTest::newRow(name) << QByteArray::fromStdString(bytes) << frames;
        };
        const auto& samples = audioSamples();
        add("WAV", patched(samples.at("a.wav"), "data", 4, littleEndian(0xfffffff0, 4)), 300);
        add("RF64", patched(samples.at("a.rf64"), "ds64", 8, repeated(littleEndian(1ULL << 62, 8), 3)), 700);
        add("AIFF",
            patched(patched(samples.at("a.aiff"), "COMM", 10, bigEndian(0xfffffff0, 4)), "SSND", 4,
                    bigEndian(0x7ffffff0, 4)),
            100);
        add("FLAC header", patched(samples.at("a.flac"), "fLaC", 21, bigEndian(0xffffffffff, 5)), 9000);
        add("FLAC frame", withFarFlacFrame(samples.at("a.flac")), 0);
        const std::string pages = bytesOf(Sandbox().write("a.ogg", whiteNoise({1, 80000, 8000}, 1)));
        add("Vorbis", withLastGranule(pages, 1ULL << 50), 0);
        add("Opus", withLastGranule(samples.at("a.opus"), 1ULL << 50), 0);
        add("MP3", patched(samples.at("a.mp3"), "Xing", 8, bigEndian(0x7ffffff0, 4)), 20000);
        add("SPHERE", patched(samples.at("a.sph"), "sample_count", 16, "999999999999\nend_head\n"), 700);
        if (!samples.contains("video.mp4"))
            return;
        const std::string m4a = bytesOf(SONOLOOM_SOURCE_DIR "/tests/audio/data/sweep.m4a");
        const std::string many = bigEndian(80000000, 4);
        const std::string oneSize = patched(patched(m4a, "stsz", 8, bigEndian(1, 4) + many), "stsc", 16, many);
        add("M4A duration", patched(m4a, "mdhd", 20, bigEndian(0x7ffffff0, 4)), 576000);
        add("M4A table", patched(m4a, "stsz", 12, many), 0);
        add("M4A samples", patched(oneSize, "stts", 12, many), 0);
        const std::string track = mp4Box("tfhd", bigEndian(0x18, 4) + repeated(bigEndian(1, 4), 3));
        add("M4A fragment", m4a + mp4Box("moof", mp4Box("traf", track + mp4Box("trun", bigEndian(0, 4) + many))), 0);
    }
    void aHugeLengthInAHeaderTakesNoMemory() {
        QFETCH(QByteArray, bytes);
        QFETCH(int, frames);
        const CappedRig cli;
        cli.write("huge", bytes.toStdString());
        // A low cap would hide an allocation whose failure a library survives.
        const Outcome outcome = cli("apply chain.json huge out.wav", 4 * gibibyte);
        VERIFY_AT_MOST(outcome.peakResidentBytes, 100 * mebibyte);
        QVERIFY2(outcome.status == (frames > 0 ? 0 : 1), outcome.messages.c_str());
        if (frames == 0) {
            VERIFY_CONTAINS(outcome.messages, "huge: it is damaged");
            VERIFY_CONTAINS(cli("batch chain.json huge out --dry-run").output, " 0.00 s of audio");
        } else {
            // Without its true length, a lossy file keeps its padding.
            VERIFY_BETWEEN(double(openAudio(cli / "out.wav")->shape().frames), frames,
                           frames + (frames < 20000 ? 0 : 1152));
        }
    }

    // A file is its head, then a part many times over.
    void eachLimitRefusesWithinTheCaps_data() {
        QTest::addColumn<QString>("command");
        QTest::addColumn<QString>("name");
        QTest::addColumn<QByteArray>("head");
        QTest::addColumn<QByteArray>("part");
        QTest::addColumn<int>("count");
        QTest::addColumn<QString>("words");
        const auto add = [](const char* command, const char* name, const std::string& head, const std::string& part,
                            int count, const char* words) {
            QTest::addRow("%s: %s", name, words)
                << QString(command).replace("FILE", name) << name << QByteArray::fromStdString(head)
                << QByteArray::fromStdString(part) << count << words;
        };
        const std::string block(65536, 'x');
        constexpr int pastALine = 257;

        const char* apply = "apply FILE a.wav out.wav";
        const auto nested = [](const std::string& group, int depth) {
            return repeated(group, depth) + repeated("]}", depth);
        };
        add(apply, "c.json", "", block, pastALine, "at most 16 MiB");
        add("apply /dev/zero a.wav out.wav", "zero", "", "", 0, "at most 16 MiB");
        add(apply, "c.json", "", "[", 1000000, "nested more than 100 deep");
        add(apply, "c.json", CappedRig::chainWith(nested(R"({"type": "Compose", "transforms": [)", 33)), "", 0,
            "nested more than 32 deep");
        add(apply, "c.json", CappedRig::chainWith(repeated(R"({"type": "Gain"},)", 20000)), "", 0,
            "at most 1000 steps");
        add(apply, "c.json", CappedRig::chainWith("{\"type\": \"Gain\", \"id\": \"" + block + "\"}"), "", 0,
            "1 to 200 bytes");
        std::string keys;
        for (int key = 0; key < 5000; ++key)
            keys += fmt::format("\"{}\": 0, ", key);
        add(apply, "c.json", "{" + keys + "}", "", 0, "more than 200 keys");
        add("apply FILE a.wav out.wav", "slow.json",
            CappedRig::chainWith(repeated(R"({"type": "Speed", "factor": 0.1},)", 30)), "", 0, "the limit is a day");

        const char* import = "import FILE out.json";
        std::string aliases = "a0: &a0 [x, x]\n";
        std::string references = "{_target_: audiomentations.Gain, p: '${a0}', ";
        for (int level = 0; level < 60; ++level) {
            aliases += fmt::format("a{1}: &a{1} [*a{0}, *a{0}]\n", level, level + 1);
            references += fmt::format("a{0}: '${{a{1}}}${{a{1}}}{2}', ", level, level + 1, block.substr(0, 4000));
        }
        add(import, "c.yaml", "", block, 17, "at most 1 MiB");
        add(import, "config.json", "", block, pastALine, "at most 16 MiB");
        add(import, "c.yaml", aliases, "", 0, "would take more than 16 MiB");
        add(import, "c.yaml", references + "}", "", 0, "expand to more than 1 MiB");
        add(import, "flow.yaml", "", "[", 100000, "nested more than 128 deep");
        add(import, "block.yaml", "", "- ", 500000, "nested more than 128 deep");
        add(import, "c.yaml", "{" + keys + "}", "", 0, "more than 1000 keys");
        add(import, "c.yaml", "- &step {_target_: Gain}\n", "- *step\n", 20000, "at most 1000 steps");
        add(import, "c.yaml", nested("{_target_: Compose, transforms: [", 40), "", 0, "nested more than 32 deep");

        const std::string& wav = audioSamples().at("a.wav");
        const char* read = "apply chain.json FILE out.wav";
        add(read, "b.wav", patched(patched(wav, "fmt ", 10, littleEndian(257, 2)), "fmt ", 20, littleEndian(514, 2)),
            "", 0, "257 channels, and 1 to 256");
        add(read, "b.au", patched(audioSamples().at("a.au"), ".snd", 20, bigEndian(300, 4)), "", 0, "300 channels");
        add(read, "b.wav", patched(wav, "fmt ", 12, littleEndian(999, 4)), "", 0, "rate is 999 Hz");
        add(read, "b.wav", patched(wav, "fmt ", 12, littleEndian(768001, 4)), "", 0, "1000 to 768000 Hz");

        const char* batch = "batch chain.json FILE out";
        for (const char* name : {"list.csv", "list.jsonl", "wav.scp"})
            add(batch, name, "", block, pastALine, "a line may have at most 16 MiB");
        add(batch, "wide.csv", "\xff\xfe", repeated("x\0"s, 65536), pastALine, "a line may have at most 16 MiB");
        add(batch, "list.json", "[{\"a\": \"", block, pastALine, "an entry may have at most 16 MiB");
        add(batch, "list.csv", "path\n\"", block + '\n', pastALine, "not closed within 16 MiB");
        add(batch, "list.csv", "path\n", std::string(65536, ','), 200, "at most 10000 cells");
        add(batch, "list.csv", "path\n", repeated("a/", 32768), 10, "more than 4096 bytes");
        add(batch, "list.jsonl", "{\"audio_filepath\": ", "[", 1000000, "nested more than 64 deep");
        add(batch, "list.jsonl", R"({"audio_filepath": "a.wav", "channel_selector": [)" + repeated("0,", 256) + "0]}",
            "", 0, "more than 256 channels");
        add(batch, "list.csv.gz", "path\n", std::string(65536, '\n'), 100, "expands more than 250 times");
        add("replay /dev/zero out", "endless", "", "", 0, "a line may have at most 16 MiB");
        add("apply chain.json a.wav out.wav --labels FILE", "b.ctm", "", block, pastALine, "at most 16 MiB");
    }
    void eachLimitRefusesWithinTheCaps() {
        QFETCH(QString, command);
        QFETCH(QString, name);
        QFETCH(QByteArray, head);
        QFETCH(QByteArray, part);
        QFETCH(int, count);
        QFETCH(QString, words);
        const CappedRig cli;
        ListReport unused;
        ListFile file({.destination = cli / name.toStdString(), .writable = std::identity(), .report = unused});
        file.write(head.toStdString() + part.repeated(count).toStdString());
        file.commit();
        const Outcome outcome = cli(command.toStdString());
        VERIFY_CONTAINS(outcome.messages, words.toStdString());
        VERIFY_BETWEEN(outcome.status, 1, 2);
        QVERIFY(!exists(cli / "out.wav") && !exists(cli / "out.json"));
    }

    void aHugeTextGridIsNotRead() {
        const CappedRig cli;
        resize_file(cli.write("a.TextGrid", "File type = \"ooTextFile\"\n"), 256 * mebibyte + 1);
        VERIFY_CONTAINS(cli("apply chain.json a.wav out.wav --labels").messages,
                        "a.TextGrid: a TextGrid or a transcript may have at most 256 MiB");
    }

    // Each of these would take minutes if the time grew with the square of the size.
    void whatIsLargeButAllowedIsReadWithinTheCaps() {
        const CappedRig cli;
        std::string keys;
        for (int key = 0; key < 200000; ++key)
            keys += fmt::format("\"{}\": 0, ", key);
        const std::string entry = R"("audio_filepath": "a.wav"})";
        const std::string padded = "{\"x\": \"" + std::string(mebibyte, 'x') + "\", " + entry;
        const std::vector<std::pair<std::string, int>> lists{
            {"{" + keys + entry, 1},
            {"{\"x\": [" + repeated("{},", 300000) + "0], " + entry, 1},
            {"{\"x\": \"" + repeated("\\udce9", 500000) + "\", " + entry, 1},
            {repeated("\xef\xbb\xbf", 20000) + "{" + entry, 1},
            {"[" + repeated(padded + ',', 17) + padded + "]", 18}};
        for (const auto& [text, inputs] : lists) {
            cli.write("list.json", text);
            const Outcome outcome = cli("batch chain.json list.json out --dry-run");
            VERIFY_CONTAINS(outcome.output + outcome.messages, fmt::format("Inputs:  {},", inputs));
        }
    }

    void namesIdsAndLabelsStayTextOnTheTerminal() {
        const CappedRig cli;
        const std::string name = "x" + controls + "\x9b";
        const std::string id = ", \"id\": \"" + controlsInJson + "\"}";
        cli.write("id.json", CappedRig::chainWith(R"({"type": "Gain")" + id));
        cli.write("picky.json", CappedRig::chainWith(R"({"type": "Require", "duration": [5, 6])" + id));
        cli.write("key.json", CappedRig::chainWith("{\"type\": \"Gain\", \"" + controlsInJson + "\": 1}"));
        cli.write("config.json", "{\"_target_\": \"Gain\", \"" + controlsInJson + "\": 1}");
        cli.write("in/" + name + ".wav", bytesOf(cli / "a.wav"));
        cli.write("bad/" + name + ".wav", "text");
        cli.write("list.jsonl", "{\"audio_filepath\": \"" + controlsInJson + "\"}");
        cli.write("a.TextGrid",
                  "\"ooTextFile\" \"TextGrid\" 0 1 1 \"" + std::string(controls).erase(controls.find('\r'), 1) + "\"");
        for (const char* command :
             {"plan id.json --seconds 1 --rate 8000", "plan id.json --seconds 1 --rate 8000 --json",
              "soak id.json a.wav --runs 20", "soak chain.json bad", "apply picky.json a.wav out.wav",
              "apply key.json a.wav out.wav", "import config.json imported.json", "batch chain.json in out --dry-run",
              "batch chain.json in out", "replay out/manifest.jsonl again", "batch chain.json bad failed",
              "batch chain.json list.jsonl listed", "batch picky.json in rejected"}) {
            qInfo("%s", command);
            verifyPlain(cli(command));
        }
        verifyPlain({.output = bytesOf(cli / "out/manifest.jsonl")});
        QCOMPARE(textAt(rowsOf(cli / "out/manifest.jsonl")[0], "input"), name + ".wav");
        VERIFY_CONTAINS(cli("apply chain.json a.wav out.wav --labels").messages,
                        R"(class "\x1b[2J\u009b2J\x1b]0;x\x07\x0aFORGED\u202e")");
        for (const char* command : {"x\x1b[2J\x9b", "transforms x\x1b[2J\x9b", "doctor --x\x1b[2J\x9b",
                                    "apply chain.json a.wav x\x1b[2J\x9b.wav", "apply chain.json x\x1b[2J\x9b out.wav"})
            VERIFY_CONTAINS(cli(command).messages, R"(x\x1b[2J\x9b)");
        QCOMPARE(printable("caf\xc3\xa9 \xe8\xaa\x9e \xf0\x9f\x8e\xb5"), "caf\xc3\xa9 \xe8\xaa\x9e \xf0\x9f\x8e\xb5");
    }

    void noNameBecomesAFormulaInACsvList() {
        const CappedRig cli;
        for (const char* name : {"=1+1.wav", " @x.wav", "a;=b.wav", "c,\"=d\".wav", "\t=e.wav"})
            cli.write(name, bytesOf(cli / "a.wav"));
        cli.write("list.csv", "path,id,text\n./=1+1.wav,,\"so, \"\"yes\"\"\"\n\" @x.wav\",,\na;=b.wav,,\n"
                              "\"c,\"\"=d\"\".wav\",,\n\"\t=e.wav\",,\na.wav,-2+3,\n");
        QCOMPARE(cli("batch chain.json list.csv out").status, 0);
        QCOMPARE(bytesOf(cli / "out/list.csv"),
                 "path,id,text\n./=1+1.aug0.wav,,\"so, \"\"yes\"\"\"\n./ @x.aug0.wav,,\n\"a;=b.aug0.wav\",,\n"
                 "\"c,\"\"=d\"\".aug0.wav\",,\n_=e.aug0.wav,,\n./-2+3.aug0.wav,aug0--2+3,\n");
    }
};

QTEST_APPLESS_MAIN(BadInputTest)
#include "bad_input_test.moc"
