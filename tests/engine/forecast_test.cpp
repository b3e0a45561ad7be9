// `plan` against what clips really take, for nested chains with wide ranges.
#include "core/chain/chain_file.h"
#include "core/chain/chain_rules.h"
#include "core/chain/groups.h"
#include "core/engine/forecast/forecast.h"
#include "core/engine/lower/builder.h"
#include "core/sounds/sound_library.h"
#include "core/transforms/catalogue.h"
#include "tests/support/checks.h"
#include "tests/support/render.h"
#include "tests/support/signals.h"
#include "tests/transforms/variants.h"

#include <QScopeGuard>
#include <QTemporaryDir>

#include <random>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

class ChainMaker {
public:
    explicit ChainMaker(unsigned seed) : m_random(seed) {}

    Chain chain() {
        Chain chain;
        chain.root.setting("shuffle") = Setting::fixed(oneIn(3));
        for (auto count = 1 + m_random() % 4; count > 0; --count)
            chain.root.children.push_back(validStep(anyTransform(), 0));
        if (oneIn(6)) {
            chain.features = validStep(pick(catalogue().withRole(Schema::Role::Filterbank)), 0);
            chain.features->children = {validStep(pick(catalogue().withRole(Schema::Role::FeatureTransform)), 0)};
        }
        bypassStepsThatClash(chain);
        assignIds(chain);
        return chain;
    }

    Shape shape() {
        const int rate = std::array{8000, 16000, 22050, 48000}[m_random() % 4];
        return {std::array{1, 1, 2, 5}[m_random() % 4], Frames(rate * std::exp(between({-4, 1.3}))), rate};
    }

private:
    bool oneIn(unsigned count) { return m_random() % count == 0; }
    double between(Interval ends) { return std::lerp(ends.low, ends.high, double(m_random()) / std::mt19937::max()); }
    const Schema& pick(std::span<const Schema* const> schemas) { return *schemas[m_random() % schemas.size()]; }

    // Steps that hold others or change the length are where bounds go wrong, so they come more often.
    const Schema& anyTransform() {
        const Schema* schema = &pick(catalogue().transforms);
        for (int tries = 0; tries < 2 && schema->holds == Schema::Holds::Nothing && schema->category != Category::Time;
             ++tries)
            schema = &pick(catalogue().transforms);
        return *schema;
    }

    Setting anySetting(const Parameter& parameter, Setting usual) {
        using Kind = Parameter::Kind;
        if (parameter.kind == Kind::Paths)
            return Setting::fixed(std::string(parameter.demoPath));
        if (mayBeEmpty(parameter))
            return Setting::fixed(std::string(parameter.name));
        if (parameter.kind == Kind::Flag)
            return Setting::fixed(oneIn(2));
        if (parameter.kind == Kind::Option) {
            const auto any = [&] { return std::string(parameter.options[m_random() % parameter.options.size()]); };
            return oneIn(3) ? Setting{Setting::Form::Choice, {any(), any()}} : Setting::fixed(any());
        }
        if ((parameter.kind != Kind::Range && parameter.kind != Kind::Number) ||
            oneIn(parameter.kind == Kind::Range ? 4 : 2))
            return usual;
        const Interval ends = parameter.usual.high > parameter.usual.low ? parameter.usual : parameter.limits;
        const auto any = [&] {
            const double value = oneIn(4) ? (oneIn(2) ? ends.low : ends.high) : between(ends);
            return parameter.multipleOf > 0 ? std::round(value / parameter.multipleOf) * parameter.multipleOf : value;
        };
        const auto [low, high] = std::minmax({any(), any()});
        if (parameter.kind == Kind::Number || oneIn(5))
            return Setting::fixed(low);
        return oneIn(5) ? Setting{Setting::Form::Choice, {any(), high, low}} : Setting::between(low, high);
    }

    Step validStep(const Schema& schema, int depth) {
        Step step;
        Chain alone;
        do {
            step = makeStep(schema);
            for (std::size_t index = 0; index < step.settings.size(); ++index)
                step.settings[index] = anySetting(*schema.parameters[index], step.settings[index]);
            alone = {};
            if (schema.role != Schema::Role::Transform)
                alone.features = schema.role == Schema::Role::Filterbank ? step : makeStep(*catalogue().features[0]);
            if (schema.role != Schema::Role::Filterbank)
                (alone.features ? *alone.features : alone.root).children = {step};
            assignIds(alone);
        } while (!errorOf([&] { validateChain(alone); }).empty());

        step.p = schema.role == Schema::Role::Transform && oneIn(4) ? 0.6 : 1;
        const int children = schema.holds == Schema::Holds::Steps ? 3 : schema.holds == Schema::Holds::OneStep ? 1 : 0;
        for (int child = 0; child < children && depth < 2 && schema.role == Schema::Role::Transform; ++child)
            if (!oneIn(4))
                step.children.push_back(validStep(anyTransform(), depth + 1));
        return step;
    }

    std::mt19937 m_random;
};

// Thirty ranges that each affect memory have a billion combinations.
const std::array<Parameter, 30> manyParameters = [] {
    static const std::string letters(30, 'x');
    std::array<Parameter, 30> parameters;
    for (std::size_t index = 0; index < parameters.size(); ++index)
        parameters[index] = {.name = std::string_view(letters).substr(index),
                             .limits = {0, 1},
                             .initial = {0, 1},
                             .affectsMemory = true};
    return parameters;
}();

// Only the parameter that the search would change last makes it cost anything.
Signal lowerMany(Builder& build, Signal input, Draw& draw) {
    const bool grows = draw[manyParameters[0]] > 0.5;
    for (const Parameter& parameter : manyParameters)
        draw[parameter];
    return grows ? build.window(build.window(input, {0, 20 * input.shape.frames}), {1, input.shape.frames}) : input;
}

// Such a draw makes no output, so it has no memory to check. Any other failure is thrown.
bool isRejectedByAConversation(const std::function<void()>& draw) {
    try {
        draw();
    } catch (const Rejected& rejection) {
        if (!rejection.diagnostic().step.starts_with("conversation"))
            throw;
        return true;
    }
    return false;
}

std::size_t offeredBy(const std::function<void()>& action) {
    try {
        action();
    } catch (const BudgetError& error) {
        return error.diagnostic().shortfall.value_or(Shortfall()).neededBytes;
    }
    return 0;
}

} // namespace

class ForecastTest : public QObject {
    Q_OBJECT

    QTemporaryDir m_scratch;
    SoundLibrary m_sounds{256 * mebibyte};

    EngineOptions ceiling(std::size_t bytes, int threads = 1) const {
        return {
            .device = "cpu", .threads = threads, .memoryBytes = bytes, .scratchFolder = m_scratch.path().toStdString()};
    }

    static void verifyWithin(const Record& record, const Forecast& plan) {
        VERIFY_AT_MOST(record.peakBytes, plan.peakBytes);
        VERIFY_AT_MOST(record.scratchDiskBytes, plan.scratchDiskBytes);
        for (std::size_t step = 0; step < plan.steps.size(); ++step)
            VERIFY_AT_MOST(record.steps[step].peakBytes, plan.steps[step].peakBytes);
    }

private slots:
    void repeatedPartsStayWithinThePlan_data() {
        QTest::addColumn<std::string>("steps");
        QTest::newRow("replace") << std::string(
            "{'type': 'RepeatPart', 'mode': 'replace', 'part_transform': {'type': 'Gain'}}");
        QTest::newRow("thirteen") << std::string(
            "{'type': 'RepeatPart', 'repeats': 13, 'part_transform': {'type': 'Speed'}}");
    }
    void repeatedPartsStayWithinThePlan() {
        QFETCH(std::string, steps);
        const Chain chain = chainOf(steps);
        const Audio input = whiteNoise({1, 60160, 16000}, 1);
        const Forecast plan = cpuEngine().plan(chain, input.shape(), DeviceKind::Cpu);
        std::size_t largest = 0;
        for (std::uint64_t seed = 0; seed < 40 && !QTest::currentTestFailed(); ++seed) {
            const Record record = render(cpuEngine(), chain, input, {.seed = seed}).record;
            verifyWithin(record, plan);
            largest = std::max(largest, record.peakBytes);
        }
        VERIFY_AT_MOST(plan.peakBytes, 2 * largest);
    }

    // SONOLOOM_RANDOM_CHAINS asks for a longer search.
    void noDrawOfARandomChainPassesItsPlan_data() {
        QTest::addColumn<int>("seed");
        for (int seed = 0; seed < std::max(60, qEnvironmentVariableIntValue("SONOLOOM_RANDOM_CHAINS")); ++seed)
            QTest::addRow("%d", seed) << seed;
    }
    void noDrawOfARandomChainPassesItsPlan() {
        QFETCH(int, seed);
        ChainMaker maker(static_cast<unsigned>(seed));
        Chain chain = maker.chain();
        const Shape shape = maker.shape();
        const auto planFor = [&](const Budget& budget) { return boundMemory(chain, shape, 0, budget, m_sounds, {}); };
        const Budget ample = Budget::of(DeviceKind::Cpu, 1024 * gibibyte, 1);
        // Another chain takes the place of one that would be slow to try, or whose bands do not fit the rate.
        for (std::size_t bytes = 0; !errorOf([&] {
                                         validateChain(chain);
                                         bytes = planFor(ample).forecast.peakBytes;
                                     }).empty() ||
                                    bytes > 64 * mebibyte;)
            chain = maker.chain();
        std::string place;
        const auto showCase = qScopeGuard([&] {
            if (QTest::currentTestFailed())
                qInfo("%s, %d x %lld at %d Hz: %s", place.c_str(), shape.rows, qint64(shape.frames), shape.rate,
                      chainToJson(chain, {}).c_str());
        });

        // A run takes just what its schedule counts, so many draws can be tried without samples.
        const std::size_t wholeBytes = planFor(ample).forecast.peakBytes;
        std::vector<std::pair<Budget, MemoryBound>> plans;
        for (const DeviceKind kind : {DeviceKind::Cpu, DeviceKind::Cuda}) {
            for (const std::size_t shareBytes : {gibibyte, wholeBytes / 2, 16 * kibibyte}) {
                Budget budget = Budget::of(kind, 1024 * gibibyte, 1);
                budget.shareBytes = shareBytes;
                plans.emplace_back(budget, planFor(budget));
            }
        }
        for (std::int64_t copy = 0; copy < 12; ++copy) {
            ClipState clip;
            Builder builder({chain, m_sounds}, clip.record);
            const DrawContext context{DrawContext::keyOf(0, "clip", copy), copy};
            if (isRejectedByAConversation([&] {
                    const Signal audio =
                        builder.apply(chain.root, builder.addSource(shapeOnly(shape, copy % 2 == 0)), context);
                    builder.addRests(audio, SampleStorage::Pcm16);
                    clip.program = builder.finish(builder.applyFeatures(audio, context));
                }))
                continue;
            for (const auto& [budget, bound] : plans) {
                place = std::string(budget.device->memoryName) + " " + formatSize(budget.shareBytes) + ", copy " +
                        std::to_string(copy);
                clip.record.peakBytes = chooseSchedule(clip, budget, budget.shareBytes).peakBytes;
                clip.record.scratchDiskBytes = clip.memory.peakDiskBytes();
                for (std::size_t step = 0; step < clip.record.steps.size(); ++step)
                    clip.record.steps[step].peakBytes = clip.memory.stepPeaks()[step];
                verifyWithin(clip.record, bound.forecast);
                if (QTest::currentTestFailed())
                    return;
            }
        }

        // Real runs also have the lengths that depend on the samples.
        place = "a real run";
        Audio input = whiteNoise(shape, 1);
        input = slice(input, {-shape.frames / 3, shape.frames - shape.frames / 3});
        static Engine crowded(ceiling(4 * gibibyte, 8192));
        Engine& engine = seed % 2 == 0 ? cpuEngine() : crowded;
        Record record;
        if (!isRejectedByAConversation([&] { record = render(engine, chain, input).record; }))
            verifyWithin(record, engine.plan(chain, shape, DeviceKind::Cpu));
    }

    void aShuffleIsBoundedInItsLongestOrder() {
        const Chain chain =
            chainOf("{'type': 'Compose', 'shuffle': true, 'transforms': [{'type': 'Speed', 'factor': 0.5},"
                    "{'type': 'Speed', 'factor': 0.5}, {'type': 'AdjustDuration', 'duration_seconds': 10}]}");
        QCOMPARE(cpuEngine().plan(chain, {1, 8000, 8000}, DeviceKind::Cpu).longestOutput.frames, 40 * 8000);
    }

    // The slowed clip has fewer samples than the untouched one.
    void theLongestOutputIsLongestInSeconds_data() {
        QTest::addColumn<std::string>("shrinks");
        QTest::newRow("fewer channels") << std::string("{'type': 'ToMono'}");
        QTest::newRow("a lower rate") << std::string("{'type': 'Resample', 'sample_rate': 8000}");
    }
    void theLongestOutputIsLongestInSeconds() {
        QFETCH(std::string, shrinks);
        const Chain chain =
            chainOf("{'type': 'Compose', 'p': 0.5, 'transforms': [" + shrinks + ", {'type': 'Speed', 'factor': 0.8}]}");
        const Shape longest = cpuEngine().plan(chain, {2, 32000, 16000}, DeviceKind::Cpu).longestOutput;
        QCOMPARE(longest.seconds(), 2.5);
        QCOMPARE(longest.rows, 2);
        QCOMPARE(longest.rate, 16000);
    }

    void aClipPassesOneOfUnchangedOnlyIfNoStepNeedsToRun() {
        const auto longestWith = [](const std::string& option) {
            const std::string cut = "{'type': 'AdjustDuration', " + option + ", 'duration_seconds': ";
            const Chain chain = chainOf("{'type': 'OneOf', 'transforms': [" + cut + "0.5}, " + cut + "1}]}");
            return cpuEngine().plan(chain, {1, 32000, 16000}, DeviceKind::Cpu).longestOutput.seconds();
        };
        QCOMPARE(longestWith("'p': 1"), 1.0);
        QCOMPARE(longestWith("'p': 0.5"), 2.0);
        QCOMPARE(longestWith("'enabled': false"), 2.0);
    }

    void aSearchThatGivesUpReturnsTheTiledBound() {
        std::vector<const Parameter*> parameters(manyParameters.size());
        std::ranges::transform(manyParameters, parameters.begin(), [](const Parameter& one) { return &one; });
        const Schema schema{.type = "Many", .parameters = parameters, .lower = lowerMany};
        Chain chain;
        chain.root.children = {makeStep(schema)};
        assignIds(chain);
        const Audio input = whiteNoise({1, 4000, 8000}, 1);
        const Forecast plan = cpuEngine().plan(chain, input.shape(), DeviceKind::Cpu);
        QVERIFY(plan.tiled);
        for (int copy = 0; copy < 8; ++copy)
            verifyWithin(render(cpuEngine(), chain, input, {.copy = copy}).record, plan);
    }

    // In tiles the copies are made one after another, so their number should hardly matter.
    void theCeilingThatIsOfferedDoesNotGrowWithRepeats() {
        Engine tiny(ceiling(16 * kibibyte));
        const auto offeredFor = [&](const std::string& repeats) {
            const Chain chain = chainOf("{'type': 'RepeatPart', 'repeats': " + repeats +
                                        ", 'part_transform': {'type': 'TimeStretch'}}");
            return double(offeredBy([&] { tiny.plan(chain, {2, 960000, 48000}, DeviceKind::Cpu); }));
        };
        VERIFY_BETWEEN(offeredFor("6") / offeredFor("1"), 1, 1.25);
    }

    void aStepThatNeverRunsRefusesNoJob() {
        const Chain chain = chainOf("{'type': 'AdjustDuration', 'p': 0, 'duration_seconds': 50000},"
                                    "{'type': 'Speed', 'factor': 0.5}");
        const Shape shape{1, 16000, 8000};
        QCOMPARE(errorOf([&] { cpuEngine().check(chain, shape); }), "");
        QCOMPARE(errorOf([&] { cpuEngine().checkJob(chain, [&] { return LongestClips{{shape}}; }); }), "");
    }

    void aStopEndsAForecast() {
        std::stop_source stop;
        stop.request_stop();
        const Chain chain = chainOf("{'type': 'AddBackgroundNoise', 'sounds_path': 'demo:noise'}");
        QVERIFY_THROWS_EXCEPTION(Cancelled,
                                 cpuEngine().plan(chain, {1, 16000, 16000}, DeviceKind::Cpu, stop.get_token()));
    }

    void aPairIsCountedInAJobsPlan() {
        const Chain chain = chainOf("{'type': 'Speed'}");
        const Shape shape{1, 100000, 16000};
        MemorySink output, pair;
        const auto samples = std::make_shared<MemorySource>(std::make_shared<Audio>(shape));
        const Clip clip{.sources = {{samples}, {samples, SourceRecord::Role::Pair}},
                        .sink = &output,
                        .tapSink = [&](const std::string&) { return &pair; }};
        const std::size_t peakBytes = cpuEngine().run(chain, clip).record.peakBytes;
        QVERIFY(peakBytes > cpuEngine().planJob(chain, {{shape}}, 1).peakBytes);
        VERIFY_AT_MOST(peakBytes, cpuEngine().planJob(chain, {.shapes = {shape}, .havePairs = true}, 1).peakBytes);
    }

    void theCeilingThatIsOfferedDoesForEveryDraw_data() {
        QTest::addColumn<Chain>("chain");
        for (const char* name : {"speech-recognition", "far-field", "music", "wake-word"})
            QTest::newRow(name) << loadChain(catalogue(),
                                             std::string(SONOLOOM_SOURCE_DIR "/resources/presets/") + name + ".json");
        QTest::newRow("after a question") << chainOf("{'type': 'Trim'}, {'type': 'TimeStretch'}");
    }
    void theCeilingThatIsOfferedDoesForEveryDraw() {
        QFETCH(Chain, chain);
        const Audio input = whiteNoise({2, 72000, 48000}, 1);
        Engine tiny(ceiling(16 * kibibyte));
        const std::size_t offered =
            offeredBy([&] { tiny.checkJob(chain, [&] { return LongestClips{{input.shape()}}; }); });
        QVERIFY(offered > 0);
        QCOMPARE(offeredBy([&] { tiny.plan(chain, input.shape(), DeviceKind::Cpu); }), offered);
        QCOMPARE(offeredBy([&] { render(tiny, chain, input); }), offered);
        Engine raised(ceiling(offered));
        for (int copy = 0; copy < 6; ++copy)
            QCOMPARE(errorOf([&] { render(raised, chain, input, {.copy = copy}); }), "");
    }
};

QTEST_GUILESS_MAIN(ForecastTest)
#include "forecast_test.moc"
