#include "core/datasets/parquet_paths.h"

#include "core/audio/audio_folder.h"
#include "core/base/file_error.h"
#include "core/datasets/file_names.h"

#include <algorithm>
#include <fnmatch.h>
#include <set>

namespace sonoloom {
namespace {

// `seen` has the folders so far, so that a link is followed once.
void addParquetFiles(const std::string& root, const std::string& folder, std::set<std::filesystem::path>& seen,
                     std::vector<ShardPath>& files) {
    std::error_code problem;
    if (!seen.insert(std::filesystem::canonical(root + folder, problem)).second)
        return;
    std::set<std::string> names;
    for (std::filesystem::directory_iterator entry(root + folder, problem), end; !problem && entry != end;
         entry.increment(problem))
        names.insert(entry->path().filename());
    if (problem)
        files.push_back(
            {.file = root + folder, .name = folder, .failure = readError(root + folder, problem.value()).diagnostic()});
    if (!folder.empty() && names.contains("chain.json") &&
        std::ranges::any_of(names, [](const std::string& name) { return name.starts_with("manifest."); }))
        return;
    for (const std::string& name : names) {
        if (name.starts_with('.'))
            continue;
        const std::string relative = folder + name;
        if (std::filesystem::is_directory(root + relative, problem))
            addParquetFiles(root, relative + '/', seen, files);
        else if (isParquetName(name))
            files.push_back({.file = root + relative, .name = relative});
    }
}

} // namespace

bool isParquetName(std::string_view name) {
    return lowerCase(name).ends_with(".parquet");
}

std::vector<ShardPath> parquetFilesIn(const std::filesystem::path& folder) {
    std::set<std::filesystem::path> seen;
    std::vector<ShardPath> files;
    addParquetFiles(realFolderOf(folder), "", seen, files);
    if (std::ranges::all_of(files, [](const ShardPath& file) { return file.failure.has_value(); }))
        files.clear();
    return files;
}

std::vector<ShardPath> parquetFilesNamedBy(const std::filesystem::path& path) {
    std::error_code unknown;
    const std::filesystem::path absolute = std::filesystem::absolute(path, unknown);
    const std::string name = absolute.filename();
    if (isFile(absolute) && isParquetName(name))
        return {{.file = realFolderOf(absolute.parent_path()) + name, .name = name}};
    // A set's splits share a folder, so a pattern such as "train-*.parquet" chooses one.
    if (isParquetName(name) && !std::filesystem::exists(absolute, unknown) && name.find('*') != std::string::npos) {
        std::vector<ShardPath> files = parquetFilesIn(absolute.parent_path());
        std::erase_if(
            files, [&](const ShardPath& file) { return fnmatch(name.c_str(), file.name.c_str(), FNM_PATHNAME) != 0; });
        return files;
    }
    if (!std::filesystem::is_directory(absolute, unknown))
        return {};
    const FolderListing listing = scanFolderUntilAudio(absolute);
    return listing.files.empty() && listing.archives.empty() ? parquetFilesIn(absolute) : std::vector<ShardPath>();
}

std::vector<ShardPath> unpackedShardsIn(const std::filesystem::path& folder) {
    return folder.filename().native().starts_with(unpackedFolderPrefix) ? parquetFilesIn(folder)
                                                                        : std::vector<ShardPath>();
}

} // namespace sonoloom
