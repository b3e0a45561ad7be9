// The SNR of the active parts, measured on the output's own audio.
#include "core/audio/audio_writer.h"
#include "tests/support/checks.h"
#include "tests/support/render.h"
#include "tests/support/signals.h"
#include "tests/transforms/active_level.h"

#include <QTemporaryDir>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

// Noise that falls by 60 dB in each `period` frames, so that some blocks lie close to the threshold. Each row is
// 12 dB under the one before, and out of step with it.
Audio bursts(const Shape& shape, Frames period, unsigned seed) {
    Audio audio = whiteNoise(shape, seed);
    for (int row = 0; row < shape.rows; ++row)
        for (Frames frame = 0; frame < shape.frames; ++frame)
            audio.row(row)[frame] *=
                float(std::pow(10, -3 * double((frame + row * 3000) % period) / double(period) - 0.6 * row));
    return audio;
}

double activeSnrDb(const Audio& clean, const Audio& noisy) {
    return activeLevelDb(clean) - activeLevelDb(difference(noisy, clean));
}

} // namespace

class ActiveSnrTest : public QObject {
    Q_OBJECT

    QTemporaryDir m_folder;
    std::string m_noise;

    std::string step(const std::string& type, const std::string& measure = "'active'") const {
        const std::string sounds = type == "AddBackgroundNoise" ? ", 'sounds_path': '" + m_noise + "'" : "";
        return "{'type': '" + type + "', 'snr_db': 10, 'snr_measure': " + measure + sounds + "}";
    }

private slots:
    void initTestCase() {
        qputenv("SONOLOOM_CUDA_PLUGIN", SONOLOOM_BUILD_DIR "/lib/libsonoloom_cuda_emulated.so");
        m_noise = m_folder.filePath("noise.wav").toStdString();
        writeAudio(m_noise, bursts({1, 7000, speechRate}, 7000, 2));
    }

    void itIsTheOneAskedFor() {
        for (const int rows : {1, 3})
            for (const Frames frames : {1, 511, 1023, 1024, 1025, 1536, 20480, 30001})
                for (const char* type : {"AddBackgroundNoise", "AddColorNoise"}) {
                    const Audio clean = bursts({rows, frames, speechRate}, 9000, 1);
                    VERIFY_NEAR(activeSnrDb(clean, render(step(type), clean).audio), 10, 1e-3);
                }
        const Audio clean = bursts({2, 4 * speechRate, speechRate}, 9000, 1);
        // This noise has its level only on average.
        VERIFY_NEAR(activeSnrDb(clean, render(step("AddGaussianSNR"), clean).audio), 10, 0.06);
        VERIFY_AT_LEAST(activeSnrDb(clean, render(step("AddGaussianSNR", "'whole'"), clean).audio), 12);
    }

    void aShortNoiseCountsFromTheClipOrFromThePartUnderIt() {
        const Audio clean = bursts({1, 3 * speechRate, speechRate}, 9000, 1);
        int checked = 0;
        for (const bool isLocal : {false, true})
            for (int copy = 0; copy < 4; ++copy) {
                const Rendered result = render(
                    "{'type': 'AddShortNoises', 'id': 'n', 'snr_db': 10, 'snr_measure': 'active', 'burst_probability': "
                    "0, 'time_between_sounds': 1, 'sounds_path': '" +
                        m_noise + (isLocal ? "', 'noise_rms': 'relative'}" : "'}"),
                    clean, {.copy = copy});
                const auto start = Frames(result.number("n", "start_2") * speechRate);
                const FrameRange heard{start, start + 7000};
                if (heard.end > clean.shape().frames)
                    continue;
                VERIFY_NEAR(activeLevelDb(isLocal ? slice(clean, heard) : clean) -
                                activeLevelDb(slice(difference(result.audio, clean), heard)),
                            10, 1e-3);
                ++checked;
            }
        VERIFY_AT_LEAST(checked, 4);
    }

    void silenceGetsNoNoiseAndASilentChannelDoesNotCount() {
        for (const Frames frames : {0, 100, 5000}) {
            const Rendered silent = render(step("AddBackgroundNoise"), Audio({2, frames, speechRate}));
            QVERIFY(peak(silent.audio) == 0 && silent.warns("no SNR"));
        }
        Audio clean = bursts({2, 20000, speechRate}, 9000, 1);
        std::fill_n(&clean.row(1)[0], 20000, 0.0F);
        VERIFY_NEAR(activeSnrDb(clean, render(step("AddBackgroundNoise"), clean).audio), 10, 1e-3);
    }

    void itIsRecordedOnlyIfItIsDrawn() {
        const Audio clean = bursts({1, 5000, speechRate}, 9000, 1);
        QCOMPARE(render("{'type': 'AddGaussianSNR'}", clean).record.steps[0].values.size(), 1U);
        const Rendered drawn = render(step("AddGaussianSNR", "{'choice': ['whole', 'active']}"), clean);
        QCOMPARE(drawn.record.steps[0].values.size(), 2U);
    }

    void requireRejectsAClipWithTooManyPauses() {
        const Audio clean = bursts({2, 30001, speechRate}, 9000, 1);
        const double percent = 100 * double(activeSamples(clean).size()) / (2 * 30001);
        const auto failureFor = [](const Audio& audio, double least) {
            return errorOf(
                [&] { render("{'type': 'Require', 'active_percent': [" + std::to_string(least) + ", null]}", audio); });
        };
        QCOMPARE(failureFor(clean, percent - 0.001), "");
        VERIFY_CONTAINS(failureFor(clean, percent + 0.001), "active_percent is");
        VERIFY_CONTAINS(failureFor(Audio({1, 5000, speechRate}), 1), "active_percent is 0 %");
    }

    // The clip has enough windows for their sums to be kept apart from the tiles.
    void tilesAndCudaAgree() {
        const Chain chain = chainOf(step("AddBackgroundNoise"));
        const Audio clean = bursts({1, 4200 * 512 + 7, speechRate}, 9000, 1);
        Engine small({.device = "cpu", .threads = 1, .memoryBytes = 4 * mebibyte});
        const Rendered tiled = render(small, chain, clean);
        const Forecast plan = small.plan(chain, clean.shape(), DeviceKind::Cpu);
        QVERIFY(plan.tiled && tiled.record.peakBytes <= plan.peakBytes);
        QCOMPARE(agreementDb(render(cpuEngine(), chain, clean).audio, tiled.audio), qInf());

        Engine cuda({.device = "cuda", .threads = 1});
        const Audio stereo = bursts({2, 30001, speechRate}, 9000, 1);
        VERIFY_NEAR(activeSnrDb(stereo, render(cuda, chain, stereo).audio), 10, 1e-3);
    }
};

QTEST_GUILESS_MAIN(ActiveSnrTest)
#include "active_snr_test.moc"
