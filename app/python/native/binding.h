// What the parts of the Python module share. Users see none of it, only the package in ../sonoloom.
#pragma once

#include "app/python/native/card_results.h"
#include "app/python/native/gil.h"
#include "app/python/native/warning_log.h"
#include "core/audio/audio_file.h"
#include "core/base/diagnostic.h"
#include "core/engine/device/current_card.h"
#include "core/engine/engine.h"
#include "core/trace/scopes.h"

#include <nanobind/nanobind.h>

#include <memory>
#include <optional>
#include <string>
#include <sys/types.h>
#include <vector>

namespace sonoloom::python {

namespace nb = nanobind;
using namespace nb::literals;

// An engine that only the process that made it may use. A forked child inherits its locks without their holders, and
// the handle of a thread that is not there, so the child leaves it untouched.
class ProcessEngine {
public:
    explicit ProcessEngine(const EngineOptions& options);
    ~ProcessEngine();

    Engine& get() const { return *m_engine; }

    // Hold the result over each use of the engine. It puts back the thread's current CUDA card, which PyTorch relies
    // on.
    std::optional<CurrentCardKeeper> keepCurrentCard() const;

private:
    bool m_mayUseGpu;
    pid_t m_process;
    std::unique_ptr<Engine> m_engine;
};

// A chain with the warnings of its calls.
struct BoundChain : Chain {
    std::shared_ptr<WarningLog> warnings = std::make_shared<WarningLog>();
    PendingCalls pending;
    int lowestRate = lowestFileRate; // Of an array. Only the drop-in's steps are known to work under this default.
};

// A run's record and time map. They become Python objects only when Python asks for them.
struct RunInfo {
    std::string key;
    bool hasFeatures = false;
    ClipResult finished;
    std::shared_ptr<CardResults> onCard; // In place of `finished`, for a clip of a call on CUDA tensors.
    std::size_t index = 0;               // Among those.

    // Waits without the GIL, if it must. Throws the clip's failure.
    const ClipResult& result() const;
};

// Both check an array's shape, and throw UsageError.
Shape checkedShape(std::int64_t rows, Frames frames, int rate, int lowestRate = lowestFileRate);
void checkDimensions(std::size_t count);

// Both keep bytes that are not UTF-8, as Python does with file names. `text` is a str or bytes.
std::string bytesOf(nb::handle text);
nb::str textOf(std::string_view bytes);
// bytesOf() for each item.
std::vector<std::string> stringsOf(nb::handle texts);

// describe(), with the remedies as Python's keywords.
std::string describeForPython(const Diagnostic& diagnostic);

// The Python exception for one of the engine's errors. Any other exception is thrown again.
nb::object exceptionFor(const std::exception_ptr& failure);

// Null unless this process or its parent is within sonoloom.trace(). The caller must hold the GIL.
std::shared_ptr<Tracer> activeTracer();

void bindClips(nb::class_<ProcessEngine>& engine);
void bindTensors(nb::module_& module, nb::class_<ProcessEngine>& engine);
void bindCuts(nb::module_& module);
void bindEncoding(nb::module_& module);
void bindRunInfo(nb::module_& module);
void bindJobs(nb::class_<ProcessEngine>& engine);
void bindMeasures(nb::module_& module, nb::class_<ProcessEngine>& engine);
void bindTracing(nb::module_& module);

} // namespace sonoloom::python
