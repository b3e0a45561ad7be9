#include "core/preview/clip_companions.h"

#include "core/batch/pair_finder.h"

namespace sonoloom {
namespace {

bool isInBatch(const ClipRef& clip, const ClipCompanions::Batch& batch) {
    return liesWithin(clip.root, batch.input) && liesWithin(batch.input, clip.root);
}

// That matters only if `given` is one file, so the inputs are not listed for a folder.
bool hasSingleInput(const ClipRef& clip, const ClipCompanions::Batch& batch, const std::filesystem::path& given,
                    const std::stop_token& stop) {
    std::error_code unknown;
    return std::filesystem::is_regular_file(given, unknown) &&
           listWork({.input = batch.input, .list = clip.list, .outputFolder = batch.outputFolder}, stop).singleInput;
}

} // namespace

std::filesystem::path pairOf(const ClipRef& clip, const SharedEntry& entry, const ClipCompanions& companions,
                             const std::stop_token& stop) {
    if (!companions.attachedPair.empty())
        return companions.attachedPair;
    if (entry && !entry->pairFile.empty())
        return entry->pairFile;
    const ClipCompanions::Batch& batch = companions.batch;
    if (batch.pair.empty() || !isInBatch(clip, batch))
        return {};
    const PairFinder finder({.role = SourceRecord::Role::Pair, .file = batch.pair}, batch.outputFolder,
                            hasSingleInput(clip, batch, batch.pair, stop), stop);
    return finder.find(itemOfEntry(listedAs(clip, entry)));
}

LabelPlace labelPlaceOf(const ClipRef& clip, const ClipCompanions& companions, const std::stop_token& stop) {
    const ClipCompanions::Batch& batch = companions.batch;
    if (!companions.attachedLabels.empty() || batch.labelPath.empty() || !isInBatch(clip, batch))
        return {companions.attachedLabels};
    return {batch.labelPath, hasSingleInput(clip, batch, batch.labelPath, stop)};
}

ListedClip listedAs(const ClipRef& clip, const SharedEntry& entry) {
    ListedClip listed = entry ? *entry : ListedClip();
    listed.id = clip.key;
    listed.file = clip.file;
    listed.excerpt = clip.part;
    listed.speaker = clip.speaker;
    return listed;
}

} // namespace sonoloom
