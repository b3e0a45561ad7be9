// What the layouts share whose entries are JSON objects, one on each line or all in one JSON list.
#pragma once

#include "core/datasets/list_readers.h"

namespace sonoloom {

// These throw BadEntry for a value that is out of range. Channels are one number or a list of them.
std::optional<double> numberAt(const Json& entry, const char* key);
std::vector<int> channelsAt(const Json& entry, const char* key);

// Empty if the entry has no "id".
std::string idOf(const Json& entry);

// `readEntry` sets the clip's excerpt and the path as it is written, and may throw BadEntry. Returns the keys that hold
// text in the first entries, for ListReading::text.
std::string readJsonList(const ListInput& input, const ClipVisitor& visit,
                         const std::function<void(const Json& entry, ListedClip& clip, std::string& path)>& readEntry);

// Adds the keys of `entry` that hold text and are not among `keys` yet.
void addTextKeys(const Json& entry, std::vector<std::string>& keys);

// `rewriteEntry` makes an output's entry from its input's.
void writeJsonList(const ListInput& input, const ListRewrite& rewrite,
                   const std::function<Json(const Json&, const ListedOutput&)>& rewriteEntry);

} // namespace sonoloom
