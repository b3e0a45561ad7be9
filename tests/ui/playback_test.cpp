// Journeys through playback, on sound devices of each kind.
#include "tests/support/checks.h"
#include "tests/support/signals.h"
#include "tests/ui/rig.h"
#include "tests/ui/virtual_speaker.h"
#include "ui/model/audio_output.h"

#include <QAction>
#include <QLabel>
#include <QObject>
#include <QString>
#include <QTest>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

Audio playedOn(const VirtualSpeaker& speaker, const Audio& clip) {
    PlaybackTracks tracks;
    tracks.audio[Side::Upper] = tracks.audio[Side::Lower] = std::make_shared<const Audio>(clip);
    const auto monitor = std::make_shared<Monitor>(tracks, Monitor::Place{Side::Upper, 0});
    ui::AudioOutput output;
    output.start("", output.rateFor("", VirtualSpeaker::rate), monitor);
    Rig::waitFor("the end", [&] { return monitor->ended() && speaker.heardFrames() > clip.shape().frames; });
    return slice(speaker.heard(), clip.shape().range());
}

} // namespace

class PlaybackTest : public QObject {
    Q_OBJECT
private slots:
    void portAudioPlaysTheRenderExactly() {
        const VirtualSpeaker speaker;
        Rig rig;
        openNoise(rig, {2, 24000, 48000}, R"([{"type": "LowPassFilter"}, {"type": "Gain", "gain_db": -3}])");
        const Audio render = rig.augmented();
        rig.press("Space");
        Rig::waitFor("the end", [&] { return !rig.bench().player.playing() && speaker.heardFrames() > 30000; });
        QCOMPARE(rig.notice(), "");
        QVERIFY(slice(speaker.heard(), render.shape().range()) == render);
        QCOMPARE(peak(slice(speaker.heard(), {24000, 30000})), 0);
    }

    void aMonoDevicePlaysTheMeanOfBothChannels() {
#ifdef __SANITIZE_ADDRESS__
        // The ALSA plug-in behind this speaker loses 152 bytes each time it is opened.
        const __lsan::ScopedDisabler pluginLeaks;
#endif
        const VirtualSpeaker speaker(VirtualSpeaker::Kind::Mono);
        const Audio clip = whiteNoise({2, 12000, VirtualSpeaker::rate}, 1, 0.1);
        Audio mean({1, 12000, VirtualSpeaker::rate});
        for (Frames frame = 0; frame < 12000; ++frame)
            mean.row(0)[frame] = (clip.row(0)[frame] + clip.row(1)[frame]) / 2;
        // The device has 16 bits, which leave about 70 dB at this level.
        VERIFY_AT_LEAST(agreementDb(mean, playedOn(speaker, clip)), 60);
    }

    void aSoundServerComesBeforeAnUnsetDefault() {
        const VirtualSpeaker speaker(VirtualSpeaker::Kind::Server);
        const Audio clip = whiteNoise({2, 12000, VirtualSpeaker::rate}, 1, 0.1);
        QVERIFY(playedOn(speaker, clip) == clip);
    }

    void abKeepsThePlaceThroughAStretch() {
        const VirtualSpeaker speaker;
        Rig rig;
        openNoise(rig, {2, 20 * 48000, 48000}, R"([{"type": "TimeStretch", "rate": 0.8}])");
        const Audio augmented = rig.augmented();
        const Audio original = readAudio(rig.folder() / "in.wav");
        rig.click("Original");
        rig.press("Space");
        Rig::waitFor("half a second", [&] { return speaker.heardFrames() > 24000; });
        rig.press("B");
        const Frames enough = speaker.heardFrames() + 30000;
        Rig::waitFor("the other side", [&] { return speaker.heardFrames() > enough; });

        const Audio heard = slice(speaker.heard(), {0, enough});
        const Frames switched =
            std::mismatch(heard.row(0), heard.row(0) + enough, original.row(0)).first - heard.row(0);
        QVERIFY(switched > 24000 && switched < enough - 5000);
        const Frames afterFade = switched + 600;
        const Frames found =
            std::search(augmented.row(0), augmented.row(1), heard.row(0) + afterFade, heard.row(0) + enough) -
            augmented.row(0);
        QVERIFY2(std::abs(double(found - 600) - double(switched) / 0.8) < 48,
                 qPrintable(QString("%1 %2").arg(switched).arg(found)));
    }

    void aMissingOrLostSoundDeviceStopsOnlyPlayback() {
        VirtualSpeaker speaker;
        speaker.setPlugged(false);
        Rig rig;
        rig.settle();
        rig.press("L");
        rig.press("Space");
        Rig::waitFor("the notice", [&] { return rig.notice().contains("No sound device"); });
        QVERIFY(rig.notice().contains("install pipewire-alsa"));
        QVERIFY(!rig.bench().player.playing());
        rig.click("Dismiss");
        rig.settle();

        speaker.setPlugged(true);
        rig.press("Space");
        Rig::waitFor("sound", [&] { return speaker.heardFrames() > 10000; });
        speaker.setPlugged(false);
        Rig::waitFor("the notice", [&] { return rig.notice().contains("sound device"); });
        QVERIFY(!rig.bench().player.playing());
        const Audio before = rig.augmented();
        rig.press("R");
        QVERIFY(rig.augmented() != before);

        speaker.setPlugged(true);
        speaker.clear();
        rig.press("Space");
        Rig::waitFor("sound again", [&] { return peak(speaker.heard()) > 0.01; });
    }
};

QTEST_MAIN(PlaybackTest)
#include "playback_test.moc"
