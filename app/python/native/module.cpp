// The module sonoloom._native: errors, chains, schemas and the engine.
#include "app/python/native/binding.h"
#include "core/base/error.h"
#include "core/base/fork_safety.h"
#include "core/base/places.h"
#include "core/chain/chain_file.h"
#include "core/chain/import.h"
#include "core/chain/phrase.h"
#include "core/chain/step_walk.h"
#include "core/transforms/catalogue.h"

#include <unistd.h>

namespace sonoloom::python {
namespace {

template <class Kind>
bool is(const Error& error) {
    return dynamic_cast<const Kind*>(&error) != nullptr;
}

void translate(const std::exception_ptr& failure, void* /*payload*/) {
    const nb::object exception = exceptionFor(failure);
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
}

nb::list describeSchemas() {
    nb::list schemas;
    for (const Schema* schema : catalogue().transforms) {
        nb::list parameters;
        for (const Parameter* parameter : schema->parameters)
            parameters.append(nb::make_tuple(textOf(parameter->name), parameter->kind == Parameter::Kind::Range,
                                             parameter->kind == Parameter::Kind::Paths, textOf(parameter->help)));
        schemas.append(
            nb::make_tuple(textOf(schema->type), textOf(schema->summary), parameters, textOf(schema->childrenKey)));
    }
    return schemas;
}

// For each step: its depth, id, label, phrase and probability, and whether it is enabled.
nb::list outlineOf(const BoundChain& chain) {
    nb::list steps;
    forEachStepInChain(chain, [&](const Step& step, int depth) {
        steps.append(nb::make_tuple(depth, textOf(step.id), textOf(step.schema->label), textOf(phraseOf(step)), step.p,
                                    step.enabled));
    });
    return steps;
}

void bindChains(nb::module_& module) {
    nb::class_<BoundChain>(module, "Chain")
        .def("warning_counts",
             [](BoundChain& chain) {
                 chain.pending.collectAll();
                 return tuplesOf(chain.warnings->counts());
             })
        .def("share_warnings", [](BoundChain& chain, const BoundChain& other) { chain.warnings = other.warnings; })
        .def("allow_low_rates", [](BoundChain& chain) { chain.lowestRate = 1; })
        .def("to_json",
             [](const BoundChain& chain, nb::handle folder) { return textOf(chainToJson(chain, bytesOf(folder))); })
        .def("outline", outlineOf)
        .def("makes_features", [](const BoundChain& chain) { return chain.makesFeatures(); })
        .def("folder", [](const BoundChain& chain) { return textOf(chain.folder.native()); })
        .def("save", [](const BoundChain& chain, nb::handle file) { saveChain(chain, bytesOf(file)); });
    module.def("load_chain", [](nb::handle file) { return BoundChain{loadChain(catalogue(), bytesOf(file))}; });
    module.def("parse_chain", [](nb::handle text, nb::handle folder) {
        return BoundChain{parseChain(catalogue(), bytesOf(text), "chain", bytesOf(folder))};
    });
    module.def("import_chain", [](nb::handle text, nb::handle origin, nb::handle folder) {
        return BoundChain{importChainText(catalogue(), bytesOf(text), bytesOf(origin), bytesOf(folder)).chain};
    });
    module.def("schemas", describeSchemas);
}

void openEngine(ProcessEngine* self, nb::handle device, int threads, nb::handle memory, nb::handle gpuMemory) {
    const EngineOptions options{.device = bytesOf(device),
                                .threads = threads,
                                .memoryBytes = parseSize(bytesOf(memory)),
                                .gpuMemoryBytes = parseSize(bytesOf(gpuMemory))};
    const WithoutGil released;
    new (self) ProcessEngine(options);
}

template <void (Engine::*method)()>
void callWithoutGil(const ProcessEngine& holder) {
    const WithoutGil released;
    const auto keeper = holder.keepCurrentCard();
    (holder.get().*method)();
}

void checkChain(const ProcessEngine& holder, const BoundChain& chain) {
    const WithoutGil released;
    holder.get().check(chain);
}

} // namespace

ProcessEngine::ProcessEngine(const EngineOptions& options) : m_mayUseGpu(options.device != "cpu"), m_process(getpid()) {
    const auto keeper = keepCurrentCard();
    m_engine = std::make_unique<Engine>(options);
}

ProcessEngine::~ProcessEngine() {
    if (getpid() != m_process) {
        [[maybe_unused]] const Engine* const abandoned = m_engine.release();
        return;
    }
    const auto keeper = keepCurrentCard();
    m_engine.reset();
}

std::optional<CurrentCardKeeper> ProcessEngine::keepCurrentCard() const {
    return m_mayUseGpu ? std::optional<CurrentCardKeeper>(std::in_place) : std::optional<CurrentCardKeeper>();
}

std::string bytesOf(nb::handle text) {
    const nb::object encoded = PyBytes_Check(text.ptr())
                                   ? nb::borrow(text)
                                   : nb::steal(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape"));
    if (!encoded.is_valid())
        throw nb::python_error();
    return {PyBytes_AsString(encoded.ptr()), std::size_t(PyBytes_Size(encoded.ptr()))};
}

nb::str textOf(std::string_view bytes) {
    return nb::steal<nb::str>(PyUnicode_DecodeUTF8(bytes.data(), Py_ssize_t(bytes.size()), "surrogateescape"));
}

std::vector<std::string> stringsOf(nb::handle texts) {
    std::vector<std::string> strings;
    for (const nb::handle text : texts)
        strings.push_back(bytesOf(text));
    return strings;
}

std::string describeForPython(const Diagnostic& diagnostic) {
    constexpr RemedyWording wording{.memory = R"(memory="{}")",
                                    .gpuMemory = R"(gpu_memory="{}")",
                                    .overwrite = "with overwrite=True",
                                    .columns = R"(with columns={"path": NAME, "start": NAME, "end": NAME})",
                                    .audioRoot = "with audio_root=DIR",
                                    .keepSpeakers = "keep_speakers=True"};
    return describe(diagnostic, wording);
}

nb::object exceptionFor(const std::exception_ptr& failure) try {
    std::rethrow_exception(failure);
} catch (const Error& error) {
    const char* name = is<UsageError>(error)     ? "UsageError"
                       : is<BudgetError>(error)  ? "BudgetError"
                       : is<StorageError>(error) ? "StorageError"
                       : is<DeviceError>(error)  ? "DeviceError"
                       : is<Rejected>(error)     ? "Rejected"
                                                 : "Error";
    const Diagnostic& diagnostic = error.diagnostic();
    nb::object exception = nb::module_::import_("sonoloom._errors").attr(name)(textOf(describeForPython(diagnostic)));
    exception.attr("code") = textOf(nameOf(diagnostic.code));
    for (const auto& [attribute, text] :
         {std::pair{"step", diagnostic.step}, {"parameter", diagnostic.parameter}, {"file", diagnostic.file}})
        if (!text.empty())
            exception.attr(attribute) = textOf(text);
    return exception;
}

} // namespace sonoloom::python

NB_MODULE(_native, module) {
    using namespace sonoloom::python;
    // Some engines last until the process ends, which nanobind would report as a leak.
    nb::set_leak_warnings(false);
    nb::register_exception_translator(translate);
    module.def("wait_for_fork_guards", sonoloom::ForkGuard::waitForOthers);
    module.attr("version") = textOf(sonoloom::version());
    module.attr("resource_folder") = textOf(sonoloom::resourceFolder().native());
    bindChains(module);
    nb::class_<ProcessEngine> engine(module, "Engine");
    engine.def("__init__", openEngine, "device"_a, "threads"_a, "memory"_a, "gpu_memory"_a)
        .def("check", checkChain)
        .def("rescan_sounds", callWithoutGil<&sonoloom::Engine::rescanSounds>)
        .def("finish_started", callWithoutGil<&sonoloom::Engine::finishStarted>);
    bindClips(engine);
    bindCuts(module);
    bindEncoding(module);
    bindRunInfo(module);
    bindTensors(module, engine);
    bindJobs(engine);
    bindMeasures(module, engine);
    bindTracing(module);
    // Last, so that at exit it comes before the trace's end.
    stopWorkAtExit();
}
