// Backs sonoloom.trace(). A process writes one trace at a time, and a worker sends its events to its parent's trace.
#include "app/python/native/binding.h"
#include "core/base/error.h"
#include "core/trace/relay.h"
#include "core/trace/relay_socket.h"
#include "core/trace/trace_writer.h"

#include <cstdio>
#include <utility>

namespace sonoloom::python {
namespace {

struct Tracing {
    std::shared_ptr<Tracer> own;
    std::unique_ptr<RelayListener> listener;
    std::optional<RelayClient> toParent;
};

// Guarded by the GIL. It is never destroyed, since a forked child has its objects without their threads.
Tracing*& tracing() {
    static auto* state = new Tracing;
    return state;
}

void startTrace(nb::handle file) {
    if (tracing()->own)
        throw UsageError("A trace is being written already, and a process writes one at a time.");
    const auto writer = std::make_shared<TraceWriter>(bytesOf(file), "python", TraceWriter::Replace::AtOnce);
    tracing()->own = std::make_shared<Tracer>("python", [writer](const Trace& part) { writer->append(part); });
    tracing()->listener = std::make_unique<RelayListener>(tracing()->own);
}

void finishTrace() {
    std::unique_ptr<RelayListener> listener = std::move(tracing()->listener);
    if (const std::shared_ptr<Tracer> tracer = std::exchange(tracing()->own, nullptr)) {
        const WithoutGil released;
        listener.reset();
        tracer->finish();
    }
}

// For a trace whose `with` block, on a daemon thread, never ends. No thread has the GIL any more.
void finishTraceAtExit() try {
    tracing()->listener.reset();
    if (const std::shared_ptr<Tracer>& tracer = tracing()->own) {
        tracer->markStopped();
        tracer->finish();
    }
} catch (const std::exception& failure) {
    std::fprintf(stderr, "The trace was not finished. %s\n", failure.what());
}

void forgetParentsTrace() {
    RelaySocket::closeInheritedListener();
    tracing() = new Tracing;
}

// Nothing unless multiprocessing started this process.
std::optional<pid_t> parentProcess() {
    const nb::handle processes = PyDict_GetItemString(PyImport_GetModuleDict(), "multiprocessing.process");
    if (!processes.is_valid() || !nb::hasattr(processes, "parent_process"))
        return std::nullopt;
    const nb::object parent = processes.attr("parent_process")();
    return parent.is_none() ? std::nullopt : std::optional(nb::cast<pid_t>(parent.attr("pid")));
}

} // namespace

std::shared_ptr<Tracer> activeTracer() {
    Tracing& state = *tracing();
    if (state.own)
        return state.own;
    if (!state.toParent) {
        const std::optional<pid_t> parent = parentProcess();
        if (!parent)
            return nullptr;
        state.toParent.emplace(*parent);
    }
    return state.toParent->tracer();
}

void bindTracing(nb::module_& module) {
    Py_AtExit(finishTraceAtExit);
    module.def("start_trace", startTrace);
    module.def("finish_trace", finishTrace);
    module.def("forget_parents_trace", forgetParentsTrace);
}

} // namespace sonoloom::python
