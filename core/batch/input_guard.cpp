#include "core/batch/input_guard.h"

#include "core/audio/audio_folder.h"
#include "core/base/atomic_file.h"
#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/base/stored_file.h"
#include "core/batch/manifest.h"
#include "core/datasets/tar_shard.h"

#include <sys/stat.h>
#include <unistd.h>

namespace sonoloom {
namespace {

// Nothing if there is no such file.
std::optional<std::uint64_t> identityOf(const std::string& file) {
    struct stat status {};
    if (stat(file.c_str(), &status) != 0)
        return std::nullopt;
    return hashOfValues<std::uint64_t>({status.st_dev, status.st_ino});
}

} // namespace

void InputGuard::add(const std::string& file) const {
    std::optional<std::uint64_t> identity = identityOf(file);
    if (!identity)
        identity = identityOf(archiveOf(file));
    if (identity)
        m_inputs.insert(*identity);
}

void InputGuard::addItems(const WorkList& work) const {
    for (const WorkItem& item : work.items) {
        // A tar shard is among the files of the list.
        if (item.shard < 0 || item.earlier)
            add(item.file);
        add(item.pairFile);
        for (const std::string& file : item.labelFiles)
            add(file);
        if (item.earlier)
            for (const SourceFile& source : item.earlier->sources)
                add(source.file);
        if (m_labels != nullptr)
            for (const LabelSource& source : m_labels->sourcesOf(item))
                add(source.file);
    }
}

// Shards share an output folder, so each must spare the inputs of all.
void InputGuard::addOtherShards() const {
    if (!m_work.isReplay) {
        BatchJob whole = m_job;
        whole.shard = {};
        return addItems(listWork(whole, {}));
    }
    for (Shard shard{1, m_job.shard.count}; shard.index <= shard.count; ++shard.index)
        if (const auto manifest = m_job.input.parent_path() / manifestName(shard); identityOf(manifest)) {
            add(manifest);
            forEachManifestRow(manifest, [this](const ManifestRow& row) {
                for (const SourceFile& source : row.sources)
                    add(source.file);
                return true;
            });
        }
}

void InputGuard::addSoundList(const std::filesystem::path& path) const {
    add(path);
    for (const ShardPath& shard : shardsNamedBy(path))
        add(shard.file);
    const ListInput list(path);
    if (const ListLayout* layout = listLayoutOf(list))
        layout->read(list, [](ListedClip&&) {});
    for (const std::filesystem::path& file : list.files())
        add(file);
}

void InputGuard::collect() const {
    addItems(m_work);
    if (m_job.shard.count > 1 && m_work.layout != &webDatasetLayout)
        addOtherShards();
    add(m_job.input);
    for (const std::filesystem::path& file : m_work.listFiles)
        add(file);
    add(m_job.chainFile);
    add(m_job.labelPath);
    for (const SourceFile& source : otherSourcesOf(m_job)) {
        const std::filesystem::path path = source.file;
        add(path);
        if (std::error_code unknown; std::filesystem::is_directory(path, unknown))
            for (const std::string& name : scanFolder(path, liesWithin(path, m_job.outputFolder)).files)
                add(path / name);
    }
    for (const std::filesystem::path& path : soundPathsOf(m_job.chain))
        addSoundList(path);
    for (const std::filesystem::path* file : m_sounds.files())
        add(*file);
}

bool InputGuard::isInput(const std::filesystem::path& file) const {
    const auto identity = identityOf(file);
    if (!identity)
        return false;
    std::call_once(m_collected, [this] { collect(); });
    return m_inputs.contains(*identity);
}

std::filesystem::path InputGuard::writable(std::filesystem::path file) const {
    if (isInput(file))
        throw Error(Diagnostic{.file = file, .message = "it is an input, and inputs are never overwritten"});
    if (m_mayReplace && identityOf(file) && !m_mayReplace(file))
        throw Error(Diagnostic{.file = file,
                               .message = "a tap or labels of the output would replace it; choose another name, or "
                                          "move that file away"});
    return file;
}

void InputGuard::write(const std::filesystem::path& file, std::string_view bytes) const {
    writeWholeFile(writable(file), bytes);
}

bool InputGuard::remove(const std::filesystem::path& file) const {
    return !isInput(file) && unlink(file.c_str()) == 0;
}

} // namespace sonoloom
