#include "core/measure/evaluate/scored_audio.h"

#include "core/audio/audio_writer.h"
#include "core/base/file_error.h"
#include "core/base/places.h"
#include "core/datasets/audio_changes.h"

#include <cstdlib>
#include <fcntl.h>

namespace sonoloom {
namespace {

constexpr std::string_view temporaryPrefix = "scoring-";

Descriptor lockedFolder(const std::filesystem::path& path, int operation) {
    Descriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    return folder && folder.lock(operation) ? std::move(folder) : Descriptor();
}

} // namespace

TemporaryFolder::TemporaryFolder(const EngineOptions& options) {
    const std::filesystem::path parent =
        std::filesystem::absolute(options.scratchFolder.empty() ? cacheFolder() : options.scratchFolder) / "evaluate";
    std::error_code problem;
    std::filesystem::create_directories(parent, problem);
    // Another run must not find this one's folder before it is locked.
    const Descriptor turn = lockedFolder(parent, LOCK_EX);
    for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(parent, problem))
        if (entry.path().filename().native().starts_with(temporaryPrefix) && lockedFolder(entry, LOCK_EX | LOCK_NB))
            std::filesystem::remove_all(entry, problem);
    std::string name = (parent / temporaryPrefix).string() + "XXXXXX";
    if (mkdtemp(name.data()) == nullptr)
        throw writeError(parent);
    m_path = name;
    m_lock = lockedFolder(m_path, LOCK_EX);
}

TemporaryFolder::~TemporaryFolder() {
    std::error_code unknown;
    std::filesystem::remove_all(m_path, unknown);
}

ScoredAudio writeScoredAudio(Engine& engine, const Chain& chain, const DataSetClip& clip, std::uint64_t seed,
                             const std::filesystem::path& file, Encoding encoding, const std::stop_token& stop) {
    const std::shared_ptr<SampleSource> source = openClip(clip.ref, stop).source;
    AudioWriter writer(file, Container::Wav, encoding, source->channelMask());
    const ClipResult result =
        engine.run(withInputOf(clip.ref, chain, engine), {clip.ref.identity(seed, 0), {{source}}, &writer},
                   {.stop = stop, .audioOnly = true, .mapsTime = !clip.transcript.empty()});
    writer.commit();
    return {.shape = writer.storedShape(),
            .isClipped = writer.clippedSamples() > 0,
            .keepsWords =
                clip.transcript.empty() || (!result.record.listsSources && keepsWords(result.timeMap, *source, stop))};
}

} // namespace sonoloom
