// What the noise and impulse-response transforms do to sound.
#include "core/audio/audio_writer.h"
#include "core/base/atomic_file.h"
#include "tests/support/checks.h"
#include "tests/support/render.h"
#include "tests/support/signals.h"

#include <QTemporaryDir>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

const Audio longTone = sine({1, 4 * speechRate, speechRate}, 440);

// The mean power per bin in the third of an octave around `hertz`, in dB.
double densityDb(const Audio& noise, double hertz) {
    constexpr Frames size = 8192;
    double power = 0;
    double bins = 0;
    for (Frames begin = 0; begin + size <= noise.shape().frames; begin += size) {
        std::vector<std::complex<double>> samples(size);
        for (Frames index = 0; index < size; ++index)
            samples[index] = noise.row(0)[begin + index] * std::pow(std::sin(M_PI * double(index) / size), 4);
        const auto spectrum = fourier(samples);
        for (auto bin = Frames(hertz / 1.12 * size / speechRate) + 1; double(bin) < hertz * 1.12 * size / speechRate;
             ++bin, ++bins)
            power += std::norm(spectrum[bin]);
    }
    return 10 * std::log10(power / bins);
}

} // namespace

class NoiseAndRoomsTest : public QObject {
    Q_OBJECT

    QTemporaryDir m_folder;

    std::string saved(const char* name, const Audio& audio) const {
        std::string path = m_folder.filePath(name).toStdString();
        writeAudio(path, audio);
        return path;
    }

    std::string spikeAt100(const std::string& settings) const {
        Audio spike({1, 300, speechRate});
        spike.row(0)[100] = 0.25;
        return "{'type': 'ApplyImpulseResponse', 'ir_path': '" + saved("spike.wav", spike) + "'" + settings + "}";
    }

private slots:
    void gaussianNoiseIsNormalWhiteAndIndependent() {
        const Audio noise =
            render("{'type': 'AddGaussianNoise', 'amplitude': 0.01}", Audio({2, 200000, speechRate})).audio;
        double fourth = 0;
        double neighbours = 0;
        double channels = 0;
        for (Frames frame = 1; frame < 200000; ++frame) {
            const double x = noise.row(0)[frame] / 0.01;
            fourth += std::pow(x, 4) / 200000;
            neighbours += x * noise.row(0)[frame - 1] / 0.01 / 200000;
            channels += x * noise.row(1)[frame] / 0.01 / 200000;
        }
        VERIFY_NEAR(rms(noise), 0.01, 5e-5);
        VERIFY_NEAR(fourth, 3, 0.1);
        VERIFY_NEAR(neighbours, 0, 0.01);
        VERIFY_NEAR(channels, 0, 0.01);
    }

    void theSnrIsTheOneAskedFor() {
        const std::string brief = saved("brief.wav", slice(whiteNoise({1, 9000, 44100}, 1), {0, 110000}));
        for (const std::string& type :
             {std::string("'AddGaussianSNR'"), std::string("'AddColorNoise'"),
              std::string("'AddBackgroundNoise', 'sounds_path': 'demo:noise'"),
              "'AddBackgroundNoise', 'sounds_path': '" + brief + "'",
              "'AddBackgroundNoise', 'noise_transform': {'type': 'Speed'}, 'sounds_path': '" + brief + "'"}) {
            for (int copy = 0; copy < 3; ++copy)
                VERIFY_NEAR(
                    snrDb(longTone, render("{'snr_db': 10, 'type': " + type + "}", longTone, {.copy = copy}).audio), 10,
                    0.1);
            const Rendered silent = render("{'type': " + type + "}", Audio(longTone.shape()));
            QVERIFY(peak(silent.audio) == 0 && silent.warns("no SNR"));
        }
    }

    void colouredNoiseKeepsItsSlopeAcrossTheBand() {
        const Audio carrier = sine({1, 60 * speechRate, speechRate}, 440);
        const auto noiseWith = [&](const std::string& settings) {
            return difference(render("{'type': 'AddColorNoise', 'snr_db': 0, " + settings + "}", carrier).audio,
                              carrier);
        };
        for (const int slope : {-6, -3, 0, 6}) {
            const Audio noise = noiseWith("'f_decay': " + std::to_string(slope));
            for (const double octaves : {-4.0, -2.0, 2.5})
                VERIFY_NEAR(densityDb(noise, 1000 * std::exp2(octaves)) - densityDb(noise, 1000), slope * octaves, 1);
        }
        const Audio weighted = noiseWith("'f_decay': 0, 'p_apply_a_weighting': 1");
        VERIFY_NEAR(densityDb(weighted, 100) - densityDb(weighted, 1000), -19.1, 1);
    }

    void backgroundNoiseIsTheRecordedSpan() {
        const Audio noise = whiteNoise({1, 10 * speechRate, speechRate}, 2);
        const std::string step = "{'type': 'AddBackgroundNoise', 'id': 'n', 'noise_rms': 'absolute', "
                                 "'absolute_rms_db': -20, 'sounds_path': '" +
                                 saved("long.wav", noise) + "'}";
        const Rendered result = render(step, Audio(longTone.shape()));
        const auto offset = Frames(std::llround(result.number("n", "offset") * speechRate));
        const Audio span = slice(noise, {offset, offset + 4 * speechRate});
        QVERIFY(offset > 0);
        VERIFY_AT_LEAST(
            agreementDb(render("{'type': 'Normalize', 'measure': 'rms', 'level_db': -20}", span).audio, result.audio),
            120);
    }

    void eachOfSeveralNoisesHasItsOwnSnr() {
        const Rendered result =
            render("{'type': 'AddBackgroundNoise', 'id': 'n', 'count': 4, 'snr_db': 16, 'sounds_path': '" +
                       saved("many.wav", whiteNoise({1, 30 * speechRate, speechRate}, 3)) + "'}",
                   longTone);
        VERIFY_NEAR(snrDb(longTone, result.audio), 16 - decibels(2), 0.1);
        QVERIFY(result.number("n", "offset") != result.number("n", "offset_4"));
    }

    void silentAndBrokenNoisesAreDrawnAgain() {
        saved("mixed/silent.wav", Audio({1, speechRate, speechRate}));
        writeWholeFile(m_folder.filePath("mixed/broken.wav").toStdString(), "RIFF");
        const std::string good = saved("mixed/good.wav", whiteNoise({1, speechRate, speechRate}, 4));
        const auto stepFor = [&](const char* path) {
            return "{'type': 'AddBackgroundNoise', 'id': 'n', 'snr_db': 10, 'sounds_path': '" +
                   m_folder.filePath(path).toStdString() + "'}";
        };
        int redrawn = 0;
        for (int copy = 0; copy < 12; ++copy) {
            const Rendered result = render(stepFor("mixed"), longTone, {.copy = copy});
            VERIFY_NEAR(snrDb(longTone, result.audio), 10, 0.1);
            QVERIFY(result.drawn("n", "noise_file_path") == Literal(good));
            redrawn += result.warns("silent.wav\" was silent") ? 1 : 0;
        }
        VERIFY_BETWEEN(redrawn, 1, 11);
        const Rendered untouched = render(stepFor("mixed/silent.wav"), longTone);
        QVERIFY(untouched.audio == longTone && untouched.warns("only silence"));
        VERIFY_CONTAINS(errorOf([&] { render(stepFor("mixed/broken.wav"), longTone); }), "broken.wav");
        VERIFY_CONTAINS(errorOf([&] { cpuEngine().check(chainOf(stepFor("absent"))); }), "step \"n\", sounds_path: ");
    }

    void shortNoisesHaveTheirPlacesLevelsAndDucking() {
        const std::string step = "{'type': 'AddShortNoises', 'id': 'n', 'snr_db': 6, 'time_between_sounds': 0.5, "
                                 "'burst_probability': 0, 'fade_in_time': 0, "
                                 "'fade_out_time': 0, 'sounds_path': '" +
                                 saved("beep.wav", sine({1, speechRate / 4, speechRate}, 3000)) + "'";
        const Rendered result = render(step + ", 'signal_gain_db_during_noise': -20}", longTone);
        VERIFY_NEAR(result.number("n", "start_3") - result.number("n", "start_2"), 0.75, 1e-9);
        const auto begin = Frames(result.number("n", "start_2") * speechRate);
        const Audio during = slice(result.audio, {begin, begin + speechRate / 4});
        VERIFY_NEAR(decibels(amplitudeAt(during, 3000) / 0.5), -6, 0.1);
        VERIFY_NEAR(decibels(amplitudeAt(during, 440) / 0.5), -20, 0.1);
        const FrameRange pause{begin + speechRate / 4, begin + speechRate / 2};
        QVERIFY(slice(result.audio, pause) == slice(longTone, pause));
    }

    // With a constant sound and a constant clip, the output is the sum of the fades plus the ducking under the highest.
    void overlappingShortNoisesDuckByTheHighestFade() {
        Audio ones({1, 4000, speechRate});
        std::fill_n(ones.row(0), 4000, 1.0F);
        const std::string step =
            "{'type': 'AddShortNoises', 'id': 'n', 'snr_db': 120, 'time_between_sounds': 0, 'burst_probability': 1, "
            "'pause_factor_during_burst': 0.3, "
            "'fade_in_time': 0.05, 'fade_out_time': 0.08, 'signal_gain_db_during_noise': -30, 'sounds_path': '" +
            saved("ones.wav", slice(ones, {0, 1600})) + "'}";
        const Audio result = render(step, ones).audio;
        for (Frames frame = 0; frame < 4000; frame += 7) {
            double highest = 0;
            for (Frames start = 0; start <= frame; start += 480)
                highest = std::max(highest, std::min(double(frame - start) / 799, double(start + 1599 - frame) / 1279));
            VERIFY_NEAR(decibels(result.row(0)[frame]), -30 * highest, 0.05);
        }
    }

    void aSpikeResponseGivesTheInputOrMovesItsLabels() {
        const Audio input = whiteNoise({2, 5000, speechRate}, 5);
        const Rendered aligned = render(spikeAt100(""), input);
        VERIFY_AT_LEAST(agreementDb(input, aligned.audio), 120);
        VERIFY_NEAR(aligned.timeMap.toOutput(0.1).value_or(0), 0.1, 1e-9);

        const Rendered late =
            render(spikeAt100(", 'align': false, 'level': 'none', 'leave_length_unchanged': false"), input);
        VERIFY_AT_LEAST(agreementDb(slice(whiteNoise(input.shape(), 5, 0.125), {-100, 5199}), late.audio), 120);
        VERIFY_NEAR(late.timeMap.toOutput(0.1).value_or(0), 0.1 + 100.0 / speechRate, 1e-9);

        VERIFY_NEAR(peak(render(spikeAt100(", 'level': 'peak'"), whiteNoise(input.shape(), 5, 0.01)).audio), 0.5, 1e-6);
        VERIFY_AT_LEAST(agreementDb(whiteNoise(input.shape(), 5, 0.5 * (0.4 * 0.25 + 0.6)),
                                    render(spikeAt100(", 'level': 'none', 'wet': 0.4"), input).audio),
                        120);
    }

    void aRoomKeepsTheLevel() {
        const Audio input = speech(speechRate, 3);
        const Audio result = render("{'type': 'ApplyImpulseResponse', 'ir_path': 'demo:rooms'}", input).audio;
        VERIFY_NEAR(decibels(rms(result) / rms(input)), 0, 0.001);
        VERIFY_AT_MOST(agreementDb(input, result), 10);
    }
};

QTEST_GUILESS_MAIN(NoiseAndRoomsTest)
#include "noise_and_rooms_test.moc"
