#include "core/batch/apply.h"

#include "core/base/error.h"
#include "core/batch/job_partners.h"
#include "core/batch/pending_output.h"
#include "core/datasets/parquet_paths.h"

#include <nlohmann/json.hpp>

namespace sonoloom {
namespace {

// Nothing if the chain makes features; its taps then get the format that a batch would give them.
std::optional<Container> audioFormatFor(const Chain& chain, const std::filesystem::path& output) {
    if (chain.makesFeatures() != (output.extension() == NpyWriter::extension))
        throw UsageError(
            Diagnostic{.file = output,
                       .message = chain.makesFeatures()
                                      ? "the chain makes features, so the name must end in .npy"
                                      : "the chain has no \"features\" block that is enabled, so it makes audio"});
    return chain.makesFeatures() ? std::nullopt : std::optional(containerFor(output));
}

} // namespace

BatchRow applyChain(Engine& engine, const ApplyJob& apply, const RunControl& control) {
    // It throws, and says what does read such a file.
    if (isParquetName(apply.settings.input.native()))
        listLayoutOf(ListInput(apply.settings.input));
    BatchJob job = withPartners(apply.settings);
    if (control.audioOnly)
        job.chain.features.reset();
    job.outputFolder.clear();
    job.format = audioFormatFor(job.chain, apply.output);
    job.shard = {};
    job.segments = {};
    engine.check(job.chain);

    WorkList work{.singleInput = apply.singleInput};
    const std::string key = apply.key.value_or(job.input.filename());
    work.items.push_back(apply.entry
                             ? itemOfEntry(*apply.entry)
                             : WorkItem{{.id = key, .file = job.input, .excerpt = apply.excerpt}, job.input.stem()});
    JobContext context(engine, job, work, control.stop);
    context.fixedOutput = apply.output;
    if (apply.mayReplace)
        context.guard.replaceOnly([&](const std::filesystem::path& file) {
            return file == apply.output || file == apply.report || apply.mayReplace(file);
        });
    for (const std::filesystem::path& target : {apply.output, apply.report})
        if (context.guard.isInput(target))
            throw UsageError(Diagnostic{
                .file = target, .message = "it is an input, and inputs are never overwritten; choose another name"});
    if (!apply.report.empty() && liesWithin(apply.report, apply.output))
        throw UsageError(Diagnostic{.file = apply.report, .message = "the output and the report need different names"});

    PendingOutput output(context, {.copy = apply.copy});
    InputOpener opener({.stop = control.stop});
    if (std::optional<Clip> clip = output.prepare(opener)) {
        RunControl runControl = control;
        runControl.detailed = !apply.report.empty();
        runControl.mapsTime = context.judgesChanges();
        output.complete(std::move(engine.runTogether(job.chain, {&*clip, 1}, runControl).front()));
    }
    if (!apply.report.empty())
        context.guard.write(apply.report, toJsonText(writeRow(output.row(), /*costs=*/true), 2) + '\n');
    return output.row();
}

} // namespace sonoloom
