// Visits the clips that a path names, whatever kind of input it is.
#include "core/audio/audio_folder.h"
#include "core/base/file_error.h"
#include "core/base/stored_file.h"
#include "core/datasets/audio_folder_list.h"
#include "core/datasets/clip_list.h"

namespace sonoloom {

void forEachClip(const ListInput& input, const ClipVisitor& visit) {
    const std::filesystem::path& path = input.path();
    std::error_code problem;
    const bool isFolder = std::filesystem::is_directory(path, problem);
    if (const ListLayout* layout = listLayoutOf(input); layout != nullptr && !layout->describesFolder) {
        layout->read(input, visit);
    } else if (problem && !StoredFile::openIfMember(path)) {
        throw readError(path, problem.value());
    } else if (isFolder) {
        const FolderListing listing = scanFolder(path, false);
        std::unordered_map<std::string, ListedClip> described;
        if (input.options().describesClips)
            described = describedFilesOf(input);
        for (const std::string& name : listing.files) {
            auto row = described.extract(name);
            const ListedClip said = row ? std::move(row.mapped()) : ListedClip();
            visit({.id = name,
                   .file = path / name,
                   .speaker = said.speaker,
                   .className = said.className,
                   .fields = said.fields});
        }
        for (const FolderListing::Unreadable& folder : listing.unreadable)
            visit({.id = folder.folder, .failure = std::make_shared<Diagnostic>(folder.diagnostic)});
    } else {
        visit({.id = path.filename(), .file = path});
    }
}

} // namespace sonoloom
