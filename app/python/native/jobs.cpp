// Forecasts and batches, which reach Python as JSON text.
#include "app/python/native/binding.h"
#include "app/python/native/tables.h"
#include "core/base/json_text.h"
#include "core/batch/batch.h"
#include "core/engine/forecast/forecast_json.h"

#include <nlohmann/json.hpp>

namespace sonoloom::python {
namespace {

nb::str plan(const ProcessEngine& holder, const BoundChain& chain, int channels, Frames frames, int rate, bool onCuda) {
    const Shape input{channels, frames, rate};
    Json report;
    runInterruptibly([&](const std::stop_token& stop) {
        Engine& engine = holder.get();
        const DeviceKind kind = onCuda ? DeviceKind::Cuda : engine.device().kind;
        writeForecast(engine.plan(chain, input, kind, stop), input, kind, engine.options(), report);
    });
    return textOf(toJsonText(report));
}

BatchJob jobOf(const Chain& chain, const nb::dict& settings) {
    const auto text = [&](const char* name) { return bytesOf(settings[name]); };
    BatchJob job{.chain = chain,
                 .input = text("input"),
                 .list = {.columns = text("columns"),
                          .audioRoot = text("audio_root"),
                          .keepSpeakers = nb::cast<bool>(settings["keep_speakers"])},
                 .outputFolder = text("output"),
                 .seed = nb::cast<std::uint64_t>(settings["seed"]),
                 .copies = nb::cast<int>(settings["copies"]),
                 .overwrite = nb::cast<bool>(settings["overwrite"]),
                 .shard = Shard::parse(text("shard")),
                 .segments = {.seconds = nb::cast<double>(settings["segment"]),
                              .hopSeconds = nb::cast<double>(settings["segment_hop"]),
                              .leastSeconds = nb::cast<double>(settings["segment_min"])},
                 .labels = nb::cast<bool>(settings["labels"]),
                 .labelPath = text("label_path"),
                 .pair = text("pair"),
                 .writesList = nb::cast<bool>(settings["writes_list"])};
    if (const std::string format = text("format"); !format.empty())
        job.format = containerNamed(format);
    if (const std::string encoding = text("encoding"); !encoding.empty())
        job.encoding = encodingNamed(encoding);
    if (settings.contains("parquet"))
        job.parquet = parquetJobOf(settings["parquet"]);
    return job;
}

nb::tuple batch(const ProcessEngine& holder, const BoundChain& chain, const nb::dict& settings) {
    const BatchJob job = jobOf(chain, settings);
    const BatchObserver observer{.tracer = activeTracer()};
    BatchProgress done;
    runInterruptibly([&](const std::stop_token& stop) { done = runBatch(holder.get(), job, observer, stop); });
    nb::list notes;
    for (const Diagnostic& note : done.notes)
        notes.append(textOf(describeForPython(note)));
    if (done.rates.areMixed())
        notes.append(
            textOf("The outputs have " + done.rates.description() +
                   R"(. For one rate, end the chain with a step such as {"type": "Resample", "sample_rate": 16000}.)"));
    return nb::make_tuple(done.written, done.kept, done.failed, done.rejected, done.audioSeconds,
                          textOf(done.manifest.native()), textOf(done.list.native()), tuplesOf(done.warnings),
                          done.removed, textOf(done.listReading), notes);
}

} // namespace

void bindJobs(nb::class_<ProcessEngine>& engine) {
    engine.def("plan", plan, "chain"_a, "channels"_a, "frames"_a, "rate"_a, "on_cuda"_a).def("batch", batch);
    engine.def("threads", [](const ProcessEngine& holder) { return holder.get().threads(); });
    bindTables(engine);
}

} // namespace sonoloom::python
