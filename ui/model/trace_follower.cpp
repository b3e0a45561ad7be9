#include "ui/model/trace_follower.h"

#include "core/base/error.h"
#include "ui/model/json_file.h"

namespace sonoloom::ui {
namespace {

// Every trace is a JSON list, or an object with one. A report is an object without.
bool isMeantAsTrace(const Path& file) {
    LineReader reader(file);
    std::string start;
    for (std::string part; start.size() < kibibyte && reader.nextPart(part);)
        start += trimmed(part);
    return start.starts_with('[') || start.find("\"traceEvents\"") != std::string::npos || isTraceFile(file);
}

} // namespace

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
        task.post([this, reading] {
            m_reading = reading;
            m_timer.start();
            emit opened();
        });
        announce(reading, true, task);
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
    return m_reading && m_sinceGrowth.isValid() && m_sinceGrowth.elapsed() > longestSilenceMs;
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
        m_sinceGrowth.start();
        if (std::exchange(m_announced, trace) != trace)
            emit traceBegun(pathText(reading->file.filename()), trace);
        emit changed();
    });
}

} // namespace sonoloom::ui
