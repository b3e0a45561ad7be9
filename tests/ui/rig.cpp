#include "tests/ui/rig.h"

#include "core/audio/audio_folder.h"
#include "core/audio/audio_writer.h"
#include "core/base/atomic_file.h"
#include "core/base/places.h"
#include "tests/support/signals.h"
#include "ui/audio/waveform_view.h"
#include "ui/chain/chain_tree.h"
#include "ui/look/controls.h"

#include <QAction>
#include <QApplication>
#include <QByteArray>
#include <QClipboard>
#include <QComboBox>
#include <QCoreApplication>
#include <QDeadlineTimer>
#include <QDialog>
#include <QDragEnterEvent>
#include <QDropEvent>
#include <QFrame>
#include <QKeySequence>
#include <QLineEdit>
#include <QList>
#include <QMimeData>
#include <QObject>
#include <QPoint>
#include <QProcess>
#include <QRegularExpression>
#include <QTabBar>
#include <QTest>
#include <QTimer>
#include <QUrl>
#include <QWidget>
#include <Qt>

namespace sonoloom::test {
namespace {

[[noreturn]] void fail(const QString& message) {
    qWarning().noquote() << message;
    throw std::runtime_error(message.toStdString());
}

void dropOn(QWidget* target, QPoint place, const QMimeData& content) {
    QDragEnterEvent enter(place, Qt::CopyAction | Qt::MoveAction, &content, Qt::LeftButton, Qt::NoModifier);
    QCoreApplication::sendEvent(target, &enter);
    if (!enter.isAccepted())
        fail("The drag is refused.");
    QDropEvent drop(place, Qt::CopyAction | Qt::MoveAction, &content, Qt::LeftButton, Qt::NoModifier);
    QCoreApplication::sendEvent(target, &drop);
}

} // namespace

Rig::Rig(const std::vector<Path>& paths, const Path& sessionFile, QSize size)
    : m_bench(std::make_unique<ui::Workbench>(sessionFile.empty() ? folder() / "session.json" : sessionFile)),
      m_window(std::make_unique<ui::MainWindow>(*m_bench)) {
    QCoreApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
    m_bench->start(paths);
    m_window->setWindowState(Qt::WindowNoState);
    m_window->resize(size);
    m_window->show();
    waitFor("the window", [this] { return m_window->isActiveWindow(); });
}

Rig::~Rig() = default;

const Audio& Rig::augmented() {
    settle();
    if (!m_bench->preview.result().output.audio)
        fail("There is no render. " + m_bench->preview.problem() + m_bench->clip.problem());
    return *m_bench->preview.result().output.audio;
}

void Rig::waitFor(const char* what, const std::function<bool()>& condition, int limitMs) {
    for (const QDeadlineTimer deadline(limitMs); !condition(); QTest::qWait(1)) {
        if (!deadline.hasExpired())
            continue;
        QStringList notices;
        for (const QWidget* widget : QApplication::allWidgets())
            if (const auto* notice = dynamic_cast<const ui::Notice*>(widget); notice != nullptr && notice->isVisible())
                notices << notice->message();
        const QWidget* focus = QApplication::focusWidget();
        fail(QString("Waited in vain for %1. The focus is on %2. %3")
                 .arg(what, focus != nullptr ? focus->metaObject()->className() : "nothing", notices.join(' ')));
    }
}

void Rig::settle() {
    const auto idle = [this] {
        QCoreApplication::processEvents();
        return !m_bench->busy() && std::ranges::none_of(m_window->findChildren<ui::Worker*>(), &ui::Worker::busy) &&
               std::ranges::none_of(m_window->findChildren<ui::RefreshThrottle*>(), &ui::RefreshThrottle::isPending);
    };
    // Twice in a row, since one worker's end may start another.
    int idleLooks = 0;
    waitFor(
        "the window to settle", [&] { return (idleLooks = idle() ? idleLooks + 1 : 0) == 2; }, 180'000);
}

QWidget* Rig::control(const QString& name) {
    QWidget* found = nullptr;
    QCoreApplication::processEvents();
    waitFor(qPrintable("a control named " + name), [&] {
        const QWidget* dialog = QApplication::activeModalWidget();
        for (QWidget* widget : (dialog != nullptr ? dialog : m_window.get())->findChildren<QWidget*>()) {
            if (found == nullptr && widget->isVisible() &&
                (widget->accessibleName() == name ||
                 (widget->inherits("QAbstractButton") && widget->property("text") == name)))
                found = widget;
        }
        return found != nullptr;
    });
    return found;
}

void Rig::click(const QString& name) {
    QWidget* widget = control(name);
    if (!widget->isEnabled())
        fail(name + " is disabled.");
    QTest::mouseClick(widget, Qt::LeftButton, {},
                      widget->inherits("QCheckBox") ? QPoint(7, widget->height() / 2) : widget->rect().center());
}

void Rig::type(const QString& name, const QString& words) {
    QWidget* field = control(name);
    field->setFocus();
    QTest::keyClick(field, Qt::Key_A, Qt::ControlModifier);
    QTest::keyClicks(field, words);
    QTest::keyClick(field, Qt::Key_Return);
    QCoreApplication::processEvents();
}

void Rig::choose(const QString& name, const QString& entry) {
    auto* box = find<QComboBox>(name);
    const int index = box->findText(entry);
    if (index < 0)
        fail(name + " does not offer " + entry);
    box->setCurrentIndex(index);
    emit box->activated(index);
}

void Rig::press(const QString& keys) {
    if (!m_window->isActiveWindow()) {
        m_window->activateWindow();
        waitFor("the window", [this] { return m_window->isActiveWindow(); });
    }
    QTest::keySequence(m_window->windowHandle(), QKeySequence(keys));
}

void Rig::trigger(const QString& menuEntry) {
    for (QAction* action : m_window->findChildren<QAction*>()) {
        if (action->text() == menuEntry && action->isEnabled())
            return action->trigger();
    }
    fail("No menu offers " + menuEntry);
}

void Rig::showTab(const QString& title) {
    auto* tabs = find<QTabBar>("Results");
    for (int index = 0; index < tabs->count(); ++index) {
        if (tabs->tabText(index) == title)
            QTest::mouseClick(tabs, Qt::LeftButton, {}, tabs->tabRect(index).center());
    }
}

void Rig::drop(const std::vector<Path>& paths) {
    QList<QUrl> urls;
    for (const Path& path : paths)
        urls << QUrl::fromLocalFile(ui::pathText(path));
    QMimeData content;
    content.setUrls(urls);
    dropOn(m_window.get(), m_window->rect().center(), content);
}

void Rig::addStep(const QString& search) {
    press("Ctrl+K");
    if (!control("Find a step")->hasFocus())
        fail("Ctrl+K does not reach the search.");
    type("Find a step", search);
}

void Rig::selectStep(const std::string& id) {
    auto* tree = find<ui::ChainTree>("Steps");
    tree->scrollToItem(tree->cardOf(id));
    QTest::mouseClick(tree->viewport(), Qt::LeftButton, {}, tree->visualItemRect(tree->cardOf(id)).center());
}

void Rig::dragStep(const std::string& id, const std::string& onto) {
    auto* tree = find<ui::ChainTree>("Steps");
    tree->scrollToItem(tree->cardOf(onto));
    QMimeData content;
    content.setData(ui::movedStepMime, QByteArray::fromStdString(id));
    dropOn(tree->viewport(), tree->visualItemRect(tree->cardOf(onto)).center(), content);
}

void Rig::loadChain(const std::string& json) {
    const Path file = folder() / "chain.json";
    writeWholeFile(file, json.starts_with('{') ? json : R"({"sonoloom": 1, "transforms": )" + json + "}");
    drop({file});
    settle();
    if (m_bench->document.state().file != file)
        fail("The chain was not opened. " + notice());
}

void Rig::whenAsked(const std::function<void(QWidget&)>& answer) {
    auto* watch = new QTimer(m_window.get());
    QObject::connect(watch, &QTimer::timeout, watch, [watch, answer] {
        if (QWidget* dialog = QApplication::activeModalWidget()) {
            watch->stop();
            answer(*dialog);
        }
    });
    watch->start(10);
}

void Rig::answerWithFile(const Path& file) {
    whenAsked([file](QWidget& dialog) {
        dialog.findChild<QLineEdit*>("fileNameEdit")->setText(ui::pathText(file));
        static_cast<QDialog&>(dialog).accept();
    });
}

void Rig::answerWith(const QString& buttonText) {
    whenAsked([this, buttonText](QWidget&) { click(buttonText); });
}

QString Rig::notice() {
    return static_cast<ui::Notice*>(m_window->centralWidget()->findChild<QFrame*>("notice", Qt::FindDirectChildrenOnly))
        ->message();
}

std::string benchmarkChain(char letter) {
    const std::string noise = R"({"type": "AddBackgroundNoise", "sounds_path": "demo:noise", "snr_db": [0, 30]}])";
    if (letter == 'A')
        return R"([{"type": "Gain", "gain_db": [-15, 5]},
                   {"type": "LowPassFilter", "cutoff_freq": [4000, 7500], "rolloff": 24},)" +
               noise;
    if (letter == 'B')
        return R"([{"type": "AddGaussianNoise", "amplitude": [0.001, 0.015]},
                   {"type": "TimeStretch", "rate": [0.8, 1.25], "leave_length_unchanged": true},
                   {"type": "PitchShift", "semitones": [-4, 4]}, {"type": "Shift", "shift": [-0.5, 0.5]}])";
    return R"([{"type": "Speed", "factor": 0.9},
               {"type": "ApplyImpulseResponse", "ir_path": "demo:rooms", "align": false, "level": "peak"},)" +
           noise;
}

std::string outline(const Step& parent) {
    std::string words;
    for (const Step& step : parent.children)
        words += (words.empty() ? "" : " ") + step.id + (step.children.empty() ? "" : "(" + outline(step) + ")");
    return words;
}

Audio runAlone(const Chain& chain, const Path& file, const ClipIdentity& identity) {
    Engine engine({.device = "cpu"});
    MemorySink sink;
    engine.run(chain, {identity, {{openAudio(file)}}, &sink});
    return sink.audio;
}

Path welcome() {
    return resourceFolder() / "demo/speech/welcome.flac";
}

ui::WaveformView& viewOf(Rig& rig) {
    return *rig.find<ui::WaveformView>("Waveforms and spectrograms");
}

void chooseSignal(Rig& rig, Side side, const QString& start) {
    const QString name = side == Side::Upper ? "Upper lane" : "Lower lane";
    const auto* box = rig.find<QComboBox>(name);
    rig.choose(name, box->itemText(box->findText(start, Qt::MatchStartsWith)));
    rig.settle();
}

const Audio& signalIn(Rig& rig, Side side) {
    rig.settle();
    const SharedAudio& audio = rig.bench().preview.result().lanes.shown[side].audio;
    if (!audio || !viewOf(rig).lane(side).shows(audio))
        throw std::runtime_error("The lane does not show its signal. " + rig.bench().preview.problem().toStdString());
    return *audio;
}

void drag(Rig& rig, Side side, double from, double to) {
    ui::WaveformView& view = viewOf(rig);
    QTest::mousePress(&view, Qt::LeftButton, {}, view.placeOf(side, from));
    QTest::mouseMove(&view, view.placeOf(side, to));
    QTest::mouseRelease(&view, Qt::LeftButton, {}, view.placeOf(side, to));
    rig.settle();
}

double numberBefore(const QString& words, const QString& unit) {
    const auto match = QRegularExpression(R"((-?[\d.]+) )" + unit).match(words);
    return match.hasMatch() ? match.captured(1).toDouble() : NAN;
}

Path openNoise(Rig& rig, const Shape& shape, const std::string& chain) {
    writeAudio(rig.folder() / "in.wav", whiteNoise(shape, 5, 0.1));
    rig.drop({rig.folder() / "in.wav"});
    rig.loadChain(chain);
    return rig.folder() / "in.wav";
}

std::vector<Path> audioFilesIn(const Path& folder) {
    const FolderListing listing = scanFolder(folder, /*skipOutputs=*/false);
    if (!listing.unreadable.empty())
        throw std::runtime_error("Cannot read " + listing.unreadable.front().folder);
    return {listing.files.begin(), listing.files.end()};
}

void runCli(const QStringList& arguments) {
    QProcess program;
    program.start(SONOLOOM_BUILD_DIR "/bin/sonoloom-cli", arguments);
    if (!program.waitForFinished(300'000) || program.exitCode() != 0)
        throw std::runtime_error(program.readAllStandardError().toStdString());
}

Path runCli(Rig& rig, const char* command, const Path& input, const Path& output, const QStringList& options) {
    runCli(QStringList{command, ui::pathText(rig.folder() / "chain.json"), ui::pathText(input), ui::pathText(output),
                       "--seed", QString::number(rig.bench().document.seed())} +
           options);
    return output;
}

void paste(Rig& rig, const QString& words) {
    QGuiApplication::clipboard()->setText(words);
    rig.press("Ctrl+V");
    rig.settle();
}

std::string outlines(Rig& rig) {
    const ui::ChainDocument& document = rig.bench().document;
    std::string all;
    for (std::size_t index = 0; index < document.snapshotCount(); ++index)
        all += (index == document.shownSnapshot() ? "<" : "[") + outline(document.snapshot(index).chain.root) + "]";
    return all;
}

} // namespace sonoloom::test
