// Measures which packets the Codec step loses, and what each decoder puts in their place.
#include "tests/support/checks.h"
#include "tests/support/render.h"
#include "tests/support/signals.h"
#include "tests/transforms/codec_rig.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <vector>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

// A steady vowel with eight harmonics. Its period of 9 ms does not divide a packet.
Audio vowel(const Shape& shape) {
    Audio audio(shape);
    const Frames period = 9 * shape.rate / 1000;
    for (Frames frame = 0; frame < shape.frames; ++frame) {
        double sample = 0;
        for (int harmonic = 2; harmonic < 10; ++harmonic)
            sample +=
                0.2 / harmonic * std::cos(2 * std::numbers::pi * harmonic * double(frame % period) / double(period));
        for (int row = 0; row < shape.rows; ++row)
            audio.row(row)[frame] = float(sample);
    }
    return audio;
}

// A network that loses just those packets of the first `total`, found by trying keys.
PacketLosses losing(FrameRange lost, Frames total) {
    for (std::uint64_t key = 0;; ++key) {
        const PacketLosses found(double(lost.end - lost.begin) / double(total), double(lost.end - lost.begin),
                                 RandomKey().with(key));
        PacketLosses tried = found;
        Frames packet = 0;
        while (packet < total && tried.losesNext() == (packet >= lost.begin && packet < lost.end))
            ++packet;
        if (packet == total)
            return found;
    }
}

// A vowel through one codec, without losses and with one burst of them from packet 10 on.
struct Burst {
    Burst(Codec codec, int rows, Frames length) {
        CodecSettings settings = nearestAccepted({codec, 16000, rows, 32});
        packet = packetFrames(settings);
        const Frames packets = first + length + 30;
        const Audio input = vowel({rows, packets * packet, settings.rate});
        whole = inPieces(settings, input, input.shape().frames);
        settings.losses = losing({first, first + length}, packets);
        lossy = inPieces(settings, input, input.shape().frames);
    }

    // Packets are counted from the first that is lost.
    Audio part(const Audio& audio, Frames begin, Frames end) const {
        return slice(audio, {(first + begin) * packet, (first + end) * packet});
    }
    double levelDb(Frames begin, Frames end) const {
        return decibels(rms(part(lossy, begin, end)) / rms(part(whole, begin, end)));
    }

    static constexpr Frames first = 10;
    Frames packet = 0;
    Audio whole;
    Audio lossy;
};

void addCodecsThatLose() {
    QTest::addColumn<int>("kind");
    for (int kind = 1; kind < std::ssize(codecNames); ++kind)
        QTest::newRow(codecNames[kind]) << kind;
}

} // namespace

class CodecLossesTest : public QObject {
    Q_OBJECT
private slots:
    void itLosesThePacketsThatPacketLossWould() {
        constexpr Frames packets = 5000;
        const Audio input = whiteNoise({2, 160 * packets, 8000}, 1);
        const std::string network = "'id': 'line', 'loss_rate': 0.1, 'burst_packets': 2.5";
        const Audio whole = render("{'type': 'Codec', 'codec': 'alaw'}", input).audio;
        const Rendered lossy = render("{'type': 'Codec', 'codec': 'alaw', " + network + "}", input);
        const Audio gapped = render("{'type': 'PacketLoss', " + network + "}", input).audio;
        double lost = 0;
        double bursts = 0;
        for (Frames packet = 0; packet < packets; ++packet) {
            // The crossfades around a loss reach 10 ms into the next packet, and 3.75 ms into the last.
            const Frames frame = 160 * packet + 100;
            const bool isLost = gapped.row(0)[frame] == 0;
            for (const int row : {0, 1})
                QCOMPARE(!std::equal(whole.row(row) + frame, whole.row(row) + frame + 20, lossy.audio.row(row) + frame),
                         isLost);
            lost += isLost ? 1 : 0;
            bursts += isLost && (packet == 0 || gapped.row(0)[frame - 160] != 0) ? 1 : 0;
        }
        QCOMPARE(lossy.number("line", "lost_packets"), lost);
        VERIFY_NEAR(lost / packets, 0.1, 0.025);
        VERIFY_NEAR(lost / bursts, 2.5, 0.4);
    }

    void withNoLossTheNetworkLeavesNoTrace() {
        const Audio input = speech(16000, 0.5);
        const Rendered plain = render("{'type': 'Codec'}", input);
        const Rendered other = render("{'type': 'Codec', 'loss_rate': 0, 'burst_packets': 9, 'fec': true}", input);
        QVERIFY(other.audio == plain.audio);
        QCOMPARE(other.record.steps.back().values.size(), 1);
        QCOMPARE(other.number("codec", "bitrate"), plain.number("codec", "bitrate"));
    }

    void oneLostPacketIsConcealed_data() { addCodecsThatLose(); }
    void oneLostPacketIsConcealed() {
        QFETCH(int, kind);
        const Burst burst(Codec(kind), 1, 1);
        QVERIFY(burst.part(burst.lossy, -Burst::first, -1) == burst.part(burst.whole, -Burst::first, -1));
        QVERIFY(burst.part(burst.lossy, 0, 1) != burst.part(burst.whole, 0, 1));
        // Vorbis and AAC conceal nothing, and OpenCORE's wide-band decoder fades out within the one packet.
        if (Codec(kind) != Codec::Vorbis && Codec(kind) != Codec::Aac)
            VERIFY_BETWEEN(burst.levelDb(0, 1), Codec(kind) == Codec::AmrWb ? -35 : -10, 2);
        VERIFY_NEAR(burst.levelDb(26, 30), 0, 2);
    }

    void aLongBurstFadesOut_data() { addCodecsThatLose(); }
    void aLongBurstFadesOut() {
        QFETCH(int, kind);
        for (const int rows : {1, 2}) {
            const Burst burst(Codec(kind), rows, 24);
            VERIFY_AT_MOST(burst.levelDb(18, 22), -20);
            VERIFY_NEAR(burst.levelDb(49, 53), 0, 3);
        }
    }

    void aBurstLastsToTheEndOfTheClip() {
        const Audio noise = whiteNoise({1, 16000, 16000}, 1);
        for (const std::string codec : {"opus", "vorbis", "aac", "speex", "amr-nb", "amr-wb", "g722", "g729"}) {
            const Audio lost = render("{'type': 'Codec', 'loss_rate': 1, 'codec': '" + codec + "'}", noise).audio;
            QVERIFY2(peak(slice(lost, {8000, 16000})) < 0.05 * peak(noise), codec.c_str());
        }
    }

    void vorbisAndAacGoSilentWithoutAClick() {
        for (const Codec codec : {Codec::Vorbis, Codec::Aac}) {
            const Burst burst(codec, 2, 4);
            QCOMPARE(peak(burst.part(burst.lossy, 1, 3)), 0);
            const float* row = burst.lossy.row(1);
            const float* silent = row + (Burst::first + 2) * burst.packet;
            const float* last =
                std::find_if(std::reverse_iterator(silent), std::reverse_iterator(row), [](float sample) {
                    return sample != 0;
                }).base();
            VERIFY_AT_MOST(peak(slice(burst.lossy, {last - row - 16, last - row})), 0.05 * peak(burst.whole));
        }
    }

    // The repeats of a periodic signal are that signal, so the standard's gain is all that is left to see.
    void g711RepeatsThePitchPeriodAndIsSilentAfter60Milliseconds() {
        const Burst burst(Codec::MuLaw, 1, 4);
        Audio expected = burst.whole;
        for (Frames frame = 80; frame < 640 + 80; ++frame)
            expected.row(0)[Burst::first * 160 + frame] *=
                float(frame < 640 ? std::max(0.0, 1 - double(frame - 80) / 400) : double(frame - 639) / 80);
        VERIFY_AT_LEAST(agreementDb(expected, burst.lossy), 100);
    }

    void opusRebuildsALostPacketFromTheNext() {
        const Audio input = speech(16000, 3);
        const auto closenessDb = [&](bool fec) {
            const std::string step =
                fmt::format("{{'type': 'Codec', 'bitrate': 32, 'loss_rate': 0.2, 'burst_packets': 1, 'fec': {}}}", fec);
            return agreementDb(input, render(step, input).audio);
        };
        VERIFY_AT_LEAST(closenessDb(true), closenessDb(false) + 3);
    }

    void lossesDependOnNoCutAndMoveNothing_data() { addCodecsThatLose(); }
    void lossesDependOnNoCutAndMoveNothing() {
        QFETCH(int, kind);
        for (const int rate : {8000, 48000}) {
            CodecSettings settings = nearestAccepted({Codec(kind), rate, 1, 64});
            settings.losses = {0.15, 2, RandomKey().with(std::uint64_t(rate))};
            settings.fec = true;
            const Audio input = whiteNoise({1, settings.rate, settings.rate}, 1, 0.2);
            const Audio output = inPieces(settings, input, 37);
            QVERIFY(output == inPieces(settings, input, settings.rate));
            // Opus's speech mode, which FEC needs, works at 16 kHz inside.
            VERIFY_NEAR(lagOf(input, output, 40), 0, Codec(kind) == Codec::Opus && rate > 16000 ? 2 : 0);
        }
    }
};

QTEST_APPLESS_MAIN(CodecLossesTest)
#include "codec_losses_test.moc"
