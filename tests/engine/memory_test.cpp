// Budgets, forecasts, tiles and soaks on the CPU.
#include "core/audio/audio_writer.h"
#include "core/base/error.h"
#include "core/check/soak.h"
#include "core/cpu/cpu_device.h"
#include "core/engine/lower/builder.h"
#include "core/engine/memory/arena.h"
#include "core/sounds/sound_library.h"
#include "tests/support/checks.h"
#include "tests/support/leaking_step.h"
#include "tests/support/render.h"
#include "tests/support/signals.h"

#include <QRegularExpression>
#include <QTemporaryDir>

#include <cstring>
#include <random>
#include <thread>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

const std::string everything =
    "{'type': 'HighPassFilter'}, {'type': 'AddGaussianNoise'}, {'type': 'TimeStretch'},"
    "{'type': 'AddBackgroundNoise', 'sounds_path': 'demo:noise', 'noise_transform': {'type': 'Speed'}},"
    "{'type': 'PitchShift'}, {'type': 'BandPassFilter', 'zero_phase': true, 'rolloff': 24}, {'type': 'Shift'},"
    "{'type': 'ApplyImpulseResponse', 'ir_path': 'demo:rooms', 'wet': 0.7}, {'type': 'Speed'}";

// A sawtooth of any length, which takes no memory.
class Sawtooth final : public SampleSource {
public:
    static constexpr Frames period = 1000;

    Sawtooth(Frames frames, bool seeks) : m_frames(frames), m_seeks(seeks) {}
    Shape shape() const override { return {1, m_frames, 48000}; }
    bool seeksExactly() const override { return m_seeks; }

    void read(const View& target) override {
        if (!m_seeks && target.range.begin != m_next && target.range.begin != 0)
            throw Error("A source that cannot seek was read out of order.");
        m_next = target.range.end;
        for (Frames frame = target.range.begin; frame < target.range.end; ++frame)
            *target.at(0, frame) = float(frame % period) / period;
    }

private:
    Frames m_frames;
    bool m_seeks;
    Frames m_next = 0;
};

// A step that only tests have.
Signal keepTheEnd(Builder& build, Signal input, Draw& /*draw*/) {
    return build.window(input, {input.shape.frames - 200000, input.shape.frames - 100000});
}

constexpr Schema keepTheEndSchema{.type = "KeepTheEnd", .lower = keepTheEnd};

Chain withStep(const std::string& steps, const Schema& schema) {
    Chain chain = chainOf(steps);
    chain.root.children.push_back(makeStep(schema));
    assignIds(chain);
    return chain;
}

Audio runOn(Engine& engine, const Chain& chain, const std::shared_ptr<SampleSource>& source) {
    MemorySink sink;
    engine.run(chain, {.sources = {{source}}, .sink = &sink});
    return std::move(sink.audio);
}

} // namespace

class MemoryTest : public QObject {
    Q_OBJECT

    QTemporaryDir m_scratch;

    EngineOptions budget(std::size_t bytes, int threads = 1) const {
        return {
            .device = "cpu", .threads = threads, .memoryBytes = bytes, .scratchFolder = m_scratch.path().toStdString()};
    }

private slots:
    // A window's threads make and free such buffers while the soak runs. This comes first, while the heaps are small.
    void memoryThatAnotherThreadHasFreedIsNoLeak() {
        const auto useAndFree = [](std::size_t bytes) {
            std::jthread([bytes] { const std::vector<char> buffer(bytes, 1); }).join();
        };
        useAndFree(8 * mebibyte); // After this, glibc takes smaller blocks from a heap, and does not map them.
        const SoakReport report = soak(cpuEngine(), {.chain = chainOf("{'type': 'Gain'}"),
                                                     .clips = {std::make_shared<Audio>(speech(16000, 0.2))},
                                                     .runs = 100,
                                                     .onSample = [&](const SoakSample& sample) {
                                                         if (sample.run == 90)
                                                             useAndFree(5 * mebibyte);
                                                     }});
        QVERIFY2(!report.leaks, report.verdict.c_str());
    }

    void theArenaKeepsContentsInTheLeastPossibleRoom() {
        constexpr std::size_t capacity = 64 * blockAlignment;
        std::vector<char> slab(capacity);
        const auto backend = makeCpuDevice()->makeBackend(0);
        Arena arena(slab.data(), capacity, *backend);
        std::mt19937 random(1);
        std::vector<std::pair<Arena::Block, char>> live;
        std::size_t used = 0;
        for (int turn = 0; turn < 3000; ++turn) {
            if (const std::size_t bytes = (1 + random() % 20) * blockAlignment; used + bytes <= capacity) {
                live.emplace_back(arena.allocate(bytes), char(turn));
                std::memset(arena.address(live.back().first), char(turn), bytes);
                used += bytes;
                continue;
            }
            const auto gone = live.begin() + std::ptrdiff_t(random() % live.size());
            const std::size_t bytes = arena.bytesOf(gone->first);
            QVERIFY(std::string_view(static_cast<char*>(arena.address(gone->first)), bytes) ==
                    std::string(bytes, gone->second));
            arena.release(gone->first);
            used -= bytes;
            live.erase(gone);
        }
        QCOMPARE(arena.peakBytes(), capacity);
    }

    void aShapeThatDoesNotFitItsOpIsRefusedAsItIsBuilt() {
        const Chain none;
        SoundLibrary sounds(mebibyte);
        Record record;
        Builder build({none, sounds}, record);
        const Signal input = build.load(std::make_shared<MemorySource>(std::make_shared<Audio>(Shape{2, 100, 16000})));
        const Signal shorter = build.window(input, {0, 99});
        QVERIFY_THROWS_EXCEPTION(std::logic_error, build.mix(input, shorter, 1));
        QVERIFY_THROWS_EXCEPTION(std::logic_error, build.add(Map{Map::Formula::Mix}, {input}, input.shape));
        QVERIFY_THROWS_EXCEPTION(std::logic_error, build.add(Remix{{0, 2}}, {input}, input.shape));
        QVERIFY_THROWS_EXCEPTION(std::logic_error, build.splice(input, 100, {{.place = {0, 100}, .source = 1}}));
    }

    void anyBudgetGivesTheSameBits() {
        const Audio input = whiteNoise({2, 400000, 16000}, 1);
        const Chain chain = chainOf(everything);
        for (const std::size_t bytes : {4 * mebibyte, 7 * mebibyte}) {
            Engine engine(budget(bytes));
            for (int copy = 0; copy < 3; ++copy) {
                const Rendered tiled = render(engine, chain, input, {.copy = copy});
                QVERIFY(tiled.record.scratchDiskBytes > 0);
                QVERIFY(tiled.audio == render(cpuEngine(), chain, input, {.copy = copy}).audio);
                const Forecast plan = engine.plan(chain, input.shape(), DeviceKind::Cpu);
                VERIFY_AT_MOST(tiled.record.peakBytes, tiled.record.forecastBytes);
                VERIFY_AT_MOST(tiled.record.forecastBytes, plan.peakBytes);
                VERIFY_AT_MOST(tiled.record.scratchDiskBytes, plan.scratchDiskBytes);
                VERIFY_AT_MOST(engine.memory().reservedBytes + engine.memory().cacheBytes, bytes);
            }
        }
        QVERIFY(QDir(m_scratch.path()).isEmpty(QDir::Files | QDir::Hidden));
    }

    void threadsShareOneCeilingAndChangeNoBit() {
        constexpr std::size_t ceiling = 4 * mebibyte;
        constexpr int threads = 6;
        const Chain chain = chainOf(everything);
        const auto inputOf = [](int copy) { return whiteNoise({1, 5000 + copy * copy * 1500, 16000}, unsigned(copy)); };
        Engine engine(budget(ceiling, threads));
        std::vector<Audio> outputs(2 * threads);
        std::vector<std::size_t> held(outputs.size());
        {
            std::vector<std::jthread> workers;
            workers.reserve(threads);
            for (int worker = 0; worker < threads; ++worker)
                workers.emplace_back([&, worker] {
                    for (int copy = worker; copy < int(outputs.size()); copy += threads) {
                        outputs[copy] = render(engine, chain, inputOf(copy), {.copy = copy}).audio;
                        const MemoryStatus status = engine.memory();
                        held[copy] = status.reservedBytes + status.cacheBytes;
                    }
                });
        }
        VERIFY_AT_MOST(std::ranges::max(held), ceiling);
        for (int copy = 0; copy < int(outputs.size()); ++copy)
            QVERIFY(outputs[copy] == render(cpuEngine(), chain, inputOf(copy), {.copy = copy}).audio);
    }

    void aFixedChainIsForecastClosely() {
        const Chain chain = chainOf(
            "{'type': 'HighPassFilter', 'cutoff_freq': 80, 'rolloff': 24}, {'type': 'PitchShift', 'semitones': 2},"
            "{'type': 'AddBackgroundNoise', 'sounds_path': 'demo:noise', 'snr_db': 10}");
        const Audio input = whiteNoise({2, 480000, 48000}, 2);
        for (const std::size_t bytes : {3 * mebibyte, 7 * mebibyte, gibibyte}) {
            Engine engine(budget(bytes));
            const Record record = render(engine, chain, input).record;
            const Forecast plan = engine.plan(chain, input.shape(), DeviceKind::Cpu);
            VERIFY_BETWEEN(double(plan.peakBytes) / double(record.peakBytes), 1, 1.25);
            for (std::size_t step = 0; step < plan.steps.size(); ++step)
                VERIFY_BETWEEN(record.steps[step].peakBytes, 1, plan.steps[step].peakBytes);
        }
    }

    void aRefusalNamesTheStepAndTheSmallestBudget() {
        const Chain chain = chainOf("{'type': 'Gain'}, {'type': 'TimeStretch', 'id': 'slow', 'rate': 0.8}");
        const Audio input = whiteNoise({2, 200000, 48000}, 3);
        const auto refusalWith = [&](std::size_t bytes) {
            Engine engine(budget(bytes));
            return errorOf([&] { render(engine, chain, input); });
        };
        const std::string refusal = refusalWith(64 * kibibyte);
        VERIFY_CONTAINS(refusal, "step \"slow\" (TimeStretch)");
        const auto named = QRegularExpression("would do is (\\d+KiB)").match(QString::fromStdString(refusal));
        const std::size_t smallest = parseSize(named.captured(1).toStdString());
        QVERIFY(refusalWith(smallest).empty());
        QVERIFY(!refusalWith(smallest - 2 * kibibyte).empty());

        Engine engine(budget(64 * kibibyte));
        QVERIFY(errorOf([&] { engine.check(chain, input.shape()); }) == refusal);
        QVERIFY(errorOf([&] { engine.plan(chain, input.shape(), DeviceKind::Cpu); }) == refusal);
    }

    void aClipThatCannotFitFailsAlone() {
        Engine engine(budget(mebibyte));
        std::array<MemorySink, 3> sinks;
        std::vector<Clip> clips;
        for (const int rows : {1, 64, 2})
            clips.push_back(
                {.sources = {{std::make_shared<MemorySource>(std::make_shared<Audio>(Shape{rows, 48000, 48000}))}},
                 .sink = &sinks[clips.size()]});
        const std::vector<ClipResult> results = engine.runTogether(chainOf("{'type': 'PitchShift'}"), clips);
        QVERIFY(!results[0].failure && !results[2].failure);
        QVERIFY_THROWS_EXCEPTION(BudgetError, std::rethrow_exception(results[1].failure));
        QCOMPARE(sinks[2].audio.shape().frames, 48000);
    }

    // The sawtooth repeats, so a clip of 2^33 frames must end as a short one does.
    void positionsPastTwoToTheThirtyTwoAreExact() {
        constexpr Frames farOut = (Frames{1} << 33) / 8000 * 8000;
        Engine engine(budget(2 * mebibyte));
        const Chain faster =
            withStep("{'type': 'Speed', 'factor': 1.25}, {'type': 'Gain', 'gain_db': 3}", keepTheEndSchema);
        VERIFY_AT_LEAST(agreementDb(runOn(cpuEngine(), faster, std::make_shared<Sawtooth>(400000, true)),
                                    runOn(engine, faster, std::make_shared<Sawtooth>(farOut, true))),
                        110);

        // Noise that wrapped at 2^32 would repeat.
        const Chain noisy = withStep("{'type': 'Gain', 'gain_db': -120}, {'type': 'AddGaussianNoise', 'amplitude': 1}",
                                     keepTheEndSchema);
        const Audio early = runOn(engine, noisy, std::make_shared<Sawtooth>(400000, true));
        const Audio late = runOn(engine, noisy, std::make_shared<Sawtooth>(400000 + (Frames{1} << 34), true));
        VERIFY_NEAR(rms(difference(early, late)), std::sqrt(2), 0.02);
    }

    void skippingAheadKeepsFiltersAndSourcesInOrder() {
        Engine engine(budget(mebibyte));
        const Chain chain = withStep("{'type': 'HighPassFilter'}, {'type': 'TimeStretch'}", keepTheEndSchema);
        QVERIFY(runOn(engine, chain, std::make_shared<Sawtooth>(700000, false)) ==
                runOn(cpuEngine(), chain, std::make_shared<Sawtooth>(700000, true)));
    }

    void aLongRunCanBeCancelled() {
        Engine engine(budget(4 * mebibyte));
        std::stop_source stop;
        MemorySink sink;
        double reached = 0;
        const RunControl control{.stop = stop.get_token(), .progress = [&](double fraction) {
                                     if ((reached = fraction) > 0.1)
                                         stop.request_stop();
                                 }};
        const Clip clip{.sources = {{std::make_shared<Sawtooth>(3000000, false)}}, .sink = &sink};
        QVERIFY_THROWS_EXCEPTION(Cancelled, engine.run(chainOf("{'type': 'Shift'}"), clip, control));
        VERIFY_AT_MOST(reached, 0.2);
        QCOMPARE(engine.memory().usedBytes, std::size_t{0});
    }

    void anUnusableScratchFolderIsNamed() {
        EngineOptions options = budget(mebibyte);
        options.scratchFolder = "/dev/null/scratch";
        Engine engine(options);
        VERIFY_CONTAINS(
            errorOf([&] { runOn(engine, chainOf("{'type': 'Shift'}"), std::make_shared<Sawtooth>(900000, false)); }),
            "/dev/null/scratch: a scratch file");
    }

    void memoryGoesBackWhenIdle() {
        Engine engine(budget(gibibyte));
        runOn(engine, chainOf("{'type': 'Gain'}"), std::make_shared<Sawtooth>(5000000, true));
        VERIFY_BETWEEN(engine.memory().reservedBytes, 20e6, 26e6);
        QTRY_COMPARE_WITH_TIMEOUT(engine.memory().reservedBytes, std::size_t{0}, 20000);
    }

    void pitchShiftTakesLittleAtEverySemitone() {
        for (const Shape shape : {Shape{1, 1600, 16000}, Shape{1, 220500, 44100}}) {
            for (int semitones = -12; semitones <= 13; ++semitones) {
                const std::string amount = semitones == 13 ? "0.37" : std::to_string(semitones);
                const Record record =
                    render("{'type': 'PitchShift', 'semitones': " + amount + "}", Audio(shape)).record;
                VERIFY_AT_MOST(record.peakBytes, 2 * sizeof(float) * shape.frames + 256 * kibibyte);
            }
        }
    }

    void aLongNoiseIsDecodedOnlyWhereItIsUsed() {
        const QTemporaryDir folder;
        const std::string file = folder.filePath("long.wav").toStdString();
        writeAudio(file, whiteNoise({1, 16000 * 600, 16000}, 4), Encoding::Pcm16);
        Engine engine(budget(gibibyte));
        render(engine, chainOf("{'type': 'AddBackgroundNoise', 'sounds_path': '" + file + "'}"),
               sine({1, 16000, 16000}, 440));
        VERIFY_BETWEEN(engine.memory().cacheBytes, 1, mebibyte);
    }

    void theCacheIsForecastAtTheRateThatReachesItsStep() {
        const QTemporaryDir folder;
        const std::string file = folder.filePath("noise.wav").toStdString();
        writeAudio(file, whiteNoise({1, 16000, 16000}, 4), Encoding::Float);
        const std::string noise = "{'type': 'AddBackgroundNoise', 'sounds_path': '" + file + "'}";
        const Audio clip = sine({1, 32000, 16000}, 440);
        Engine engine(budget(gibibyte));
        const auto forecastAfter = [&](const std::string& rate) {
            const Chain chain = chainOf("{'type': 'Resample', 'sample_rate': " + rate + "}, " + noise);
            return engine.plan(chain, clip.shape(), DeviceKind::Cpu).cacheBytes;
        };
        QCOMPARE(forecastAfter("48000"), 48000 * sizeof(float));
        QCOMPARE(forecastAfter("[8000, 48000]"), gibibyte / 4);
    }

    void newDrawsAndLengthsDoNotMakeMemoryGrow() {
        const SoakReport report = soak(
            cpuEngine(), {.chain = chainOf("{'type': 'Gain'}, {'type': 'LowPassFilter'}, {'type': 'BandPassFilter'},"
                                           "{'type': 'ApplyImpulseResponse', 'ir_path': 'demo:rooms'}, {'type': "
                                           "'Speed'}, {'type': 'AddBackgroundNoise', 'sounds_path': 'demo:noise'}"),
                          .clips = {std::make_shared<Audio>(speech(16000, 1))},
                          .runs = 2000});
        QVERIFY2(!report.leaks, report.verdict.c_str());
        QCOMPARE(report.runs, 2000);
        QCOMPARE(report.steps.size(), std::size_t{6});
    }

    void aStepThatLeaksIsCaughtAndNamed() {
        const SoakReport report =
            soak(cpuEngine(), {.chain = withStep("{'type': 'Gain'}, {'type': 'Speed'}", leakSchema),
                               .clips = {std::make_shared<Audio>(speech(16000, 0.2))},
                               .runs = 500});
        QVERIFY(report.leaks);
        VERIFY_CONTAINS(report.verdict, "Step \"leak\" (Leak)");
        VERIFY_NEAR(double(report.steps.back().growthBytes), 20000.0 * double(report.runs - report.warmUpRuns), 1e6);
    }
};

QTEST_GUILESS_MAIN(MemoryTest)
#include "memory_test.moc"
