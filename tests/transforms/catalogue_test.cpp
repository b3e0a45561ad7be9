// What must hold for every transform, generated from the catalogue.
#include "core/base/error.h"
#include "core/batch/batch.h"
#include "core/chain/chain_file.h"
#include "core/transforms/catalogue.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/render.h"
#include "tests/support/signals.h"
#include "tests/transforms/variants.h"

#include <QTemporaryDir>

#include <cmath>
#include <set>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

void listVariants(std::vector<Variant> (*variantsOf)(const Schema&)) {
    QTest::addColumn<Chain>("chain");
    for (const Schema* schema : catalogue().transforms)
        for (const Variant& variant : variantsOf(*schema))
            QTest::newRow(variant.name.c_str()) << variant.chain;
}

std::vector<Variant> usualOnly(const Schema& schema) {
    return {usualVariant(schema)};
}

std::vector<Variant> combinations(const Schema& schema) {
    return combinedVariants(schema);
}

// Whether the step is set to mask, pad, lose or crop away the whole clip.
bool leavesNothing(const Step& step) {
    const auto has = [&](std::string_view name, double value) {
        return step.schema->find(name) != nullptr && step.setting(name) == Setting::fixed(value);
    };
    return has("band_part", 1) || has("fraction", 1) || has("loss_rate", 1) || has("duration_seconds", 0);
}

// Far more than any step should make of samples under 1. A room at its natural level is the exception: a microphone at
// the source gains 40 dB, and the reflections in a corner add to that.
double mostPeak(const Step& step) {
    return step.schema->type == "RoomSimulator" && step.setting("level") == Setting::fixed(std::string("none")) ? 1e4
                                                                                                                : 100;
}

// The distance between some values and an even spread from 0 to 1.
double kolmogorovDistance(std::vector<double> places) {
    std::ranges::sort(places);
    double distance = 0;
    for (std::size_t index = 0; index < places.size(); ++index)
        distance = std::max(distance, std::abs(places[index] - (double(index) + 0.5) / double(places.size())));
    return distance;
}

// The output's length by the drawn values. Nothing if it depends on a step whose length needs more than them.
std::optional<double> predictedSeconds(const Chain& chain, const Record& record) {
    double seconds = record.input().seconds();
    for (const StepRecord& run : record.steps) {
        const Step& step = *findStep(chain, run.id);
        const auto isSet = [&](std::string_view flag, bool value) {
            return step.schema->find(flag) != nullptr && step.setting(flag) == Setting::fixed(value);
        };
        const auto drawn = [&](std::string_view name) {
            return std::get<double>(std::ranges::find(run.values, name, &DrawnValue::name)->value);
        };
        const bool changesASound =
            run.parent >= 0 && catalogue().find(record.steps[run.parent].type)->category != Category::Group;
        if (!run.applied || changesASound)
            continue;
        // Within a group the order may have been shuffled.
        if (run.type == "AdjustDuration" && run.parent < 0 && step.setting("duration_samples") == Setting::fixed(0.0))
            seconds = drawn("duration_seconds");
        else if (run.type == "Speed")
            seconds /= drawn("factor");
        else if (run.type == "TimeStretch" && isSet("leave_length_unchanged", false))
            seconds /= drawn("rate");
        else if (std::set<std::string>{"AdjustDuration", "RepeatPart", "SpliceOut", "Trim"}.contains(run.type) ||
                 step.schema->appendsClips || isSet("leave_length_unchanged", false) || isSet("preserve_delay", true) ||
                 isSet("keep_rate", true))
            seconds = NAN;
    }
    return std::isnan(seconds) ? std::nullopt : std::optional(seconds);
}

} // namespace

class CatalogueTest : public QObject {
    Q_OBJECT

    QTemporaryDir m_scratch;
    std::unique_ptr<Engine> m_cuda;
    Audio m_long;

private slots:
    void initTestCase() {
        qputenv("SONOLOOM_CUDA_PLUGIN", SONOLOOM_BUILD_DIR "/lib/libsonoloom_cuda_emulated.so");
        m_cuda = std::make_unique<Engine>(EngineOptions{.device = "cuda", .threads = 1});
        m_long = difference(whiteNoise({2, 400000, 16000}, 1, 0.01), slice(speech(16000, 10), {-30000, 370000}));
    }

    void schemasAreComplete() {
        std::set<std::string_view> types;
        for (const Schema* schema : catalogue().transforms) {
            QVERIFY(types.insert(schema->type).second);
            QVERIFY2(!schema->label.empty() && schema->summary.ends_with('.'), schema->type.data());
            for (const Parameter* parameter : schema->parameters) {
                QVERIFY2(!parameter->label.empty() && parameter->help.ends_with('.'), parameter->name.data());
                QVERIFY(schema->find(parameter->name) == parameter);
                QVERIFY(parameter->onlyWhen.empty() || schema->find(parameter->onlyWhen) != nullptr);
            }
        }
    }

    void survivesAJsonRoundTrip_data() { listVariants(combinations); }
    void survivesAJsonRoundTrip() {
        QFETCH(Chain, chain);
        QVERIFY(parseChain(catalogue(), chainToJson(chain, {})) == chain);
    }

    void isFiniteAtItsLimits_data() { listVariants(limitVariants); }
    void isFiniteAtItsLimits() {
        QFETCH(Chain, chain);
        // A day of padding is allowed, but not worth making here; its forecast must still be sound.
        const Audio input = speech(8000, 0.6);
        const std::map<std::string_view, const char*> refusals{{"Conversation duration=0.1", "do not fit"},
                                                               {"Conversation speakers=16", "the clips have 9"}};
        if (const auto refusal = refusals.find(QTest::currentDataTag()); refusal != refusals.end()) {
            VERIFY_CONTAINS(errorOf([&] { render(cpuEngine(), chain, input); }), refusal->second);
            return;
        }
        if (const Forecast plan = cpuEngine().plan(chain, input.shape(), DeviceKind::Cpu);
            plan.longestOutput.seconds() > 1000 && !chain.root.children[0].schema->appendsClips) {
            QVERIFY(plan.tiled);
            return;
        }
        VERIFY_AT_MOST(peak(render(cpuEngine(), chain, input).audio), 1e7);
    }

    void takesSilenceAndTinyClips_data() { listVariants(combinations); }
    void takesSilenceAndTinyClips() {
        QFETCH(Chain, chain);
        const Rendered silent = render(cpuEngine(), chain, Audio({1, 8000, 16000}));
        const Schema& schema = *chain.root.children[0].schema;
        const bool addsItsOwnLevel =
            schema.category == Category::Noise || schema.category == Category::Combine || schema.runsOnHost;
        VERIFY_AT_MOST(peak(silent.audio), addsItsOwnLevel ? 2 : 0);
        for (const Frames frames : {0, 1, 2, 10, 4480}) {
            const Rendered tiny = render(cpuEngine(), chain, whiteNoise({2, frames, 16000}, 1));
            VERIFY_AT_MOST(peak(tiny.audio), mostPeak(chain.root.children[0]));
            QVERIFY(frames > 0 || tiny.warns("empty"));
        }
    }

    void takesAnyRateAndChannels_data() { listVariants(combinations); }
    void takesAnyRateAndChannels() {
        QFETCH(Chain, chain);
        for (const Shape shape :
             {Shape{1, 4000, 8000}, Shape{6, 5000, 11025}, Shape{2, 20000, 44100}, Shape{1, 30000, 192000}}) {
            const Rendered result = render(cpuEngine(), chain, whiteNoise(shape, 2), {.copy = shape.rows});
            const Step& step = chain.root.children[0];
            VERIFY_BETWEEN(peak(result.audio), leavesNothing(step) ? 0 : 1e-4, mostPeak(step));
            QCOMPARE(result.audio.shape().rows, step.id == "tomono" ? 1 : shape.rows);
        }
    }

    void aSmallBudgetEqualsALargeOne_data() { listVariants(combinations); }
    void aSmallBudgetEqualsALargeOne() {
        QFETCH(Chain, chain);
        // So many threads leave each a share that only the smallest tiles come near.
        static Engine small({.device = "cpu",
                             .threads = 4096,
                             .memoryBytes = 256 * mebibyte,
                             .scratchFolder = m_scratch.path().toStdString()});
        if (Step& step = chain.root.children[0]; step.schema->appendsClips)
            step.setting("duration") = Setting::fixed(45.0);
        const Rendered whole = render(cpuEngine(), chain, m_long);
        const Rendered tiled = render(small, chain, m_long);
        QVERIFY(tiled.record.peakBytes < whole.record.peakBytes || whole.audio.shape().frames == 0);
        QVERIFY(tiled.audio == whole.audio && tiled.taps == whole.taps);
        const Forecast plan = small.plan(chain, m_long.shape(), DeviceKind::Cpu);
        VERIFY_AT_MOST(tiled.record.peakBytes, plan.peakBytes);
        VERIFY_AT_MOST(tiled.record.scratchDiskBytes, plan.scratchDiskBytes);
    }

    void staysWithinItsForecast_data() { listVariants(combinations); }
    void staysWithinItsForecast() {
        QFETCH(Chain, chain);
        const Audio input = slice(m_long, {20000, 70000});
        const Forecast plan = cpuEngine().plan(chain, input.shape(), DeviceKind::Cpu);
        for (int copy = 0; copy < (chain.root.children[0].schema->runsOnHost ? 2 : 12); ++copy) {
            const Record record = render(cpuEngine(), chain, input, {.copy = copy}).record;
            VERIFY_AT_MOST(record.peakBytes, record.forecastBytes);
            VERIFY_AT_MOST(record.forecastBytes, plan.peakBytes);
            VERIFY_AT_MOST(record.steps[0].peakBytes, plan.steps[0].peakBytes);
            VERIFY_AT_MOST(record.output.frames, plan.longestOutput.frames);
        }
    }

    // SONOLOOM_RANDOM_CHAINS asks for a longer search.
    void randomChainsKeepEveryPromise_data() {
        QTest::addColumn<Chain>("chain");
        for (int seed = 0; seed < std::max(40, qEnvironmentVariableIntValue("SONOLOOM_RANDOM_CHAINS")); ++seed)
            QTest::addRow("%d", seed) << randomChain(unsigned(seed));
    }
    void randomChainsKeepEveryPromise() {
        QFETCH(Chain, chain);
        static Engine small({.device = "cpu",
                             .threads = 512,
                             .memoryBytes = 256 * mebibyte,
                             .scratchFolder = m_scratch.path().toStdString()});
        const Audio input = slice(m_long, {20000, 80000});
        const auto showChain = qScopeGuard([&] {
            if (QTest::currentTestFailed())
                qInfo("%s", chainToJson(chain, {}).c_str());
        });
        if (errorOf([&] { render(cpuEngine(), chain, input); }).find("nothing is left of an utterance") !=
            std::string::npos)
            QSKIP("An earlier step leaves a conversation no first turn.");
        std::vector<Audio> outputs;
        for (Engine* engine : {&cpuEngine(), &small}) {
            const Rendered result = render(*engine, chain, input);
            const Forecast plan = engine->plan(chain, input.shape(), DeviceKind::Cpu);
            VERIFY_AT_MOST(peak(result.audio), 1e4);
            VERIFY_AT_MOST(result.record.forecastBytes, plan.peakBytes);
            VERIFY_AT_MOST(result.record.scratchDiskBytes, plan.scratchDiskBytes);
            for (std::size_t step = 0; step < plan.steps.size(); ++step)
                VERIFY_AT_MOST(result.record.steps[step].peakBytes, plan.steps[step].peakBytes);
            for (const auto& [name, tapped] : result.taps)
                QVERIFY(tapped.shape() == result.audio.shape());
            outputs.push_back(result.audio);
        }
        QVERIFY(outputs[0] == outputs[1]);
        QVERIFY(render(cpuEngine(), parseChain(catalogue(), chainToJson(chain, {})), input).audio == outputs[0]);
    }

    void randomChainsHaveThePredictedLengthAndReplay() {
        int predicted = 0;
        for (unsigned seed = 100; seed < 130; ++seed) {
            const Sandbox box;
            const Shape shape{1 + int(seed % 2), 7000 + 97 * seed, seed % 3 == 0 ? 22050 : 16000};
            const BatchJob job{.chain = randomChain(seed),
                               .input = box.write("a.wav", whiteNoise(shape, seed), Encoding::Float),
                               .outputFolder = box / "out",
                               .seed = seed,
                               .copies = 2};
            const auto showChain = qScopeGuard([&] {
                if (QTest::currentTestFailed())
                    qInfo("%s", chainToJson(job.chain, {}).c_str());
            });
            std::vector<BatchRow> rows;
            QCOMPARE(runBatch(cpuEngine(), job, {[&](const BatchRow& row) { rows.push_back(row); }}).written, 2);
            const Forecast plan = cpuEngine().plan(job.chain, shape, DeviceKind::Cpu);
            for (const BatchRow& row : rows) {
                const Shape output = readAudio(box / "out" / row.output).shape();
                QVERIFY(output == row.record.output);
                VERIFY_AT_MOST(output.seconds(), plan.longestOutput.seconds() + 1e-3);
                VERIFY_AT_MOST(row.record.peakBytes, row.record.forecastBytes);
                if (const auto seconds = predictedSeconds(job.chain, row.record)) {
                    VERIFY_NEAR(output.seconds(), *seconds, 5e-4);
                    ++predicted;
                }
            }
            static Engine other({.device = "cpu", .threads = 3, .memoryBytes = 64 * mebibyte});
            QCOMPARE(replayBatch(other, {box / "out/manifest.jsonl", box / "again"}).differing, 0);
            QVERIFY(contentsOf(box / "again") == contentsOf(box / "out"));
        }
        VERIFY_AT_LEAST(predicted, 30);
    }

    // One launch holds clips of unequal length, and each must come out as it does alone, and as on the CPU.
    void agreesOnCudaAloneAndInABatch_data() { listVariants(combinations); }
    void agreesOnCudaAloneAndInABatch() {
        QFETCH(Chain, chain);
        constexpr int rate = 16000;
        const std::array inputs{speech(rate, 1.5), slice(sine({2, 4000, rate}, 440), {-5000, 4000}),
                                Audio({1, 0, rate})};
        std::array<MemorySink, 3> sinks;
        std::vector<Clip> clips;
        clips.reserve(inputs.size());
        for (const Audio& input : inputs)
            clips.push_back({{.copy = std::int64_t(clips.size())},
                             {{std::make_shared<MemorySource>(std::make_shared<Audio>(input))}},
                             &sinks[clips.size()]});
        const std::vector<ClipResult> results = m_cuda->runTogether(chain, clips);
        const std::string_view type = chain.root.children[0].schema->type;
        for (std::size_t index = 0; index < inputs.size(); ++index) {
            QVERIFY(!results[index].failure);
            const Rendered onCpu = render(cpuEngine(), chain, inputs[index], clips[index].identity);
            QVERIFY(results[index].record.steps[0].values == onCpu.record.steps[0].values);
            VERIFY_AT_MOST(results[index].record.peakBytes,
                           cpuEngine().plan(chain, inputs[index].shape(), DeviceKind::Cuda).peakBytes);
            if (type == "PitchShift" || type == "TimeStretch")
                VERIFY_AT_LEAST(spectrogramAgreementDb(onCpu.audio, sinks[index].audio), 30);
            else
                VERIFY_AT_LEAST(agreementDb(onCpu.audio, sinks[index].audio), 90);
        }
        QVERIFY(render(*m_cuda, chain, inputs[1], clips[1].identity).audio == sinks[1].audio);
    }

    void drawsCoverTheirRanges_data() { listVariants(usualOnly); }
    void drawsCoverTheirRanges() {
        QFETCH(Chain, chain);
        constexpr int wanted = 300;
        // Passed by chance about once in 100,000 times.
        const double mostDistance = 2.5 / std::sqrt(wanted);
        Step& step = chain.root.children[0];
        const Audio input = whiteNoise({1, step.schema->runsOnHost ? 10 : 2000, 8000}, 3);
        std::map<std::string, std::vector<double>> drawn;
        int copy = 0;
        for (const Parameter* parameter : step.schema->parameters) {
            const auto [low, high] = parameter->initial;
            if (parameter->kind != Parameter::Kind::Range || low == high)
                continue;
            if (!parameter->onlyWhen.empty())
                step.setting(parameter->onlyWhen) = Setting::fixed(std::string(parameter->onlyWhenValue));
            // Codec draws its bursts only if it can lose packets.
            if (parameter->name == "burst_packets")
                step.setting("loss_rate") = Setting::fixed(0.1);
            // Some parameters are drawn only now and then, such as a pause within a burst.
            std::vector<double>& values = drawn[std::string(parameter->name)];
            for (const int lastCopy = copy + 30 * wanted; values.size() < wanted && copy < lastCopy; ++copy) {
                const Rendered result = render(cpuEngine(), chain, input, {.copy = copy});
                for (const auto& [name, value] : result.record.steps[0].values)
                    if (std::holds_alternative<double>(value))
                        drawn[name].push_back(std::get<double>(value));
            }
            QVERIFY2(values.size() >= wanted, parameter->name.data());
            values.resize(wanted);
            VERIFY_BETWEEN(std::ranges::min(values), low, low + 0.05 * (high - low));
            VERIFY_BETWEEN(std::ranges::max(values), high - 0.05 * (high - low), high);
            const auto scaled = [&](double value) {
                return parameter->spread == Parameter::Spread::Mel ? std::log(1 + value / 700) : value;
            };
            for (std::size_t index = 0; index < values.size(); ++index) {
                // Whole numbers are spread over the step that each stands for.
                const double spread = parameter->multipleOf * std::fmod(double(index) * 0.618034, 1);
                values[index] = (scaled(values[index] + spread) - scaled(low)) /
                                (scaled(high + parameter->multipleOf) - scaled(low));
            }
            QVERIFY2(kolmogorovDistance(values) < mostDistance, parameter->name.data());
        }
    }
};

QTEST_GUILESS_MAIN(CatalogueTest)
#include "catalogue_test.moc"
