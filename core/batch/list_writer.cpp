#include "core/batch/list_writer.h"

#include <fmt/core.h>

namespace sonoloom {

namespace fs = std::filesystem;

fs::path listDestination(const JobContext& context) {
    const BatchJob& job = context.job;
    const ListLayout* layout = context.work.layout;
    if (layout == nullptr || (job.chain.makesFeatures() && !layout->canListFeatures))
        return {};
    const std::string shard = job.shard.count > 1 ? fmt::format(".{}-of-{}", job.shard.index, job.shard.count) : "";
    if (layout->mainFile != nullptr) {
        // The files of such a list have fixed names, so it gets a subfolder where they would replace others.
        const bool apart = !shard.empty() || context.guard.isInput(job.outputFolder / layout->mainFile);
        return job.outputFolder / (apart ? "data" + shard : "") / layout->mainFile;
    }
    const fs::path name = job.input.filename();
    const std::string stem = (name.extension() == ".gz" ? name.stem() : name).stem().string();
    const std::string extension = name.string().substr(stem.size());
    const std::string plain = stem + shard + extension;
    const bool taken =
        plain == "chain.json" || shardOfManifest(plain) || context.guard.isInput(job.outputFolder / plain);
    return job.outputFolder / (taken ? stem + ".augmented" + shard + extension : plain);
}

fs::path writeList(const JobContext& context, const Manifest& manifest, LabelCounts& labelCounts) {
    const BatchJob& job = context.job;
    const WorkList& work = context.work;
    fs::path destination = listDestination(context);
    if (destination.empty())
        return destination;
    const fs::path folder = fs::canonical(job.outputFolder);
    const auto forEachOutput = [&](const std::function<void(const ListedOutput&)>& visit) {
        manifest.forEachRow([&](OutputIndex index, const ManifestRow& row) {
            const WorkItem& item = work.items[std::size_t(index.item)];
            if (row.status == ManifestRow::Status::Ok)
                visit({.entry = item,
                       .entryIndex = item.listIndex,
                       .copy = index.copy,
                       .isSegment = index.segment >= 0,
                       .id = outputId(item, index.segment, index.copy),
                       .relativePath = row.output,
                       .absolutePath = folder / row.output,
                       .shape = row.record.output,
                       .sourcePart = row.sources.front().part,
                       .timeMap = row.timeMap.value_or(TimeMap())});
        });
    };
    work.layout->write({.input = job.input,
                        .destination = destination,
                        .writable = [&](const fs::path& file) { return context.guard.writable(file); },
                        .remove = [&](const fs::path& file) { context.guard.remove(file); },
                        .forEachOutput = forEachOutput,
                        .labelCounts = labelCounts});
    return destination;
}

} // namespace sonoloom
