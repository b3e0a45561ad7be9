// Messages and progress on standard error: a bar on a terminal, plain lines in a log.
#pragma once

#include "core/base/diagnostic.h"
#include "core/base/stopwatch.h"
#include "core/engine/engine.h"

namespace sonoloom::cli {

// One thread uses it at a time.
class Terminal {
public:
    explicit Terminal(bool quiet);
    Terminal(const Terminal&) = delete;
    Terminal& operator=(const Terminal&) = delete;
    ~Terminal();

    // Control characters are escaped. --quiet hides all but problems.
    void say(std::string_view line);
    void sayProblem(std::string_view line);
    void sayDevice(const Engine& engine);

    // How a list was read, if the input is one, and the notes on that.
    void sayReading(std::string_view reading, std::span<const Diagnostic> notes);

    // Whether showProgress() would show anything now.
    bool wantsProgress() const;
    void showProgress(double share, std::string_view details);

private:
    void clearBar();

    bool m_quiet;
    bool m_interactive;
    bool m_barShown = false;
    Stopwatch m_sinceShown;
};

// A failure as a sentence, whose remedy names the command line's flags. Every failure is printed through it.
std::string describeWithFlags(const Diagnostic& diagnostic);

// "1 file" and "2 files".
std::string counted(std::int64_t count, std::string_view noun);

} // namespace sonoloom::cli
