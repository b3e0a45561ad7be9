#include "core/batch/progress_counter.h"

#include "core/base/hash.h"
#include "core/trace/scopes.h"

namespace sonoloom {
namespace {

// The place is joined to the message, as it is in a row that an earlier run wrote. The numbers in a shortfall's message
// are the job's and not the clip's, so they belong to its kind.
BatchProgress::Cause causeOf(const ManifestRow& row) {
    const Diagnostic& failure = row.diagnostic;
    const std::string message =
        failure.shortfall ? failure.message : describe({.place = failure.place, .message = failure.message});
    return {.status = row.status,
            .kind = failure.shortfall ? message : kindOfMessage(message),
            .diagnostic = {.code = failure.code, .message = message, .shortfall = failure.shortfall},
            .input = row.input};
}

} // namespace

void ProgressCounter::countCause(const ManifestRow& row) {
    constexpr std::size_t mostCauses = 12;
    ++(row.status == BatchRow::Status::Failed ? m_progress.failed : m_progress.rejected);
    std::vector<BatchProgress::Cause>& causes = m_progress.causes;
    BatchProgress::Cause cause = causeOf(row);
    const auto isSame = [&](const BatchProgress::Cause& other) {
        return other.status == row.status && other.kind == cause.kind;
    };
    if (causes.size() >= mostCauses && std::ranges::none_of(causes, isSame))
        cause = {.status = row.status, .diagnostic = {.message = "other causes"}};
    auto found = std::ranges::find_if(causes, isSame);
    if (found == causes.end())
        found = causes.insert(found, cause);
    ++found->count;
    found->varies = found->varies || found->diagnostic.message != cause.diagnostic.message;
    if (cause.input < found->input) {
        found->input = cause.input;
        found->diagnostic.message = cause.diagnostic.message;
    }
    const std::optional<Shortfall>& shortfall = cause.diagnostic.shortfall;
    std::optional<Shortfall>& largest = found->diagnostic.shortfall;
    if (shortfall && largest && shortfall->neededBytes > largest->neededBytes)
        largest = shortfall;
}

void ProgressCounter::add(const BatchRow& row, double transformMs) {
    constexpr std::size_t mostLongest = 3;
    const std::lock_guard lock(m_mutex);
    bool isNew = true;
    if (row.status == BatchRow::Status::Ok) {
        const double seconds = row.record.output.seconds();
        ++m_progress.written;
        m_progress.rates.add(row.record.output.rate);
        m_progress.clipped += row.clippedSamples > 0 ? 1 : 0;
        // A replay's changes end the list. They are counted as `differing`.
        const std::span warnings(row.record.warnings);
        countWarnings(m_progress.warnings, warnings.first(warnings.size() - row.changes.size()), row.output);
        m_progress.differing += row.differs ? 1 : 0;
        m_progress.audioSeconds += seconds;
        m_progress.labels += row.labels;
        m_progress.decodeMs += row.record.stages.decodeMs;
        m_progress.encodeMs += row.record.stages.encodeMs;
        m_progress.transformMs += transformMs;
        std::vector<BatchProgress::LongOutput>& longest = m_progress.longest;
        if (longest.size() < mostLongest || seconds > longest.back().seconds) {
            longest.insert(
                std::ranges::upper_bound(longest, seconds, std::greater(), &BatchProgress::LongOutput::seconds),
                {row.output, seconds});
            longest.resize(std::min(longest.size(), mostLongest));
        }
    } else {
        countCause(row);
        isNew = row.status != BatchRow::Status::Failed ||
                m_reportedFailures.insert(stableHash(describe(row.diagnostic), stableHash(row.input))).second;
    }
    if (isNew && m_observer.finished)
        m_observer.finished(row);
    report();
}

void ProgressCounter::addEarlier(const ManifestRow& row) {
    const std::lock_guard lock(m_mutex);
    if (row.status != BatchRow::Status::Ok)
        return countCause(row);
    ++m_progress.kept;
    m_progress.rates.add(row.record.output.rate);
    countWarnings(m_progress.warnings, row.record.warnings, row.output);
}

void ProgressCounter::expectMore(std::int64_t outputs) {
    const std::lock_guard lock(m_mutex);
    m_progress.total += outputs;
}

void ProgressCounter::takeBack(std::int64_t outputs) {
    const std::lock_guard lock(m_mutex);
    m_progress.written -= outputs;
}

void ProgressCounter::advanceUnderWay(double share) {
    const std::lock_guard lock(m_mutex);
    m_progress.underWay = std::max(m_progress.underWay + share, 0.0);
}

void ProgressCounter::report() {
    const double nowMs = m_clock.elapsedMs();
    m_progress.elapsedSeconds += m_paused ? 0 : (nowMs - m_lastMs) / 1000;
    m_lastMs = nowMs;
    if (m_observer.progress)
        m_observer.progress(m_progress);
}

void ProgressCounter::tick() {
    const std::lock_guard lock(m_mutex);
    report();
    m_paused = m_observer.paused && m_observer.paused();
    m_resumed.notify_all();
}

void ProgressCounter::waitWhilePaused(const std::stop_token& stop) {
    if (!m_paused)
        return;
    const TimedScope waiting(Stage::Waiting);
    std::unique_lock lock(m_mutex);
    m_resumed.wait(lock, stop, [this] { return !m_paused; });
}

BatchProgress ProgressCounter::progress() {
    const std::lock_guard lock(m_mutex);
    report();
    return m_progress;
}

} // namespace sonoloom
