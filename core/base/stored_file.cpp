#include "core/base/stored_file.h"

#include "core/base/file_error.h"
#include "core/base/hash.h"
#include "core/base/tar_index.h"

#include <cerrno>
#include <fcntl.h>

namespace sonoloom {
namespace {

// Without O_NONBLOCK, opening a pipe would wait for its writer. The descriptor is unset, with errno, on failure.
StoredFile openOnDisk(const std::string& path) {
    StoredFile file{.descriptor = Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK))};
    if (!file.descriptor)
        return file;
    if (fstat(file.descriptor.get(), &file.status) != 0)
        throw readError(path);
    file.size = file.status.st_size;
    file.stamp = stampOf(file.status);
    return file;
}

} // namespace

std::string archiveOf(const std::string& path) {
    struct stat status {};
    for (std::string above = path; true; above.resize(above.rfind('/'))) {
        if (stat(above.c_str(), &status) == 0)
            return above.size() < path.size() && S_ISREG(status.st_mode) ? above : "";
        if (errno != ENOTDIR || above.find('/') == std::string::npos)
            return {};
    }
}

std::optional<StoredFile> StoredFile::openIfMember(const std::string& path) {
    const std::string archive = archiveOf(path);
    if (archive.empty())
        return std::nullopt;
    StoredFile file = openOnDisk(archive);
    if (!file.descriptor)
        throw readError(path);
    const std::shared_ptr<const TarIndex> index = cachedTarIndex(file.descriptor.get(), archive);
    const TarIndex::Member* member = index->find(std::string_view(path).substr(archive.size()));
    if (member == nullptr && !index->isTar() && !isTarName(archive) && !isCompressedTarName(archive))
        throw readError(path, ENOTDIR);
    if (member == nullptr)
        throw FileError(
            index->damage().empty()
                ? Diagnostic{.file = path, .message = "the archive has no such member", .errorNumber = ENOENT}
                : Diagnostic{.file = archive, .message = index->damage(), .errorNumber = ENOENT});
    if (member->problem != TarIndex::Member::Problem::None)
        throw badFile(path, member->whyUnreadable());
    file.offset = member->offset;
    file.size = member->size;
    file.stamp = stampOfMember(index->stamp(), member->offset);
    file.isMember = true;
    return file;
}

StoredFile StoredFile::open(const std::string& path) {
    if (StoredFile file = openOnDisk(path); file.descriptor)
        return file;
    const int cause = errno;
    if (std::optional<StoredFile> member = cause == ENOTDIR ? openIfMember(path) : std::nullopt)
        return std::move(*member);
    throw readError(path, cause);
}

bool StoredFile::isUnchanged() const {
    struct stat now {};
    return fstat(descriptor.get(), &now) == 0 && stampOf(now) == stampOf(status);
}

std::optional<std::uint64_t> fileIdentityOf(const std::string& path) try {
    StoredFile file;
    if (stat(path.c_str(), &file.status) != 0) {
        std::optional<StoredFile> member = StoredFile::openIfMember(path);
        if (!member)
            return std::nullopt;
        file = std::move(*member);
    }
    return hashOfValues<std::uint64_t>({file.status.st_dev, file.status.st_ino, std::uint64_t(file.offset)});
} catch (const FileError&) {
    return std::nullopt;
}

std::optional<std::int64_t> storedSizeOf(const std::string& path) {
    if (struct stat status{}; stat(path.c_str(), &status) == 0)
        return S_ISREG(status.st_mode) ? std::optional<std::int64_t>(status.st_size) : std::nullopt;
    try {
        const std::optional<StoredFile> member = StoredFile::openIfMember(path);
        return member ? std::optional(member->size) : std::nullopt;
    } catch (const FileError&) {
        return std::nullopt;
    }
}

} // namespace sonoloom
