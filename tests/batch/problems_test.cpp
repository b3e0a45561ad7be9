// One bad item fails alone, and warnings are counted by kind.
#include "core/engine/lower/builder.h"
#include "tests/batch/batch_rig.h"

#include <cmath>
#include <cstring>

using namespace sonoloom;
using namespace sonoloom::test;
namespace fs = std::filesystem;

namespace {

// Throws something else for each of the first three clips of BatchRig::addClips().
Signal throwByLength(Builder& /*build*/, Signal input, Draw& /*draw*/) {
    if (input.shape.frames == 2000)
        throw std::bad_alloc();
    if (input.shape.frames == 2037)
        throw std::out_of_range("no such thing");
    if (input.shape.frames == 2074)
        throw 7;
    return input;
}

constexpr Schema throwingSchema{.type = "Throw", .label = "Throw", .lower = throwByLength};

Chain stepWith(const char* type, const char* parameter, const fs::path& sounds) {
    return chainOf(fmt::format("{{'type': '{}', 'id': 'step', '{}': '{}'}}", type, parameter, sounds.string()));
}

} // namespace

class ProblemsTest : public QObject {
    Q_OBJECT

private slots:
    void aDamagedResponseFailsOnlyTheClipsThatDrawIt() {
        // The check at the start draws the same places each time, so the damaged file takes each in turn.
        for (int damaged = 0; damaged < 4; ++damaged) {
            BatchRig rig;
            rig.addClips(20);
            for (int index = 0; index < 4; ++index)
                rig.write(fmt::format("rooms/{}.wav", index), whiteNoise({1, 40000, 8000}, 1), Encoding::Float);
            const std::string name = fmt::format("rooms/{}.wav", damaged);
            std::string bytes = bytesOf(rig / name);
            const float notANumber = NAN;
            std::memcpy(&bytes[bytes.size() - 400], &notANumber, sizeof(float));
            rig.write(name, bytes);
            rig.job.chain = stepWith("ApplyImpulseResponse", "ir_path", rig / "rooms");
            const BatchProgress progress = rig.run();
            QVERIFY(progress.written >= 10 && progress.failed > 0 && progress.done() == 20);
            for (const Json& row : rig.rows())
                if (row["status"] == "failed")
                    VERIFY_CONTAINS(textAt(row, "error"), name);
        }
    }

    void aBankWithNothingReadableStopsTheJobAtItsStart() {
        BatchRig rig;
        rig.addClips(1);
        rig.job.chain = stepWith("AddBackgroundNoise", "sounds_path", rig.write("noise.wav", "damaged"));
        VERIFY_CONTAINS(rig.failure(), "no sound could be read");
        rig.job.chain = stepWith("AddBackgroundNoise", "sounds_path", rig.write("n.csv", "path,start\nin/000.wav,N/A"));
        VERIFY_CONTAINS(rig.failure(), "n.csv:2: its start is \"N/A\"");
        QVERIFY(!exists(rig / "out"));
    }

    void aBadEntryOfANoiseListIsLeftOutAndNamed() {
        BatchRig rig;
        rig.addClips(3);
        const fs::path list = rig.write("n.csv", "path,start\nin/000.wav,0\nin/001.wav,N/A\nin/002.wav,0\n");
        rig.job.chain = stepWith("AddBackgroundNoise", "sounds_path", list);
        const BatchProgress progress = rig.run();
        QVERIFY(progress.written == 3 && progress.warnings.size() == 1);
        VERIFY_CONTAINS(progress.warnings[0].example, fmt::format("line 3 of \"{}\" is left out", list.string()));

        rig.write("n.csv", "path,start\nin/000.wav,0\nin/002.wav,0\n");
        rig.job.outputFolder = rig / "without";
        rig.run();
        for (const Json& row : rig.rows())
            QVERIFY(bytesOf(rig / "out" / textAt(row, "output")) == bytesOf(rig / "without" / textAt(row, "output")));
    }

    void aNameThatCannotBeWrittenFailsAloneAndLeavesNoFiles() {
        BatchRig rig(fmt::format("{{'type': 'Tap', 'name': '{}'}}", std::string(40, 't')));
        rig.addClips(2);
        rig.write("in/000.txt", "words");
        rig.write("in/" + std::string(199, 'x') + ".wav", sine({1, 8000, 8000}, 440));
        rig.write("in/sub/a.wav", sine({1, 2000, 8000}, 440));
        fs::create_directories(rig / "out/000.aug0.wav");
        rig.write("out/sub", "a file where a folder is needed");
        rig.job.labels = true;
        rig.job.segments.seconds = 0.5;
        const BatchProgress progress = rig.run();
        QVERIFY(progress.written == 1 && progress.failed == 4);
        const std::vector<Json> rows = rig.rows();
        VERIFY_CONTAINS(textAt(rows[0], "error"), "000.aug0.wav: cannot be written: Is a directory");
        VERIFY_CONTAINS(textAt(rows[2], "error"), "a.aug0.wav: cannot be written");
        VERIFY_CONTAINS(textAt(rows[3], "error"), "File name too long");
        QCOMPARE(namesIn(rig / "out"),
                 fmt::format("001.aug0.{}.wav 001.aug0.wav chain.json manifest.jsonl sub", std::string(40, 't')));
    }

    void anyExceptionFailsItsClipAlone() {
        BatchRig rig("{'type': 'Gain'}");
        rig.addClips(6);
        rig.job.chain.root.children.push_back(makeStep(throwingSchema));
        assignIds(rig.job.chain);
        const BatchProgress progress = rig.run();
        QVERIFY(progress.written == 3 && progress.failed == 3 && progress.causes.size() == 3);
        VERIFY_CONTAINS(textAt(rig.rows()[1], "error"), "no such thing");
    }

    void eachKindOfWarningIsCountedOnceAlsoForKeptOutputs() {
        BatchRig rig;
        rig.addClips(12);
        for (const char* name : {"noise/quiet 1.wav", "noise/it's quiet.wav"})
            rig.write(name, Audio({1, 4000, 8000}));
        rig.write("noise/fan.wav", whiteNoise({1, 4000, 8000}, 1));
        rig.job.chain = stepWith("AddBackgroundNoise", "sounds_path", rig / "noise");
        rig.job.chain.root.children.push_back(chainOf("{'type': 'Gain', 'gain_db': 40}").root.children[0]);
        const BatchProgress first = rig.run();
        std::vector<std::string> skippedSilence;
        for (const Json& row : rig.rows())
            if (row["warnings"].dump().find("was silent") != std::string::npos)
                skippedSilence.push_back(textAt(row, "output"));
        VERIFY_BETWEEN(double(skippedSilence.size()), 2, 11);
        for (BatchProgress progress : {first, rig.run()}) {
            std::ranges::sort(progress.warnings, {}, &WarningCount::count);
            QCOMPARE(progress.warnings.size(), 2);
            QCOMPARE(progress.warnings[0].count, std::ssize(skippedSilence));
            QCOMPARE(progress.warnings[0].clip, skippedSilence.front());
            VERIFY_CONTAINS(progress.warnings[0].example, "quiet");
            QCOMPARE(progress.warnings[1].count, 12);
            VERIFY_CONTAINS(progress.warnings[1].example, "over full scale");
        }
    }
};

QTEST_APPLESS_MAIN(ProblemsTest)
#include "problems_test.moc"
