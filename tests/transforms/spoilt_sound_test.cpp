// Inputs that a step could spoil unnoticed: it either gets the level right or warns.
#include "core/audio/audio_writer.h"
#include "tests/support/checks.h"
#include "tests/support/render.h"
#include "tests/support/signals.h"

#include <QTemporaryDir>
#include <fmt/core.h>

#include <cmath>
#include <string>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

constexpr int rate = 16000;
const Audio tone = sine({1, rate, rate}, 440);

// Silence as a 16-bit file with triangular dither holds it.
Audio dither(const Shape& shape) {
    Audio audio = difference(whiteNoise(shape, 1), whiteNoise(shape, 2));
    for (float& sample : std::span(audio.row(0), std::size_t(shape.rows * shape.frames)))
        sample = std::round(sample) / 32768;
    return audio;
}

double snrDb(const Audio& clean, const Audio& noisy) {
    return decibels(rms(clean) / rms(difference(noisy, clean)));
}

} // namespace

class SpoiltSoundTest : public QObject {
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

    int m_files = 0;

private slots:
    void aNoiseThatIsDitherIsNotAmplified() {
        const Audio hiss = dither(tone.shape());
        const Rendered result = render(noiseStep(hiss), tone);
        VERIFY_NEAR(decibels(rms(difference(result.audio, tone)) / rms(hiss)), 0, 0.01);
        QVERIFY(result.warns("not amplified"));

        const Rendered quiet = render(noiseStep(whiteNoise(tone.shape(), 1, 2e-4)), tone);
        VERIFY_NEAR(snrDb(tone, quiet.audio), 10, 0.001);
        QVERIFY(quiet.record.warnings.empty());
    }
};

QTEST_GUILESS_MAIN(SpoiltSoundTest)
#include "spoilt_sound_test.moc"
