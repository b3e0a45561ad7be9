// Steps whose work grows with the clip: sections, questions, records and the limits that remain.
#include "core/base/error.h"
#include "core/engine/lower/builder.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/render.h"
#include "tests/support/signals.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

constexpr int rate = 8000;

int timesLowered = 0;

Signal lowerLoudOnce(Builder& build, Signal input, Draw& /*draw*/) {
    return build.scale(input, timesLowered++ == 0 ? 10 : 1);
}

constexpr Schema loudOnceSchema{.type = "LoudOnce", .lower = lowerLoudOnce};

// Shortens its input by a frame if that is not silent, which it must ask.
Signal lowerAsking(Builder& build, Signal input, Draw& /*draw*/) {
    ++timesLowered;
    const Scalar level = build.rms(input);
    Question question{.answer = [=](const Measurements& known) { return level.value(known); }};
    level.forEachMeasurement([&](int node) { question.measurements.push_back(node); });
    const auto answer = build.ask({&question, 1});
    return answer && answer->front() > 0 ? build.window(input, {0, input.shape.frames - 1}) : input;
}

constexpr Schema askingSchema{.type = "Asking", .lower = lowerAsking};

// The starts of the sounds that a record lists, in seconds.
std::vector<double> startsIn(const StepRecord& step) {
    std::vector<double> starts;
    for (const DrawnValue& drawn : step.values)
        if (drawn.name.starts_with("start"))
            starts.push_back(std::get<double>(drawn.value));
    return starts;
}

} // namespace

class GrowthTest : public QObject {
    Q_OBJECT

    Sandbox m_box;
    const Audio m_tick = whiteNoise({1, 160, rate}, 5);

    EngineOptions ceiling(std::size_t bytes) const {
        return {.device = "cpu", .threads = 1, .memoryBytes = bytes, .scratchFolder = m_box / "scratch"};
    }

    std::string scattering(const Audio& sound, const std::string& settings) {
        return fmt::format("{{'type': 'AddShortNoises', 'id': 'ticks', 'sounds_path': '{}', {}}}",
                           m_box.write(fmt::format("{}.wav", ++m_files), sound, Encoding::Float).string(), settings);
    }

    // Runs whole and in tiles, each within its plan, and checks that sections were used.
    void renderInSections(const Chain& chain, const Audio& input, Rendered& result) {
        Engine small(ceiling(sizeof(float) * std::size_t(input.shape().rows * input.shape().frames)));
        Engine large(ceiling(gibibyte));
        for (Engine* engine : {&small, &large}) {
            const Audio earlier = std::move(result.audio);
            result = render(*engine, chain, input);
            const Forecast plan = engine->plan(chain, input.shape(), DeviceKind::Cpu);
            QCOMPARE(result.record.tiled, engine == &small);
            VERIFY_AT_MOST(result.record.peakBytes, plan.peakBytes);
            VERIFY_BETWEEN(result.record.scratchDiskBytes, 1, plan.scratchDiskBytes);
            QVERIFY(engine == &small || result.audio == earlier);
        }
    }

    int m_files = 0;

private slots:
    void packetsAreLostAlikeInEverySection_data() {
        QTest::addColumn<double>("loss");
        QTest::addColumn<bool>("repeats");
        QTest::newRow("silence") << 0.5 << false;
        QTest::newRow("repeat") << 0.5 << true;
        QTest::newRow("bursts longer than a section") << 0.9999 << true;
    }
    void packetsAreLostAlikeInEverySection() {
        QFETCH(double, loss);
        QFETCH(bool, repeats);
        constexpr Frames packet = 3;
        const Audio input = whiteNoise({2, 200000, 1000}, 1);
        Rendered result;
        renderInSections(chainOf(fmt::format("{{'type': 'Reverse'}}, {{'type': 'PacketLoss', 'id': 'net', 'loss_rate': "
                                             "{}, 'packet_duration': 0.003, 'burst_packets': 2, 'concealment': '{}'}}",
                                             loss, repeats ? "repeat" : "silence")),
                         input, result);

        const RandomKey key = DrawContext::keyOf(0, "", 0).with("net").with("losses");
        const double recovers = std::min(0.5, (1 - loss) / loss);
        Audio expected(input.shape());
        double lostPackets = 0;
        bool lost = false;
        for (Frames begin = 0, heard = -1; begin < input.shape().frames; begin += packet) {
            const double chance = begin == 0 ? loss : lost ? 1 - recovers : recovers * loss / (1 - loss);
            lost = key.with(std::uint64_t(begin / packet)).fraction() < chance;
            lostPackets += lost ? 1 : 0;
            heard = !lost ? begin : repeats ? heard : -1;
            for (Frames frame = begin; heard >= 0 && frame < std::min(begin + packet, input.shape().frames); ++frame)
                for (int row = 0; row < 2; ++row)
                    expected.row(row)[frame] = input.row(row)[input.shape().frames - 1 - (heard + frame - begin)];
        }
        QVERIFY(result.audio == expected);
        QCOMPARE(result.number("net", "lost_packets"), lostPackets);
        VERIFY_NEAR(result.timeMap.toOutput(30).value_or(-1), 170, 1e-9);
    }

    void shortNoisesAreSummedAlikeInEverySection_data() {
        QTest::addColumn<std::string>("mode");
        for (const char* mode : {"relative_to_whole_input", "relative", "absolute"})
            QTest::newRow(mode) << std::string(mode);
    }
    void shortNoisesAreSummedAlikeInEverySection() {
        QFETCH(std::string, mode);
        const Audio input = whiteNoise({1, Frames{24} * rate, rate}, 1);
        const Frames frames = input.shape().frames;
        const std::string ticks =
            scattering(m_tick, "'noise_rms': '" + mode + "', 'snr_db': 20, 'absolute_noise_rms_db': -20, " +
                                   "'time_between_sounds': [0, 0.02], 'burst_probability': 0.6, 'fade_in_time': 0, "
                                   "'fade_out_time': 0, 'pause_factor_during_burst': 0.4, "
                                   "'signal_gain_db_during_noise': -20");
        Rendered result;
        renderInSections(chainOf("{'type': 'Reverse'}, " + ticks), input, result);

        Audio clip = input;
        std::reverse(clip.row(0), clip.row(0) + frames);
        const double wholeLevel = rms(clip);
        std::vector<double> noise(frames), gains(frames, 1);
        for (const double seconds : startsIn(result.record.steps[1])) {
            const auto start = Frames(seconds * rate);
            const FrameRange heard = clip.shape().range().within({start, start + m_tick.shape().frames});
            const double reference = mode == "absolute" ? 1 : mode == "relative" ? rms(slice(clip, heard)) : wholeLevel;
            const double gain = 0.1 * reference / rms(slice(m_tick, {heard.begin - start, heard.end - start}));
            for (Frames frame = heard.begin; frame < heard.end; ++frame) {
                noise[frame] += gain * m_tick.row(0)[frame - start];
                gains[frame] = 0.1;
            }
        }
        for (Frames frame = 0; frame < frames; ++frame)
            clip.row(0)[frame] = float(clip.row(0)[frame] * gains[frame] + noise[frame]);
        VERIFY_AT_LEAST(agreementDb(clip, result.audio), 120);
        VERIFY_NEAR(result.timeMap.toOutput(4).value_or(-1), 20, 1e-9);
    }

    void theRecordOfCountlessSoundsStaysShort() {
        constexpr double sounds = 10000;
        const Chain chain = chainOf(scattering(m_tick, "'time_between_sounds': 0, 'burst_probability': 0, "
                                                       "'noise_transform': {'type': 'LowPassFilter', 'cutoff_freq': "
                                                       "[5000, 20000]}"));
        Engine engine(ceiling(gibibyte));
        const Rendered result = render(engine, chain, whiteNoise({1, Frames(sounds) * 160 - 80, rate}, 1));
        QCOMPARE(result.record.steps[0].values.size(), Draw::mostRecorded + 1);
        // The file, the start, two fades, the level and the pause.
        QCOMPARE(result.number("ticks", Draw::leftOutName), 6 * sounds - Draw::mostRecorded);
        QCOMPARE(result.record.warnings.size(), Record::manyWarnings);
        QCOMPARE(result.record.sounds.size(), std::size_t{1});
    }

    void aCheckWithinASectionStillRejects() {
        // Of 3,000 sounds only the first is drawn loud, and its section is gone before the output is made.
        const Audio input = whiteNoise({1, Frames{60} * rate, rate}, 1);
        Chain chain = chainOf(scattering(m_tick, "'time_between_sounds': 0, 'noise_transform': {'type': 'Compose', "
                                                 "'transforms': [{'type': 'Require', 'peak_db': [-200, 0]}]}"));
        std::vector<Step>& held = chain.root.children[0].children[0].children;
        held.insert(held.begin(), makeStep(loudOnceSchema));
        assignIds(chain);
        Engine engine(ceiling(gibibyte));
        timesLowered = 0;
        QVERIFY_THROWS_EXCEPTION(Rejected, render(engine, chain, input));
        VERIFY_BETWEEN(timesLowered, 100, 2000);
    }

    void eachSoundIsAskedAboutOnce() {
        Chain chain = chainOf(scattering(m_tick, "'time_between_sounds': 0.01, 'burst_probability': 0, "
                                                 "'noise_rms': 'absolute', 'fade_in_time': 0, 'fade_out_time': 0"));
        chain.root.children[0].children = {makeStep(askingSchema)};
        assignIds(chain);
        timesLowered = 0;
        const Rendered result = render(cpuEngine(), chain, Audio({1, Frames{6} * rate, rate}));
        const std::vector<double> starts = startsIn(result.record.steps[0]);
        QCOMPARE(timesLowered, int(starts.size()));
        const auto start = Frames(starts[100] * rate);
        QVERIFY(result.audio.row(0)[start + 158] != 0);
        QCOMPARE(result.audio.row(0)[start + 159], 0.0F);
    }

    void manyWindowsGiveTheSameInTiles() {
        Audio input = whiteNoise({2, 2200000, 1000}, 1);
        for (int row = 0; row < 2; ++row)
            std::fill_n(input.row(row), 30000, 0.0F);
        const Chain chain = chainOf("{'type': 'Trim'}, {'type': 'LoudnessNormalization'}");
        Engine small(ceiling(mebibyte));
        const Rendered tiled = render(small, chain, input);
        QVERIFY(tiled.record.tiled);
        VERIFY_BETWEEN(tiled.audio.shape().frames, 2170000, 2172000);
        QVERIFY(tiled.audio == render(cpuEngine(), chain, input).audio);
    }

    void aProgramOverTheLimitIsRefusedBeforeTheJob() {
        const std::string babble = "'type': 'AddBackgroundNoise', 'sounds_path': 'demo:events', 'count': 32";
        const Chain chain = chainOf(
            fmt::format("{{{0}, 'noise_transform': {{{0}, 'noise_transform': {{{0}, 'id': 'third'}}}}}}", babble));
        const std::string refusal = errorOf([&] { cpuEngine().checkJob(chain, [] { return LongestClips(); }); });
        VERIFY_CONTAINS(refusal, "third: the chain needs more than 32768 operations");
    }

    void aCodecOnManyChannelsCountsTowardsTheCeiling() {
        const Chain chain = chainOf("{'type': 'Codec', 'id': 'line', 'codec': 'mulaw'}");
        const Audio input = whiteNoise({64, 2000, 16000}, 1);
        std::size_t offered = 0;
        try {
            Engine small(ceiling(16 * mebibyte));
            small.check(chain, input.shape());
        } catch (const BudgetError& error) {
            VERIFY_CONTAINS(std::string(error.what()), "step \"line\" (Codec)");
            offered = error.diagnostic().shortfall.value_or(Shortfall()).neededBytes;
        }
        VERIFY_BETWEEN(offered, 16 * mebibyte, 256 * mebibyte);
        Engine raised(ceiling(offered));
        const Rendered result = render(raised, chain, input);
        VERIFY_BETWEEN(result.record.peakBytes, 12 * mebibyte,
                       raised.plan(chain, input.shape(), DeviceKind::Cpu).peakBytes);
        QVERIFY(result.audio == render(cpuEngine(), chain, input).audio);
    }

    void theDitheredTailOfAShortNoiseIsNotAmplified() {
        constexpr double ditherStep = 1.0 / 32768;
        Audio sound = whiteNoise({1, Frames{2} * rate, rate}, 1, ditherStep);
        copySamples(whiteNoise({1, 400, rate}, 2).view(), sound.view().part({0, 400}));
        const Chain chain = chainOf(scattering(sound, "'time_between_sounds': 1.5, 'burst_probability': 0"));
        const Audio tone = sine({1, rate, rate}, 440);
        int tails = 0;
        for (std::uint64_t seed = 0; seed < 20; ++seed) {
            const Rendered result = render(cpuEngine(), chain, tone, {.seed = seed});
            const std::vector<double> starts = startsIn(result.record.steps[0]);
            const bool isTail = !starts.empty() && starts.front() < -0.05;
            QCOMPARE(result.warns("not amplified"), isTail);
            if (isTail)
                VERIFY_AT_MOST(peak(difference(result.audio, tone)), 1.01 * ditherStep);
            tails += isTail ? 1 : 0;
        }
        VERIFY_BETWEEN(tails, 3, 17);
    }
};

QTEST_GUILESS_MAIN(GrowthTest)
#include "growth_test.moc"
