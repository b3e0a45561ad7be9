// Runs a scorer's command, and starts it again after it has died, hung or printed something else than an answer.
#pragma once

#include "core/base/descriptor.h"
#include "core/measure/evaluate/scorer.h"

#include <sys/types.h>

namespace sonoloom {

class ScorerProcess {
public:
    // `whileWaiting` is called many times a second, and may throw to end the wait. Nothing starts before ask().
    ScorerProcess(Scorer scorer, std::function<void()> whileWaiting);
    ScorerProcess(const ScorerProcess&) = delete;
    ScorerProcess& operator=(const ScorerProcess&) = delete;
    ~ScorerProcess() { kill(); }

    // The time limit runs from when the scorer reads the request. Before its first one it has ten times as long, to
    // load a model. Throws ScorerFailure, and Error if the scorer cannot start.
    Answer ask(const std::string& request, const std::string& id, double limitSeconds);

    // Closes its input, and gives it a few seconds to end by itself.
    void finish();

private:
    void start();
    void kill();
    bool readOutputs(int waitMs);
    std::optional<std::string> takeLine();
    std::optional<std::string> howItEnded() const;
    std::size_t unreadBytes() const;
    bool printsUnasked(double seconds);

    // Nothing if the scorer has answered before, and has now ended without reading this request.
    std::optional<std::string> exchange(const std::string& request, double limitSeconds);
    [[noreturn]] void failToStart(const std::string& cause);

    Scorer m_scorer;
    std::function<void()> m_whileWaiting;
    pid_t m_process = 0; // It leads a process group, so that what it starts ends with it.
    Descriptor m_input;
    Descriptor m_inputReadEnd; // Shows what it has not read, and keeps a write from raising SIGPIPE.
    Descriptor m_output;
    Descriptor m_errors;
    std::string m_pending;        // Of its standard output.
    std::string m_lastOutput;     // The end of all that it printed since its last answer.
    bool m_hasAnswered = false;   // Since it last started.
    bool m_printsAtStart = false; // So lines that are no JSON are passed over until its first answer.
    bool m_hasTriedUnasked = false;
};

} // namespace sonoloom
