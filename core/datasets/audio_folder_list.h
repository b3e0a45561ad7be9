// What the metadata of an audiofolder says of its files.
#pragma once

#include "core/datasets/clip_list.h"

#include <unordered_map>

namespace sonoloom {

// By each file's path from the folder. Metadata that cannot be read says nothing.
std::unordered_map<std::string, ListedClip> describedFilesOf(const ListInput& folder);

} // namespace sonoloom
