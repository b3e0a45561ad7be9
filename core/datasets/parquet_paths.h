// Finds the Parquet files that a path names. Nothing in core reads them: the Python package does, with pyarrow.
#pragma once

#include "core/datasets/shard_paths.h"

namespace sonoloom {

// By its ending, in any case.
bool isParquetName(std::string_view name);

// To any depth, in the order of their names. Hidden folders and a batch's output folders in it are passed over.
std::vector<ShardPath> parquetFilesIn(const std::filesystem::path& folder);

// The file itself, those that match a name with "*", or those in a folder that holds no audio and no tar file.
std::vector<ShardPath> parquetFilesNamedBy(const std::filesystem::path& path);

// While a job runs, the rows of its Parquet files lie in a folder whose name starts so: as WebDataset shards, each with
// its Parquet file's name.
inline constexpr std::string_view unpackedFolderPrefix = ".sonoloom-unpacked";

// Empty for any other folder.
std::vector<ShardPath> unpackedShardsIn(const std::filesystem::path& folder);

} // namespace sonoloom
