// lhotse's manifests of recordings and of supervisions, for outputs that came from any input.
#pragma once

#include "core/datasets/clip_list.h"

namespace sonoloom {

Json lhotseRecordingOf(const std::string& id, const std::string& file, const Shape& shape);

// 0 for mono, else a list.
Json lhotseChannelsOf(const Shape& shape);

// Each writes the rewrite's destination. The supervisions are those of ListedOutput::clips, with their entries.
void writeLhotseRecordings(const ListRewrite& rewrite);
void writeLhotseSupervisions(const ListInput& input, const ListRewrite& rewrite);

} // namespace sonoloom
