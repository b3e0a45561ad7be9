// The one trace that a process writes at a time.
#include "app/python/native/binding.h"
#include "core/base/error.h"
#include "core/trace/trace_writer.h"

#include <utility>

namespace sonoloom::python {
namespace {

// Guarded by the GIL. It is never destroyed, since a forked child has the tracer without its thread.
std::shared_ptr<Tracer>*& tracerSlot() {
    static auto* slot = new std::shared_ptr<Tracer>;
    return slot;
}

void startTrace(nb::handle file) {
    if (*tracerSlot())
        throw UsageError("A trace is being written already, and a process writes one at a time.");
    *tracerSlot() = traceToFile(bytesOf(file), "python");
}

void finishTrace() {
    if (const std::shared_ptr<Tracer> tracer = std::exchange(*tracerSlot(), nullptr)) {
        const nb::gil_scoped_release released;
        tracer->finish();
    }
}

} // namespace

std::shared_ptr<Tracer> activeTracer() {
    return *tracerSlot();
}

void bindTracing(nb::module_& module, nb::class_<ProcessEngine>& engine) {
    module.def("start_trace", startTrace);
    module.def("finish_trace", finishTrace);
    module.def("is_tracing", [] { return *tracerSlot() != nullptr; });
    module.def("abandon_trace", [] { tracerSlot() = new std::shared_ptr<Tracer>; });
    engine.def("finish_started", [](const ProcessEngine& holder) {
        const nb::gil_scoped_release released;
        const auto keeper = holder.keepCurrentCard();
        holder.get().finishStarted();
    });
}

} // namespace sonoloom::python
