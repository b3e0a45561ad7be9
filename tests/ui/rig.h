// Drives the real window as a user does: by the names on its controls, with the keys and the mouse.
#pragma once

#include "ui/window/main_window.h"

#include <QSize>
#include <QString>
#include <QTemporaryDir>

class QWidget;

namespace sonoloom::ui {
class WaveformView;
}

namespace sonoloom::test {

using ui::Path;

// What cannot be done throws std::runtime_error, which fails a test.
class Rig {
public:
    // An empty session file stands for a first start.
    explicit Rig(const std::vector<Path>& paths = {}, const Path& sessionFile = {}, QSize size = {1366, 768});
    ~Rig();

    ui::Workbench& bench() { return *m_bench; }
    ui::MainWindow& window() { return *m_window; }
    const Chain& chain() { return m_bench->document.chain(); }
    const Audio& augmented();

    // A folder that goes away with the rig.
    Path folder() const { return ui::pathFrom(m_folder.path()); }

    static void waitFor(const char* what, const std::function<bool()>& condition, int limitMs = 60'000);

    // Until all background work is done and drawn.
    void settle();

    // The visible control with that accessible name or text, in the window or in a dialog.
    QWidget* control(const QString& name);

    template <class Widget>
    Widget* find(const QString& name) {
        return &dynamic_cast<Widget&>(*control(name));
    }

    void click(const QString& name);
    void type(const QString& name, const QString& words);
    void choose(const QString& name, const QString& entry);
    void press(const QString& keys);
    void trigger(const QString& menuEntry);
    void showTab(const QString& title);
    void drop(const std::vector<Path>& paths);

    // Through the catalogue's search.
    void addStep(const QString& search);
    void selectStep(const std::string& id);
    void dragStep(const std::string& id, const std::string& onto);

    // Opens that JSON as a chain file.
    void loadChain(const std::string& json);

    // Call these before the action that opens the dialog.
    void whenAsked(const std::function<void(QWidget&)>& answer);
    void answerWithFile(const Path& file);
    void answerWith(const QString& buttonText);

    QString notice();

private:
    QTemporaryDir m_folder;
    std::unique_ptr<ui::Workbench> m_bench;
    std::unique_ptr<ui::MainWindow> m_window;
};

// Gain, low-pass and noise; then noise, stretch, pitch and shift; then speed, room and noise.
std::string benchmarkChain(char letter);

// "a(b c) d" for a group a that holds b and c, and then d.
std::string outline(const Step& parent);

// What the engine gives with no window.
Audio runAlone(const Chain& chain, const Path& file, const ClipIdentity& identity);

// The clip that a first start shows.
Path welcome();

ui::WaveformView& viewOf(Rig& rig);

// By how its entry in the lane's menu starts.
void chooseSignal(Rig& rig, Side side, const QString& start);
const Audio& signalIn(Rig& rig, Side side);

// Selects that span of seconds with the mouse.
void drag(Rig& rig, Side side, double from, double to);

// NaN if the words have no number in that unit.
double numberBefore(const QString& words, const QString& unit);

// Writes in.wav, and opens it with that chain.
Path openNoise(Rig& rig, const Shape& shape, const std::string& chain);

// From the folder, in order.
std::vector<Path> audioFilesIn(const Path& folder);

void runCli(const QStringList& arguments);

// Runs the chain and the seed on show. Returns `output`.
Path runCli(Rig& rig, const char* command, const Path& input, const Path& output, const QStringList& options = {});

void paste(Rig& rig, const QString& words);

// "[a b]<c]" for two snapshots, of which the second is on show.
std::string outlines(Rig& rig);

// Code to paste or import. Its third line has a value that is not a literal.
inline const QString pythonChain =
    "from audiomentations import Compose, Gain, TimeStretch\n"
    "augment = Compose([\n    Gain(min_gain_db=-6, p=cfg.p),\n    TimeStretch(0.9, 1.1),\n])";

} // namespace sonoloom::test
