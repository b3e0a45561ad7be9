#include "core/base/file_stamp.h"

#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/base/stored_file.h"

#include <cerrno>
#include <chrono>
#include <sys/stat.h>
#include <thread>

namespace sonoloom {
namespace {

std::chrono::nanoseconds timeUntilSettled(const struct stat& status) {
    using namespace std::chrono;
    const nanoseconds tick = status.st_ctim.tv_nsec == 0 ? 2000ms : 12ms;
    const nanoseconds age =
        system_clock::now().time_since_epoch() - seconds(status.st_ctim.tv_sec) - nanoseconds(status.st_ctim.tv_nsec);
    return abs(age) < tick ? tick - age : 0ns;
}

FileStamp stampAfterFailedStat(const std::string& file) {
    int cause = errno;
    try {
        if (const std::optional<StoredFile> member = cause == ENOTDIR ? StoredFile::openIfMember(file) : std::nullopt)
            return member->stamp;
    } catch (const FileError& error) {
        // A member that is listed, but cannot be read, stays so for as long as its archive is unchanged.
        cause = error.diagnostic().errorNumber == 0 ? ENOENT : error.diagnostic().errorNumber;
    }
    return cause == ENOENT || cause == ENOTDIR ? FileStamp::Missing : FileStamp::Unknown;
}

} // namespace

// The device is left out, because a network share gets a new number each time that it is mounted.
FileStamp stampOf(const struct stat& status) {
    return FileStamp(
        hashOfValues<std::int64_t>({std::int64_t(status.st_ino), status.st_size, status.st_mtim.tv_sec,
                                    status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec}));
}

FileStamp stampOfMember(FileStamp archive, std::int64_t offset) {
    return FileStamp(hashOfValues({offset}, std::uint64_t(archive)));
}

FileStamp stampOf(const std::string& file) {
    struct stat status {};
    return stat(file.c_str(), &status) == 0 ? stampOf(status) : stampAfterFailedStat(file);
}

FileStamp settledStampOf(const std::string& file) {
    struct stat status {};
    if (stat(file.c_str(), &status) == 0) {
        std::this_thread::sleep_for(timeUntilSettled(status));
        return stampOf(status);
    }
    if (errno == ENOTDIR && stat(archiveOf(file).c_str(), &status) == 0)
        std::this_thread::sleep_for(timeUntilSettled(status));
    return stampOf(file);
}

bool isSettled(const struct stat& status) {
    return timeUntilSettled(status).count() == 0;
}

} // namespace sonoloom
