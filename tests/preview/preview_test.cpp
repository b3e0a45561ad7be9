// What the window measures, draws and plays, against closed forms and whole runs.
#include "core/chain/chain_file.h"
#include "core/preview/monitor.h"
#include "core/preview/picture.h"
#include "core/preview/preview_cache.h"
#include "core/time/labels.h"
#include "core/transforms/catalogue.h"
#include "tests/support/render.h"
#include "tests/support/signals.h"

#include <QTest>
#include <fmt/core.h>

#include <cmath>
#include <set>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

SharedAudio share(Audio audio) {
    return std::make_shared<Audio>(std::move(audio));
}

Audio constant(float value) {
    Audio audio({1, 48000, 48000});
    std::fill_n(audio.row(0), 48000, value);
    return audio;
}

// The left channel of the monitor's next frames.
std::vector<float> listen(Monitor& monitor, Frames frames) {
    std::vector<float> left;
    for (std::array<float, 200> block{}; Frames(left.size()) < frames;) {
        monitor.fill(block.data(), 100);
        for (std::size_t index = 0; index < block.size(); index += 2)
            left.push_back(block[index]);
    }
    return left;
}

// Silence with one click, which counts what is read.
class LongSource final : public SampleSource {
public:
    explicit LongSource(Frames frames) : m_frames(frames) {}

    Shape shape() const override { return {1, m_frames, 48000}; }
    bool seeksExactly() const override { return true; }
    void read(const View& target) override {
        framesRead += target.range.size();
        std::fill_n(target.row(0), target.range.size(), 0.0F);
        if (target.range.holds(clickFrame))
            *target.at(0, clickFrame) = 0.75F;
    }

    static constexpr Frames clickFrame = 1'234'567;
    Frames framesRead = 0;

private:
    Frames m_frames;
};

} // namespace

class PreviewTest : public QObject {
    Q_OBJECT
private slots:
    void loudnessMeetsTheStandardsFigures() {
        // BS.1770: a full-scale 997 Hz sine in one channel reads -3.01 LUFS. EBU Tech 3341 allows 0.1 LU.
        for (const int rate : {16000, 44100, 48000})
            QVERIFY(std::abs(measureLevels(sine({1, 3 * rate, rate}, 997, 1)).loudnessLufs + 3.01) < 0.1);
        Audio gated({2, 60 * 48000, 48000});
        copySamples(sine({2, 20 * 48000, 48000}, 1000, std::pow(10, -23.0 / 20)).view(),
                    gated.view().part({0, 20 * 48000}));
        QVERIFY(std::abs(measureLevels(gated).loudnessLufs + 23) < 0.1);
        QCOMPARE(measureLevels(Audio({1, 100, 8000})).loudnessLufs, silenceDb);
        QCOMPARE(measureLevels(constant(-1.5F)).clippedSamples, 48000);
        QCOMPARE(measureLevels(constant(1)).clippedSamples, 0);
    }

    void aToneLiesAtItsFrequencyAndLevelOnEveryAxis() {
        MemorySource tone(share(sine({2, 16000, 16000}, 1000, 0.1)));
        using Scale = FrequencyAxis::Scale;
        for (const auto& [scale, height] :
             {std::pair{Scale::Linear, 0.125}, {Scale::Log, 0.6277}, {Scale::Mel, 0.3521}}) {
            const Picture picture = pictureOf(tone, nullptr, {{0, 16000}, 9, 100, {scale, 8000}});
            std::vector<int> middle;
            for (std::size_t row = 100; row-- > 0;)
                middle.push_back(picture.levels[row * 9 + 4]);
            const auto strongest = std::ranges::max_element(middle);
            QCOMPARE(strongest - middle.begin(), int(100 * height));
            QVERIFY(std::abs(*strongest - 255 * (1 + 20 / spectrogramFloorDb)) <= 1.5);
            QVERIFY(std::abs(picture.waveform[4].high - 0.1) < 1e-3 &&
                    std::abs(picture.waveform[4].rms - 0.0707) < 1e-3);
        }
    }

    void aLongPictureCostsItsPixelsAndMissesNoClickOnceScanned() {
        LongSource days(Frames{1} << 34);
        const Peaks unscanned(days.shape());
        pictureOf(days, &unscanned, {days.shape().range(), 100, 10});
        QVERIFY(days.framesRead <= 100 * 2048);

        LongSource minute(3'000'000);
        Peaks peaks(minute.shape());
        peaks.scan(minute, {}, [](double) {});
        const Picture picture = pictureOf(minute, &peaks, {minute.shape().range(), 100, 0});
        for (Frames column = 0; column < 100; ++column)
            QCOMPARE(picture.waveform[std::size_t(column)].high,
                     column == LongSource::clickFrame / 30000 ? 0.75F : 0.0F);
    }

    void peaksKeepTheChannelsApart() {
        Audio stereo({2, 40960, 8000});
        std::fill_n(stereo.row(0), 40960, 0.75F);
        std::fill_n(stereo.row(1), 40960, -0.25F);
        MemorySource source(share(stereo));
        Peaks peaks(source.shape());
        peaks.scan(source, {}, [](double) {});
        const auto extentOf = [&](int channel) {
            return pictureOf(source, &peaks, {.range = {0, 40960}, .columns = 2, .channel = channel}).waveform[1];
        };
        QVERIFY(extentOf(0).low == 0.75F && extentOf(1).high == -0.25F && extentOf(1).rms == 0.25F);
        QVERIFY(extentOf(-1).low == -0.25F && extentOf(-1).high == 0.75F);
        QCOMPARE(extentOf(-1).rms, std::sqrt(0.3125F));
    }

    void theMonitorFadesLimitsAndLoops() {
        Monitor monitor({{{share(constant(0.5F)), share(constant(-0.5F))}}}, {Side::Upper});
        QCOMPARE(listen(monitor, 100).front(), 0.5F);
        monitor.setSide(Side::Lower);
        const std::vector<float> fade = listen(monitor, 1000);
        QCOMPARE(fade.back(), -0.5F);
        for (std::size_t index = 1; index < fade.size(); ++index)
            QVERIFY(std::abs(fade[index] - fade[index - 1]) < 0.003);

        monitor.setTracks({{{share(constant(0.5F)), share(constant(100))}}});
        monitor.setLooping(true);
        QVERIFY(std::ranges::max(listen(monitor, 100'000)) <= 1);
        QVERIFY(monitor.playing());
        QCOMPARE(monitor.place().seconds, (101'100 - 96'000) / 48000.0);
        monitor.pause();
        QCOMPARE(listen(monitor, 48000).back(), 0.0F);
        QVERIFY(!monitor.resume());

        QCOMPARE(monitorGainDb({-30}, {-20}, true), -10);
        QCOMPARE(monitorGainDb({-30}, {-20}, false), 0);
        QCOMPARE(monitorGainDb({-30}, {6}, false), -20);
    }

    void momentsFollowCutsAndReversals() {
        const TimeMap cropped{{{2, 6, 0, 2}}};
        TimeMap both;
        both.compose(cropped, {{{2, 0, 0, 2}}});
        QCOMPARE(sameMoment(both, 3, Side::Upper, Side::Lower), 1.5);
        QCOMPARE(sameMoment(both, 0.5, Side::Lower, Side::Upper), 5);
        QCOMPARE(sameMoment(cropped, 9, Side::Upper, Side::Lower), 2);
        QCOMPARE(sameSpan(both, {0, 3}).low, 1.5);
        QCOMPARE(sameSpan(both, {0, 3}).high, 2);
    }

    void aTimeMapKeepsItsSourcesApart() {
        TimeMap map;
        map.compose({{{0, 2, 0, 2, 0}, {5, 7, 1, 3, 1}}}, {{{0, 3, 0, 6}}});
        QCOMPARE(map.toOutput(1.5), 3.0);
        QCOMPARE(map.toOutput(5.5, 1), 3.0);
        QCOMPARE(map.toInput(3, 1), 5.5);
        QVERIFY(!map.toOutput(5.5) && !map.toInput(5));
        QCOMPARE(sameMoment(map, 5, Side::Lower, Side::Upper), 2);
        QCOMPARE(sameSpan(map, {0, 9}).high, 4);
        LabelCounts counts;
        QVERIFY(moveSpan(map, {5, 6}, counts).empty());
        QCOMPARE(moveSpan(map, {5, 6}, counts, 1).at(0).end, 4);
    }

    void composingFindsALongSegmentUnderShortOnes() {
        TimeMap map;
        map.compose({{{0, 10, 0, 10}, {20, 21, 1, 2}, {30, 31, 2, 3}}}, {{{5, 6, 0, 1}}});
        QCOMPARE(map.segments.size(), 1);
        QCOMPARE(map.toInput(0.5), 5.5);
    }

    void aTimeMapSaysWhenItIsTruncated() {
        // Plays the first `seconds` so many times over.
        const auto repeating = [](double seconds, int count) {
            TimeMap map;
            for (int index = 0; index < count; ++index)
                map.segments.push_back({0, seconds, index * seconds, (index + 1) * seconds});
            return map;
        };
        for (const int count : {100, 101}) {
            TimeMap map;
            map.compose(repeating(1, 1000), repeating(1000, count));
            QCOMPARE(map.segments.size(), TimeMap::mostSegments);
            TimeMap cropped;
            cropped.compose(map, {{{0, 1, 0, 1}}});
            QCOMPARE(cropped.truncated, count > 100);
        }
    }

    // Each gain is a different power of two, so the output's level says which of them ran.
    void stoppingAfterAStepFollowsTheDrawnOrder() {
        const std::map<std::string, double> gains{{"a", 2}, {"b", 4}, {"c", 16}, {"d", 256}};
        const auto gain = [&](const std::string& id) {
            return fmt::format("{{'type': 'Gain', 'id': '{}', 'gain_db': {}}}", id, decibels(gains.at(id)));
        };
        Chain whole = chainOf(gain("a") + ", {'type': 'Compose', 'id': 'group', 'shuffle': true, 'transforms': [" +
                              gain("b") + ", " + gain("c") + "]}, " + gain("d"));
        whole.root.setting("shuffle") = Setting::fixed(true);
        // A tap after each gain hears the whole chain's output at that point.
        Chain tapped = whole;
        for (const auto& [id, factor] : gains) {
            Step& step = *findStep(tapped, id);
            Step tap =
                chainOf(fmt::format("{{'type': 'Tap', 'id': 'tap-{0}', 'name': '{0}', 'follow_level': false}}", id))
                    .root.children[0];
            Step inner = std::exchange(step, makeStep(*whole.root.schema));
            step.id = std::exchange(inner.id, "gain-" + id);
            step.children = {inner, tap};
        }
        const SharedAudio input = share(constant(1));
        PreviewCache cache;
        std::set<long> levels;
        for (std::int64_t copy = 0; copy < 20; ++copy) {
            const ClipIdentity identity{.seed = 3, .key = "clip", .copy = copy};
            for (const auto& [id, heard] : render(cpuEngine(), tapped, *input, identity).taps) {
                Chain stopped = whole;
                stopAfter(stopped, id, identity);
                QVERIFY(*cache.render(cpuEngine(), stopped, input, identity, {}).output.audio == heard);
                const double added = peak(*renderDifference(cpuEngine(), whole, id, input, identity, {}).audio);
                QVERIFY(std::abs(added / peak(heard) - (1 - 1 / gains.at(id))) < 1e-5);
                levels.insert(std::lround(std::log2(peak(heard))));
            }
        }
        QVERIFY(levels.size() > 10);
    }

    void aCachedPrefixGivesTheWholeRunsSamplesForEveryTransform() {
        Engine engine({.device = "cpu"});
        const SharedAudio input = share(whiteNoise({2, 12000, 16000}, 3, 0.2));
        for (const Schema* schema : catalogue().transforms) {
            Chain chain = parseChain(
                catalogue(),
                R"({"sonoloom": 1, "transforms": [{"type": "TimeStretch"}, {"type": "PitchShift"}, {"type": "Gain"}]})");
            Step& step = *chain.root.children.insert(chain.root.children.begin() + 1, makeStep(*schema));
            for (const Parameter* parameter : schema->parameters) {
                if (parameter->kind == Parameter::Kind::Paths)
                    step.setting(parameter->name) = Setting::fixed(std::string(parameter->demoPath));
            }
            assignIds(chain);
            PreviewCache cache;
            cache.render(engine, chain, input, {}, {});
            for (const std::size_t edited : {1, 2, 3}) {
                chain.root.children[edited].p = 0.999;
                const PreviewCache::Result partial = cache.render(engine, chain, input, {}, {});
                const RenderedClip whole = renderClip(engine, chain, input, {});
                // No prefix ends before a step that takes partners.
                QCOMPARE(partial.skippedSteps, edited == 1 && schema->clipsParameter() != nullptr ? 0 : edited);
                QVERIFY2(*partial.output.audio == *whole.audio, schema->type.data());
                QCOMPARE(partial.output.record.sources.size(), whole.record.sources.size());
                for (std::size_t index = 0; index < whole.record.steps.size(); ++index)
                    QVERIFY(partial.output.record.steps[index].values == whole.record.steps[index].values);
            }
        }
    }

    void cachedPrefixesStayWithinAnEighthOfTheBudget() {
        Engine engine({.device = "cpu", .threads = 1, .memoryBytes = 16 * mebibyte});
        const SharedAudio input = share(whiteNoise({1, 200'000, 16000}, 3));
        Chain chain;
        chain.root.children.assign(6, makeStep(*catalogue().find("Gain")));
        assignIds(chain);
        PreviewCache cache;
        for (Step& step : chain.root.children) {
            step.p = 0.999;
            cache.render(engine, chain, input, {}, {});
        }
        QCOMPARE(cache.cachedBytes(), 2 * bytesOf(input->shape()));
    }
};

QTEST_APPLESS_MAIN(PreviewTest)
#include "preview_test.moc"
