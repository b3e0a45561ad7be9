#include "core/batch/list_writer.h"

#include "core/datasets/file_names.h"

#include <fmt/core.h>

namespace sonoloom {
namespace {

namespace fs = std::filesystem;

std::string shardSuffixOf(const BatchJob& job) {
    return job.shard.count > 1 ? fmt::format(".{}-of-{}", job.shard.index, job.shard.count) : "";
}

// `folder` is the output folder, and `listFolder` the new list's within it.
ListedOutput listedOutputOf(const JobContext& context, OutputIndex index, const ManifestRow& row,
                            const fs::path& folder, const fs::path& listFolder) {
    const WorkList& work = context.work;
    const WorkItem& item = work.items[std::size_t(index.item)];
    const auto fromList = [&](const std::string& name) {
        return listFolder == "." ? name : fs::path(name).lexically_relative(listFolder).string();
    };
    const bool isSegment = index.segment >= 0;
    ListedOutput output{.entry = &item,
                        .entryIndex = item.listIndex,
                        .copy = index.copy,
                        .isSegment = isSegment,
                        .id = outputId(work, item, index.segment, index.copy),
                        .relativePath = fromList(row.output),
                        .absolutePath = folder / row.output,
                        .shape = row.record.output,
                        .sourcePart = row.sources.front().part,
                        .changes = row.changed,
                        .timeMap = row.timeMap.value_or(TimeMap())};
    if (const std::optional<Shape>& file = row.sourceShape) {
        const Excerpt& part = item.excerpt;
        output.sourceShape = {part.channels.empty() ? file->rows : int(part.channels.size()),
                              part.framesIn(*file, item.file).size(), file->rate};
    } else {
        output.changes = context.possibleChanges;
        output.changes.timing = output.changes.timing || output.sourcePart.seconds;
        output.changes.words = isSegment;
    }
    if (row.record.features)
        output.features = row.record.features->shape();
    for (const auto& [tap, name] : row.tapFiles)
        output.taps[tap] = fromList(name);
    for (const std::string& name : row.labelFiles)
        output.labelFiles.push_back(folder / name);
    return output;
}

} // namespace

fs::path listDestination(const JobContext& context) {
    const BatchJob& job = context.job;
    const WorkList& work = context.work;
    if (!work.reading.write || !job.writesList)
        return {};
    const std::string shard = shardSuffixOf(job);
    if (const char* mainFile = job.chain.makesFeatures() ? work.layout->featuresFile : work.layout->mainFile) {
        // The files of such a list have fixed names, so it gets a subfolder where they would replace others.
        const bool apart = !shard.empty() || context.guard.isInput(job.outputFolder / work.layout->mainFile);
        return job.outputFolder / (apart ? "data" + shard : "") / mainFile;
    }
    const fs::path name = (work.layout->describesFolder ? work.reading.mainFile : job.input).filename();
    const fs::path folder = job.outputFolder / work.reading.mainFile.parent_path();
    const std::string stem = (name.extension() == ".gz" ? name.stem() : name).stem().string();
    const std::string extension = name.string().substr(stem.size());
    const std::string plain = stem + shard + extension;
    const bool taken = plain == "chain.json" || shardOfManifest(plain) || context.guard.isInput(folder / plain) ||
                       (work.layout->describesFolder && context.guard.isInput(folder / name));
    return folder / (taken ? stem + ".augmented" + shard + extension : plain);
}

fs::path writeList(const JobContext& context, const Manifest& manifest, ListReport& report) {
    const BatchJob& job = context.job;
    fs::path destination = listDestination(context);
    if (destination.empty())
        return destination;
    const fs::path folder = fs::canonical(job.outputFolder);
    const fs::path listFolder = (destination.parent_path() / "").lexically_relative(job.outputFolder / "");
    const auto forEachOutput = [&](const std::function<void(const ListedOutput&)>& visit) {
        manifest.forEachRow([&](OutputIndex index, const ManifestRow& row) {
            if (row.status == ManifestRow::Status::Ok)
                visit(listedOutputOf(context, index, row, folder, listFolder));
        });
    };
    context.work.reading.write({.destination = destination,
                                .outputFolder = job.outputFolder,
                                .shardSuffix = shardSuffixOf(job),
                                .hasResults =
                                    [&](int shard) {
                                        return isFile(job.outputFolder / manifestName({shard, job.shard.count}));
                                    },
                                .writable = [&](const fs::path& file) { return context.guard.writable(file); },
                                .remove = [&](const fs::path& file) { context.guard.remove(file); },
                                .forEachOutput = forEachOutput,
                                .report = report});
    return destination;
}

} // namespace sonoloom
