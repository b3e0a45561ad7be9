// Finds the WebDataset shards that a path names: one tar file, a folder of them, or a brace pattern.
#pragma once

#include "core/base/diagnostic.h"

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace sonoloom {

struct ShardPath {
    std::string file;                  // Absolute.
    std::string name;                  // From the folder, or from the last folder before a pattern's braces.
    std::optional<Diagnostic> failure; // Of a subfolder that cannot be read, which may hold shards.
};

// Empty for any other path, and for a folder that holds loose audio. A pattern's shards need not exist. Throws
// FileError for a pattern that stands for too many.
std::vector<ShardPath> shardsNamedBy(const std::filesystem::path& path);

} // namespace sonoloom
