#include "ui/model/trace_follower.h"

#include "core/base/error.h"
#include "ui/model/json_file.h"

namespace sonoloom::ui {
namespace {

std::string startOf(const Path& file) {
    LineReader reader(file);
    std::string start;
    for (std::string part; start.size() < 64 * kibibyte && reader.nextPart(part);)
        start += trimmed(part);
    return start;
}

bool hasKey(const std::string& json, const std::string& key) {
    return json.find('"' + key + "\":") != std::string::npos;
}

// Every trace is a JSON list, or an object with one. A report is an object without.
bool isMeantAsTrace(const Path& file) {
    const std::string start = startOf(file);
    return start.starts_with('[') || hasKey(start, "traceEvents") || isTraceFile(file);
}

// The clock that dates it may be another machine's, so this is only a first guess.
bool seemsIdle(const Path& file) {
    std::error_code unknown;
    return std::filesystem::file_time_type::clock::now() - std::filesystem::last_write_time(file, unknown) >
           std::chrono::seconds(10);
}

} // namespace

bool holdsProfile(const Path& file) {
    try {
        const std::string start = startOf(file);
        return hasKey(start, "traceEvents") || (hasKey(start, "ph") && hasKey(start, "pid")) ||
               (hasKey(start, "time_ms") && hasKey(start, "peak_bytes"));
    } catch (const Error&) {
        return false;
    }
}

TraceFollower::TraceFollower(QObject* parent) : QObject(parent) {
    m_timer.setInterval(200);
    connect(&m_timer, &QTimer::timeout, this, &TraceFollower::look);
    connect(&m_worker, &Worker::failed, this, &TraceFollower::failed);
}

bool TraceFollower::Reading::readOn(const std::stop_token& stop) {
    bool grew = false;
    try {
        if (!reader || reader->isReplaced()) {
            reader = TraceReader(file);
            trace = std::make_shared<SharedTrace>();
            problem.clear();
        }
        while (problem.isEmpty() && !stop.stop_requested()) {
            const std::optional<Trace> part = reader->next();
            if (!part)
                break;
            trace->use([&](Trace& whole) { whole.append(*part); });
            grew = true;
        }
    } catch (const Error& error) {
        if (!reader)
            throw;
        problem = error.what();
    }
    return grew;
}

void TraceFollower::open(const Path& file) {
    m_worker.append([this, file = absolutePath(file)](const Worker::Task& task) {
        const auto reading = std::make_shared<Reading>(Reading{file});
        if (isMeantAsTrace(file))
            reading->readOn(task.stop);
        else
            reading->trace = std::make_shared<SharedTrace>(traceOfRecord(readReport(file)));
        task.post([this, reading, isIdle = seemsIdle(file)] {
            m_reading = reading;
            m_openedIdle = isIdle;
            m_timer.start();
            emit opened();
        });
        announce(reading, false, task);
    });
}

void TraceFollower::stop() {
    m_worker.cancel();
    m_timer.stop();
    m_reading.reset();
    m_announced.reset();
    m_problem.clear();
}

bool TraceFollower::isSilent() const {
    constexpr int longestSilenceMs = 2000;
    return m_reading && (m_openedIdle || (m_sinceGrowth.isValid() && m_sinceGrowth.elapsed() > longestSilenceMs));
}

void TraceFollower::look() {
    if (std::exchange(m_wasSilent, isSilent()) != isSilent())
        emit changed();
    if (m_worker.busy())
        return;
    m_worker.append([this, reading = m_reading](const Worker::Task& task) {
        if (reading->reader)
            announce(reading, reading->readOn(task.stop), task);
    });
}

void TraceFollower::announce(const std::shared_ptr<Reading>& reading, bool grew, const Worker::Task& task) {
    task.post([this, reading, grew, trace = reading->trace, problem = reading->problem] {
        if (reading != m_reading || (!grew && problem == m_problem && trace == m_announced))
            return;
        m_problem = problem;
        m_openedIdle = m_openedIdle && !grew;
        m_sinceGrowth.start();
        if (std::exchange(m_announced, trace) != trace)
            emit traceBegun(pathText(reading->file.filename()), trace);
        emit changed();
    });
}

} // namespace sonoloom::ui
