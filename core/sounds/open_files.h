// Opens the files of sounds, keeps a few long ones open, and remembers which version of each file was read.
#pragma once

#include "core/audio/audio_file.h"
#include "core/base/error.h"

#include <deque>
#include <mutex>
#include <unordered_map>

namespace sonoloom {

// Any thread may call any method.
class OpenFiles {
public:
    // The caller has the file to itself until it releases it. Throws as openAudio() does.
    std::shared_ptr<AudioFile> acquire(const std::string& path, const std::stop_token& stop);
    void release(const std::string& path, std::shared_ptr<AudioFile> file);

    // For a read that failed.
    void noteFailure(const std::string& path, const Error& error);

    // See SoundLibrary::stampWhenRead().
    FileStamp stampWhenRead(const std::string& path) const;

    void clear();

private:
    using Idle = std::pair<std::string, std::shared_ptr<AudioFile>>;

    void noteStamp(const std::string& path, FileStamp stamp);

    mutable std::mutex m_mutex;
    std::deque<Idle> m_idle;
    std::unordered_map<std::uint64_t, FileStamp> m_stamps; // By a hash of the path.
};

} // namespace sonoloom
