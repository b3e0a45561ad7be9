#include "ui/model/trace_follower.h"

#include "core/base/error.h"
#include "core/engine/record_json.h"

#include <QDeadlineTimer>
#include <nlohmann/json.hpp>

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

// Whether the file has not been written lately. Another machine's clock may have dated it, so this is only a guess.
bool seemsIdle(const Path& file) {
    std::error_code unknown;
    return std::filesystem::file_time_type::clock::now() - std::filesystem::last_write_time(file, unknown) >
           std::chrono::seconds(10);
}

} // namespace

Record readReport(const Path& file) {
    const Json report = readJsonFile(file);
    try {
        if (!report.contains("steps") || !report.contains("peak_bytes"))
            throw FileError(QObject::tr("it is not a report or a trace as Sonoloom writes them").toStdString());
        return readRecord(report);
    } catch (const Error& error) {
        Diagnostic diagnostic = error.diagnostic();
        diagnostic.file = file;
        throw FileError(diagnostic);
    }
}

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
    connect(&m_timer, &QTimer::timeout, this, &TraceFollower::poll);
    connect(&m_worker, &Worker::failed, this, &TraceFollower::failed);
}

bool TraceFollower::OpenFile::readMore(const std::stop_token& stop) {
    // A job may write faster than this reads. The end then never comes, so what has been read is shown on the way.
    std::error_code unknown;
    const auto fallsBehind = [&, deadline = QDeadlineTimer(1000), bytes = std::filesystem::file_size(file, unknown)] {
        return deadline.hasExpired() && std::filesystem::file_size(file, unknown) != bytes;
    };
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
            if (fallsBehind())
                break;
        }
    } catch (const Error& error) {
        if (!reader)
            throw;
        problem = diagnosticText(error.diagnostic());
    }
    return grew;
}

void TraceFollower::open(const Path& file) {
    m_worker.append([this, file = absolutePath(file)](const Worker::Context& context) {
        const auto current = std::make_shared<OpenFile>(OpenFile{file});
        if (isMeantAsTrace(file))
            current->readMore(context.stop);
        else
            current->trace = std::make_shared<SharedTrace>(traceOfRecord(readReport(file)));
        context.post([this, current, isIdle = seemsIdle(file)] {
            m_file = current;
            m_openedIdle = isIdle;
            m_timer.start();
            emit opened();
        });
        publish(current, false, context);
    });
}

void TraceFollower::stop() {
    m_worker.cancel();
    m_timer.stop();
    m_file.reset();
    m_published.reset();
    m_problem.clear();
}

bool TraceFollower::isSilent() const {
    constexpr int longestSilenceMs = 2000;
    return m_file && (m_openedIdle || (m_sinceGrowth.isValid() && m_sinceGrowth.elapsed() > longestSilenceMs));
}

void TraceFollower::poll() {
    if (std::exchange(m_wasSilent, isSilent()) != isSilent())
        emit changed();
    if (m_worker.busy())
        return;
    m_worker.append([this, current = m_file](const Worker::Context& context) {
        if (current->reader)
            publish(current, current->readMore(context.stop), context);
    });
}

void TraceFollower::publish(const std::shared_ptr<OpenFile>& current, bool grew, const Worker::Context& context) {
    context.post([this, current, grew, trace = current->trace, problem = current->problem] {
        if (current != m_file || (!grew && problem == m_problem && trace == m_published))
            return;
        m_problem = problem;
        m_openedIdle = m_openedIdle && !grew;
        m_sinceGrowth.start();
        if (std::exchange(m_published, trace) != trace)
            emit traceBegun(pathText(current->file.filename()), trace);
        emit changed();
    });
}

} // namespace sonoloom::ui
