// Journeys through the export of the draw on show.
#include "core/audio/audio_writer.h"
#include "core/base/places.h"
#include "tests/support/files.h"
#include "tests/support/signals.h"
#include "tests/ui/rig.h"

#include <QObject>
#include <QString>
#include <QTest>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

void exportTo(Rig& rig, const Path& file) {
    rig.answerWithFile(file);
    rig.press("Ctrl+E");
    rig.settle();
}

} // namespace

class ExportTest : public QObject {
    Q_OBJECT
private slots:
    void anExportEqualsTheFileThatApplyWrites() {
        const Path input = resourceFolder() / "demo/speech";
        Rig rig({input});
        rig.loadChain(benchmarkChain('C'));
        rig.type("Seed", "7");
        rig.click("Copy 2");
        const ClipRef clip = rig.bench().clip.ref();
        for (const std::string& extension : std::vector<std::string>{".wav", ".flac"}) {
            exportTo(rig, rig.folder() / ("window" + extension));
            runCli({"apply", ui::pathText(rig.folder() / "chain.json"), ui::pathText(clip.file),
                    ui::pathText(rig.folder() / ("cli" + extension)), "--seed", "7", "--copy", "2", "--key",
                    ui::text(clip.key)});
            QVERIFY(bytesOf(rig.folder() / ("window" + extension)) == bytesOf(rig.folder() / ("cli" + extension)));
        }
    }

    void anExportNeverOverwritesTheClipOrANoise() {
        Rig rig;
        writeAudio(rig.folder() / "sounds/hum.wav", sine({1, 8000, 8000}, 50));
        openNoise(rig, {2, 24000, 48000}, R"([{"type": "AddBackgroundNoise", "sounds_path": "sounds"}])");
        for (const Path& input : {rig.folder() / "in.wav", rig.folder() / "sounds/hum.wav"}) {
            const std::string before = bytesOf(input);
            rig.bench().exporter.start(input);
            rig.settle();
            QVERIFY2(rig.notice().contains(ui::pathText(input) + ": it is an input"), qPrintable(rig.notice()));
            QVERIFY(bytesOf(input) == before && !rig.bench().exporter.running());
        }
    }

    void anExportShowsItsWarnings() {
        Rig rig;
        Audio input({1, 1000, 44100});
        std::fill_n(input.row(0), 7, 0.5F);
        writeAudio(rig.folder() / "in.wav", input, Encoding::Pcm16);
        rig.drop({rig.folder() / "in.wav"});
        rig.loadChain(R"([{"type": "Tap", "name": "clean"}, {"type": "Gain", "gain_db": 12}])");
        std::filesystem::create_directory(rig.folder() / "out");

        exportTo(rig, rig.folder() / "out/loud.wav");
        // The tap follows the gain, so it clips too.
        QVERIFY2(rig.notice().contains("\n14 samples were over full scale"), qPrintable(rig.notice()));
        QCOMPARE(audioFilesIn(rig.folder() / "out").size(), 2);
        exportTo(rig, rig.folder() / "out/loud.opus");
        QVERIFY2(rig.notice().contains("resampled to 48000 Hz"), qPrintable(rig.notice()));
    }
};

QTEST_MAIN(ExportTest)
#include "export_test.moc"
