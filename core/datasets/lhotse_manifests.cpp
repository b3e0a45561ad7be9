#include "core/datasets/lhotse_manifests.h"

#include "core/datasets/lhotse_supervisions.h"
#include "core/datasets/list_file.h"

#include <nlohmann/json.hpp>

#include <numeric>

namespace sonoloom {

Json lhotseRecordingOf(const std::string& id, const std::string& file, const Shape& shape) {
    std::vector<int> channels(std::size_t(shape.rows));
    std::iota(channels.begin(), channels.end(), 0);
    return {{"id", id},
            {"sources", Json::array({{{"type", "file"}, {"channels", channels}, {"source", file}}})},
            {"sampling_rate", shape.rate},
            {"num_samples", shape.frames},
            {"duration", shape.seconds()},
            {"channel_ids", channels}};
}

Json lhotseChannelsOf(const Shape& shape) {
    return shape.rows == 1 ? Json(0) : lhotseRecordingOf("", "", shape)["channel_ids"];
}

void writeLhotseRecordings(const ListRewrite& rewrite) {
    ListFile file(rewrite);
    rewrite.forEachOutput([&](const ListedOutput& output) {
        file.write(toJsonText(lhotseRecordingOf(output.id, output.absolutePath, output.shape)) + '\n');
    });
    file.commit();
}

void writeLhotseSupervisions(const ListInput& input, const ListRewrite& rewrite) {
    FieldRewriter fields(input, rewrite.report);
    ListFile file(rewrite);
    rewrite.forEachOutput([&](const ListedOutput& output) {
        for (const Json& supervision : supervisionsOfClips(output, Json(), fields, rewrite.report))
            file.write(toJsonText(supervision) + '\n');
    });
    file.commit();
}

} // namespace sonoloom
