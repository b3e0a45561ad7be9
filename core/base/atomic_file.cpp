#include "core/base/atomic_file.h"

#include "core/base/file_error.h"

#include <fmt/core.h>

#include <atomic>
#include <cstdio>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace sonoloom {
namespace {

constexpr mode_t newFileMode = 0666;

std::filesystem::path folderOf(const std::filesystem::path& file) {
    return file.has_parent_path() ? file.parent_path() : ".";
}

std::filesystem::path hiddenNameBeside(const std::filesystem::path& target) {
    static std::atomic<unsigned long> serial;
    return folderOf(target) / fmt::format(".sonoloom-{}-{}.part", getpid(), serial++);
}

Descriptor openUnnamed(const std::filesystem::path& folder) {
    // A file with no name can be given one only through /proc.
    static const bool canBeNamed = access("/proc/self/fd", X_OK) == 0;
    return Descriptor(canBeNamed ? open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, newFileMode) : -1);
}

bool giveName(int descriptor, const std::filesystem::path& name) {
    const std::string self = fmt::format("/proc/self/fd/{}", descriptor);
    return linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

} // namespace

AtomicFile::AtomicFile(std::filesystem::path target) : m_target(std::move(target)) {
    const std::filesystem::path folder = folderOf(m_target);
    m_descriptor = openUnnamed(folder);
    if (m_descriptor)
        return;
    std::error_code problem;
    std::filesystem::create_directories(folder, problem);
    if (problem)
        throw writeError(m_target, problem.value());
    m_descriptor = openUnnamed(folder);
    while (!m_descriptor) {
        m_hidden = hiddenNameBeside(m_target);
        m_descriptor = Descriptor(open(m_hidden.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, newFileMode));
        if (!m_descriptor && errno != EEXIST)
            throw writeError(m_target);
    }
}

AtomicFile::AtomicFile(InMemory file)
    : m_target(std::move(file.name)), m_descriptor(memfd_create("sonoloom", MFD_CLOEXEC)) {
    if (!m_descriptor)
        throw writeError(m_target);
}

AtomicFile::~AtomicFile() {
    if (!m_hidden.empty())
        unlink(m_hidden.c_str());
}

void AtomicFile::write(std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t written = ::write(m_descriptor.get(), bytes.data(), bytes.size());
        if (written >= 0)
            bytes.remove_prefix(std::size_t(written));
        else if (errno != EINTR)
            throw writeError(m_target);
    }
}

void AtomicFile::commit() {
    if (m_hidden.empty() && giveName(m_descriptor.get(), m_target)) {
        m_descriptor.close();
        return;
    }
    // Only a rename replaces a file in one step, and it needs a name to start from.
    while (m_hidden.empty()) {
        std::filesystem::path hidden = hiddenNameBeside(m_target);
        if (giveName(m_descriptor.get(), hidden))
            m_hidden = std::move(hidden);
        else if (errno != EEXIST)
            throw writeError(m_target);
    }
    // Renaming over a device or a pipe would destroy it.
    std::error_code unknown;
    if (std::filesystem::is_other(std::filesystem::symlink_status(m_target, unknown)))
        throw unwritable<StorageError>(m_target, "it is not a regular file", EEXIST);
    // A network file system may report a failed write only on closing.
    if (!m_descriptor.close() || rename(m_hidden.c_str(), m_target.c_str()) != 0)
        throw writeError(m_target);
    m_hidden.clear();
}

void writeWholeFile(const std::filesystem::path& target, std::string_view bytes) {
    AtomicFile file(target);
    file.write(bytes);
    file.commit();
}

} // namespace sonoloom
