#include "app/cli/terminal.h"

#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>
#include <sys/ioctl.h>
#include <unistd.h>

namespace sonoloom::cli {
namespace {

// Not fmt::print(), which throws: a closed or full log must not end a job.
void put(const std::string& text) {
    std::fputs(text.c_str(), stderr);
}

bool isCapableTerminal() {
    const char* kind = std::getenv("TERM");
    return isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

} // namespace

Terminal::Terminal(bool quiet) : m_quiet(quiet), m_interactive(isCapableTerminal()) {}

Terminal::~Terminal() {
    clearBar();
}

void Terminal::clearBar() {
    if (m_barShown)
        put("\r\x1b[K");
    m_barShown = false;
}

void Terminal::say(std::string_view line) {
    if (!m_quiet)
        sayProblem(line);
}

void Terminal::sayProblem(std::string_view line) {
    clearBar();
    put(printable(line) + '\n');
}

void Terminal::sayDevice(const Engine& engine) {
    const std::string note = engine.deviceNote();
    say(fmt::format("Device: {}.{}{}", engine.device().name, note.empty() ? "" : " ", note));
}

void Terminal::sayReading(std::string_view reading, std::span<const Diagnostic> notes) {
    if (!reading.empty())
        say(fmt::format("Read as {}", reading));
    for (const Diagnostic& note : notes)
        sayProblem("Note: " + describeWithFlags(note));
}

bool Terminal::wantsProgress() const {
    return !m_quiet && m_sinceShown.elapsedMs() >= (m_interactive ? 90 : 10000);
}

void Terminal::showProgress(double share, std::string_view details) {
    constexpr int barWidth = 20;
    if (!wantsProgress())
        return;
    m_sinceShown = {};
    share = std::clamp(share, 0.0, 1.0);
    const std::string text = fmt::format("{:3.0f}%  {}", std::floor(share * 100), details);
    if (!m_interactive)
        return put(text + '\n');
    winsize window{};
    const std::size_t columns =
        ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 1 ? window.ws_col : 80;
    const std::string line =
        fmt::format("[{:<{}}] {}", std::string(std::size_t(share * barWidth), '='), barWidth, text);
    put("\r" + line.substr(0, columns - 1) + "\x1b[K");
    m_barShown = true;
}

std::string describeWithFlags(const Diagnostic& diagnostic) {
    return describe(diagnostic, {.memory = "--memory {}",
                                 .gpuMemory = "--gpu-memory {}",
                                 .overwrite = "with --overwrite",
                                 .columns = "with --columns, such as --columns path=NAME,start=NAME,end=NAME",
                                 .audioRoot = "with --audio-root DIR",
                                 .keepSpeakers = "--keep-speakers"});
}

std::string counted(std::int64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

} // namespace sonoloom::cli
