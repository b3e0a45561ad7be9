// Every preset runs on the demo audio and never clips, and the three public recipes come out right.
#include "core/audio/audio_file.h"
#include "core/base/places.h"
#include "core/batch/batch.h"
#include "core/chain/chain_file.h"
#include "core/transforms/catalogue.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/render.h"
#include "tests/support/signals.h"
#include "tests/transforms/active_level.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <set>

using namespace sonoloom;
using namespace sonoloom::test;

class PresetsTest : public QObject {
    Q_OBJECT

    const Audio m_speech = speech(16000, 4);

    static Chain preset(const std::string& name) {
        Chain chain = loadChain(catalogue(), resourceFolder() / "presets" / (name + ".json"));
        chain.inputClips = cpuEngine().clipsIn(resourceFolder() / "demo/speech", {});
        return chain;
    }

    Rendered renderPreset(const std::string& name, const ClipIdentity& identity) const {
        return render(cpuEngine(), preset(name), m_speech, identity);
    }

    // Of any output or tap of any preset, but for Whisper's features, which must be those of the audio as it is.
    static double highestPeak(const Audio& input, int draws) {
        double highest = 0;
        for (const auto& file : std::filesystem::directory_iterator(resourceFolder() / "presets")) {
            if (file.path().stem() == "whisper")
                continue;
            Chain chain = preset(file.path().stem());
            chain.features.reset();
            for (int copy = 0; copy < draws; ++copy) {
                const Rendered result =
                    render(cpuEngine(), chain, input, {std::uint64_t(input.shape().frames), "", copy});
                highest = std::max(highest, peak(result.audio));
                for (const auto& [name, tap] : result.taps)
                    highest = std::max(highest, peak(tap));
            }
        }
        return highest;
    }

    static constexpr double largest16Bit = 32767.0 / 32768;

private slots:
    void everyPresetGivesUsableSound() {
        int presets = 0;
        for (const auto& file : std::filesystem::directory_iterator(resourceFolder() / "presets")) {
            Chain chain = preset(file.path().stem());
            chain.features.reset();
            QVERIFY(!chain.name.empty() && !chain.description.empty());
            const Forecast plan = cpuEngine().plan(chain, m_speech.shape(), DeviceKind::Cpu);
            for (int copy = 0; copy < 6; ++copy) {
                const Rendered result = render(cpuEngine(), chain, m_speech, {.copy = copy});
                VERIFY_BETWEEN(decibels(rms(result.audio)), -50, -10);
                VERIFY_AT_MOST(result.record.peakBytes, plan.peakBytes);
            }
            ++presets;
        }
        QCOMPARE(presets, 18);
    }

    void noPresetClips() {
        // Flat tops overshoot in any filter, and sparse clicks pass full scale at a modest RMS level.
        const Audio flatTops = render("{'type': 'Gain', 'gain_db': 20}, {'type': 'Clip'}", speech(16000, 0.6)).audio;
        Audio clicks({1, 9000, 16000});
        clicks.row(0)[1000] = clicks.row(0)[6000] = 1;
        VERIFY_AT_MOST(highestPeak(flatTops, 8), largest16Bit);
        VERIFY_AT_MOST(highestPeak(clicks, 8), largest16Bit);
    }

    void noPresetClipsRealSpeech() {
        if (sharedFolder().empty())
            QSKIP("There are no shared recordings.");
        int files = 0;
        for (const auto& file : std::filesystem::directory_iterator(sharedFolder() / "audio/speech")) {
            if (const Audio input = readAudio(file); input.shape().seconds() < 2) {
                VERIFY_AT_MOST(highestPeak(input, 2), largest16Bit);
                ++files;
            }
        }
        QVERIFY(files > 0);
    }

    void speechPresetsStayOutOfTheHallAndTheChurch() {
        const Audio brief = slice(m_speech, {8000, 9600});
        for (const char* name : {"speech-recognition", "speaker-recognition", "far-field", "noise-suppression",
                                 "video-call", "wake-word"}) {
            std::set<std::string> drawn;
            for (int copy = 0; copy < 24; ++copy)
                for (const std::string& sound : render(cpuEngine(), preset(name), brief, {.copy = copy}).record.sounds)
                    drawn.insert(std::filesystem::path(sound).stem());
            QVERIFY2(drawn.contains("classroom") || drawn.contains("office"), name);
            QVERIFY2(!drawn.contains("hall") && !drawn.contains("church"), name);
        }
    }

    // The direct sound is the first 2.5 ms. The decay is the time that the energy takes from -5 to -25 dB, times three.
    void farFieldIsDistantAndReverberant() {
        Chain room = preset("far-field");
        std::erase_if(room.root.children, [](const Step& step) { return step.schema->type != "OneOf"; });
        Audio click({1, 16000, 16000});
        click.row(0)[0] = 1;
        Interval ratiosDb{qInf(), -qInf()};
        Interval decays{qInf(), -qInf()};
        for (int copy = 0; copy < 40; ++copy) {
            const Rendered result = render(cpuEngine(), room, click, {.copy = copy});
            std::vector<double> toEnd(16001, 0.0);
            for (Frames frame = 15999; frame >= 0; --frame)
                toEnd[frame] = toEnd[frame + 1] + std::pow(result.audio.row(0)[frame], 2);
            const double rest = toEnd[std::llround(result.timeMap.toOutput(0).value_or(0) * 16000) + 40];
            const double ratioDb = 10 * std::log10((toEnd[0] - rest) / rest);
            const auto secondsTo = [&](double levelDb) {
                const double least = toEnd[0] * std::pow(10, levelDb / 10);
                return double(std::ranges::count_if(toEnd, [&](double energy) { return energy > least; })) / 16000;
            };
            const double decay = 3 * (secondsTo(-25) - secondsTo(-5));
            ratiosDb = {std::min(ratiosDb.low, ratioDb), std::max(ratiosDb.high, ratioDb)};
            decays = {std::min(decays.low, decay), std::max(decays.high, decay)};
        }
        qInfo("Direct to reverberant: %.1f to %.1f dB. Decay: %.2f to %.2f s.", ratiosDb.low, ratiosDb.high, decays.low,
              decays.high);
        VERIFY_AT_MOST(ratiosDb.high, 0.5);
        VERIFY_AT_LEAST(decays.low, 0.3);
    }

    void speechFeaturesAreEightyBandsAtAnyInputRate() {
        const Chain chain = loadChain(catalogue(), resourceFolder() / "presets/speech-features.json");
        const Rendered result = render(cpuEngine(), chain, speech(44100, 4));
        QVERIFY((result.audio.shape() == Shape{80, (result.record.output.frames - 400) / 160 + 1, 100}));
        QVERIFY(result.applied("spectimemask") && result.record.warnings.empty());
    }

    void kaldiGivesEveryUtteranceThreeSpeeds() {
        for (const char* key : {"a.wav", "b.wav"}) {
            QCOMPARE(renderPreset("kaldi-speed", {3, key, 0}).audio.shape().frames, 71111);
            QVERIFY(renderPreset("kaldi-speed", {3, key, 1}).audio == m_speech);
            QCOMPARE(renderPreset("kaldi-speed", {3, key, 2}).audio.shape().frames, 58182);
        }
    }

    void speakerRecognitionGivesOneCopyOfEachKind() {
        const std::array kinds{"reverb", "noise", "music", "babble"};
        std::set<double> voices;
        for (std::uint64_t seed = 0; seed < 30; ++seed) {
            for (int copy = 0; copy < 4; ++copy) {
                const Rendered result = renderPreset("speaker-recognition", {seed, "a.wav", copy});
                for (int kind = 0; kind < 4; ++kind)
                    QCOMPARE(result.applied(kinds[kind]), kind == copy);
                if (copy == 3)
                    voices.insert(result.number("babble", "count"));
            }
        }
        QVERIFY(voices == std::set({3.0, 4.0, 5.0, 6.0, 7.0}));
    }

    void dnsClipsFollowTheRecipeAsSaved() {
        const Sandbox folder;
        const BatchJob job{
            .chain = preset("dns"), .input = resourceFolder() / "demo/speech", .outputFolder = folder / "out"};
        QCOMPARE(runBatch(cpuEngine(), job).written, 9);
        int lowered = 0;
        for (const Json& row : rowsOf(folder / "out/manifest.jsonl")) {
            const auto read = [&](const Json& name) { return readAudio(folder / "out" / name.get<std::string>()); };
            const auto drawn = [&](const char* id, const char* name) {
                const Json& steps = row["steps"];
                return (*std::ranges::find(steps, Json(id),
                                           [](const Json& step) { return step["id"]; }))["values"][name]
                    .get<double>();
            };
            const Audio noisy = read(row["output"]);
            const Audio clean = read(row["taps"]["clean"]);
            const Audio noise = read(row["taps"]["noise"]);
            QVERIFY((noisy.shape() == Shape{1, 30 * 16000, 16000}) && row["warnings"].empty());
            QVERIFY(difference(noisy, clean) == noise);
            VERIFY_AT_LEAST(double(activeSamples(clean).size()) / (30 * 16000), 0.6);
            VERIFY_NEAR(activeLevelDb(clean) - activeLevelDb(noise), drawn("noise", "snr_db"), 0.05);

            const double highest = std::max({peak(noisy), peak(clean), peak(noise)});
            const bool isLowered = decibels(rms(noisy)) < drawn("level", "level_db") - 0.001;
            lowered += isLowered ? 1 : 0;
            VERIFY_BETWEEN(highest, isLowered ? 0.9899 : 0, 0.9901);
            VERIFY_BETWEEN(decibels(rms(noisy)), -35, drawn("level", "level_db") + 0.001);

            const Json& sources = row["sources"];
            VERIFY_AT_LEAST(sources.size(), 6);
            for (std::size_t index = 1; index < sources.size(); ++index) {
                const Frames start = std::llround(sources[index]["start"].get<double>() * 16000);
                const Json& before = sources[index - 1];
                QCOMPARE(start -
                             std::llround((before["start"].get<double>() + before["duration"].get<double>()) * 16000),
                         3200);
                QCOMPARE(peak(slice(clean, {start - 3200, start})), 0.0);
            }
        }
        VERIFY_BETWEEN(lowered, 1, 8);

        Audio sparse({1, 30 * 16000, 16000});
        std::copy_n(m_speech.row(0), m_speech.shape().frames, sparse.row(0));
        VERIFY_CONTAINS(errorOf([&] { render(cpuEngine(), job.chain, sparse); }), "active_percent");
    }

    void aPeakCanBeSetForTheOutputTheTapAndTheRestTogether() {
        const Rendered result =
            render("{'type': 'Tap', 'rest': 'rest'}, {'type': 'Clip', 'a_min': 0.01, 'a_max': 0.02}, "
                   "{'type': 'Normalize', 'level_db': -6, 'with_taps': true}",
                   sine({1, 8000, 8000}, 100));
        // Where the sine is lowest, the clipped output lies above it by more than its own peak.
        VERIFY_NEAR(decibels(peak(result.taps.at("rest"))), -6, 1e-4);
        VERIFY_AT_MOST(decibels(peak(result.taps.at("clean"))), -6.05);
    }

    void noiseSuppressionKeepsTheNoiseExact() {
        for (int copy = 0; copy < 8; ++copy) {
            const Rendered result = renderPreset("noise-suppression", {.copy = copy});
            const Audio& target = result.taps.at("clean");
            VERIFY_BETWEEN(decibels(rms(target)), -35, -15);
            VERIFY_NEAR(decibels(rms(target) / rms(difference(result.audio, target))),
                        result.number("addbackgroundnoise", "snr_db"), 0.001);
            const auto& room = std::get<std::string>(result.drawn("applyimpulseresponse", "ir_file_path"));
            const std::string atTargetLevel = QString("{'type': 'Normalize', 'measure': 'rms', 'level_db': %1}")
                                                  .arg(decibels(rms(target)), 0, 'g', 12)
                                                  .toStdString();
            VERIFY_AT_LEAST(agreementDb(render(fmt::format("{{'type': 'ApplyImpulseResponse', 'ir_path': '{}'}}, {}",
                                                           room, atTargetLevel),
                                               m_speech, {.copy = copy})
                                            .audio,
                                        target),
                            110);
        }
    }
};

QTEST_GUILESS_MAIN(PresetsTest)
#include "presets_test.moc"
