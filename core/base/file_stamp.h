// Tells whether a file may have changed, without reading it.
#pragma once

#include <cstdint>
#include <string>

struct stat;

namespace sonoloom {

// A hash of a file's inode, size, mtime and ctime. Every write changes ctime, which no program can set back. So equal
// stamps mean equal content, but a file that is moved, copied or touched gets a new stamp too.
enum class FileStamp : std::uint64_t { Unknown, Missing };

FileStamp stampOf(const struct stat& status);

// A member of an archive changes with the archive, and shares its stamp only with the links to it.
FileStamp stampOfMember(FileStamp archive, std::int64_t offset);

// Follows links. The path may name a member of an archive, as StoredFile reads it.
FileStamp stampOf(const std::string& file);

// File times advance in ticks, so two writes within a tick leave one stamp. This waits until the tick of the file's
// last change is over: some milliseconds, or 2 s where times are whole seconds.
FileStamp settledStampOf(const std::string& file);

// Whether that tick is over, so that any later write gives another stamp.
bool isSettled(const struct stat& status);

} // namespace sonoloom
