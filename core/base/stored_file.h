// Opens a file that may lie in a tar archive. The path "train.tar/a/b.flac" names the member "a/b.flac".
#pragma once

#include "core/base/descriptor.h"
#include "core/base/file_stamp.h"

#include <cstdint>
#include <optional>
#include <string>
#include <sys/stat.h>

namespace sonoloom {

struct StoredFile {
    Descriptor descriptor; // Of the file, or of its archive. `status` is that of the same.
    struct stat status {};
    std::int64_t offset = 0;
    std::int64_t size = 0;
    FileStamp stamp = FileStamp::Unknown;
    bool isMember = false;

    // Throws FileError. It opens a folder or a pipe too, without waiting.
    static StoredFile open(const std::string& path);

    // The same, but nothing unless the path leads into an archive.
    static std::optional<StoredFile> openIfMember(const std::string& path);

    // Whether the open file is still as it was when it was opened.
    bool isUnchanged() const;
};

// The regular file that a path leads into, as if that were a folder; else empty.
std::string archiveOf(const std::string& path);

// Tells a file or a member under any name, also after it is touched or written to. Nothing if it cannot be found.
std::optional<std::uint64_t> fileIdentityOf(const std::string& path);

// Nothing if there is no such regular file or member.
std::optional<std::int64_t> storedSizeOf(const std::string& path);

} // namespace sonoloom
