#include "core/base/file_stamp.h"

#include "core/base/hash.h"

#include <cerrno>
#include <chrono>
#include <sys/stat.h>
#include <thread>

namespace sonoloom {
namespace {

FileStamp stampAfterFailedStat() {
    return errno == ENOENT || errno == ENOTDIR ? FileStamp::Missing : FileStamp::Unknown;
}

} // namespace

// The device is left out, because a network share gets a new number each time that it is mounted.
FileStamp stampOf(const struct stat& status) {
    return FileStamp(
        hashOfValues<std::int64_t>({std::int64_t(status.st_ino), status.st_size, status.st_mtim.tv_sec,
                                    status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec}));
}

FileStamp stampOf(const std::string& file) {
    struct stat status {};
    return stat(file.c_str(), &status) == 0 ? stampOf(status) : stampAfterFailedStat();
}

FileStamp settledStampOf(const std::string& file) {
    using namespace std::chrono;
    struct stat status {};
    if (stat(file.c_str(), &status) != 0)
        return stampAfterFailedStat();
    const nanoseconds tick = status.st_ctim.tv_nsec == 0 ? 2000ms : 12ms;
    const nanoseconds age =
        system_clock::now().time_since_epoch() - seconds(status.st_ctim.tv_sec) - nanoseconds(status.st_ctim.tv_nsec);
    if (abs(age) < tick)
        std::this_thread::sleep_for(tick - age);
    return stampOf(status);
}

} // namespace sonoloom
