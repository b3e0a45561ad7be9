#include "core/batch/pair_finder.h"

#include "core/audio/audio_folder.h"
#include "core/base/file_error.h"
#include "core/base/text.h"

namespace sonoloom {
namespace {

std::string_view bareName(std::string_view path) {
    return withoutExtension(path.substr(path.rfind('/') + 1));
}

} // namespace

PairFinder::PairFinder(const SourceFile& source, const std::filesystem::path& outputFolder, bool singleInput,
                       const std::stop_token& stop)
    : m_role(source.role), m_path(std::filesystem::absolute(source.file)) {
    std::error_code problem;
    m_isFolder = std::filesystem::is_directory(m_path, problem);
    if (problem)
        throw UsageError(Diagnostic{.file = source.file, .message = "cannot be read: " + problem.message()});
    if (!m_isFolder && !singleInput)
        throw UsageError(
            Diagnostic{.file = source.file, .message = "one file cannot be the pair of several inputs; name a folder"});
    if (m_isFolder)
        m_files = scanFolder(m_path, liesWithin(m_path, outputFolder), stop).files;
    for (const std::string& file : m_files)
        for (const auto& [place, isNew] :
             {m_byPath.try_emplace(withoutExtension(file), &file), m_byName.try_emplace(bareName(file), &file)})
            if (!isNew)
                place->second = nullptr;
}

std::filesystem::path PairFinder::find(const WorkItem& item) const {
    if (!m_isFolder)
        return m_path;
    if (std::ranges::binary_search(m_files, item.id))
        return m_path / item.id;
    for (const std::string_view path : {std::string_view(item.stem), withoutExtension(item.id)})
        if (const auto found = m_byPath.find(path); found != m_byPath.end() && found->second != nullptr)
            return m_path / *found->second;
    // In a tree that mirrors the input's, the same name in another folder is another recording.
    const bool mirrored = item.file.ends_with('/' + item.id) && item.id.find('/') != std::string::npos;
    const auto found = m_byName.find(bareName(item.file));
    if (found == m_byName.end() || found->second == nullptr ||
        (mirrored && found->second->find('/') != std::string::npos))
        throw badFile(item.file, "it has no single pair in " + printable(m_path.string()));
    return m_path / *found->second;
}

} // namespace sonoloom
