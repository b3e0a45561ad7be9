// Knows the files that a job reads, so that none is replaced or removed, by whatever name or link it is reached. All
// that a job writes or removes passes through it.
#pragma once

#include "core/batch/job_sounds.h"
#include "core/batch/label_finder.h"

#include <functional>
#include <unordered_set>

namespace sonoloom {

// Any thread may use it. All that it is given outlives it.
class InputGuard {
public:
    // `labels` is null for a job that reads none.
    InputGuard(const BatchJob& job, const WorkList& work, const JobSounds& sounds, const LabelFinder* labels)
        : m_job(job), m_work(work), m_sounds(sounds), m_labels(labels) {}

    // The first call for a file that exists looks at every input, so a job into an empty folder never does.
    bool isInput(const std::filesystem::path& file) const;

    // Keeps all other existing files from being written too. Call it before the job starts.
    void replaceOnly(std::function<bool(const std::filesystem::path&)> allows) { m_mayReplace = std::move(allows); }

    // Gives `file` back, for a writer to open. Throws Error if it is an input, or may not be replaced.
    std::filesystem::path writable(std::filesystem::path file) const;

    // writeWholeFile(), after that check.
    void write(const std::filesystem::path& file, std::string_view bytes) const;

    // Whether the file was removed. An input stays.
    bool remove(const std::filesystem::path& file) const;

private:
    void collect() const;
    void add(const std::string& file) const;
    void addItems(const WorkList& work) const;
    void addOtherShards() const;
    void addSoundList(const std::filesystem::path& path) const;

    const BatchJob& m_job;
    const WorkList& m_work;
    const JobSounds& m_sounds;
    const LabelFinder* m_labels;
    std::function<bool(const std::filesystem::path&)> m_mayReplace;
    mutable std::once_flag m_collected;
    mutable std::unordered_set<std::uint64_t> m_inputs; // Hashes of device and inode.
};

} // namespace sonoloom
