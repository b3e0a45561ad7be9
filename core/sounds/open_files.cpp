#include "core/sounds/open_files.h"

#include "core/base/hash.h"

#include <cerrno>

namespace sonoloom {

std::shared_ptr<AudioFile> OpenFiles::acquire(const std::string& path, const std::stop_token& stop) {
    {
        const std::lock_guard lock(m_mutex);
        if (const auto found = std::ranges::find(m_idle, path, &Idle::first); found != m_idle.end()) {
            std::shared_ptr<AudioFile> file = std::move(found->second);
            m_idle.erase(found);
            file->setStop(stop);
            return file;
        }
    }
    try {
        std::shared_ptr<AudioFile> file = openAudio(path, stop);
        noteStamp(path, file->stamp());
        return file;
    } catch (const Error& error) {
        noteFailure(path, error);
        throw;
    }
}

void OpenFiles::release(const std::string& path, std::shared_ptr<AudioFile> file) {
    constexpr std::size_t mostIdle = 8;
    constexpr double shortestKeptSeconds = 30;
    const std::lock_guard lock(m_mutex);
    if (file->shape().seconds() >= shortestKeptSeconds)
        m_idle.emplace_front(path, std::move(file));
    if (m_idle.size() > mostIdle)
        m_idle.pop_back();
}

// Damage is a property of the file's content, but a read that the system refused may work the next time.
void OpenFiles::noteFailure(const std::string& path, const Error& error) {
    const int cause = error.diagnostic().errorNumber;
    noteStamp(path, cause == 0 ? stampOf(path) : cause == ENOENT ? FileStamp::Missing : FileStamp::Unknown);
}

void OpenFiles::noteStamp(const std::string& path, FileStamp stamp) {
    const std::lock_guard lock(m_mutex);
    FileStamp& known = m_stamps.try_emplace(stableHash(path), stamp).first->second;
    if (known != stamp)
        known = FileStamp::Unknown;
}

FileStamp OpenFiles::stampWhenRead(const std::string& path) const {
    const std::lock_guard lock(m_mutex);
    const auto found = m_stamps.find(stableHash(path));
    return found != m_stamps.end() ? found->second : FileStamp::Unknown;
}

void OpenFiles::clear() {
    const std::lock_guard lock(m_mutex);
    m_idle.clear();
    m_stamps.clear();
}

} // namespace sonoloom
