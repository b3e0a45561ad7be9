// Measures what Mp3Compression and Codec do to sound, and that they move nothing in time.
#include "core/codecs/other_rate.h"
#include "core/codecs/round_trip.h"
#include "core/cpu/host_resampler.h"
#include "tests/support/checks.h"
#include "tests/support/render.h"
#include "tests/support/signals.h"
#include "tests/transforms/codec_rig.h"

#include <fmt/core.h>
#include <sndfile.h>

#include <QTemporaryFile>

#include <cmath>
#include <malloc.h>
#include <numbers>
#include <set>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

std::string stepOf(const QString& codec, double kilobits, const std::string& more = "") {
    if (codec == "mp3")
        return fmt::format("{{'type': 'Mp3Compression', 'bitrate': {}{}}}", kilobits, more);
    return fmt::format("{{'type': 'Codec', 'codec': '{}', 'bitrate': {}}}", codec.toStdString(), kilobits);
}

Audio resampledWhole(const Audio& input, const Shape& wanted) {
    Audio output(wanted);
    const auto source = std::make_shared<MemorySource>(std::make_shared<Audio>(input));
    resampled(source, double(input.shape().rate) / wanted.rate, wanted)->read(output.view());
    return output;
}

void addCodecs(Codec first = Codec::Mp3, Codec last = Codec::Aac) {
    QTest::addColumn<QString>("codec");
    QTest::addColumn<int>("kind");
    for (int kind = int(first); kind <= int(last); ++kind)
        QTest::newRow(codecNames[kind]) << codecNames[kind] << kind;
}

} // namespace

class CodecsTest : public QObject {
    Q_OBJECT
private slots:
    void aClickStaysInPlace_data() { addCodecs(Codec::Mp3, Codec::ALaw); }
    void aClickStaysInPlace() {
        QFETCH(QString, codec);
        for (const auto& [rate, rows] :
             {std::pair(8000, 1), {16000, 1}, {19000, 2}, {44100, 2}, {48000, 3}, {192000, 1}}) {
            Audio click({rows, 12000, rate});
            click.row(rows - 1)[8000] = 0.9F;
            const Audio output = render(stepOf(codec, 64), click).audio;
            QCOMPARE(output.shape(), click.shape());
            // GSM turns a click between two of its samples into a burst with no clear peak. Speech times it below.
            if (codec != "gsm" || rate == 8000)
                QCOMPARE(lagOf(click, output, 2000), 0);
            if (rows == 3)
                VERIFY_AT_MOST(std::abs(output.row(0)[8000]), 1e-3);
        }
    }

    // A predictive codec needs some milliseconds to follow a click out of silence, so noise times these.
    void noiseStaysInPlace_data() { addCodecs(Codec::AmrNb, Codec::Aac); }
    void noiseStaysInPlace() {
        QFETCH(QString, codec);
        for (const auto& [rate, rows] :
             {std::pair(4000, 1), {8000, 1}, {16000, 3}, {19000, 2}, {44100, 2}, {48000, 1}}) {
            const Audio noise = whiteNoise({rows, rate / 2 + 1, rate}, 1, 0.3);
            const Audio output = render(stepOf(codec, 64), noise).audio;
            QCOMPARE(output.shape(), noise.shape());
            QCOMPARE(lagOf(noise, output, 20), 0);
        }
    }

    void speechHasNoLagAtLowBitrates_data() { addCodecs(); }
    void speechHasNoLagAtLowBitrates() {
        QFETCH(QString, codec);
        for (const int rate : {8000, 16000, 19000, 48000}) {
            const Audio input = speech(rate, 1);
            for (const double kilobits : {8, 16}) {
                const Audio output = render(stepOf(codec, kilobits), input).audio;
                // Opus codes speech at 16 kHz inside, and its stated delay is true to under one such sample.
                const bool resamplesInside = codec == "opus" && rate > 16000 && kilobits == 16;
                // The high-pass filters of these advance a low voice by under half a sample at 8 kHz.
                const bool filters = codec.startsWith("amr") || codec == "g729" || codec == "speex";
                VERIFY_NEAR(lagOf(input, output, 12), 0,
                            resamplesInside ? (rate - 1) / 16000
                            : filters       ? rate / 16000
                                            : 0);
                VERIFY_BETWEEN(agreementDb(input, output), 3, 45);
            }
        }
    }

    void moreBitsAreCloser() {
        const Audio input = speech(16000, 2);
        for (const char* codec : {"mp3", "opus", "vorbis", "aac"}) {
            double before = 0;
            for (const double kilobits : {8, 24, 64}) {
                const double closeness = agreementDb(input, render(stepOf(codec, kilobits), input).audio);
                VERIFY_AT_LEAST(closeness, before + 3);
                before = closeness;
            }
        }
    }

    void narrowCodecsLoseTheTreble() {
        const Audio treble = sine({1, 16000, 16000}, 6000);
        for (const char* codec : {"mp3", "vorbis", "gsm", "mulaw", "alaw", "amr-nb", "g726", "g729", "aac"})
            VERIFY_AT_MOST(amplitudeAt(render(stepOf(codec, 8), treble).audio, 6000), 1e-3);
        VERIFY_NEAR(amplitudeAt(render(stepOf("mp3", 64), treble).audio, 6000), 0.5, 0.03);
    }

    void wideCodecsKeepTheTrebleUnder8Kilohertz() {
        for (const char* codec : {"amr-wb", "g722", "speex"}) {
            const Audio noise = whiteNoise({1, 24000, 48000}, 1, 0.2);
            const std::string treble = "{'type': 'HighPassFilter', 'cutoff_freq': 4800, 'rolloff': 96}, "
                                       "{'type': 'LowPassFilter', 'cutoff_freq': 6000, 'rolloff': 96}";
            VERIFY_NEAR(decibels(rms(render(stepOf(codec, 64) + ", " + treble, noise).audio) /
                                 rms(render(treble, noise).audio)),
                        0, 3);
            VERIFY_AT_MOST(rms(slice(render(stepOf(codec, 64), sine({1, 24000, 48000}, 9000)).audio, {6000, 18000})),
                           2e-3);
        }
    }

    void theRecordNamesTheNearestMode() {
        for (const auto& [codec, rate, asked, used] : {std::tuple("amr-nb", 16000, 2.0, 4.75),
                                                       {"amr-nb", 8000, 7.4, 7.4},
                                                       {"amr-nb", 8000, 9.2, 10.2},
                                                       {"amr-wb", 8000, 12.0, 12.65},
                                                       {"amr-wb", 48000, 320.0, 23.85},
                                                       {"g722", 8000, 8.0, 64.0},
                                                       {"g726", 8000, 27.0, 24.0},
                                                       {"g729", 8000, 32.0, 8.0},
                                                       {"speex", 8000, 64.0, 24.6},
                                                       {"speex", 11025, 64.0, 42.2},
                                                       {"aac", 8000, 320.0, 48.0},
                                                       {"aac", 44100, 96.0, 96.0},
                                                       {"opus", 16000, 2.0, 6.0}})
            QCOMPARE(render(stepOf(codec, asked), Audio({1, 0, rate})).number("codec", "bitrate_used"), used);
    }

    void everyModeSoundsDifferent() {
        for (const auto& [codec, rate, modes] : {std::tuple(Codec::AmrNb, 8000, 8),
                                                 {Codec::AmrWb, 16000, 9},
                                                 {Codec::G726, 8000, 4},
                                                 {Codec::Speex, 8000, 8},
                                                 {Codec::Speex, 16000, 11}}) {
            const Audio input = slice(speech(rate, 1), {rate / 2, rate * 7 / 10});
            std::map<double, double> levels;
            for (int tenths = 20; tenths < 450; ++tenths)
                if (const CodecSettings settings = nearestAccepted({codec, rate, 1, tenths / 10.0});
                    !levels.contains(settings.kilobits))
                    levels[settings.kilobits] = rms(inPieces(settings, input, rate));
            std::set<double> distinct;
            for (const auto& [kilobits, level] : levels) {
                VERIFY_NEAR(decibels(level / rms(input)), 0, 6);
                distinct.insert(level);
            }
            QCOMPARE(std::ssize(distinct), modes);
        }
    }

    // SpanDSP's decoders let a sample that passes full scale wrap round to the other end.
    void adpcmSaturatesAtFullScale() {
        for (const auto& [codec, rate] : {std::pair("g722", 16000), {"g726", 8000}}) {
            const Audio tone = sine({1, rate, rate}, 410, 1);
            VERIFY_AT_MOST(peak(slice(difference(render(stepOf(codec, 32), tone).audio, tone), {400, rate - 400})),
                           0.2);
        }
    }

    // The decoder lags each edge by more than half the range, and nothing wraps.
    void aSteepEdgeIsNotTakenForAWrap() {
        Audio square({1, 8000, 8000});
        for (Frames frame = 0; frame < 8000; ++frame)
            square.row(0)[frame] = frame / 40 % 2 == 0 ? 0.55F : -0.55F;
        VERIFY_AT_MOST(peak(render(stepOf("g726", 32), square).audio), 0.7);
    }

    void aStreamStaysWithinItsBytes_data() { addCodecs(); }
    void aStreamStaysWithinItsBytes() {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
        QSKIP("A sanitizer has a heap of its own, which mallinfo2() does not count.");
#endif
        QFETCH(int, kind);
        const auto heapBytes = [] { return double(mallinfo2().uordblks + mallinfo2().hblkhd); };
        const auto peakBytes = [&](const CodecSettings& settings, const Audio& input, Frames pieceFrames) {
            // The first run loads libraries and fills tables, which all streams share.
            inPieces(settings, slice(input, {0, 10}), 10);
            const double outputBytes = double(sizeof(float)) * input.shape().rows * double(input.shape().frames);
            const double before = heapBytes() + outputBytes;
            double most = 0;
            inPieces(settings, input, pieceFrames, [&] { most = std::max(most, heapBytes() - before); });
            return most;
        };
        for (const auto& [rate, rows, kilobits] : {std::tuple(1000, 1, 8.0), {48000, 2, 320.0}}) {
            CodecSettings settings = nearestAccepted({Codec(kind), rate, rows, kilobits});
            settings.losses = {0.2, 2, {}};
            const Audio input = whiteNoise({rows, rate / 2, rate}, 1);
            const HostOp op = roundTrip(settings);
            VERIFY_BETWEEN(peakBytes(settings, input, HostOp::pieceFrames), 1000,
                           atOtherRate(op, settings.rate, input.shape()).bytes);
            // At its own rate and in small pieces, the room for resampling and for a large piece hides nothing.
            const double state = peakBytes(settings, whiteNoise({rows, 20000, settings.rate}, 1), 500);
            VERIFY_BETWEEN(state, 1000, op.bytes - 2 * sizeof(float) * rows * HostOp::pieceFrames);
        }
    }

    void telephoneCodecsEqualLibsndfiles() {
        Audio input = speech(8000, 2);
        std::vector<short> levels(16000);
        for (std::size_t frame = 0; frame < levels.size(); ++frame) {
            // The second half sweeps all levels. G.711 has 14 bits, and leaves open how finer levels round.
            const double level = frame < 8000 ? input.row(0)[frame] : (double(frame) - 12000) / 4001;
            levels[frame] = short(std::lrint(level * 8192) * 4);
            input.row(0)[frame] = float(levels[frame]) / 32768;
        }
        for (const auto& [codec, format] :
             {std::pair("mulaw", SF_FORMAT_ULAW), {"alaw", SF_FORMAT_ALAW}, {"gsm", SF_FORMAT_GSM610}}) {
            QTemporaryFile file;
            QVERIFY(file.open());
            Audio expected(input.shape());
            for (const int mode : {SFM_WRITE, SFM_READ}) {
                SF_INFO info{.samplerate = 8000, .channels = 1, .format = SF_FORMAT_RAW | format};
                const std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> sound(
                    sf_open(qPrintable(file.fileName()), mode, &info), sf_close);
                QCOMPARE(mode == SFM_WRITE ? sf_write_short(sound.get(), levels.data(), 16000)
                                           : sf_read_float(sound.get(), expected.row(0), 16000),
                         16000);
            }
            QVERIFY2(render(stepOf(codec, 8), input).audio == expected, codec);
        }
    }

    void cutsChangeNoBit_data() {
        addCodecs();
    }
    void cutsChangeNoBit() {
        QFETCH(int, kind);
        for (const auto& [rate, rows, kilobits] : {std::tuple(8000, 2, 8.0), {48000, 1, 64.0}, {48000, 2, 45.0}}) {
            const CodecSettings settings = nearestAccepted({Codec(kind), rate, rows, kilobits});
            // Silence fills MP3's bit reservoir, and gives Vorbis its longest blocks.
            Audio input = whiteNoise({rows, 40000, settings.rate}, 1);
            for (int row = 0; row < rows; ++row)
                std::fill_n(input.row(row) + 2000, 20000, 0.0F);
            QVERIFY(inPieces(settings, input, 37) == inPieces(settings, input, 40000));
        }
    }

    void anotherRateEqualsResamplingTheWholeClip() {
        for (const auto& [codec, rate] :
             {std::pair(Codec::MuLaw, 1000), {Codec::MuLaw, 16000}, {Codec::Mp3, 32000}, {Codec::MuLaw, 256000}}) {
            const CodecSettings settings = nearestAccepted({codec, rate, 1, 8});
            const Frames frames = rate < 8000 ? 40000 : 5 * rate;
            const Audio input = whiteNoise({1, frames, rate}, 2);
            const Audio there = resampledWhole(input, {1, frames * settings.rate / rate + 64, settings.rate});
            const Audio expected = resampledWhole(inPieces(settings, there, there.shape().frames), input.shape());
            for (const Frames pieceFrames : {frames / 97, frames})
                QVERIFY2(inPieces(settings, input, pieceFrames) == expected, qPrintable(QString::number(rate)));
        }
    }

    void everyRateAndBitrateIsAccepted() {
        for (const Codec codec : {Codec::Mp3, Codec::Opus, Codec::Vorbis, Codec::Aac}) {
            for (const int rows : {1, 2}) {
                // The least and the greatest bitrate at each of the codec's rates.
                std::map<int, std::set<double>> accepted;
                for (const int rate : {4000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 96000}) {
                    for (int kilobits = 2; kilobits <= 320; ++kilobits) {
                        const CodecSettings settings = nearestAccepted({codec, rate, rows, double(kilobits)});
                        accepted[settings.rate].insert(settings.kilobits);
                    }
                }
                for (const auto& [rate, all] : accepted) {
                    const Audio input = sine({rows, 3000, rate}, 300);
                    for (const double kilobits : codec == Codec::Mp3 ? all : std::set{*all.begin(), *all.rbegin()})
                        QVERIFY2(rms(inPieces({codec, rate, rows, kilobits}, input, 3000)) > 0.1,
                                 fmt::format("{} {} {} {}", int(codec), rows, rate, kilobits).c_str());
                }
            }
        }
    }

    void silenceAndTinyClipsAreDefined_data() {
        addCodecs();
    }
    void silenceAndTinyClipsAreDefined() {
        QFETCH(QString, codec);
        const Audio silence({2, 5000, 44100});
        QVERIFY(render(stepOf(codec, 16), silence).audio == silence);
        for (const Frames frames : {0, 1, 10}) {
            const Audio input = whiteNoise({2, frames, 44100}, 1);
            const Audio output = render(stepOf(codec, 16), input).audio;
            QCOMPARE(output.shape(), input.shape());
            if (frames > 0)
                VERIFY_BETWEEN(rms(output), 1e-6, 1);
        }
    }

    void loudClipsAreNotClipped_data() {
        addCodecs();
    }
    void loudClipsAreNotClipped() {
        QFETCH(QString, codec);
        VERIFY_NEAR(amplitudeAt(render(stepOf(codec, 64), sine({1, 16000, 16000}, 400, 30)).audio, 400), 30, 3);
    }

    void theResamplersOvershootIsNotClipped() {
        Audio square({1, 48000, 48000});
        for (Frames frame = 0; frame < 48000; ++frame)
            square.row(0)[frame] = frame % 32 < 16 ? 1 : -1;
        VERIFY_NEAR(amplitudeAt(render(stepOf("mulaw", 64), square).audio, 1500), 4 / std::numbers::pi, 0.02);
    }

    void mp3DrawsOnlyItsOwnBitrates() {
        const Audio empty({1, 0, 16000});
        std::set<double> drawn;
        for (std::uint64_t seed = 0; seed < 60; ++seed)
            drawn.insert(render("{'type': 'Mp3Compression', 'bitrate': [50, 100]}", empty, {.seed = seed})
                             .number("mp3compression", "bitrate"));
        QCOMPARE(drawn, (std::set<double>{56, 64, 80, 96}));
        QCOMPARE(render(stepOf("mp3", 320), empty).number("mp3compression", "bitrate_used"), 160);
    }

    void mp3CanKeepItsDelay() {
        Audio click({1, 12000, 16000});
        click.row(0)[8000] = 0.9F;
        const Rendered made = render(stepOf("mp3", 64, ", 'preserve_delay': true"), click);
        QCOMPARE(made.audio.shape().frames, 13105);
        QCOMPARE(lagOf(click, made.audio, 2000), 1105);
        VERIFY_NEAR(made.timeMap.toOutput(0.5).value_or(0), 9105.0 / 16000, 1e-9);
    }
};

QTEST_APPLESS_MAIN(CodecsTest)
#include "codecs_test.moc"
