#include "app/cli/trace_option.h"

#include "core/base/error.h"
#include "core/batch/work_item.h"
#include "core/trace/trace_writer.h"

#include <fmt/core.h>

namespace sonoloom::cli {

TraceOption::TraceOption(const Options& options, const std::string& job) {
    if (options.trace.empty())
        return;
    for (const std::string& other : {options.output, options.report})
        if (!other.empty() && liesWithin(other, options.trace))
            throw UsageError(fmt::format("{}: the trace needs a name of its own.", printable(options.trace)));
    m_tracer = traceToFile(options.trace, job);
}

TraceOption::~TraceOption() {
    try {
        finish();
    } catch (const std::exception&) {
        // The job's own error is on its way to the user.
    }
}

void TraceOption::finish() const {
    if (m_tracer)
        m_tracer->finish();
}

} // namespace sonoloom::cli
