// The engine on the emulated card: the CPU's results, and good behaviour when the card is small, shared or failing.
#include "core/base/error.h"
#include "core/chain/chain_file.h"
#include "core/check/comparison.h"
#include "core/engine/device/agreement.h"
#include "core/transforms/catalogue.h"
#include "tests/emulator/emulated_card.h"
#include "tests/support/signals.h"

#include <QTemporaryDir>
#include <QTest>

#include <future>

using namespace sonoloom;

namespace {

using Clips = std::vector<std::shared_ptr<const Audio>>;

Chain chainOf(const std::string& steps) {
    return parseChain(catalogue(), R"({"sonoloom": 1, "transforms": [)" + steps + "]}");
}

// Every op but the vocoder, with a measurement in the middle.
Chain linearChain() {
    return chainOf(R"({"type": "AddGaussianNoise"}, {"type": "HighPassFilter"}, {"type": "Speed"}, {"type": "Shift"},
        {"type": "ApplyImpulseResponse", "ir_path": "demo:rooms/booth.flac"},
        {"type": "AddBackgroundNoise", "sounds_path": "demo:noise"})");
}

Rendering render(Engine& engine, const Chain& chain, const std::shared_ptr<const Audio>& clip, std::size_t key = 0) {
    return std::move(renderClips(engine, chain, {&clip, 1}, key)[0]);
}

bool saysMadeOnCpu(const Record& record) {
    return std::ranges::any_of(record.warnings,
                               [](const std::string& text) { return text.starts_with("made on the CPU"); });
}

} // namespace

#define VERIFY_AGREEMENT(db, needed)                                                                                   \
    do {                                                                                                               \
        const double measured = db;                                                                                    \
        QVERIFY2(measured >= (needed), qPrintable(QString("%1 dB").arg(measured)));                                    \
    } while (false)

class EngineTest : public QObject {
    Q_OBJECT

    const emulator::Control& m_card = test::useEmulatedCard();
    QTemporaryDir m_scratch;
    Engine m_cpu{{.device = "cpu"}};

    EngineOptions on(const char* device, std::size_t gpuBytes = gibibyte, int threads = 1) const {
        return {.device = device,
                .threads = threads,
                .gpuMemoryBytes = gpuBytes,
                .scratchFolder = m_scratch.path().toStdString()};
    }

    // After any failure, an output must be right and its record must name the device. "cuda" never falls back.
    void runThroughFault(const char* device, const emulator::Settings& fault, bool whileOpening, int& madeOnCpu) {
        static const Chain chain = linearChain();
        static const Clips clips{demoSpeech(0.3), demoSpeech(0.2)};
        static const std::vector<Rendering> truths = renderClips(m_cpu, chain, clips);
        const bool mayFallBack = std::string_view(device) == "auto";
        m_card.configure(whileOpening ? fault : emulator::Settings{});
        try {
            Engine engine(on(device));
            const bool openedGpu = engine.device().kind == DeviceKind::Cuda;
            QVERIFY(openedGpu || (mayFallBack && !engine.deviceNote().empty()));
            if (!whileOpening)
                m_card.configure(fault);
            const std::vector<Rendering> results = renderClips(engine, chain, clips);
            for (std::size_t index = 0; index < clips.size(); ++index) {
                VERIFY_AGREEMENT(test::agreementDb(truths[index].audio, results[index].audio), 90);
                const bool onCpu = results[index].record.device == "cpu";
                QVERIFY(mayFallBack || !onCpu);
                QCOMPARE(saysMadeOnCpu(results[index].record), onCpu && openedGpu);
                madeOnCpu += onCpu ? 1 : 0;
            }
        } catch (const DeviceError&) {
            QVERIFY(!mayFallBack);
        }
        QCOMPARE(m_card.counters().liveAllocations, 0);
    }

private slots:
    void init() { m_card.configure({}); }

    void cleanup() {
        QCOMPARE(m_card.counters().liveAllocations, 0);
        QVERIFY(QDir(m_scratch.path()).isEmpty());
    }

    void agreesWithTheCpu_data() {
        QTest::addColumn<int>("index");
        for (int index = 0; index < int(catalogue().transforms.size()); ++index)
            QTest::newRow(std::string(catalogue().transforms[index]->type).c_str()) << index;
    }

    void agreesWithTheCpu() {
        QFETCH(int, index);
        const Chain chain = probeChain(*catalogue().transforms[index]);
        const bool vocoder = usesVocoder(chain);
        static const Clips clips{demoSpeech(2), lateTones(0.6, 44100), lateTones(1, 8000), demoSpeech(0)};
        Engine gpu(on("cuda"));
        const std::vector<Rendering> truths = renderClips(m_cpu, chain, clips);
        const std::vector<Rendering> together = renderClips(gpu, chain, clips);
        for (std::size_t key = 0; key < clips.size(); ++key) {
            const Rendering alone = render(gpu, chain, clips[key], key);
            QCOMPARE(alone.record.device, "CUDA emulator");
            QVERIFY(sameDraws(alone.record, truths[key].record));
            VERIFY_AGREEMENT(
                (vocoder ? test::spectrogramAgreementDb : test::agreementDb)(truths[key].audio, alone.audio),
                vocoder ? 30 : 90);
            QVERIFY(together[key].audio == alone.audio);
            QVERIFY(alone.record.peakBytes <= gpu.plan(chain, clips[key]->shape(), DeviceKind::Cuda).peakBytes);
        }
    }

    void codecsGiveTheBitsOfTheCpuAtAnyRate() {
        const auto loud = std::make_shared<Audio>(test::whiteNoise({1, 9000, 96000}, 1, 2));
        const Clips clips{demoSpeech(3), lateTones(0.5, 44100), lateTones(0.3, 5000), loud};
        Engine gpu(on("cuda"));
        Engine small(on("cuda", 128 * kibibyte));
        for (const char* step : {R"({"type": "Mp3Compression", "bitrate": 8})", R"({"type": "Codec", "bitrate": 8})",
                                 R"({"type": "Codec", "codec": "vorbis", "bitrate": 12})",
                                 R"({"type": "Codec", "codec": "gsm"})", R"({"type": "Codec", "codec": "alaw"})"}) {
            const Chain chain = chainOf(step);
            const std::vector<Rendering> truths = renderClips(m_cpu, chain, clips);
            const std::vector<Rendering> results = renderClips(gpu, chain, clips);
            for (std::size_t key = 0; key < clips.size(); ++key)
                QVERIFY2(results[key].audio == truths[key].audio, step);
            QVERIFY(small.plan(chain, clips[0]->shape(), DeviceKind::Cuda).tiled);
            QVERIFY2(render(small, chain, clips[0]).audio == truths[0].audio, step);
        }
    }

    void knowsWhichChainsUseTheVocoder() {
        QVERIFY(usesVocoder(probeChain(*catalogue().find("PitchShift"))));
        QVERIFY(!usesVocoder(linearChain()));
    }

    void measuresAgreement() {
        const Audio tone = test::sine({1, 16000, 16000}, 440, 0.5);
        for (const auto measure : {waveformAgreementDb, spectralAgreementDb}) {
            QVERIFY(std::abs(measure(tone, test::sine(tone.shape(), 440, 0.505)) - 40) < 0.01);
            QCOMPARE(measure(tone, tone), perfectAgreementDb);
            QCOMPARE(measure(tone, test::sine(tone.shape(), 440, NAN)), -perfectAgreementDb);
            QCOMPARE(measure(tone, test::slice(tone, {0, 100})), -perfectAgreementDb);
        }
        QCOMPARE(spectralAgreementDb(tone, test::sine(tone.shape(), 440, -0.5)), perfectAgreementDb);
    }

    void tilesWithinASmallBudget() {
        constexpr std::size_t budget = mebibyte;
        const Chain pitch = chainOf(R"({"type": "TimeStretch"}, {"type": "PitchShift"})");
        for (const Chain& chain : {linearChain(), pitch}) {
            for (const auto& clip : {demoSpeech(12), lateTones(4, 22050)}) {
                Engine small(on("cuda", budget));
                QVERIFY(small.plan(chain, clip->shape(), DeviceKind::Cuda).tiled);
                m_card.configure({});
                const Audio tiled = render(small, chain, clip).audio;
                QVERIFY(m_card.counters().peakDeviceBytes <= budget);
                const Audio truth = render(m_cpu, chain, clip).audio;
                if (chain == pitch)
                    VERIFY_AGREEMENT(test::spectrogramAgreementDb(truth, tiled), 30);
                else
                    VERIFY_AGREEMENT(test::agreementDb(truth, tiled), 90);
            }
        }
    }

    // The first questions are answered in rounds, and the rest as they come.
    void sectionsAndManyQuestionsAgreeWithTheCpu() {
        const Chain chain = chainOf(R"({"type": "RepeatPart", "repeats": 6, "part_transform": {"type": "Trim"}},
            {"type": "PacketLoss", "loss_rate": 0.9, "packet_duration": 0.0025, "concealment": "repeat"})");
        const Clips clips{lateTones(30, 1000), lateTones(3, 1000)};
        Engine gpu(on("cuda"));
        const std::vector<Rendering> truths = renderClips(m_cpu, chain, clips);
        const std::vector<Rendering> results = renderClips(gpu, chain, clips);
        QVERIFY(results[0].record.scratchDiskBytes > 0);
        for (std::size_t index = 0; index < clips.size(); ++index)
            VERIFY_AGREEMENT(test::agreementDb(truths[index].audio, results[index].audio), 90);
    }

    void clipsOfUnequalLengthShareLaunches() {
        const Chain chain = linearChain();
        Engine gpu(on("cuda"));
        Clips clips;
        for (int index = 0; index < 12; ++index)
            clips.push_back(demoSpeech(0.2 + 0.03 * index));
        m_card.configure({});
        render(gpu, chain, clips[0]);
        const emulator::Counters one = m_card.counters();
        m_card.configure({});
        renderClips(gpu, chain, clips);
        QVERIFY(m_card.counters().launches <= one.launches + 3);
        QVERIFY(m_card.counters().synchronises <= one.synchronises + 1);
    }

    void survivesAFailureAtEveryAllocation() {
        int madeOnCpu = 0;
        runThroughFault("auto", {}, true, madeOnCpu);
        QCOMPARE(madeOnCpu, 0);
        const std::int64_t allocations = m_card.counters().allocations;
        QVERIFY(allocations > 20);
        for (std::int64_t failing = 1; failing <= allocations && !QTest::currentTestFailed(); ++failing)
            for (const char* device : {"auto", "cuda"})
                runThroughFault(device, {.failingAllocation = failing}, true, madeOnCpu);
        QVERIFY(madeOnCpu > 0);
    }

    void fallsBackToTheCpuWhenAKernelFails() {
        int madeOnCpu = 0;
        runThroughFault("auto", {}, false, madeOnCpu);
        const std::int64_t launches = m_card.counters().launches;
        for (const std::int64_t failing : {std::int64_t{1}, launches / 2, launches})
            for (const char* device : {"auto", "cuda"})
                runThroughFault(device, {.failingLaunch = failing}, false, madeOnCpu);
        QCOMPARE(madeOnCpu, 3 * 2);
    }

    void startsATiledClipOverWhenTheCardFailsLate() {
        const Chain chain = chainOf(R"({"type": "LowPassFilter"}, {"type": "Speed"})");
        const auto clip = demoSpeech(20);
        Engine engine(on("auto", 4 * mebibyte));
        m_card.configure({});
        render(engine, chain, clip);
        m_card.configure({.failingLaunch = m_card.counters().launches - 1});
        const Rendering result = render(engine, chain, clip);
        QVERIFY(saysMadeOnCpu(result.record));
        QVERIFY(result.audio == render(m_cpu, chain, clip).audio);
        QCOMPARE(engine.device().id, "cpu");
    }

    void shrinksItsTilesWhenAnotherProgramTakesTheMemory() {
        const Chain chain = linearChain();
        const auto clip = demoSpeech(30);
        Engine gpu(on("cuda"));
        QVERIFY(gpu.plan(chain, clip->shape(), DeviceKind::Cuda).peakBytes > 4 * mebibyte);
        m_card.configure({.totalBytes = gibibyte, .takenBytes = gibibyte - 3 * mebibyte});
        const Rendering result = render(gpu, chain, clip);
        QCOMPARE(result.record.device, "CUDA emulator");
        VERIFY_AGREEMENT(test::agreementDb(render(m_cpu, chain, clip).audio, result.audio), 90);
    }

    void returnsToACardThatWasOnlyFull() {
        const Chain chain = linearChain();
        const auto clip = demoSpeech(0.5);
        Engine automatic(on("auto"));
        Engine strict(on("cuda"));
        m_card.configure({.totalBytes = gibibyte, .takenBytes = gibibyte});
        QVERIFY(saysMadeOnCpu(render(automatic, chain, clip).record));
        QVERIFY_THROWS_EXCEPTION(OutOfDeviceMemory, render(strict, chain, clip));
        m_card.configure({});
        QCOMPARE(render(automatic, chain, clip).record.device, "CUDA emulator");
    }

    void refusesACardThatSpoilsResults() {
        for (const emulator::Spoil spoil : {emulator::Spoil::Ffts, emulator::Spoil::Downloads}) {
            m_card.configure({.spoil = spoil});
            QVERIFY_THROWS_EXCEPTION(DeviceError, Engine{on("cuda")});
            const Engine engine(on("auto"));
            QCOMPARE(engine.device().id, "cpu");
            QVERIFY(engine.deviceNote().find("self-check") != std::string::npos);
        }
    }

    void takesLittleOfALargeCardAndGivesItBack() {
        m_card.configure({.totalBytes = 80 * gibibyte});
        Engine gpu(on("cuda", 80 * gibibyte));
        for (const Chain& chain : {linearChain(), chainOf(R"({"type": "PitchShift"})")})
            render(gpu, chain, lateTones(1, 48000));
        QVERIFY(m_card.counters().peakDeviceBytes < 16 * mebibyte);
        const MemoryStatus status = gpu.memory();
        QCOMPARE(status.usedBytes, 0);
        QVERIFY(status.reservedBytes > 0 && status.driverBytes > status.reservedBytes);
        QTRY_COMPARE_WITH_TIMEOUT(m_card.counters().deviceBytes, 0, 20000);
    }

    // The emulator ends the process if a thread that is not in relaxed mode frees memory meanwhile.
    void givesMemoryBackWhileATrainerCapturesAGraph() {
        Engine gpu(on("cuda"));
        render(gpu, chainOf(R"({"type": "Gain"})"), demoSpeech(0.1));
        QVERIFY(m_card.counters().deviceBytes > 0);
        m_card.configure({.capturesGraph = true});
        QTRY_COMPARE_WITH_TIMEOUT(m_card.counters().deviceBytes, 0, 20000);
        m_card.configure({});
    }

    void comesAndGoesWhileATrainerCapturesAGraph() {
        m_card.configure({.capturesGraph = true});
        {
            Engine gpu(on("cuda"));
            QVERIFY(!saysMadeOnCpu(render(gpu, chainOf(R"({"type": "Gain"})"), demoSpeech(0.1)).record));
        }
        m_card.configure({});
    }

    void takesNoMoreMemoryOnceFreeingHasFailed() {
        const Chain chain = chainOf(R"({"type": "Gain"})");
        Engine gpu(on("auto"));
        render(gpu, chain, demoSpeech(0.1));
        m_card.configure({.failsFrees = true});
        gpu.releaseIdleMemory();
        QVERIFY(saysMadeOnCpu(render(gpu, chain, demoSpeech(0.1)).record));
        QVERIFY2(gpu.deviceNote().starts_with("The GPU failed to free memory"), gpu.deviceNote().c_str());
    }

    void namesItsLaunchesByStep() {
        Engine gpu(on("cuda"));
        m_card.configure({});
        render(gpu, chainOf(R"({"type": "Speed", "id": "tape"}, {"type": "Shift", "id": "late"})"), demoSpeech(0.1));
        QVERIFY(m_card.rangeNames() == (std::vector<std::string>{"tape", "late"}));
    }

    // The gain, the filter and the level that the noise follows are one launch: 2 passes, 2 and 1 if they were apart.
    void fusedStepsShareTheirLaunchsTime() {
        Engine gpu(on("cuda"));
        const Chain chain = chainOf(R"({"type": "Gain"}, {"type": "LowPassFilter", "rolloff": 12},
            {"type": "AddGaussianSNR"})");
        const Clips clips{demoSpeech(0.5), demoSpeech(1.5)};
        const std::vector<Rendering> results = renderClips(gpu, chain, clips);
        const std::vector<StepRecord>& shorter = results[0].record.steps;
        QVERIFY(shorter[0].timeMs > 0 && shorter[2].timeMs > shorter[1].timeMs / 2);
        QCOMPARE(shorter[0].timeMs, shorter[1].timeMs);
        QCOMPARE(results[1].record.steps[0].timeMs, 3 * shorter[0].timeMs);
    }

    void aBatchTooLargeForTheCeilingRunsInGroups() {
        constexpr std::size_t budget = 2 * mebibyte;
        const Chain chain = linearChain();
        Clips clips(14, demoSpeech(1.5));
        clips[5] = demoSpeech(25);
        Engine small(on("cuda", budget));
        m_card.configure({});
        const std::vector<Rendering> results = renderClips(small, chain, clips);
        QVERIFY(m_card.counters().peakDeviceBytes <= budget);
        QVERIFY(results[5].record.scratchDiskBytes > 0);
        const std::vector<Rendering> truths = renderClips(m_cpu, chain, clips);
        for (std::size_t key = 0; key < clips.size(); ++key)
            VERIFY_AGREEMENT(test::agreementDb(truths[key].audio, results[key].audio), 90);
    }

    void threeEnginesOfTwoThreadsShareOneCard() {
        m_card.configure({.totalBytes = 64 * mebibyte});
        const Chain chain = linearChain();
        const auto clip = demoSpeech(1);
        std::array engines{Engine(on("cuda", gibibyte, 2)), Engine(on("cuda", gibibyte, 2)),
                           Engine(on("cuda", gibibyte, 2))};
        std::vector<std::future<Rendering>> results(6);
        for (std::size_t key = 0; key < results.size(); ++key)
            results[key] = std::async(std::launch::async, render, std::ref(engines[key / 2]), chain, clip, key);
        for (std::size_t key = 0; key < results.size(); ++key)
            VERIFY_AGREEMENT(test::agreementDb(render(m_cpu, chain, clip, key).audio, results[key].get().audio), 90);
    }

    void usualDrawsNeedNoCuFft() {
        const Chain chain = chainOf(R"({"type": "PitchShift", "semitones": [-12, 12]}, {"type": "Speed"},
            {"type": "ApplyImpulseResponse", "ir_path": "demo:rooms"})");
        Engine gpu(on("cuda"));
        const auto speech = demoSpeech(0.2);
        m_card.configure({});
        for (std::size_t key = 0; key < 40; ++key)
            render(gpu, chain, std::make_shared<Audio>(test::slice(*speech, {0, Frames(1000 + 53 * key)})), key);
        QCOMPARE(m_card.counters().fftCalls, 0);
        QCOMPARE(m_card.counters().plansMade, 0);
    }
};

QTEST_GUILESS_MAIN(EngineTest)
#include "engine_test.moc"
