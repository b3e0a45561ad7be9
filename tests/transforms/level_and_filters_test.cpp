// What the level, filter and distortion transforms do to sound, against closed forms.
#include "core/transforms/catalogue.h"
#include "tests/support/checks.h"
#include "tests/support/render.h"
#include "tests/support/signals.h"

#include <numbers>
#include <set>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

constexpr int studioRate = 48000;
constexpr Shape second{1, studioRate, studioRate};

double gainDbAt(const std::string& steps, double hertz) {
    return decibels(
        amplitudeAt(slice(render(steps, sine(second, hertz)).audio, {studioRate / 2, studioRate * 9 / 10}), hertz) /
        0.5);
}

double warped(double hertz) {
    return std::tan(std::numbers::pi * hertz / studioRate);
}

double butterworthDb(double beyondEdge, int order) {
    return -10 * std::log10(1 + std::pow(beyondEdge, 2 * order));
}

Audio constant(const Shape& shape, float value) {
    Audio audio(shape);
    std::fill_n(audio.row(0), shape.rows * shape.frames, value);
    return audio;
}

} // namespace

class LevelAndFiltersTest : public QObject {
    Q_OBJECT

private slots:
    void gainAndPolarityScale() {
        const Audio input = whiteNoise({3, 1000, studioRate}, 1);
        VERIFY_AT_LEAST(
            agreementDb(whiteNoise(input.shape(), 1, 5), render("{'type': 'Gain', 'gain_db': 20}", input).audio), 130);
        QVERIFY(render("{'type': 'PolarityInversion'}", input).audio == whiteNoise(input.shape(), 1, -0.5));
    }

    void gainTransitionIsStraightInDecibels() {
        for (int copy = 0; copy < 6; ++copy) {
            const Rendered result =
                render("{'type': 'GainTransition', 'duration': 0.4}", constant(second, 1), {.copy = copy});
            const auto drawn = [&](const char* name) { return result.number("gaintransition", name); };
            for (Frames frame = 0; frame < studioRate; frame += 997) {
                const double along = std::clamp((double(frame) - drawn("t0")) / (0.4 * studioRate - 1), 0.0, 1.0);
                VERIFY_NEAR(decibels(result.audio.row(0)[frame]),
                            std::lerp(drawn("gain_db"), drawn("gain_db_2"), along), 1e-4);
            }
        }
    }

    // The period is no whole number of frames, so a rounded one would drift.
    void tremoloFollowsACosineToTheEnd() {
        constexpr Shape tenMinutes{2, Frames{600} * 8000, 8000};
        std::set<double> phases;
        for (const double hertz : {0.37, 97.3}) {
            const Rendered result = render("{'type': 'Tremolo', 'depth': 0.6, 'rate': " + std::to_string(hertz) + "}",
                                           constant(tenMinutes, 1), {.copy = std::ssize(phases)});
            const double phase = result.number("tremolo", "phase");
            phases.insert(phase);
            for (Frames frame = tenMinutes.frames - 1; frame >= 0; frame -= 997) {
                const double angle = phase + 2 * std::numbers::pi * hertz * double(frame) / tenMinutes.rate;
                VERIFY_NEAR(result.audio.row(int(frame % 2))[frame], 0.7 + 0.3 * std::cos(angle), 4e-5);
            }
        }
        QCOMPARE(phases.size(), 2U);
    }

    void normalizeReachesItsLevel() {
        const Audio quiet = sine(second, 1000, 0.1);
        VERIFY_NEAR(peak(render("{'type': 'Normalize'}", quiet).audio), 1, 1e-6);
        VERIFY_NEAR(decibels(rms(render("{'type': 'Normalize', 'measure': 'rms', 'level_db': -20}", quiet).audio)), -20,
                    1e-4);
        const std::string onlyLoud = "{'type': 'Normalize', 'apply_to': 'only_too_loud_sounds'}";
        QVERIFY(render(onlyLoud, quiet).audio == quiet);
        VERIFY_NEAR(peak(render(onlyLoud, sine(second, 1000, 3)).audio), 1, 1e-6);
        QVERIFY(render("{'type': 'Normalize'}", Audio(second)).warns("silent"));
    }

    // EBU Tech 3341: a 1 kHz tone at -23 dBFS in two channels is -23 LUFS, and quiet passages are gated out.
    void loudnessFollowsTheStandard() {
        const std::string step = "{'type': 'LoudnessNormalization', 'lufs': -23}";
        for (const int toneRate : {16000, 44100, 48000}) {
            const Audio tone = sine({2, 20 * toneRate, toneRate}, 1000, 0.5);
            VERIFY_NEAR(decibels(peak(render(step, tone).audio)), -23, 0.1);
            const Audio withQuietEnd = difference(sine({2, 30 * toneRate, toneRate}, 1000, 0.05), tone);
            VERIFY_NEAR(decibels(peak(render(step, withQuietEnd).audio)), -23, 0.1);
        }
        const Rendered brief = render(step, sine({2, studioRate * 28 / 100, studioRate}, 1000));
        VERIFY_NEAR(decibels(peak(brief.audio)), -23, 0.1);
        QVERIFY(brief.warns("400 ms"));
    }

    void limiterHoldsPeaksWithoutDelay() {
        const std::string step =
            "{'type': 'Limiter', 'threshold_db': -12, 'attack': 0.005, 'release': 0.3, 'threshold_mode': 'absolute'}";
        const Audio quiet = sine(second, 1000, 0.2);
        VERIFY_AT_LEAST(agreementDb(quiet, render(step, quiet).audio), 120);
        VERIFY_NEAR(
            decibels(peak(slice(render(step, sine(second, 1000, 1)).audio, {studioRate / 2, studioRate * 9 / 10}))),
            -12, 0.1);
        Audio click({1, 16000, 16000});
        click.row(0)[8000] = 1;
        const Audio limited = render(step, click).audio;
        VERIFY_BETWEEN(limited.row(0)[8000], 0.25, 0.28);
        QCOMPARE(float(peak(limited)), limited.row(0)[8000]);
    }

    void compressorHasItsRatioAndTimes() {
        const std::string step =
            "{'type': 'Compressor', 'threshold_db': -20, 'ratio': 4, 'attack': 0.01, 'release': 0.1}";
        const Audio result = render(step, constant(second, 1)).audio;
        VERIFY_NEAR(decibels(result.row(0)[studioRate - 1]), -15, 0.001);
        VERIFY_NEAR(result.row(0)[studioRate / 100 - 1], std::lerp(1.0, std::pow(10, -0.75), 1 - std::exp(-1.0)), 1e-4);
        VERIFY_AT_LEAST(agreementDb(sine(second, 300, 0.09), render(step, sine(second, 300, 0.09)).audio), 120);
    }

    void butterworthFiltersHaveTheirCurves() {
        for (const int order : {1, 2, 3, 4, 9}) {
            const std::string slope = ", 'rolloff': " + std::to_string(6 * order) + "}";
            const std::string band = "'center_freq': 1000, 'bandwidth_fraction': 1" + slope;
            for (const double hertz : {450.0, 1000.0, 1500.0, 1900.0}) {
                const double edge = warped(hertz) / warped(1000);
                const double offBand = (std::pow(warped(hertz), 2) - warped(500) * warped(1500)) /
                                       (warped(hertz) * (warped(1500) - warped(500)));
                VERIFY_NEAR(gainDbAt("{'type': 'LowPassFilter', 'cutoff_freq': 1000" + slope, hertz),
                            butterworthDb(edge, order), 0.01);
                VERIFY_NEAR(gainDbAt("{'type': 'HighPassFilter', 'cutoff_freq': 1000" + slope, hertz),
                            butterworthDb(1 / edge, order), 0.01);
                VERIFY_NEAR(gainDbAt("{'type': 'BandPassFilter', " + band, hertz), butterworthDb(offBand, order), 0.01);
                if (order < 9)
                    VERIFY_NEAR(gainDbAt("{'type': 'BandStopFilter', " + band, hertz),
                                butterworthDb(1 / offBand, order), 0.01);
            }
        }
    }

    void zeroPhaseHalvesTheEdgeAndDelaysNothing() {
        const Audio result = render("{'type': 'LowPassFilter', 'cutoff_freq': 1000, 'rolloff': 24, 'zero_phase': true}",
                                    sine(second, 1000))
                                 .audio;
        VERIFY_AT_LEAST(agreementDb(slice(sine(second, 1000, 0.25), {2000, 40000}), slice(result, {2000, 40000})), 110);
    }

    void filtersStartWithoutAThump() {
        VERIFY_AT_MOST(peak(render("{'type': 'HighPassFilter', 'cutoff_freq': 20}", constant(second, 0.5)).audio),
                       1e-6);
    }

    void shelvesAndPeaksHaveTheirGains() {
        const auto step = [](const std::string& type) {
            return "{'type': '" + type + "', 'center_freq': 1000, 'gain_db': 12, 'q': 0.7}";
        };
        const std::tuple<const char*, double, double, double> expected[] = {
            {"LowShelfFilter", 12, 6, 0}, {"HighShelfFilter", 0, 6, 12}, {"PeakingFilter", 0, 12, 0}};
        for (const auto& [type, low, centre, high] : expected) {
            VERIFY_NEAR(gainDbAt(step(type), 20), low, 0.02);
            VERIFY_NEAR(gainDbAt(step(type), 1000), centre, 0.001);
            VERIFY_NEAR(gainDbAt(step(type), 23000), high, 0.02);
        }
    }

    void sevenBandsEqualSevenFilters() {
        const Audio input = whiteNoise(second, 2);
        const Rendered result = render("{'type': 'SevenBandParametricEQ', 'id': 'eq'}", input);
        QString steps;
        for (int band = 1; band <= 7; ++band) {
            const auto drawn = [&](const std::string& name) {
                return QString::number(result.number("eq", band > 1 ? name + "_" + std::to_string(band) : name), 'g',
                                       17);
            };
            steps += QString("{'type': '%1Filter', 'center_freq': %2, 'gain_db': %3, 'q': %4},")
                         .arg(band == 1   ? "LowShelf"
                              : band == 7 ? "HighShelf"
                                          : "Peaking",
                              drawn("center_freq"), drawn("gain_db"), drawn("q"));
        }
        VERIFY_AT_LEAST(agreementDb(render(steps.toStdString(), input).audio, result.audio), 120);
        VERIFY_BETWEEN(result.number("eq", "center_freq_4"), 421, 948);
    }

    void frequenciesOverNyquistAreClampedAndRecorded() {
        const Audio input = whiteNoise({1, 8000, 8000}, 3);
        for (const Schema* schema : catalogue().transforms) {
            const char* key = schema->find("cutoff_freq") != nullptr ? "cutoff_freq" : "center_freq";
            if (schema->find(key) == nullptr)
                continue;
            for (const char* hertz : {"4000", "9000"}) {
                const Rendered result =
                    render("{'type': '" + std::string(schema->type) + "', '" + key + "': " + hertz + "}", input);
                VERIFY_AT_MOST(peak(result.audio), 10);
                QVERIFY2(result.warns("clamped"), schema->type.data());
            }
        }
        QVERIFY(render("{'type': 'SevenBandParametricEQ'}", input).warns("clamped"));
    }

    void airTakesTheTabulatedLoss() {
        const std::string step = "{'type': 'AirAbsorption', 'distance': 100, 'temperature': 20, 'humidity': 50}";
        VERIFY_NEAR(gainDbAt(step, 6000), decibels(std::exp(-0.1 * (5.8 + 20.3) / 2)), 0.01);
        VERIFY_NEAR(gainDbAt(step, 750), decibels(std::exp(-0.1 * 0.8)), 0.01);
    }

    void clippingCutsWhereItSays() {
        const Audio input = whiteNoise({2, 5001, studioRate}, 4);
        const Audio clipped = render("{'type': 'Clip', 'a_min': -0.25, 'a_max': 0.125}", input).audio;
        const auto samplesOf = [](const Audio& audio) { return std::vector(audio.row(0), audio.row(0) + 10002); };
        QCOMPARE(std::ranges::min(samplesOf(clipped)), -0.25F);
        QCOMPARE(std::ranges::max(samplesOf(clipped)), 0.125F);

        std::vector<float> sorted = samplesOf(input);
        std::ranges::sort(sorted);
        const std::vector<float> distorted =
            samplesOf(render("{'type': 'ClippingDistortion', 'percentile_threshold': 21}", input).audio);
        VERIFY_NEAR(std::ranges::min(distorted), std::lerp(double(sorted[1000]), double(sorted[1001]), 0.1), 3e-8);
        VERIFY_NEAR(std::ranges::max(distorted), std::lerp(double(sorted[9000]), double(sorted[9001]), 0.9), 3e-8);
    }

    void tanhAddsOddHarmonicsAtTheSameLevel() {
        const Audio result = render("{'type': 'TanhDistortion', 'distortion': 0.7}", sine(second, 997)).audio;
        VERIFY_NEAR(rms(result), 0.5 / std::sqrt(2), 1e-5);
        // The 30.7th percentile of a sine's magnitude is the sine of that share of a quarter turn.
        const double drive = 0.5 / std::sin(0.307 * std::numbers::pi / 2);
        VERIFY_NEAR(result.row(0)[3] / peak(result),
                    std::tanh(drive * std::sin(6 * std::numbers::pi * 997 / studioRate)) / std::tanh(drive), 1e-3);
        VERIFY_AT_LEAST(amplitudeAt(result, 3 * 997), 0.02);
        VERIFY_AT_MOST(amplitudeAt(result, 2 * 997), 1e-6);
    }

    void threeBitsGiveElevenLevels() {
        const Audio result = render("{'type': 'BitCrush', 'bit_depth': 3}", whiteNoise(second, 5, 1)).audio;
        QCOMPARE(std::set(result.row(0), result.row(0) + studioRate).size(), std::size_t{11});
    }

    void aliasingFoldsATone() {
        const Audio result = render("{'type': 'Aliasing', 'sample_rate': 8000}", sine(second, 7000)).audio;
        VERIFY_NEAR(frequencyHz(result, 1000), 1000, 1);
        VERIFY_AT_LEAST(amplitudeAt(result, frequencyHz(result, 1000)), 0.4);
    }

    void packetsAreLostAtTheirRateInBursts() {
        constexpr Frames packets = 20000;
        const std::string step = "{'type': 'PacketLoss', 'loss_rate': 0.1, 'burst_packets': 3, 'concealment': ";
        const Audio input = whiteNoise({1, packets * 20, 1000}, 6);
        const Audio gapped = render(step + "'silence'}", input).audio;
        const Audio filled = render(step + "'repeat'}", input).audio;
        const auto packetOf = [](const Audio& audio, Frames index) {
            return slice(audio, {index * 20, index * 20 + 20});
        };
        double lost = 0;
        double bursts = 0;
        for (Frames index = 1; index < packets; ++index) {
            const bool isLost = peak(packetOf(gapped, index)) == 0;
            lost += isLost ? 1 : 0;
            bursts += isLost && peak(packetOf(gapped, index - 1)) > 0 ? 1 : 0;
            QVERIFY(packetOf(filled, index) == (isLost ? packetOf(filled, index - 1) : packetOf(input, index)));
        }
        VERIFY_NEAR(lost / packets, 0.1, 0.02);
        VERIFY_NEAR(lost / bursts, 3, 0.4);
    }
};

QTEST_GUILESS_MAIN(LevelAndFiltersTest)
#include "level_and_filters_test.moc"
