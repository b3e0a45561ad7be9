// Finds the audio files in a folder.
#pragma once

#include "core/base/diagnostic.h"

#include <cstdint>
#include <filesystem>
#include <stop_token>
#include <string>
#include <vector>

namespace sonoloom {

struct FolderListing {
    struct Unreadable {
        std::string folder;
        Diagnostic diagnostic;
    };
    std::vector<std::string> files;    // Relative, and sorted by their bytes.
    std::vector<std::string> archives; // Tar files, compressed ones too, but for a batch's. They count as skipped.
    std::vector<Unreadable> unreadable;
    std::int64_t skipped = 0; // Files that are not audio, or are a batch's outputs.
};

// Recursive, following links once.
// A file counts if its extension is one of audio or video, in any case, or else if its first bytes are audio's. Hidden
// folders and "._" files do not count. Nor do a batch's outputs in a subfolder that holds the batch's chain.json and
// manifest, or anywhere with `skipOutputs`. Throws Cancelled, and FileError if `folder` itself cannot be read.
FolderListing scanFolder(const std::filesystem::path& folder, bool skipOutputs, const std::stop_token& stop = {});

// The same, but it ends at the first audio file. A folder that cannot be read gives an empty listing.
FolderListing scanFolderUntilAudio(const std::filesystem::path& folder);

// Whether scanFolder() counts the file. `folder` ends in a slash.
bool holdsAudio(const std::string& folder, std::string_view name);

// For one in lower case, with its dot.
bool isAudioExtension(std::string_view extension);

// Whether a name has the form that a batch gives its outputs, such as "b.aug0.flac" or "b.aug0.clean.flac".
bool isOutputName(std::string_view name);

} // namespace sonoloom
