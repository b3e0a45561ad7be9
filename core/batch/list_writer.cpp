#include "core/batch/list_writer.h"

#include "core/batch/source_entries.h"
#include "core/chain/step_walk.h"
#include "core/datasets/file_names.h"
#include "core/datasets/lhotse_manifests.h"
#include "core/datasets/list_file.h"

#include <fmt/core.h>

#include <algorithm>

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
    } else if (!row.record.listsSources) {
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

// With the plain names, or with the names for when those are taken.
std::vector<fs::path> lhotseManifestsOf(const BatchJob& job, bool isRenamed) {
    std::vector<fs::path> files;
    for (const char* stem : {"recordings", "supervisions"})
        files.push_back(job.outputFolder /
                        fmt::format("{}{}{}.jsonl.gz", stem, isRenamed ? ".augmented" : "", shardSuffixOf(job)));
    return files;
}

ListRewrite rewriteOf(const JobContext& context, const Manifest& manifest, const SourceEntries& sources,
                      const fs::path& destination, ListReport& report) {
    const BatchJob& job = context.job;
    const auto forEachOutput = [&, folder = fs::canonical(job.outputFolder),
                                listFolder =
                                    (destination.parent_path() / "").lexically_relative(job.outputFolder / "")](
                                   const std::function<void(const ListedOutput&)>& visit) {
        manifest.forEachRow([&](OutputIndex index, const ManifestRow& row) {
            if (row.status != ManifestRow::Status::Ok)
                return;
            ListedOutput output = listedOutputOf(context, index, row, folder, listFolder);
            sources.addTo(output, row, context.work.items[std::size_t(index.item)]);
            visit(output);
        });
    };
    return {.destination = destination,
            .outputFolder = job.outputFolder,
            .shardSuffix = shardSuffixOf(job),
            .takesPartners = takesPartners(job.chain),
            .hasResults =
                [&](int shard) {
                    return isFile(job.outputFolder / manifestName({shard, job.shard.count}));
                },
            .writable = [&](const fs::path& file) { return context.guard.writable(file); },
            .remove = [&](const fs::path& file) { context.guard.remove(file); },
            .forEachOutput = forEachOutput,
            .report = report};
}

// Those of an earlier job would describe audio that is gone.
void removeOtherLhotseManifests(const JobContext& context, const std::vector<fs::path>& written, const fs::path& list) {
    for (const bool isRenamed : {false, true})
        for (const fs::path& file : lhotseManifestsOf(context.job, isRenamed))
            if (file != list && std::ranges::count(written, file) == 0 && isMarkedAsOptional(file))
                context.guard.remove(file);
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

std::vector<fs::path> conversationListsOf(const JobContext& context) {
    const BatchJob& job = context.job;
    const WorkList& work = context.work;
    bool makesConversations = false;
    forEachEnabledStep(job.chain.root, [&](const Step& step) {
        makesConversations = makesConversations || step.schema->speakersNeeded != nullptr;
    });
    // A lhotse recording is a file of audio, and not an array or a member of a tar shard.
    if (!makesConversations || !job.labels || !job.writesList || work.isReplay || work.reading.hasSupervisions ||
        job.chain.makesFeatures() || !work.shards.empty())
        return {};
    const std::vector<fs::path> plain = lhotseManifestsOf(job, false);
    const bool isTaken = plain.back() == listDestination(context) ||
                         std::ranges::any_of(plain, [&](const fs::path& file) { return context.guard.isInput(file); });
    return lhotseManifestsOf(job, isTaken);
}

fs::path writeList(const JobContext& context, const Manifest& manifest, ListReport& report) {
    fs::path destination = listDestination(context);
    const std::vector<fs::path> conversationLists = conversationListsOf(context);
    if (context.job.writesList)
        removeOtherLhotseManifests(context, conversationLists, destination);
    PartnerLists lists;
    SourceEntries sources(context, lists);
    if (report.hasPartners = takesPartners(context.job.chain);
        report.hasPartners && !(destination.empty() && conversationLists.empty())) {
        manifest.forEachRow([&](OutputIndex index, const ManifestRow& row) {
            sources.wantPartnersOf(row);
            if (!conversationLists.empty() && row.status == ManifestRow::Status::Ok)
                sources.wantOwn(context.work.items[std::size_t(index.item)]);
        });
        sources.read(report);
    }
    if (!destination.empty())
        context.work.reading.write(rewriteOf(context, manifest, sources, destination, report));
    if (conversationLists.empty())
        return destination;
    // The job's own list has reported the same losses.
    ListReport unreported;
    if (conversationLists.front() != destination) {
        writeLhotseRecordings(rewriteOf(context, manifest, sources, conversationLists.front(), unreported));
        markAsOptional(conversationLists.front());
    }
    writeLhotseSupervisions(
        ListInput(context.job.input, context.job.list),
        rewriteOf(context, manifest, sources, conversationLists.back(), destination.empty() ? report : unreported));
    markAsOptional(conversationLists.back());
    return destination;
}

} // namespace sonoloom
