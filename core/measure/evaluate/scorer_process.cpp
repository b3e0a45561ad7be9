#include "core/measure/evaluate/scorer_process.h"

#include "core/base/error.h"
#include "core/base/stopwatch.h"
#include "core/base/text.h"
#include "core/base/text_file.h"
#include "core/chain/chain_rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

namespace sonoloom {
namespace {

constexpr std::size_t longestAnswerBytes = 4 * mebibyte;
constexpr std::size_t keptOutputBytes = 1500;
constexpr double startFactor = 10;
constexpr int pollMs = 20;

struct Pipe {
    Descriptor readEnd;
    Descriptor writeEnd;
};

Pipe makePipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0)
        throw Error("A scorer cannot be started: " + std::generic_category().message(errno));
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

} // namespace

ScorerProcess::ScorerProcess(Scorer scorer, std::function<void()> whileWaiting)
    : m_scorer(std::move(scorer)), m_whileWaiting(std::move(whileWaiting)) {}

void ScorerProcess::start() {
    Pipe input = makePipe();
    Pipe output = makePipe();
    Pipe errors = makePipe();
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input.readEnd.get(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output.writeEnd.get(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors.writeEnd.get(), STDERR_FILENO);

    // The signals that this program blocks or ignores would stay so in the scorer.
    sigset_t signals;
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

    std::string shell = "/bin/sh";
    std::string flag = "-c";
    const std::array<char*, 4> arguments{shell.data(), flag.data(), m_scorer.command.data(), nullptr};
    const int problem = posix_spawn(&m_process, shell.c_str(), &actions, &attributes, arguments.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (problem != 0) {
        m_process = 0;
        failToStart(std::generic_category().message(problem));
    }
    fcntl(input.writeEnd.get(), F_SETFL, O_NONBLOCK);
    m_input = std::move(input.writeEnd);
    m_inputReadEnd = std::move(input.readEnd);
    m_output = std::move(output.readEnd);
    m_errors = std::move(errors.readEnd);
    m_pending.clear();
    m_lastOutput.clear();
    m_hasAnswered = false;
}

void ScorerProcess::kill() {
    if (m_process == 0)
        return;
    ::kill(-m_process, SIGKILL);
    while (waitpid(m_process, nullptr, 0) < 0 && errno == EINTR) {
    }
    m_process = 0;
}

void ScorerProcess::finish() {
    constexpr double graceMs = 3000;
    m_input.close();
    for (const Stopwatch waited; m_process != 0 && !howItEnded() && waited.elapsedMs() < graceMs; m_pending.clear())
        readOutputs(2);
    kill();
}

// False if there was nothing to read.
bool ScorerProcess::readOutputs(int waitMs) {
    std::array<pollfd, 2> watched{{{.fd = m_errors.get(), .events = POLLIN}, {.fd = m_output.get(), .events = POLLIN}}};
    if (poll(watched.data(), watched.size(), waitMs) <= 0)
        return false;
    std::array<char, 16384> buffer{};
    for (const pollfd& entry : watched) {
        if (entry.revents == 0)
            continue;
        const bool isOutput = entry.fd == m_output.get();
        const ssize_t count = read(entry.fd, buffer.data(), buffer.size());
        if (count == 0)
            (isOutput ? m_output : m_errors).close();
        const std::string_view bytes(buffer.data(), std::size_t(std::max<ssize_t>(count, 0)));
        m_lastOutput += bytes;
        m_pending += isOutput ? bytes : "";
    }
    m_lastOutput.erase(0, m_lastOutput.size() - std::min(m_lastOutput.size(), keptOutputBytes));
    return true;
}

std::optional<std::string> ScorerProcess::takeLine() {
    m_pending.erase(0, m_pending.find_first_not_of(" \t\r\n"));
    const std::size_t end = m_pending.find('\n');
    if (end == std::string::npos && (m_output || m_pending.empty()))
        return std::nullopt;
    std::string line = m_pending.substr(0, end);
    m_pending.erase(0, line.size());
    return line;
}

// It leaves the process to be waited for, so that its group's number cannot pass to another before kill().
std::optional<std::string> ScorerProcess::howItEnded() const {
    siginfo_t state{};
    if (waitid(P_PID, id_t(m_process), &state, WEXITED | WNOHANG | WNOWAIT) != 0)
        return "ended";
    if (state.si_pid == 0)
        return std::nullopt;
    return (state.si_code == CLD_EXITED ? "ended with status " : "was ended by signal ") +
           std::to_string(state.si_status);
}

std::size_t ScorerProcess::unreadBytes() const {
    int count = 0;
    ioctl(m_inputReadEnd.get(), FIONREAD, &count);
    return std::size_t(count);
}

void ScorerProcess::failToStart(const std::string& cause) {
    kill();
    // A traceback ends with its error.
    std::string_view output = trimmed(m_lastOutput);
    output.remove_prefix(output.find_last_of("\r\n") + 1);
    throw Error(fmt::format("The scorer {} cannot start: {}.{}", inQuotes(m_scorer.name), cause,
                            output.empty() ? "" : " Its last line: " + printable(output)));
}

std::optional<std::string> ScorerProcess::exchange(const std::string& request, double limitSeconds) {
    std::size_t sent = 0;
    bool isLoading = !m_hasAnswered;
    for (Stopwatch waited;; m_whileWaiting()) {
        if (sent < request.size())
            sent += std::size_t(std::max<ssize_t>(write(m_input.get(), &request[sent], request.size() - sent), 0));
        // It is asked first whether it has ended, so that nothing that it printed before that is missed.
        const std::optional<std::string> ending = howItEnded();
        const bool hasPrinted = readOutputs(ending ? 0 : pollMs);
        for (std::optional<std::string> line = takeLine(); line; line = takeLine()) {
            const bool isBeforeRequest = !m_hasAnswered && unreadBytes() >= sent;
            m_printsAtStart = m_printsAtStart || isBeforeRequest;
            if (!isBeforeRequest && (m_hasAnswered || !m_printsAtStart || line->starts_with('{')))
                return line;
        }
        if (m_pending.size() > longestAnswerBytes)
            throw ScorerFailure("the scorer printed a line of over " + formatSize(longestAnswerBytes));
        const bool isUnread = unreadBytes() >= sent;
        if (isLoading && !isUnread) {
            isLoading = false;
            waited = {};
        }
        const double limit = isLoading ? startFactor * limitSeconds : limitSeconds;
        const bool isLate = waited.elapsedMs() > 1000 * limit;
        if (ending && (!hasPrinted || isLate)) {
            if (isLoading)
                failToStart("it " + *ending + " before it read a request");
            if (isUnread)
                return std::nullopt;
            throw ScorerFailure("the scorer " + *ending);
        }
        if (isLate && isLoading)
            failToStart(fmt::format("it read no request within {:.3g} s", limit));
        if (isLate)
            throw ScorerFailure(fmt::format("the scorer gave no answer within {:.3g} s{}", limit,
                                            m_hasAnswered ? "" : "; it must flush each line that it prints"));
    }
}

// A line such as "Loading" may come just before the scorer reads its request, and then looks like a bad answer. It is
// none if a fresh start prints it too, with no request.
bool ScorerProcess::printsUnasked(double seconds) {
    const std::string output = m_lastOutput;
    kill();
    start();
    for (const Stopwatch waited; !m_printsAtStart && waited.elapsedMs() < 1000 * seconds; m_whileWaiting()) {
        readOutputs(pollMs);
        m_printsAtStart = takeLine().has_value();
    }
    m_lastOutput = output;
    return m_printsAtStart;
}

Answer ScorerProcess::ask(const std::string& request, const std::string& id, double limitSeconds) {
    try {
        std::optional<std::string> line;
        while (!line) {
            const Stopwatch clock;
            if (m_process == 0)
                start();
            line = exchange(request + '\n', limitSeconds);
            if (!line)
                kill();
            else if (!m_hasAnswered && !line->starts_with('{') && !std::exchange(m_hasTriedUnasked, true) &&
                     printsUnasked(0.3 + 2 * clock.elapsedMs() / 1000))
                line.reset();
        }
        Answer answer = parseAnswer(*line, id);
        m_hasAnswered = m_hasTriedUnasked = true;
        m_lastOutput = m_pending;
        return answer;
    } catch (const ScorerFailure& failure) {
        // Its next line might belong to this request or to the next one.
        kill();
        throw ScorerFailure(failure.what(), std::string(trimmed(m_lastOutput)));
    }
}

} // namespace sonoloom
