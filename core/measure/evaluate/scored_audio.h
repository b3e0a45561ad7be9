// The temporary WAV files that scorers read.
#pragma once

#include "core/base/descriptor.h"
#include "core/measure/evaluate/evaluation.h"

namespace sonoloom {

// It is removed with all that it holds. One that a killed run left is removed when the next is made.
class TemporaryFolder {
public:
    // Within the engine's scratch folder. Throws StorageError.
    explicit TemporaryFolder(const EngineOptions& options);
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;
    ~TemporaryFolder();

    const std::filesystem::path& path() const { return m_path; }

private:
    std::filesystem::path m_path;
    Descriptor m_lock;
};

struct ScoredAudio {
    Shape shape;
    bool isClipped = false;
    bool keepsWords = true; // So the clip's transcript is true of it.
};

// Writes the clip, of any length, as the chain changes it. Throws as Engine::run() does.
ScoredAudio writeScoredAudio(Engine& engine, const Chain& chain, const DataSetClip& clip, std::uint64_t seed,
                             const std::filesystem::path& file, Encoding encoding, const std::stop_token& stop);

} // namespace sonoloom
