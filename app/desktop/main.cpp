// The window: sonoloom [AUDIO | FOLDER | CHAIN.json | SCRIPT.py | TRACE.json]...
#include "core/base/places.h"
#include "ui/window/main_window.h"

#include <QApplication>
#include <QString>

#include <clocale>
#include <cstdio>

namespace {

constexpr auto usage = "Usage: sonoloom [AUDIO | FOLDER | CHAIN.json | SCRIPT.py | TRACE.json]...\n\n"
                       "Opens the workbench. Without a display, use sonoloom-cli.\n";

[[noreturn]] void leaveForLackOfDisplay() {
    std::fputs("sonoloom: there is no display to open a window on. sonoloom-cli runs chains without one.\n", stderr);
    std::_Exit(1);
}

bool namesDisplay() {
#ifdef __linux__
    return !qEnvironmentVariableIsEmpty("DISPLAY") || !qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY") ||
           !qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM");
#else
    return true;
#endif
}

// Qt aborts when a display that is named cannot be reached.
void watchStart(QtMsgType type, const QMessageLogContext& /*context*/, const QString& message) {
    if (type == QtFatalMsg)
        leaveForLackOfDisplay();
    if (type != QtInfoMsg)
        std::fprintf(stderr, "%s\n", qPrintable(message));
}

} // namespace

int main(int argc, char** argv) {
    using namespace sonoloom;
    for (const std::string_view argument : std::span(argv, std::size_t(argc)).subspan(1)) {
        if (argument == "--help" || argument == "-h")
            return std::fputs(usage, stdout) < 0 ? 1 : 0;
        if (argument == "--version")
            return std::printf("sonoloom %s\n", std::string(version()).c_str()) < 0 ? 1 : 0;
    }
    if (!namesDisplay())
        leaveForLackOfDisplay();
    const QtMessageHandler usual = qInstallMessageHandler(watchStart);
    QApplication application(argc, argv);
    qInstallMessageHandler(usual);
    // Qt has taken on the user's locale, in which the C libraries under the engine might read "0.5" as 0.
    std::setlocale(LC_NUMERIC, "C");
    QApplication::setApplicationName("sonoloom");
    QGuiApplication::setDesktopFileName("sonoloom");

    // Qt has taken its own options out by now.
    const std::vector<ui::Path> paths(argv + 1, argv + argc);
    for (const ui::Path& path : paths) {
        if (path.native().starts_with("--")) {
            std::fprintf(stderr, "sonoloom: unknown option %s\n%s", printable(path.native()).c_str(), usage);
            return 2;
        }
    }
    ui::Workbench bench(ui::Session::usualFile());
    ui::MainWindow window(bench);
    bench.start(paths);
    window.show();
    return QApplication::exec();
}
