// Inputs that a step could spoil unnoticed: it either gets the level right or warns.
#include "core/audio/audio_file.h"
#include "core/audio/audio_writer.h"
#include "core/audio/excerpt.h"
#include "core/transforms/catalogue.h"
#include "tests/support/checks.h"
#include "tests/support/render.h"
#include "tests/support/signals.h"

#include <QTemporaryDir>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <numbers>
#include <numeric>
#include <span>
#include <string>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

const Audio shortTone = sine({1, speechRate, speechRate}, 440);

// Silence as a 16-bit file with triangular dither holds it.
Audio dither(const Shape& shape) {
    Audio audio = difference(whiteNoise(shape, 1), whiteNoise(shape, 2));
    for (float& sample : std::span(audio.row(0), std::size_t(shape.rows * shape.frames)))
        sample = std::round(sample) / 32768;
    return audio;
}

Audio plus(Audio audio, float offset) {
    for (float& sample : std::span(audio.row(0), std::size_t(audio.shape().rows * audio.shape().frames)))
        sample += offset;
    return audio;
}

// The second channel is the first times `gain`.
Audio stereo(const Audio& mono, float gain) {
    Audio audio({2, mono.shape().frames, mono.shape().rate});
    for (Frames frame = 0; frame < mono.shape().frames; ++frame) {
        audio.row(0)[frame] = mono.row(0)[frame];
        audio.row(1)[frame] = gain * mono.row(0)[frame];
    }
    return audio;
}

Audio spike(const Shape& shape, Frames frame, float height = 1) {
    Audio audio(shape);
    audio.row(0)[frame] = height;
    return audio;
}

double largestStep(const Audio& audio) {
    const Frames frames = audio.shape().frames;
    return peak(difference(slice(audio, {1, frames}), slice(audio, {0, frames - 1})));
}

// The sound takes half a second.
const std::string farRoom = "{'type': 'RoomSimulator', 'size_x': 20, 'size_y': 200, 'size_z': 20, 'source_y': 1, "
                            "'mic_distance': 171.5, 'mic_azimuth': 0, 'mic_elevation': 0, 'absorption_value': 0.9";

} // namespace

class LevelChecksTest : public QObject {
    Q_OBJECT

    QTemporaryDir m_folder;

    std::string saved(const std::string& name, const Audio& audio) const {
        std::string path = m_folder.path().toStdString() + "/" + name;
        writeAudio(path, audio);
        return path;
    }

    std::string noiseStep(const Audio& noise, const std::string& settings = "") {
        return fmt::format("{{'type': 'AddBackgroundNoise', 'snr_db': 10, 'sounds_path': '{}'{}}}",
                           saved(fmt::format("{}.wav", ++m_files), noise), settings);
    }

    std::string responseStep(const Audio& response, const std::string& settings) {
        return fmt::format("{{'type': 'ApplyImpulseResponse', 'ir_path': '{}', {}}}",
                           saved(fmt::format("{}.wav", ++m_files), response), settings);
    }

    int m_files = 0;

private slots:
    void aNoiseThatIsDitherIsNotAmplified() {
        const Audio hiss = dither(shortTone.shape());
        const Rendered result = render(noiseStep(hiss), shortTone);
        VERIFY_NEAR(decibels(rms(difference(result.audio, shortTone)) / rms(hiss)), 0, 0.01);
        QVERIFY(result.warns("not amplified"));

        const Rendered quiet = render(noiseStep(whiteNoise(shortTone.shape(), 1, 2e-4)), shortTone);
        VERIFY_NEAR(snrDb(shortTone, quiet.audio), 10, 0.001);
        QVERIFY(quiet.record.warnings.empty());
    }

    void normalizeRaisesAFaintClipWithAWarningButNeverRoundingError() {
        for (const char* step :
             {"{'type': 'Normalize'}", "{'type': 'Normalize', 'measure': 'rms', 'level_db': -3.0103}"}) {
            for (const double amplitude : {1e-4, 1e-5}) {
                const Rendered result = render(step, sine(shortTone.shape(), 440, amplitude));
                VERIFY_NEAR(peak(result.audio), 1, 1e-3);
                QCOMPARE(result.warns("as faint as dither"), amplitude < 1e-4);
            }
            const Audio residue = sine(shortTone.shape(), 440, 5e-7);
            QVERIFY(render(step, residue).audio == residue);
        }
    }

    void aResponseLeavesDitherAlone() {
        const Audio hiss = dither(shortTone.shape());
        const std::string step = responseStep(spike({1, 50, speechRate}, 0), "'level': 'peak'");
        const Rendered result = render(step, hiss);
        VERIFY_AT_LEAST(agreementDb(hiss, result.audio), 120);
        QVERIFY(result.warns("not amplified"));
        const Rendered quiet = render(step, sine(shortTone.shape(), 440, 1e-4));
        VERIFY_AT_LEAST(peak(quiet.audio), 0.14);
        QVERIFY(quiet.record.warnings.empty());
        // A response may be saved at any level.
        const Audio faint = spike({1, 50, speechRate}, 0, 1e-6F);
        VERIFY_NEAR(peak(render(responseStep(faint, "'level': 'peak'"), shortTone).audio), 0.5, 1e-6);
        VERIFY_AT_LEAST(agreementDb(shortTone, render(responseStep(faint, "'level': 'rms'"), shortTone).audio), 120);
    }

    void aKeptTailDoesNotCountInTheLevel() {
        const Audio input = whiteNoise({2, speechRate / 2, speechRate}, 1);
        for (const std::string& step :
             {std::string("{'type': 'RoomSimulator'}"), farRoom + "}",
              std::string("{'type': 'ApplyImpulseResponse', 'ir_path': 'demo:rooms/church.flac', "
                          "'leave_length_unchanged': false}"),
              responseStep(spike({1, speechRate, speechRate}, 9000),
                           "'align': false, 'leave_length_unchanged': false")}) {
            const Rendered result = render(step, input);
            const Frames delay = std::llround(result.timeMap.toOutput(0).value_or(-1) * speechRate);
            VERIFY_AT_LEAST(result.audio.shape().frames, 1.2 * speechRate / 2);
            VERIFY_NEAR(decibels(rms(slice(result.audio, {delay, delay + speechRate / 2})) / rms(input)), 0, 0.01);
            QVERIFY(result.record.warnings.empty());
        }
    }

    void soundThatArrivesAfterTheClipIsNotAmplified() {
        const Audio brief = slice(shortTone, {0, speechRate / 4});
        const Audio late = spike({1, speechRate, speechRate}, speechRate / 2);
        for (const std::string& step :
             {farRoom + ", 'leave_length_unchanged': true}",
              farRoom + ", 'leave_length_unchanged': true, 'level': 'none'}", responseStep(late, "'align': false"),
              responseStep(late, "'align': false, 'level': 'peak'")}) {
            const Rendered result = render(step + ", {'type': 'Normalize'}", brief);
            VERIFY_AT_MOST(peak(result.audio), 1e-6);
            QVERIFY(result.warns("arrives after the clip's end"));
        }

        // Only the hiss before the tone is in time.
        Audio input = dither(shortTone.shape());
        std::copy_n(shortTone.row(0), speechRate / 4, input.row(0) + 3 * speechRate / 4);
        const Rendered result = render(responseStep(late, "'align': false"), input);
        VERIFY_AT_MOST(peak(result.audio), 1.1 / 32768);
        QVERIFY(result.warns("not amplified"));
    }

    void aResponseHasTheSameGainAtAnyRate() {
        for (const int saved : {8000, 16000, 44100, 48000}) {
            const Audio response = spike({1, saved / 4, saved}, saved / 100);
            for (const char* wet : {"1", "0.5"}) {
                const Audio output =
                    render(responseStep(response, std::string("'level': 'none', 'wet': ") + wet), shortTone).audio;
                VERIFY_NEAR(decibels(amplitudeAt(output, 440) / 0.5), 0, 0.01);
            }
        }
    }

    void aTrimmedResponseAtALowerRateIsReported() {
        const Rendered trimmed = render(responseStep(spike({1, 800, 8000}, 0), "'level': 'none'"), shortTone);
        VERIFY_BETWEEN(decibels(amplitudeAt(trimmed.audio, 440) / 0.5), -4, -1);
        QVERIFY(trimmed.warns("begins with its direct sound"));
        QVERIFY(render(responseStep(spike({1, 800, 8000}, 4), "'level': 'none'"), shortTone).record.warnings.empty());
    }

    void aMicrophoneAtTheSourceIsReported() {
        const std::string room = "{'type': 'RoomSimulator', 'source_x': 2, 'source_y': 2, 'mic_distance': ";
        const Rendered result = render(room + "0, 'level': 'none'}", shortTone);
        VERIFY_NEAR(decibels(peak(result.audio) / 0.5), 40, 1);
        QVERIFY(result.warns("gains 20 to 40 dB"));
        QVERIFY(render(room + "0}", shortTone).record.warnings.empty());
        QVERIFY(render(room + "0.1, 'level': 'none'}", shortTone).record.warnings.empty());
    }

    void aRoomThatAmplifiesAnOffsetIsReported() {
        const std::string room = "{'type': 'RoomSimulator', 'max_order': 12, 'absorption_value': 0.15, "
                                 "'mic_distance': 2, 'leave_length_unchanged': true}";
        const Audio input = whiteNoise(shortTone.shape(), 1);
        const Rendered result = render(room, plus(input, 0.03F));
        const double offset = std::accumulate(result.audio.row(0), result.audio.row(0) + speechRate, 0.0) / speechRate;
        VERIFY_AT_LEAST(offset / rms(result.audio), 0.5);
        QVERIFY(result.warns("DC offset"));
        QVERIFY(render(room, input).record.warnings.empty());
    }

    void channelsThatCancelAreReported() {
        for (const std::string step : {"{'type': 'ToMono'}", "{'type': 'Codec', 'bitrate': 12}"}) {
            const Rendered result = render(step, stereo(shortTone, -0.95F));
            VERIFY_AT_MOST(decibels(rms(result.audio) / rms(shortTone)), -20);
            QVERIFY(result.warns("cancel"));
            QVERIFY(render(step, stereo(shortTone, -0.5F)).record.warnings.empty());
            QVERIFY(!render(step, Audio({2, speechRate, speechRate})).warns("cancel"));
        }
        Chain features;
        features.features = makeStep(*catalogue().features.front());
        assignIds(features);
        QVERIFY(render(cpuEngine(), features, stereo(shortTone, -0.95F)).warns("cancel"));
        const Audio noise = slice(whiteNoise(shortTone.shape(), 1), {-3000, speechRate});
        QVERIFY(render(noiseStep(stereo(noise, -0.95F)), shortTone).warns("cancel"));
        QVERIFY(render(noiseStep(stereo(noise, -0.5F)), shortTone).record.warnings.empty());
        const std::string response = responseStep(stereo(spike({1, 50, speechRate}, 0), -0.95F), "'level': 'none'");
        QVERIFY(render(response, shortTone).warns("cancel"));
        QVERIFY(render(response, stereo(shortTone, 1)).record.warnings.empty());
    }

    void anOffsetThatBendsTheSnrIsReported() {
        // Its RMS level is 0.01, so an offset of 0.004 adds 0.64 dB and one of 0.003 adds 0.37 dB.
        const Audio noise = whiteNoise(shortTone.shape(), 1, 0.01732);
        const std::string highPass = "{'type': 'HighPassFilter', 'cutoff_freq': 100}";
        const std::string withGain = ", 'noise_transform': {'type': 'Gain'}";
        for (const std::string& settings : {std::string(), withGain}) {
            QVERIFY(render(noiseStep(plus(noise, 0.004F), settings), shortTone).warns("DC offset"));
            QVERIFY(render(noiseStep(plus(noise, 0.003F), settings), shortTone).record.warnings.empty());
        }
        QVERIFY(render(noiseStep(plus(noise, 0.05F), ", 'noise_transform': " + highPass), shortTone)
                    .record.warnings.empty());
        QVERIFY(render("{'type': 'AddShortNoises', 'time_between_sounds': 0, 'sounds_path': '" +
                           saved("offset.wav", plus(noise, 0.05F)) + "'}",
                       shortTone)
                    .warns("DC offset"));

        for (const std::string& step :
             {noiseStep(noise), std::string("{'type': 'AddGaussianSNR'}"), std::string("{'type': 'AddColorNoise'}")}) {
            QVERIFY(render(step, plus(noise, 0.004F)).warns("the clip has a DC offset"));
            QVERIFY(render(step, plus(noise, 0.003F)).record.warnings.empty());
            QVERIFY(render(fmt::format("{}, {}", highPass, step), plus(noise, 0.05F)).record.warnings.empty());
        }
    }

    void aLoopWithAFadeDoesNotClick() {
        // It ends on a crest.
        const Audio hum = sine({1, 8080, speechRate}, 50);
        const Audio input = sine({1, 3 * speechRate, speechRate}, 300, 0.2);
        for (const std::string transform : {"", ", 'noise_transform': {'type': 'Gain'}"}) {
            const Audio cut = difference(render(noiseStep(hum, transform), input).audio, input);
            const Audio output = render(noiseStep(hum, transform + ", 'loop_fade': 0.05"), input).audio;
            const Audio faded = difference(output, input);
            const double smoothStep = peak(cut) * 2 * std::numbers::pi * 50 / speechRate;
            VERIFY_AT_LEAST(largestStep(cut), 40 * smoothStep);
            VERIFY_AT_MOST(largestStep(faded), 1.5 * smoothStep);
            VERIFY_NEAR(snrDb(input, output), 10, 0.001);
        }
    }

    void aFadeKeepsTheStartAndTheLevelOfANoise() {
        const Audio noise = whiteNoise({1, 4000, speechRate}, 1);
        const Audio added = difference(render(noiseStep(noise, ", 'loop_fade': 0.1"), shortTone).audio, shortTone);
        const double level = rms(added);
        const auto gain = double(added.row(0)[0]) / noise.row(0)[0];
        for (const Frames frame : {1, 1599, 1600, 2399})
            VERIFY_NEAR(added.row(0)[frame], gain * noise.row(0)[frame], 1e-6);
        VERIFY_AT_LEAST(agreementDb(slice(added, {1600, 4000}), slice(added, {4000, 6400})), 100);
        VERIFY_NEAR(decibels(rms(slice(added, {2800, 3600})) / level), 0, 0.5);

        // No fade is longer than half of the noise, and a noise that needs no loop has none.
        for (const Frames frames : {1, 2, 3, 100})
            VERIFY_NEAR(
                snrDb(shortTone, render(noiseStep(slice(noise, {0, frames}), ", 'loop_fade': 1"), shortTone).audio), 10,
                0.001);
        const Audio whole = whiteNoise(shortTone.shape(), 1);
        QVERIFY(render(noiseStep(whole, ", 'loop_fade': 0.1"), shortTone).audio ==
                render(noiseStep(whole), shortTone).audio);
    }

    void aFadedLoopIsTheSameInTilesAndWithinItsForecast() {
        const Audio input = sine({1, 40 * speechRate, speechRate}, 440);
        for (const Frames frames : {701, 30001, 132000, 139000, 300000})
            saved(fmt::format("loops/{}.wav", frames), whiteNoise({1, frames, speechRate}, 1));
        Engine small({.device = "cpu", .threads = 1, .memoryBytes = 5 * mebibyte});
        for (const std::string transform : {"", ", 'noise_transform': {'type': 'Gain'}"}) {
            const Chain chain = chainOf("{'type': 'AddBackgroundNoise', 'loop_fade': 0.5, 'sounds_path': '" +
                                        m_folder.filePath("loops").toStdString() + "'" + transform + "}");
            const Forecast inTiles = small.plan(chain, input.shape(), DeviceKind::Cpu);
            const Forecast whole = cpuEngine().plan(chain, input.shape(), DeviceKind::Cpu);
            for (int copy = 0; copy < 10; ++copy) {
                const Rendered tiled = render(small, chain, input, {.copy = copy});
                const Rendered reference = render(cpuEngine(), chain, input, {.copy = copy});
                QVERIFY(tiled.record.tiled && tiled.audio == reference.audio);
                VERIFY_AT_MOST(tiled.record.peakBytes, inTiles.peakBytes);
                VERIFY_AT_MOST(tiled.record.scratchDiskBytes, inTiles.scratchDiskBytes);
                VERIFY_AT_MOST(reference.record.peakBytes, whole.peakBytes);
            }
        }
    }

    void distinctNoisesAreNeverTheSameFileOrTheClip() {
        // Each file is a tone of its own, so the output shows how often it was added.
        const auto hertzOf = [](int file) { return 500.0 * (file + 1); };
        for (int file = 0; file < 4; ++file)
            saved(fmt::format("voices/{}.wav", file), sine(shortTone.shape(), hertzOf(file)));
        const std::filesystem::path voices = m_folder.filePath("voices").toStdString();
        std::filesystem::create_symlink(voices / "1.wav", voices / "link.wav");
        const std::shared_ptr<AudioFile> file = openAudio(voices / "0.wav");
        for (const int count : {2, 3, 7}) {
            const Chain chain = chainOf(fmt::format(
                "{{'type': 'AddBackgroundNoise', 'distinct': true, 'snr_db': 0, 'count': {}, 'sounds_path': '{}'}}",
                count, voices.string()));
            std::array<int, 4> drawn{};
            for (int copy = 0; copy < 12; ++copy) {
                MemorySink sink;
                const Clip clip{
                    .identity = {.copy = copy}, .sources = {{excerptOf(file, {0, speechRate / 2}, {})}}, .sink = &sink};
                const Record record = cpuEngine().run(chain, clip).record;
                int heard = 0;
                for (int voice = 0; voice < 4; ++voice) {
                    const double amplitude = amplitudeAt(sink.audio, hertzOf(voice));
                    const bool isThere = voice == 0 || amplitude > 0.25;
                    VERIFY_NEAR(amplitude, isThere ? 0.5 : 0, 1e-3);
                    heard += isThere ? 1 : 0;
                    drawn[voice] += isThere ? 1 : 0;
                }
                QCOMPARE(heard, 1 + std::min(count, 3));
                QCOMPARE(record.warnings.empty(), count <= 3);
            }
            VERIFY_AT_LEAST(std::ranges::min(drawn), 1);
        }
    }
};

QTEST_GUILESS_MAIN(LevelChecksTest)
#include "level_checks_test.moc"
