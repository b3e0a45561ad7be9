// Drives the window and measures how soon it answers: window_bench [FOLDER]
// It needs a window manager and 3 GB in FOLDER (default: the cache folder), and plays to any default sound device.
#include "core/audio/audio_writer.h"
#include "core/base/atomic_file.h"
#include "core/base/places.h"
#include "core/transforms/catalogue.h"
#include "tests/support/signals.h"
#include "tests/ui/rig.h"
#include "ui/audio/waveform_view.h"
#include "ui/chain/range_slider.h"

#include <QApplication>
#include <QCoreApplication>
#include <QDeadlineTimer>
#include <QElapsedTimer>
#include <QEvent>
#include <QEventLoop>
#include <QObject>
#include <QPoint>
#include <QProcess>
#include <QString>
#include <QTemporaryDir>
#include <QTest>
#include <QTimer>
#include <QWidget>
#include <Qt>

#include <fmt/core.h>

#include <fstream>

using namespace sonoloom;
using namespace sonoloom::test;

namespace {

bool allMet = true;

void report(std::string_view what, double value, std::string_view unit, double limit) {
    allMet = allMet && value <= limit;
    fmt::print("{:<62} {:>7.0f} {:<3} (at most {:.0f}){}\n", what, value, unit, limit,
               value <= limit ? "" : "  MISSED");
    std::fflush(stdout);
}

// On a busy machine, this tells the window's own work from its waits for a core.
double cpuMs(clockid_t clock) {
    timespec now{};
    clock_gettime(clock, &now);
    return double(now.tv_sec) * 1e3 + double(now.tv_nsec) / 1e6;
}

void runUntil(const std::function<bool()>& condition) {
    QTimer heartbeat;
    heartbeat.start(2);
    while (!condition()) {
        QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents);
        QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
    }
}

void runFor(int milliseconds) {
    runUntil([deadline = QDeadlineTimer(milliseconds)] { return deadline.hasExpired(); });
}

double millisecondsOf(const std::function<void()>& work) {
    QElapsedTimer timer;
    timer.start();
    work();
    return double(timer.nsecsElapsed()) / 1e6;
}

double peakResidentMiB() {
    std::ifstream status("/proc/self/status");
    double kibibytes = 0;
    for (std::string word; status >> word && word != "VmHWM:";) {
    }
    status >> kibibytes;
    return kibibytes / 1024;
}

// Until a new render is what the monitor plays and what the view has painted.
double answerMs(Rig& rig, const std::function<void()>& action) {
    ui::Workbench& bench = rig.bench();
    auto* view = rig.window().findChild<ui::WaveformView*>();
    const SharedAudio before = bench.preview.result().output.audio;
    SharedAudio loaded = before;
    const QObject listener;
    QObject::connect(&bench.player, &ui::Player::loaded, &listener,
                     [&] { loaded = bench.preview.result().output.audio; });
    return millisecondsOf([&] {
        action();
        runUntil([&] { return loaded && loaded != before && view->lane(Side::Lower).shows(loaded); });
        view->repaint();
    });
}

void reportStalls(Rig& rig, std::string_view what, const std::function<void()>& work) {
    const std::int64_t dropoutsBefore = rig.bench().player.dropouts();
    QElapsedTimer gap;
    qint64 longestMs = 0;
    QTimer pulse;
    pulse.setTimerType(Qt::PreciseTimer);
    double lastCpuMs = cpuMs(CLOCK_THREAD_CPUTIME_ID);
    double mostCpuMs = 0;
    QObject::connect(&pulse, &QTimer::timeout, [&] {
        longestMs = std::max(longestMs, gap.restart());
        const double now = cpuMs(CLOCK_THREAD_CPUTIME_ID);
        mostCpuMs = std::max(mostCpuMs, now - std::exchange(lastCpuMs, now));
    });
    gap.start();
    pulse.start(1);
    work();
    runFor(300);
    report(fmt::format("Longest stall, {}", what), double(longestMs), "ms", 50);
    report("    in CPU time of the window's thread", mostCpuMs, "ms", 50);
    if (rig.bench().player.playing())
        report("    dropouts meanwhile", double(rig.bench().player.dropouts() - dropoutsBefore), "", 0);
}

void measureStart() {
    std::vector<double> times;
    for (int round = 0; round < 5; ++round) {
        QProcess child;
        times.push_back(millisecondsOf([&] {
            child.start(QCoreApplication::applicationFilePath(), {"--start"});
            child.waitForReadyRead();
        }));
        child.waitForFinished();
    }
    report("From starting the process to ready to play, worst of 5", std::ranges::max(times), "ms", 1000);
}

void measureSlider(Rig& rig, const std::string& step, const QString& name) {
    rig.selectStep(step);
    rig.settle();
    auto* slider = rig.find<ui::RangeSlider>(name + ": slider");
    std::vector<double> times;
    double mostCpuMs = 0;
    for (int move = 0; move < 40; ++move) {
        const double before = cpuMs(CLOCK_PROCESS_CPUTIME_ID);
        times.push_back(answerMs(rig, [&] { QTest::keyClick(slider, move % 2 == 0 ? Qt::Key_Right : Qt::Key_Left); }));
        mostCpuMs = std::max(mostCpuMs, cpuMs(CLOCK_PROCESS_CPUTIME_ID) - before);
        runFor(move * 37 % 200);
    }
    std::ranges::sort(times);
    report(fmt::format("Slider of {} to sound and picture, median of 40", step), times[20], "ms", 100);
    report("    the worst", times.back(), "ms", 100);
    report("    the worst in CPU time of all threads", mostCpuMs, "ms", 100);
}

void measureEditing(Rig& rig) {
    measureSlider(rig, "addgaussiannoise", "Amplitude");
    measureSlider(rig, "pitchshift", "Shift");
    auto* slider = rig.find<ui::RangeSlider>("Shift: slider");
    reportStalls(rig, "dragging a slider", [&] {
        QTest::mousePress(slider, Qt::LeftButton, {}, {10, 12});
        for (int move = 0; move < 300; ++move) {
            QTest::mouseMove(slider, QPoint(10 + move % 50, 12));
            runFor(8);
        }
        QTest::mouseRelease(slider, Qt::LeftButton);
    });
    reportStalls(rig, "adding each transform and undoing it", [&] {
        for (const Schema* schema : catalogue().transforms) {
            rig.bench().document.add(*schema);
            runFor(60);
            rig.bench().document.history().undo();
            runFor(20);
        }
    });
    reportStalls(rig, "soaking 200 runs", [&] {
        rig.bench().profiler.startSoak(200);
        runUntil([&] { return !rig.bench().profiler.soaking(); });
    });
}

void linkClips(const Path& folder, int count) {
    for (int index = 0; index < count; ++index) {
        const Path shelf = folder / std::to_string(index / 1000);
        if (index % 1000 == 0)
            writeAudio(shelf / "0.wav", whiteNoise({1, 16000, 16000}, unsigned(index), 0.1), Encoding::Pcm16);
        else
            std::filesystem::create_hard_link(shelf / "0.wav", shelf / fmt::format("{}.wav", index % 1000));
    }
}

void measureDataSets(Rig& rig, const Path& folder) {
    linkClips(folder / "small", 10'000);
    rig.press("Ctrl+B");
    rig.type("Batch input", ui::pathText(folder / "small"));
    rig.type("Output folder", ui::pathText(folder / "out"));
    rig.settle();
    QWidget* start = rig.control("Start the batch");
    reportStalls(rig, "batching 10,000 files", [&] {
        QTest::mouseClick(start, Qt::LeftButton);
        runUntil([&] { return !rig.bench().batch.active(); });
    });
    report("    files that were not written", double(10'000 - rig.bench().batch.progress().written), "", 0);
}

void measureClipList(Rig& rig, const Path& folder) {
    linkClips(folder / "large", 100'000);
    reportStalls(rig, "listing 100,000 clips", [&] {
        rig.bench().open({folder / "large"});
        runUntil([&] { return rig.bench().clips.total() == 100'000; });
    });
    for (const auto& [what, column] : {std::pair{"sorting 100,000 clips by length", ui::ClipList::Length},
                                       {"sorting 100,000 clips by name", ui::ClipList::Name}}) {
        bool sorted = false;
        const QObject scope;
        QObject::connect(&rig.bench().clips, &ui::ClipList::sorted, &scope, [&] { sorted = true; });
        reportStalls(rig, what, [&, by = column] {
            rig.bench().clips.sort(by, Qt::DescendingOrder);
            runUntil([&] { return sorted; });
        });
    }
}

void measureLongTrace(const Path& folder) {
    writeAudio(folder / "short.wav", whiteNoise({1, 1600, 16000}, 3, 0.1));
    Rig rig({folder / "short.wav"});
    rig.loadChain(benchmarkChain('A'));
    ui::Profiler& profiler = rig.bench().profiler;
    reportStalls(rig, "graphing a soak of a million runs", [&] {
        profiler.startSoak(1'000'000);
        runUntil([&] { return !profiler.soaking(); });
    });
    const SoakReport soaked = profiler.soakReport().value();
    report("    growth of the process after the warm-up", double(soaked.processGrowthBytes) / kibibyte, "KiB",
           double(hostLeakBytes) / kibibyte);
}

void writeTwoHours(const Path& file) {
    const Audio second = whiteNoise({2, 48000, 48000}, 1, 0.1);
    AudioWriter writer(file, Container::Wav, Encoding::Pcm16);
    writer.begin({2, Frames{7200} * 48000, 48000});
    for (View part = second.view(); part.range.begin < Frames{7200} * 48000;
         part.range = {part.range.end, part.range.end + 48000})
        writer.write(part);
    writer.commit();
}

void measureLongFile(const Path& folder) {
    writeTwoHours(folder / "long.wav");
    Rig rig;
    rig.bench().engines.configure({.memoryBytes = 256 * mebibyte});
    rig.loadChain(benchmarkChain('B'));
    auto* view = rig.window().findChild<ui::WaveformView*>();
    const double idleMiB = peakResidentMiB();
    const double firstMs = millisecondsOf([&] {
        rig.drop({folder / "long.wav"});
        runUntil([&] { return rig.bench().clip.isLong() && view->lane(Side::Upper).hasPicture(); });
    });
    report("Two hours of 48 kHz stereo: first picture", firstMs, "ms", 1000);
    rig.press("Space");
    reportStalls(rig, "zooming, scrolling and previewing it", [&] {
        for (int move = 0; move < 12; ++move) {
            view->setView({500.0 * move, 500.0 * move + 7200 / std::pow(3, move)});
            answerMs(rig, [&] { rig.bench().player.seek(Side::Upper, 100 + 500.0 * move); });
            runFor(300);
        }
    });
    rig.settle();
    report("    growth of the process, with a budget of 256 MiB", peakResidentMiB() - idleMiB, "MiB", 256);
}

// A long file has only the previewed part's labels moved, and a short one all of them.
void measureLabels(const Path& folder, int seconds) {
    constexpr int count = 100'000;
    writeAudio(folder / "labelled.wav", whiteNoise({1, Frames(seconds) * 16000, 16000}, 4, 0.1), Encoding::Pcm16);
    std::string lines;
    for (int index = 0; index < count; ++index) {
        const double begin = double(index) * seconds / count;
        lines +=
            fmt::format("{:.6f}\t{:.6f}\tcall {}\n", begin, begin + (1 + index % 7) * 0.4 * seconds / count, index);
    }
    writeWholeFile(folder / "labelled.txt", lines);
    Rig rig;
    rig.loadChain(benchmarkChain('B'));
    auto* view = rig.window().findChild<ui::WaveformView*>();
    reportStalls(rig, fmt::format("zooming and redrawing 100,000 labels in {} s", seconds), [&] {
        rig.drop({folder / "labelled.wav"});
        runUntil([&] { return !view->labels(Side::Upper).boxes().empty(); });
        for (int move = 0; move < 60; ++move) {
            view->setView({0.2 * move, 0.2 * move + seconds / std::pow(2, move % 12)});
            if (move % 6 == 0)
                rig.bench().document.setSeed(rig.bench().document.seed() + 1);
            runFor(40);
        }
    });
}

} // namespace

int main(int argc, char** argv) try {
    const QApplication application(argc, argv);
    const QString argument = QCoreApplication::arguments().value(1);
    if (argument == "--start") {
        Rig rig;
        runUntil([&] {
            return rig.bench().player.ready() &&
                   rig.window().findChild<ui::WaveformView*>()->lane(Side::Lower).hasPicture();
        });
        fmt::print("ready\n");
        return std::fflush(stdout);
    }
    const Path parent = argument.isEmpty() ? cacheFolder() : ui::pathFrom(argument);
    std::filesystem::create_directories(parent);
    const QTemporaryDir scratch(ui::pathText(parent / "window-bench"));
    const Path folder = ui::pathFrom(scratch.path());
    measureStart();
    measureLongFile(folder);
    for (const int seconds : {50, 3600})
        measureLabels(folder, seconds);
    measureLongTrace(folder);

    writeAudio(folder / "ten.wav", whiteNoise({1, 480'000, 48000}, 2, 0.1));
    Rig rig({folder / "ten.wav"});
    rig.loadChain(benchmarkChain('B'));
    rig.press("L");
    rig.press("Space");
    runFor(1000);
    if (!rig.bench().player.playing())
        fmt::print("There is no sound device, so dropouts are not measured.\n");
    measureEditing(rig);
    measureDataSets(rig, folder);
    measureClipList(rig, folder);
    return allMet ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
