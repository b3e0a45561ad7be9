// Saves a picture of the real window in each of its states: ui_screenshots FOLDER dark|light
#include "core/audio/audio_writer.h"
#include "core/base/atomic_file.h"
#include "core/base/places.h"
#include "core/batch/batch.h"
#include "tests/ui/rig.h"
#include "ui/audio/waveform_view.h"

#include <QAction>
#include <QApplication>
#include <QCoreApplication>
#include <QDir>
#include <QDockWidget>
#include <QString>
#include <QStringList>
#include <QTableView>
#include <QTemporaryDir>
#include <QTest>
#include <QWidget>
#include <Qt>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

constexpr auto nestedChain = R"({"sonoloom": 1, "name": "Far talker", "transforms": [
    {"type": "PitchShift", "semitones": [-3, 3]},
    {"type": "OneOf", "transforms": [
        {"type": "ApplyImpulseResponse", "ir_path": "demo:rooms", "wet": [0.2, 0.5]},
        {"type": "AddBackgroundNoise", "sounds_path": "demo:noise", "snr_db": [15, 25]}]},
    {"type": "LowPassFilter", "cutoff_freq": [1200, 4000], "rolloff": [24, 36]},
    {"type": "Gain", "gain_db": [-8, 9]}]})";

class Tour {
public:
    Tour(const QString& folder, bool dark) : m_folder(folder) {
        if (!dark)
            m_rig.trigger("Dark theme");
    }

    void run() {
        shoot("first-start");
        m_rig.loadChain(nestedChain);
        m_rig.selectStep("lowpassfilter");
        m_rig.press("R");
        shoot("window");
        shootResults();
        shootLongFile();
        shootDialog("keys", "?");
        shootDialog("limits", "Ctrl+,");
        m_rig.loadChain(R"([{"type": "Gain"}, {"type": "AddBackgroundNoise", "sounds_path": "/data/noise"}])");
        m_rig.selectStep("addbackgroundnoise");
        m_rig.press("Space");
        shoot("trouble");
        m_rig.click("Dismiss");
        m_rig.press("Ctrl+N");
        m_rig.trigger("Close the clips");
        shoot("empty");
    }

private:
    void save(QWidget& widget, const QString& name) {
        if (!widget.grab().save(m_folder.filePath(name + ".png")))
            throw std::runtime_error("A picture could not be saved.");
    }

    void shoot(const QString& name) {
        m_rig.settle();
        QTest::qWait(100);
        save(m_rig.window(), name);
    }

    void shootPanel(const QString& name) {
        shoot(name + "-window");
        save(*m_rig.window().findChild<QDockWidget*>("results"), name);
    }

    void shootDialog(const QString& name, const QString& keys) {
        m_rig.whenAsked([this, name](QWidget& dialog) {
            save(dialog, name);
            dialog.close();
        });
        m_rig.press(keys);
    }

    void shootJudge() {
        m_rig.bench().clips.open({resourceFolder() / "demo/speakers.csv"});
        m_rig.loadChain(R"([{"type": "AddBackgroundNoise", "sounds_path": "demo:noise", "snr_db": [5, 15]},
            {"type": "LowPassFilter", "cutoff_freq": [2500, 4000]}, {"type": "LoudnessNormalization", "lufs": [-32, -26]}])");
        Engine engine({.device = "cpu"});
        const Path reference = m_rig.folder() / "recordings";
        runBatch(engine, {.chain = m_rig.chain(),
                          .input = resourceFolder() / "demo/speech",
                          .outputFolder = reference,
                          .seed = 1,
                          .copies = 11});
        m_rig.loadChain(R"([{"type": "AddBackgroundNoise", "sounds_path": "demo:noise", "snr_db": [-20, 30]},
            {"type": "LowPassFilter", "cutoff_freq": [1000, 7000]}, {"type": "LoudnessNormalization", "lufs": [-36, -24]}])");
        m_rig.press("Ctrl+U");
        m_rig.settle();
        m_rig.choose("Measure", "ESTOI against Background noise: signal to noise");
        shootPanel("survey");
        m_rig.choose("Measure", "Low-pass filter: cutoff");
        shootPanel("survey-values");
        m_rig.click("Real data");
        m_rig.bench().survey.setReferencePath(reference);
        m_rig.bench().survey.startFit({});
        shootPanel("reference");
        m_rig.click("Model");
        m_rig.settle();
        m_rig.click("Run");
        shootPanel("model");
        m_rig.bench().clips.openDemo();
        m_rig.loadChain(nestedChain);
    }

    void shootResults() {
        m_rig.click("Soak");
        shootPanel("soak");
        m_rig.click("Back to the preview");
        shootJudge();
        m_rig.showTab("Code");
        shootPanel("code");

        const Path speech = ui::pathFrom("~/speech");
        std::filesystem::copy(resourceFolder() / "demo/speech", speech);
        writeWholeFile(speech / "interview.wav", "This is not audio.");
        m_rig.drop({speech});
        m_rig.press("Ctrl+B");
        m_rig.type("Copies", "3");
        shootPanel("batch-before");
        m_rig.click("Start the batch");
        m_rig.showTab("Profile");
        shootPanel("profile");
        m_rig.showTab("Batch");
        m_rig.find<QTableView>("Batch results")->sortByColumn(ui::BatchTable::Status, Qt::AscendingOrder);
        shootPanel("batch");
        m_rig.showTab("Profile");
        m_rig.click("Pin");
        m_rig.click("Back to the preview");
        shoot("compare");
        m_rig.click("Unpin");
    }

    void shootLongFile() {
        const Audio speech = readAudio(resourceFolder() / "demo/speech/welcome.flac");
        const Shape shape = speech.shape();
        Audio lecture({1, 70 * shape.frames, shape.rate});
        for (Frames frame = 0; frame < lecture.shape().frames; ++frame)
            lecture.row(0)[frame] = speech.row(0)[frame % shape.frames];
        writeAudio(m_rig.folder() / "lecture.wav", lecture, Encoding::Pcm16);
        m_rig.drop({m_rig.folder() / "lecture.wav"});
        m_rig.settle();
        auto* view = m_rig.find<ui::WaveformView>("Waveforms and spectrograms");
        QTest::mouseClick(view, Qt::LeftButton, {}, view->placeOf(Side::Upper, 200));
        m_rig.press("E");
        shoot("long-file");
        m_rig.press("E");
    }

    QDir m_folder;
    Rig m_rig;
};

} // namespace

int main(int argc, char** argv) try {
    const QTemporaryDir home;
    qputenv("HOME", home.path().toLocal8Bit());
    qputenv("ALSA_CONFIG_PATH", SONOLOOM_SOURCE_DIR "/tests/ui/no_sound.conf");
    const QApplication application(argc, argv);
    const QStringList arguments = QCoreApplication::arguments();
    Tour(arguments.value(1, "."), arguments.value(2) != "light").run();
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
